"""Cutting, joining, selecting and decoding words, with wires and plain gates."""

from collections.abc import Sequence
from itertools import accumulate

from amaranth.hdl import Cat, Const, Mux, Value

NOTHING = Const(0, 0)
HIGH = Const(1, 1)
LOW = Const(0, 1)


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1


def count_bits(count: int) -> int:
    """The bits that number so many things from 0."""
    return (count - 1).bit_length()


def packed(values: Sequence[int], width: int) -> int:
    """A word of these values in two's complement, with the first lowest."""
    return sum((value % (1 << width)) << (width * place) for place, value in enumerate(values))


def pieces(value: Value, width: int) -> list[Value]:
    return [value[start : start + width] for start in range(0, len(value), width)]


def split(value: Value, widths: Sequence[int]) -> list[Value]:
    return [value[end - width : end] for end, width in zip(accumulate(widths), widths, strict=True)]


def resized(value: Value, width: int, signed: bool = False) -> Value:
    """The low bits, extended as far as needed."""
    extra = width - len(value)
    if extra <= 0:
        return value[:width] if extra else value
    return Cat(value, value[-1].replicate(extra) if signed else Const(0, extra))


def top_bits_of(numbers: Value, width: int, kept: Sequence[int]) -> Value:
    """So many top bits of each number, packed together."""
    if all(bits == width for bits in kept):
        return numbers
    return Cat(number[width - bits :] for number, bits in zip(pieces(numbers, width), kept, strict=True))


def with_low_zeros(tops: Value, width: int, kept: Sequence[int]) -> Value:
    """Such numbers at their whole width again."""
    if all(bits == width for bits in kept):
        return tops
    return Cat(Cat(Const(0, width - len(top)), top) for top in split(tops, kept))


def masked(value: Value, passing: Value) -> Value:
    """The value while `passing` is high, and else zero."""
    return value & passing.replicate(len(value))


def select(index: Value, choices: Sequence[Value]) -> Value:
    """choices[index], by a tree of multiplexers. An index past the end gives one of the choices."""
    for level in range(count_bits(len(choices))):
        pairs = (choices[start : start + 2] for start in range(0, len(choices), 2))
        choices = [Mux(index[level], pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return choices[0]


def below(value: Value, limit: int) -> Value:
    """Whether an unsigned value is less than a constant. It leaves out the bits under the constant's lowest one."""
    if limit >> len(value):
        return HIGH
    less = LOW
    for column, bit in enumerate(value):
        if (limit >> column) & 1:
            less = ~bit if less is LOW else ~bit | less
        elif less is not LOW:
            less = ~bit & less
    return less


def any_of(bits: Sequence[Value]) -> Value:
    joined = Cat(bits)
    return joined.any() if len(joined) > 1 else joined if len(joined) else LOW
