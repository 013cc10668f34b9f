"""What svmgen says when something is wrong: errors of one sentence, checks that raise them, and warnings.

A warning bears on a result. It is logged as it arises, and a job gathers them for its report.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral


class SvmgenError(Exception):
    """Base class of every error that svmgen raises on purpose."""


class InputError(SvmgenError, ValueError):
    """A parameter or a file cannot be used."""


class TargetError(SvmgenError):
    """No design meets the target. The message says what can be met."""


class ToolError(SvmgenError):
    """An outside program is missing or did not work."""


def one_of(what: str, value: object, allowed: Sequence[str | None]) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        raise InputError(f"{what} must be {' or '.join(filter(None, allowed))}, not {value!r}.")


def whole_number(what: str, value: object, lowest: int, highest: int, reason: str = "") -> int:
    """Return value as an int, if it is one within the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{what} must be a whole number from {lowest} to {highest}{reason}, not {value!r}.")
    return int(value)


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
