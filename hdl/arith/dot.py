"""The carry-save score: every partial product of every feature goes into one tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from amaranth.hdl import Cat, Const, Value
from amaranth.lib.wiring import In, Out, Signature

from ..build.block import Block
from ..build.logic import pieces, resized, split
from ..build.scope import Scope
from .circuit import Arithmetic, Bit, Circuit
from .compressor import Tree
from .multiplier import partial_products
from .words import Format

MAX_PARTIAL_PRODUCTS = 40_000  # a tree shares no modules, so it is written cell by cell
_AND_DELAY, _INVERTER_DELAY = 0.5, 0.25  # in those of a full adder's carry


@dataclass(frozen=True)
class Partials(Arithmetic):
    """Bit j·a + i of `bits` is worth 2^(i+j), and with `constant` they add up to signed a times signed b."""

    a: int
    b: int

    summary = "Baugh-Wooley partial products, row by row. Those with one sign bit are inverted."

    @property
    def suffix(self) -> str:
        return f"partials_{self.a}x{self.b}"

    @property
    def signature(self) -> Signature:
        return Signature({"a": In(self.a), "b": In(self.b), "bits": Out(self.a * self.b)})

    def rows(self, circuit: Circuit) -> tuple[list[list[Bit]], int]:
        return partial_products(circuit, circuit.inputs["a"], circuit.inputs["b"])

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        return {"bits": [bit for row in self.rows(circuit)[0] for bit in row]}


@dataclass(frozen=True)
class Dot(Block):
    """total = start + Σ x_i·f_i, modulo 2^width. Each x has `x_bits`, of which only the top `widths[i]` have wires."""

    widths: tuple[int, ...]
    x_bits: int
    f_bits: int
    start: Format
    width: int

    suffix = "dot"
    summary = (
        "The score: partial products, one compressor tree and one final adder. total is start plus each x times f."
    )

    @property
    def signature(self) -> Signature:
        return Signature(
            {
                "x": In(sum(self.widths)),
                "f": In(len(self.widths) * self.f_bits),
                "start": In(self.start.width),
                "total": Out(self.width),
            }
        )

    @property
    def tree(self) -> Tree:
        return _tree(self)

    def _operands(self, scope: Scope) -> Iterator[tuple[int, tuple[Value, Value]]]:
        return enumerate(zip(split(scope["x"], self.widths), pieces(scope["f"], self.f_bits), strict=True))

    def build(self, scope: Scope) -> None:
        bits = [
            scope.place(f"partials{index}", Partials(len(x), len(f)), a=x, b=f)["bits"]
            for index, (x, f) in self._operands(scope)
        ]
        start = scope["start"]
        rest = scope.place("tree", self.tree, bits=Cat(*bits, start[:-1], scope.wire("start_sign_n", ~start[-1])))
        scope.place("adder", self.tree.final_adder, **rest, total=scope["total"])

    def behave(self, scope: Scope) -> None:
        total = resized(Cat(Const(0, self.start.shift), scope["start"]), self.width, signed=True)
        for index, (x, f) in self._operands(scope):
            product = scope.compute(f"product{index}", x, "*", f, len(x) + len(f), signed=True)
            product = Cat(Const(0, self.x_bits - len(x)), product)
            total = scope.compute(f"sum{index}", total, "+", resized(product, self.width, signed=True), self.width)
        scope.drive("total", total)


@cache
def _tree(dot: Dot) -> Tree:
    products = {bits: _product(Partials(bits, dot.f_bits), dot.x_bits - bits) for bits in set(dot.widths)}
    start = [(dot.start.shift + place, _AND_DELAY) for place in range(dot.start.width)]
    # The sign corrections of all products, and that of start, become one constant.
    constant = sum(products[bits][1] for bits in dot.widths) - (1 << start[-1][0])
    columns, times = zip(*(bit for bits in dot.widths for bit in products[bits][0]), *start, strict=True)
    return Tree(columns, times, constant % (1 << dot.width), dot.width)


def _product(partials: Partials, shift: int) -> tuple[list[tuple[int, float]], int]:
    """The column and the time of each partial product, and the sign correction."""
    rows, correction = partials.rows(Circuit(partials.inputs))
    timed = [
        (shift + i + j, _AND_DELAY + _INVERTER_DELAY * bit.inverted)
        for j, row in enumerate(rows)
        for i, bit in enumerate(row)
    ]
    return timed, correction << shift
