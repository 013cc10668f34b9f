"""Baugh-Wooley products: one in a multiplier, or those of all features in one carry-save tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from amaranth.hdl import Cat, Const, Value
from amaranth.lib.wiring import In, Member, Out

from ..build.block import Block, Scope
from ..build.logic import pieces, resized, split
from .adders import add_rows
from .circuit import Arithmetic, Bit, Circuit
from .compressor import Tree, final_adder
from .words import Format


def partial_products(circuit: Circuit, a: Sequence[Bit], b: Sequence[Bit]) -> tuple[list[list[Bit]], int]:
    """Which bits to add: unsigned rows and a constant, with a·b = constant + Σ rows[j]·2^j."""
    rows = []
    for j, b_bit in enumerate(b):
        row = [circuit.gate("and", f"partial{j}_{i}", a_bit, b_bit) for i, a_bit in enumerate(a)]
        # A term with one sign bit weighs negatively: -t = ~t - 1, and the constant gathers the ones.
        rows.append([~bit if (i == len(a) - 1) != (j == len(b) - 1) else bit for i, bit in enumerate(row)])
    return rows, (1 << (len(a) - 1)) + (1 << (len(b) - 1)) - (1 << (len(a) + len(b) - 1))


@dataclass(frozen=True)
class Multiplier(Arithmetic):
    """Signed a times signed b, exactly."""

    a: Format
    b: Format

    summary = (
        "Multiplier: result is signed a times signed b. In adder cells it is Baugh-Wooley, with ripple-carry rows."
    )

    @property
    def extremes(self) -> tuple[int, int]:
        a_half, b_half = 1 << (self.a.width - 1), 1 << (self.b.width - 1)
        return min(a_half, b_half) - a_half * b_half, a_half * b_half

    @property
    def result(self) -> Format:
        return Format.holding(*self.extremes)

    @property
    def suffix(self) -> str:
        return f"multiplier_{self.a.width}x{self.b.width}"

    def members(self) -> dict[str, Member]:
        return {"a": In(self.a.width), "b": In(self.b.width), "result": Out(self.result.width)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # A row costs the critical path two cells and a column one, so the shorter operand counts the rows.
        shorter, longer = sorted(circuit.inputs.values(), key=len)
        rows, constant = partial_products(circuit, longer, shorter)
        width = self.result.width
        return {"result": add_rows(circuit, rows, constant % (1 << width), width)}

    def behave(self, scope: Scope) -> None:
        product = scope.compute("product", scope.io.a, "*", scope.io.b, self.a.width + self.b.width, signed=True)
        scope.drive("result", product[: self.result.width])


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

    def members(self) -> dict[str, Member]:
        return {"a": In(self.a), "b": In(self.b), "bits": Out(self.a * self.b)}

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

    def members(self) -> dict[str, Member]:
        return {
            "x": In(sum(self.widths)),
            "f": In(len(self.widths) * self.f_bits),
            "start": In(self.start.width),
            "total": Out(self.width),
        }

    def _operands(self, scope: Scope) -> Iterator[tuple[int, tuple[Value, Value]]]:
        return enumerate(zip(split(scope.io.x, self.widths), pieces(scope.io.f, self.f_bits), strict=True))

    def build(self, scope: Scope) -> None:
        bits = [
            scope.place(f"partials{index}", Partials(len(x), len(f)), a=x, b=f).bits
            for index, (x, f) in self._operands(scope)
        ]
        start, tree = scope.io.start, _tree(self)
        rest = scope.place("tree", tree, bits=Cat(*bits, start[:-1], scope.wire("start_sign_n", ~start[-1])))
        scope.place("adder", final_adder(tree), **rest, total=scope.io.total)

    def behave(self, scope: Scope) -> None:
        total = resized(Cat(Const(0, self.start.shift), scope.io.start), self.width, signed=True)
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
