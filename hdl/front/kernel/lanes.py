"""The arithmetic of a folded front end: differences from a centre's coordinates, and the sum of their squares."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Value
from amaranth.lib.wiring import In, Member, Out

from ...arith.adders import Adder, add
from ...arith.circuit import ONE, Arithmetic, Bit, Circuit
from ...arith.columns import Adders, Sum
from ...arith.terms import Term, drive_sum
from ...arith.words import Word
from ...build.block import Block, Scope
from ...build.logic import pieces, resized


@dataclass(frozen=True)
class Difference(Arithmetic):
    """A feature less a coordinate, which stands on the top bits of the feature's grid. All three are signed."""

    bx: int
    centre_bits: int

    suffix = "distances_difference"
    summary = "A feature less a centre's coordinate."

    def members(self) -> dict[str, Member]:
        return {"x": In(self.bx), "coordinate": In(self.centre_bits), "result": Out(self.bx + 1)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        x, below = circuit.inputs["x"], self.bx - self.centre_bits
        upper = add(circuit, "subtract", Word(x[below:]), ~Word(circuit.inputs["coordinate"]), ONE)
        return {"result": [*x[:below], *upper.take(self.centre_bits + 1)]}

    def behave(self, scope: Scope) -> None:
        on_grid, width = Cat(Const(0, self.bx - self.centre_bits), scope.io.coordinate), self.bx + 1
        x, coordinate = (resized(each, width, signed=True) for each in (scope.io.x, on_grid))
        scope.drive("result", scope.compute("difference", x, "-", coordinate, width))


@dataclass(frozen=True)
class SquareSum(Arithmetic):
    """total = start + the squares of so many signed numbers, modulo 2^width. Only one that accumulates has a start."""

    count: int
    bits: int
    width: int
    accumulates: bool

    suffix = "distances_squares"
    summary = "Adds the squares of the differences to a squared distance, in one tree."

    def members(self) -> dict[str, Member]:
        inputs = {"differences": In(self.count * self.bits), "start": In(self.width * self.accumulates)}
        return {**inputs, "total": Out(self.width)}

    @property
    def terms(self) -> int:
        return self.count * self.bits * (self.bits + 1) // 2

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        bits = circuit.inputs["differences"]
        total = Sum({bit: 1 << place for place, bit in enumerate(circuit.inputs["start"])})
        for lane, first in enumerate(range(0, len(bits), self.bits)):
            total.add_square(circuit, f"square{lane}", Sum.signed(bits[first : first + self.bits]))
        return {"total": Adders(circuit).total("sum", total, self.width)}

    def behave(self, scope: Scope) -> None:
        total = scope.io.start
        for lane, each in enumerate(pieces(scope.io.differences, self.bits)):
            square = scope.compute(f"square{lane}", each, "*", each, 2 * self.bits, signed=True)
            square = resized(square, self.width)
            total = scope.compute(f"sum{lane}", total, "+", square, self.width) if len(total) else square
        scope.drive("total", total)


class SquareTree(SquareSum):
    """For a behavioural pipeline: the products meet in a balanced tree, and not in a chain. It does not accumulate."""

    def behave(self, scope: Scope) -> None:
        lanes, largest = enumerate(pieces(scope.io.differences, self.bits)), 1 << (2 * self.bits - 2)
        squares = [scope.compute(f"square{lane}", x, "*", x, 2 * self.bits, signed=True) for lane, x in lanes]
        drive_sum(scope, "total", (Term(each[:-1], 0, largest) for each in squares))


class DistanceAdder(Adder):
    suffix = "distances_adder"
    summary = "Adds one word's share to a squared distance."


def differences(scope: Scope, x: Value, centre: Value, lane: Difference) -> Value:
    """A word of a sample less one of a centre."""
    pairs = enumerate(zip(pieces(x, lane.bx), pieces(centre, lane.centre_bits), strict=True))
    return Cat(scope.place(f"difference{at}", lane, x=each, coordinate=other).result for at, (each, other) in pairs)


@dataclass(frozen=True)
class WordDistance(Block):
    """`partial` is one word's share of a squared distance of so many bits."""

    lane: Difference
    squares: SquareSum
    width: int

    suffix = "pipeline_distance"
    summary = "One word's share of a squared distance."

    def members(self) -> dict[str, Member]:
        lanes = self.squares.count
        words = {"x": In(lanes * self.lane.bx), "centre": In(lanes * self.lane.centre_bits)}
        return {**words, "partial": Out(self.width)}

    def build(self, scope: Scope) -> None:
        apart = differences(scope, scope.io.x, scope.io.centre, self.lane)
        scope.drive("partial", resized(scope.place("squares", self.squares, differences=apart).total, self.width))
