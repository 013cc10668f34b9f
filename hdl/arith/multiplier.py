"""The Baugh-Wooley multiplier."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.lib.wiring import In, Out, Signature

from ..build.scope import Scope
from .adders import add_rows
from .circuit import Arithmetic, Bit, Circuit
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

    @property
    def signature(self) -> Signature:
        return Signature({"a": In(self.a.width), "b": In(self.b.width), "result": Out(self.result.width)})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # A row costs the critical path two cells and a column one, so the shorter operand counts the rows.
        shorter, longer = sorted(circuit.inputs.values(), key=len)
        rows, constant = partial_products(circuit, longer, shorter)
        width = self.result.width
        return {"result": add_rows(circuit, rows, constant % (1 << width), width)}

    def behave(self, scope: Scope) -> None:
        product = scope.compute("product", scope["a"], "*", scope["b"], self.a.width + self.b.width, signed=True)
        scope.drive("result", product[: self.result.width])
        scope.ignore(product[self.result.width :])
