"""Checks on the values that users give."""

from collections.abc import Sequence
from numbers import Integral

from .errors import InputError


def one_of(what: str, value: object, allowed: Sequence[str | None]) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        raise InputError(f"{what} must be {' or '.join(filter(None, allowed))}, not {value!r}.")


def whole_number(what: str, value: object, lowest: int, highest: int, reason: str = "") -> int:
    """Return value as an int, if it is one within the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{what} must be a whole number from {lowest} to {highest}{reason}, not {value!r}.")
    return int(value)
