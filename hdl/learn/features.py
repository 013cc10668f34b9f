"""Numbers of one width, side by side, of which only the top bits have hardware."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Value

from ..build.logic import pieces, split
from ..build.scope import Scope


def top_bits_of(scope: Scope, whole: Value, width: int, kept: Sequence[int]) -> Value:
    """So many top bits of each number, packed together. The rest may go unread."""
    if all(bits == width for bits in kept):
        return whole
    numbers = list(zip(pieces(whole, width), kept, strict=True))
    scope.ignore(*(number[: width - bits] for number, bits in numbers))
    return Cat(number[width - bits :] for number, bits in numbers)


def with_low_zeros(packed: Value, width: int, kept: Sequence[int]) -> Value:
    """The numbers at their whole width again."""
    if all(bits == width for bits in kept):
        return packed
    return Cat(Cat(Const(0, width - len(top)), top) for top in split(packed, kept))
