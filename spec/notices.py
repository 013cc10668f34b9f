"""Warnings that bear on a result. They are logged as they arise, and a job gathers them for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

_listening: ContextVar[tuple[list[str], ...]] = ContextVar("listening", default=())


def warn(message: str, *arguments: object) -> None:
    """Like `Logger.warning`, but `gathered` hears it whatever the level of logging."""
    text = message % arguments if arguments else message
    for heard in _listening.get():
        if text not in heard:
            heard.append(text)
    log.warning(text)


@contextmanager
def gathered() -> Iterator[list[str]]:
    """A list that takes each distinct warning, as long as the block runs."""
    heard: list[str] = []
    token = _listening.set((*_listening.get(), heard))
    try:
        yield heard
    finally:
        _listening.reset(token)
