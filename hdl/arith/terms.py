"""Sums of many shifted words, as a balanced tree of `+` and `-` in which each is only as wide as its values need.

A behavioural pipeline is written so, because a register can stand between any two operators, but not inside one.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

from amaranth.hdl import Cat, Const, Value

from svmgen.spec.digits import digits

from ..build.block import Scope
from ..build.logic import resized, trailing_zeros
from .words import Format


@dataclass(frozen=True, eq=False)
class Term:
    """±value·2^shift. The value lies from lowest to highest, signed if that needs it, behind `depth` adders."""

    value: Value
    lowest: int
    highest: int
    shift: int = 0
    negative: bool = False
    depth: int = 0

    @classmethod
    def signed(cls, value: Value) -> "Term":
        half = 1 << (len(value) - 1)
        return cls(value, -half, half - 1)

    @classmethod
    def constant(cls, number: int) -> "Term":
        shift = trailing_zeros(number) if number else 0
        odd = number >> shift
        width = Format.holding(odd, odd).width or 1
        return cls(Const(odd % (1 << width), width), odd, odd, shift)

    def times(self, factor: int) -> list["Term"]:
        """The product with a constant, as one term for each of its signed digits."""
        return [
            replace(self, shift=self.shift + trailing_zeros(digit), negative=self.negative != (digit < 0))
            for digit in digits(factor)
        ]

    def bits(self, lowest_place: int, width: int) -> Value:
        """So many bits of value·2^shift from a place that is not above `shift`."""
        return resized(Cat(Const(0, self.shift - lowest_place), self.value), width, signed=self.lowest < 0)


def square(scope: Scope, name: str, x: Value) -> list[Term]:
    """The terms of a signed number's square. Each product of two different bits occurs twice, so it is built once."""
    diagonal = Cat(Cat(bit, Const(0, 1)) for bit in x)[:-1]
    terms = [Term(diagonal, 0, ((1 << (2 * len(x))) - 1) // 3)]
    for place in range(1, len(x)):
        row = scope.wire(f"{name}_row{place}", x[:place] & x[place].replicate(place))
        terms.append(Term(row, 0, (1 << place) - 1, place + 1, negative=place == len(x) - 1))
    return terms


def summed(scope: Scope, name: str, terms: Iterable[Term], constant: int = 0) -> Term:
    """The sum, as a term that is not negated. The shallowest two are added first, and of those the lowest."""
    given, order = list(terms), count()
    if constant or all(each.negative for each in given):
        given.append(Term.constant(constant))
    waiting = [(each.depth, each.shift + len(each.value), next(order), each) for each in given]
    heapq.heapify(waiting)
    for number in range(len(given) - 1):
        both = _added(scope, f"{name}_sum{number}", heapq.heappop(waiting)[-1], heapq.heappop(waiting)[-1])
        heapq.heappush(waiting, (both.depth, both.shift + len(both.value), next(order), both))
    return waiting[0][-1]


def drive_sum(scope: Scope, port: str, terms: Iterable[Term], constant: int = 0) -> None:
    """Give a sum on an output, modulo 2 to its width."""
    scope.drive(port, summed(scope, port, terms, constant).bits(0, len(scope.io[port])))


def _added(scope: Scope, name: str, a: Term, b: Term) -> Term:
    subtracts = a.negative != b.negative
    if a.negative if subtracts else a.shift > b.shift:
        a, b = b, a
    shift = min(a.shift, b.shift)
    (a_low, a_high), (b_low, b_high) = ([end << (t.shift - shift) for end in (t.lowest, t.highest)] for t in (a, b))
    lowest, highest = (a_low - b_high, a_high - b_low) if subtracts else (a_low + b_low, a_high + b_high)
    passing = b.shift - shift  # a's bits below b need no adder
    width = max(Format.holding(lowest, highest).width, *(t.shift - shift + len(t.value) for t in (a, b)))
    first, second = a.bits(shift, width), b.bits(shift, width)
    upper = scope.compute(name, first[passing:], "-" if subtracts else "+", second[passing:], width - passing)
    return Term(Cat(first[:passing], upper), lowest, highest, shift, a.negative, max(a.depth, b.depth) + 1)
