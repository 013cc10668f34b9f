"""What svmgen says when something is wrong: errors of one sentence, checks that raise them, and warnings.

A warning bears on a result. It is logged as it arises, and a job gathers them for its report.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from numbers import Integral
from typing import Any, TypeVar, cast

T = TypeVar("T")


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


def store_whole_numbers(holder: object, **limits: tuple[int, int]) -> None:
    """Check these fields of a frozen dataclass, and make each a plain int, since NumPy's overflow in a shift."""
    for name, (lowest, highest) in limits.items():
        object.__setattr__(holder, name, whole_number(name, getattr(holder, name), lowest, highest))


def instance_of(what: str, value: object, kind: type[T]) -> T:
    """Return a dataclass, which is given as itself or as the fields that a file holds."""
    names = [each.name for each in fields(cast(Any, kind))]
    if isinstance(value, Mapping) and value.keys() == set(names):
        return kind(**value)
    if not isinstance(value, kind):
        raise InputError(f"{what} must have {', '.join(names)}, and nothing else.")
    return value


def refuse_any(subject: str, refusals: Mapping[str, object]) -> None:
    """Each key is the rest of a sentence about the subject. The first whose value is true is raised."""
    for reason, applies in refusals.items():
        if applies:
            raise InputError(f"{subject} {reason}.")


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
