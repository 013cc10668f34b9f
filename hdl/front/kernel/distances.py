"""The squared distances to constant centres, from one network of adders.

Since |x - c|² = |x - b|² - 2·(c - b)·x + |c|² - |b|², only the distance to one point needs squares. Every other follows
from one that is known by a product with constants, and those products share their sums as a frozen core's scores do.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amaranth.hdl import Const
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.digits import digit_count

from ...arith.circuit import Arithmetic, Bit, Circuit
from ...arith.columns import Adders, Sum, size
from ...arith.sharing import Graph, attempts_for, share, shared_terms, shared_words
from ...arith.terms import drive_sum, square, summed
from ...build.block import Scope
from ...build.logic import pieces, resized

Point = tuple[int, ...]

_ORIGIN = -1  # in place of a centre's number
_LONGEST_CHAIN = 3  # of distances that follow from each other. Each link adds delay and glitches.


def distance_bits(centre: Point, bx: int) -> int:
    """The bits of the largest squared distance from this point of the features' grid."""
    half = 1 << (bx - 1)
    return sum(max(half + each, half - 1 - each) ** 2 for each in centre).bit_length()


class _Plan(NamedTuple):
    bases: dict[int, int]  # for each centre, the one that its distance follows from, which comes earlier
    graph: Graph


@dataclass(frozen=True)
class Distances(Arithmetic):
    """`distance{n}` is Σ (x_i - centres[j][i])², where n = numbers[j], and each x_i is signed and has `bx` bits."""

    numbers: tuple[int, ...]
    centres: tuple[Point, ...]
    bx: int

    searches = True
    suffix = "distances"
    summary = "The squared distances: one sum of squares, and each centre as shifts and adds, with shared sums."

    @cached_property
    def widths(self) -> list[int]:
        return [distance_bits(centre, self.bx) for centre in self.centres]

    def members(self) -> dict[str, Member]:
        outputs = {f"distance{number}": Out(width) for number, width in zip(self.numbers, self.widths, strict=True)}
        return {"x": In(len(self.centres[0]) * self.bx), **outputs}

    @property
    def terms(self) -> int:
        """The bits to add, before any sharing."""
        squares = len(self.centres[0]) * self.bx * (self.bx + 1) // 2
        return squares + sum(self.widths) + self.bx * sum(digit_count(each) for row in self.centres for each in row)

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        best = min((self._plan(self._bases(links), 0) for links in (1, _LONGEST_CHAIN)), key=self._size)
        others = (self._plan(best.bases, attempt) for attempt in attempts_for(self.terms)[1:])
        return self._add_up(circuit, min([best, *others], key=self._size))

    def behave(self, scope: Scope) -> None:
        width = max(self.widths)
        features = [resized(x, width, signed=True) for x in pieces(scope.io.x, self.bx)]
        norm = Const(0, width)
        for index, x in enumerate(features):
            square = scope.compute(f"square{index}", x, "*", x, width, signed=True)
            norm = scope.compute(f"norm{index}", norm, "+", square, width) if index else square
        for number, centre, bits in zip(self.numbers, self.centres, self.widths, strict=True):
            total = scope.compute(f"centre{number}_start", norm[:bits], "+", Const(_norm(centre), bits), bits)
            for index, (x, coordinate) in enumerate(zip(features, centre, strict=True)):
                if coordinate:
                    factor, name = Const(-2 * coordinate % (1 << bits), bits), f"centre{number}_feature{index}"
                    product = scope.compute(f"{name}_product", x[:bits], "*", factor, bits, signed=True)
                    total = scope.compute(f"{name}_sum", total, "+", product, bits)
            scope.drive(f"distance{number}", total)

    @cached_property
    def _points(self) -> list[Point]:
        """The centres, and last the origin: the point from which they differ in the fewest signed digits."""
        origin = []
        for column in map(Counter, zip(*self.centres, strict=True)):
            costs = {
                choice: digit_count(choice) + sum(count * digit_count(each - choice) for each, count in column.items())
                for choice in (0, *column)
            }
            origin.append(min(costs, key=costs.__getitem__))
        return [*self.centres, tuple(origin)]

    def _step(self, centre: int, base: int) -> list[int]:
        return [2 * (start - end) for start, end in zip(self._points[base], self._points[centre], strict=True)]

    def _bases(self, longest: int) -> dict[int, int]:
        """A tree of steps with few digits, by Prim's method, in which no chain has more links than `longest`."""
        bases, links = dict[int, int](), {_ORIGIN: 0}
        offers = {
            each: (sum(map(digit_count, self._step(each, _ORIGIN))), _ORIGIN) for each in range(len(self.centres))
        }
        while offers:
            centre = min(offers, key=offers.__getitem__)
            bases[centre] = offers.pop(centre)[1]
            links[centre] = links[bases[centre]] + 1
            for other in offers if links[centre] < longest else ():
                if (cost := sum(map(digit_count, self._step(other, centre)))) < offers[other][0]:
                    offers[other] = cost, centre
        return bases

    def _plan(self, bases: dict[int, int], attempt: int) -> _Plan:
        steps = [self._step(centre, bases[centre]) for centre in range(len(self.centres))]
        return _Plan(bases, share(steps, [self.bx] * len(steps[0]), attempt))

    def _size(self, plan: _Plan) -> int:
        circuit = Circuit(self.inputs)
        circuit.outputs = self._add_up(circuit, plan)
        return size(circuit)

    def _add_up(self, circuit: Circuit, plan: _Plan) -> dict[str, Sequence[Bit]]:
        adders, x, points = Adders(circuit), circuit.inputs["x"], self._points
        features = [Sum.signed(x[start : start + self.bx]) for start in range(0, len(x), self.bx)]
        words, squares = shared_words(adders, features, plan.graph), Sum(constant=_norm(points[_ORIGIN]))
        for index, (feature, coordinate) in enumerate(zip(features, points[_ORIGIN], strict=True)):
            squares.add_square(circuit, f"square{index}", feature)
            squares.add(feature, -2 * coordinate)
        # Every sum is exact modulo its width, so each is as wide as any that follows from it.
        widths = [*self.widths, 0]
        for centre, base in reversed(plan.bases.items()):
            widths[base] = max(widths[base], widths[centre])
        known = {_ORIGIN: adders.total("origin", squares, widths[_ORIGIN])}
        for centre, base in plan.bases.items():
            total = Sum(constant=_norm(points[centre]) - _norm(points[base]))
            for column, bit in enumerate(known[base]):
                total.add_bit(bit, 1 << column)
            for word, weights in zip(words, plan.graph.weights, strict=True):
                if centre in weights:
                    total.add(word, weights[centre])
            known[centre] = adders.total(f"centre{self.numbers[centre]}", total, widths[centre])
        return {port: known[centre][:width] for centre, (port, width) in enumerate(self.outputs.items())}


class DistanceTrees(Distances):
    """For a behavioural pipeline: shifts and trees of `+`, since registers cannot cut a product."""

    def behave(self, scope: Scope) -> None:
        features = pieces(scope.io.x, self.bx)
        squares = [term for index, x in enumerate(features) for term in square(scope, f"square{index}", x)]
        norm = summed(scope, "norm", squares)
        graph = share([[-2 * each for each in centre] for centre in self.centres], [self.bx] * len(features), 0)
        words = list(zip(shared_terms(scope, features, graph), graph.weights, strict=True))
        for row, (port, centre) in enumerate(zip(self.outputs, self.centres, strict=True)):
            terms = [term for word, weights in words for term in word.times(weights.get(row, 0))]
            drive_sum(scope, port, [norm, *terms], _norm(centre))


def _norm(point: Point) -> int:
    return sum(each * each for each in point)
