"""Sums with constant factors as bits in columns, and the cells that make those bits fewer."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from svmgen.spec.digits import digits

from .circuit import ONE, ZERO, Bit, Circuit
from .compressor import DELAYS

FULL_ADDER, HALF_ADDER, INVERTER = 6, 3, 1  # their rough sizes in any cell library

Heights = tuple[int, ...]  # how many bits each column has


class Reduction(NamedTuple):
    heights: Heights
    full: int
    half: int


@cache
def reduced(heights: Heights, uses: int) -> Reduction:
    """What is left of a word that is added in so many places.

    A full adder removes a bit from each place. A half adder removes none, so two bits are left in a column unless
    their carry sets off a full adder in the next.
    """
    left: list[int] = []
    full = half = carries = 0
    while len(left) < len(heights) or carries:
        height, following = (*heights[len(left) :], 0, 0)[:2]
        height += carries
        carries = max(height - 1, 0) // 2
        full, height = full + carries, height - 2 * carries
        if height == 2 and uses > 1 and following + carries > 0 and (following + carries) % 2 == 0:
            half, carries, height = half + 1, carries + 1, 1
        left.append(height)
    return Reduction(tuple(left), full, half)


@dataclass
class Sum:
    """constant + Σ worth·bit. No bit is inverted, since ~bit is 1 - bit."""

    worths: dict[Bit, int] = field(default_factory=dict)
    constant: int = 0

    @classmethod
    def signed(cls, bits: Sequence[Bit]) -> "Sum":
        """A two's complement number, from input bits."""
        *low, sign = bits
        return cls({bit: 1 << place for place, bit in enumerate(low)} | {sign: -1 << len(low)})

    def add_square(self, circuit: Circuit, name: str, word: "Sum") -> None:
        """Add the square of a word without a constant. Each product of two bits occurs twice, so it is built once."""
        terms = list(word.worths.items())
        for high, (bit, worth) in enumerate(terms):
            self.add_bit(bit, worth * worth)
            for low, (other, other_worth) in enumerate(terms[:high]):
                self.add_bit(circuit.gate("and", f"{name}_{high}_{low}", bit, other), 2 * worth * other_worth)

    def add_bit(self, bit: Bit, worth: int) -> None:
        if bit.inverted:
            self.constant, bit, worth = self.constant + worth, ~bit, -worth
        if bit != ZERO:
            self.worths[bit] = self.worths.get(bit, 0) + worth

    def add(self, other: "Sum", factor: int) -> None:
        self.constant += factor * other.constant
        for bit, worth in other.worths.items():
            self.add_bit(bit, factor * worth)

    def in_columns(self) -> tuple[list[list[Bit]], int]:
        """The same as bits that all count positively, and another constant."""
        columns: list[list[Bit]] = []
        constant = self.constant
        for bit, worth in self.worths.items():
            for digit in digits(worth):
                columns += [[] for _ in range(digit.bit_length() - len(columns))]
                columns[digit.bit_length() - 1].append(bit if digit > 0 else ~bit)
                constant += min(digit, 0)
        return columns, constant


class Adders:
    """Each cell takes the bits that settle first among those that need no inverter."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._times: dict[Bit, float] = {}

    def shared(self, name: str, word: Sum, uses: int) -> Sum:
        """The same sum in fewer bits, perhaps two in a column."""
        columns, constant = word.in_columns()
        result, carries = Sum(constant=constant), list[Bit]()
        for column, height in enumerate(reduced(tuple(map(len, columns)), uses).heights):
            given = columns[column] if column < len(columns) else []
            left, carries = self._column(f"{name}_column{column}", [*given, *carries], height, ZERO)
            for bit in left:
                result.add_bit(bit, 1 << column)
        return result

    def total(self, name: str, word: Sum, width: int) -> list[Bit]:
        """The sum in binary, modulo 2^width."""
        columns, constant = word.in_columns()
        bits, carries = [], list[Bit]()
        for column in range(width):
            given = [*(columns[column] if column < len(columns) else []), *carries]
            one = ONE if (constant >> column) & 1 else ZERO
            left, carries = self._column(f"{name}_column{column}", given, 1, one)
            bits.append(left[0] if left else one)
            constant += carries.count(ONE) << (column + 1)
            carries = [bit for bit in carries if bit.node]
        return bits

    def _column(self, name: str, bits: Sequence[Bit], height: int, constant: Bit) -> tuple[list[Bit], list[Bit]]:
        """The bits that are left, and the carries."""
        kinds = [sorted((bit for bit in bits if bit.inverted == kind), key=self._time) for kind in (False, True)]
        carries: list[Bit] = []
        # A half adder comes first, and takes in a constant one for nothing. Without one, a lone bit and the one are
        # its inverse and a carry.
        if len(bits) > height and (len(bits) - height) % 2:
            self._cell(name, kinds, 2, constant, carries)
        elif bits and constant == ONE:
            self._cell(name, kinds, 1, constant, carries)
        while sum(map(len, kinds)) > max(height, 2):
            self._cell(name, kinds, 3, ZERO, carries)
        return [*kinds[0], *kinds[1]], carries

    def _cell(self, name: str, kinds: list[list[Bit]], count: int, constant: Bit, carries: list[Bit]) -> None:
        if count < 3:
            free = constant.inverted
            order = [kinds[free], kinds[not free]]
        else:
            order = sorted(kinds, key=lambda kind: (0, self._time(kind[2])) if len(kind) > 2 else (1, -len(kind)))
        taken = [*order[0][:count], *order[1][:count]][:count]
        for bit in taken:
            kinds[bit.inverted].remove(bit)
        # Adders are self-dual, so a cell with mostly inverted inputs works on the bits themselves.
        flip = count == 3 and sum(bit.inverted for bit in taken) > 1
        operands = [*(~bit if flip else bit for bit in taken), constant, ZERO][:3]
        total, carry = (
            ~bit if flip else bit for bit in self._circuit.add_bits(f"{name}_cell{len(carries)}", *operands)
        )
        for bit, delay in zip((total, carry), DELAYS[3], strict=True):
            if bit.node and bit.node.kind == "adder":
                self._times.setdefault(Bit(bit.node, bit.output), max(map(self._time, taken)) + delay)
        bisect.insort(kinds[total.inverted], total, key=self._time)
        carries.append(carry)

    def _time(self, bit: Bit) -> float:
        return self._times.get(Bit(bit.node, bit.output), 0.0)


def size(circuit: Circuit) -> int:
    """The rough area of a circuit: the summed sizes of the cells that reach an output."""
    nodes = circuit.live()
    read = [
        *(bit for node in nodes for bit in node.operands),
        *(bit for bits in circuit.outputs.values() for bit in bits),
    ]
    inverters = len({bit for bit in read if bit.inverted and bit.node})
    return sum(FULL_ADDER if len(node.operands) == 3 else HALF_ADDER for node in nodes) + inverters * INVERTER
