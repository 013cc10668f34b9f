"""The carry-save score: every partial product of every feature goes into one tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from amaranth.hdl import Cat, Const
from amaranth.lib.wiring import In, Out, Signature

from ..build.block import Block
from ..build.logic import pieces, resized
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
    """total = start + Σ x_i·f_i, modulo 2^width."""

    count: int
    partials: Partials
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
                "x": In(self.count * self.partials.a),
                "f": In(self.count * self.partials.b),
                "start": In(self.start.width),
                "total": Out(self.width),
            }
        )

    @property
    def tree(self) -> Tree:
        return _tree(self)

    def build(self, scope: Scope) -> None:
        operands = enumerate(zip(pieces(scope["x"], self.partials.a), pieces(scope["f"], self.partials.b), strict=True))
        bits = [scope.place(f"partials{index}", self.partials, a=x, b=f)["bits"] for index, (x, f) in operands]
        start = scope["start"]
        rest = scope.place("tree", self.tree, bits=Cat(*bits, start[:-1], scope.wire("start_sign_n", ~start[-1])))
        scope.place("adder", self.tree.final_adder, **rest, total=scope["total"])

    def behave(self, scope: Scope) -> None:
        total = resized(Cat(Const(0, self.start.shift), scope["start"]), self.width, signed=True)
        operands = zip(pieces(scope["x"], self.partials.a), pieces(scope["f"], self.partials.b), strict=True)
        for index, (x, f) in enumerate(operands):
            product = scope.compute(f"product{index}", x, "*", f, len(x) + len(f), signed=True)
            total = scope.compute(f"sum{index}", total, "+", resized(product, self.width, signed=True), self.width)
        scope.drive("total", total)


@cache
def _tree(dot: Dot) -> Tree:
    rows, correction = dot.partials.rows(Circuit(dot.partials.inputs))
    one = [
        (i + j, _AND_DELAY + _INVERTER_DELAY * bit.inverted) for j, row in enumerate(rows) for i, bit in enumerate(row)
    ]
    start = [(dot.start.shift + place, _AND_DELAY) for place in range(dot.start.width)]
    # The sign corrections of all products, and that of start, become one constant.
    constant = dot.count * correction - (1 << start[-1][0])
    columns, times = zip(*one * dot.count, *start, strict=True)
    return Tree(columns, times, constant % (1 << dot.width), dot.width)
