"""The values that a score can take, which say how few wires it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value

from ...arith.circuit import Bit
from ...arith.words import Format, Word
from ...build.logic import resized, trailing_zeros


@dataclass(frozen=True)
class Range:
    """From lowest to highest, in steps of 2^shift. The bits below the step never change, and have no wires."""

    lowest: int
    highest: int
    shift: int

    @property
    def format(self) -> Format:
        return Format.holding(self.lowest >> self.shift, self.highest >> self.shift)

    @property
    def width(self) -> int:
        return self.format.width if self.lowest < self.highest else 0

    @property
    def whole_bits(self) -> int:
        """The bits that hold any value of the range as a signed number."""
        return max((~self.lowest).bit_length(), self.highest.bit_length()) + 1

    def __or__(self, other: "Range") -> "Range":
        steps = [1 << each.shift for each in (self, other) if each.width] + [self.lowest - other.lowest]
        shift = min((trailing_zeros(step) for step in steps if step), default=0)
        return Range(min(self.lowest, other.lowest), max(self.highest, other.highest), shift)

    def value(self, wires: Value, width: int) -> Value:
        """The score that these wires stand for, with its constant low bits, at the given width."""
        if not self.width:
            return Const(self.lowest % (1 << width), width)
        return resized(Cat(Const(self.lowest % (1 << self.shift), self.shift), wires), width, self.format.signed)

    def word(self, bits: Sequence[Bit]) -> Word:
        fixed = Word.constant(self.lowest)
        return Word([*fixed.take(self.shift), *self.format.word(bits).bits]) if self.width else fixed
