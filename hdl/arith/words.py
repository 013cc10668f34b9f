"""Two's complement numbers as bits of a circuit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .circuit import ONE, ZERO, Bit


class Word:
    """Bits from the lowest up. The last one, the sign, repeats for ever."""

    def __init__(self, bits: Iterable[Bit]) -> None:
        self.bits = list(bits)
        while len(self.bits) > 1 and self.bits[-1] == self.bits[-2]:
            self.bits.pop()

    @classmethod
    def constant(cls, value: int) -> "Word":
        return cls(ONE if (value >> column) & 1 else ZERO for column in range(value.bit_length() + 1))

    @property
    def sign(self) -> Bit:
        return self.bits[-1]

    def __invert__(self) -> "Word":
        return Word(~bit for bit in self.bits)

    def take(self, width: int) -> list[Bit]:
        """The low bits, extended by the sign as far as needed."""
        return self.bits[:width] + [self.sign] * (width - len(self.bits))

    def shifted(self, places: int, fill: Bit = ZERO) -> "Word":
        """floor(self · 2^places), with fill in the bits that a left shift frees."""
        if places >= 0:
            return Word([fill] * places + self.bits)
        return Word(self.bits[-places:] or [self.sign])


@dataclass(frozen=True)
class Format:
    """How a port holds a number: so many bits, above `shift` zeros that have no wires."""

    width: int
    signed: bool = True
    shift: int = 0

    @classmethod
    def holding(cls, lowest: int, highest: int) -> "Format":
        if lowest >= 0:
            return cls(highest.bit_length(), signed=False)
        return cls(max((~lowest).bit_length(), highest.bit_length()) + 1)

    def word(self, bits: Sequence[Bit]) -> Word:
        return Word(bits if self.signed else [*bits, ZERO]).shifted(self.shift)

    def __str__(self) -> str:
        return f"{'s' if self.signed else 'u'}{self.width}" + (f"shl{self.shift}" if self.shift else "")
