"""The port of the registers, which belongs to no bus."""

from typing import NamedTuple

from amaranth.hdl import Value


class RegisterAccess(NamedTuple):
    """One read or write. `acting` is high for its first clock, and the rest stands until it is done."""

    acting: Value
    lasting: Value  # high in all of its clocks
    write: Value
    address: Value  # of a word
    data: Value
    whole: Value  # a write has all of its bytes


class RegisterAnswer(NamedTuple):
    """`error` and `value` count in the clock in which `done` is high."""

    done: Value
    error: Value
    value: Value
