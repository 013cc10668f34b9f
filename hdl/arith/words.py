"""Two's complement numbers as bits of a circuit: their formats, their ranges, shifts by a signal, and counting."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value

from ..build.logic import resized, trailing_zeros
from .circuit import ONE, ZERO, Bit, Circuit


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


def shifted_down(circuit: Circuit, name: str, word: Word, places: Sequence[Bit]) -> Word:
    """floor(word / 2^places), with one row of multiplexers for each bit of `places`."""
    for level, bit in enumerate(places):
        word = _either(circuit, f"{name}_by{1 << level}", bit, word.shifted(-(1 << level)), word)
    return word


def shifted_up(circuit: Circuit, name: str, word: Word, index: Sequence[Bit], distances: Sequence[int]) -> Word:
    """word · 2^distances[index]. An index past the end picks as it does in `select`."""
    choices = [word.shifted(distance) for distance in distances]
    for level, bit in enumerate(index):
        pairs = [choices[start : start + 2] for start in range(0, len(choices), 2)]
        choices = [_either(circuit, f"{name}{level}_{at}", bit, pair[-1], pair[0]) for at, pair in enumerate(pairs)]
    return choices[0]


def _either(circuit: Circuit, name: str, select: Bit, high: Word, low: Word) -> Word:
    width = max(len(high.bits), len(low.bits))
    pairs = enumerate(zip(high.take(width), low.take(width), strict=True))
    return Word(chosen(circuit, f"{name}_bit{column}", select, *pair) for column, pair in pairs)


def chosen(circuit: Circuit, name: str, select: Bit, high: Bit, low: Bit) -> Bit:
    """A multiplexer, or what is left of one that has a constant input."""
    if high.node is None and low.node is not None:
        select, high, low = ~select, low, high
    if low.node is not None or high == low:
        return circuit.choose(name, select, high, low)
    if high.node is None:
        return select if high == ONE else ~select
    return circuit.gate("and", name, select, high) if low == ZERO else circuit.gate("or", name, ~select, high)


def counted(circuit: Circuit, bits: Sequence[Bit], down: Bit, starts: Callable[[int], Bit]) -> tuple[list[Bit], Bit]:
    """A signed number after one count up or down, and whether that wrapped round.

    The count flips the bit for whose place `starts` is high, and passes on through ones upward and zeros downward.
    """
    result, passing = [], ZERO
    for place, bit in enumerate(bits):
        flip = circuit.joined("or", f"flip_{place}", passing, starts(place))
        result.append(circuit.joined("xor", f"counted_{place}", bit, flip))
        in_run = circuit.joined("xor", f"run_{place}", bit, down)
        passing = circuit.joined("and", f"passing_{place}", flip, in_run if place < len(bits) - 1 else ~in_run)
    return result, passing


@dataclass(frozen=True)
class Range:
    """From lowest to highest, in steps of 2^shift. The bits below the step never change, and have no wires."""

    lowest: int
    highest: int
    shift: int

    @classmethod
    def signed(cls, width: int) -> "Range":
        return cls(-1 << (width - 1), (1 << (width - 1)) - 1, 0)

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
