"""The window's adders and comparators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from amaranth.hdl import Mux
from amaranth.lib.wiring import In, Member, Out

from ...arith.adders import add
from ...arith.argmax import Greater
from ...arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ...arith.words import Format, Word
from ...build.block import Scope
from ...build.logic import resized


@dataclass(frozen=True)
class SumOrDifference(Arithmetic):
    """a + b or a - b, wrapped to `width`. An `a` of no bits is zero."""

    a: Format
    b: Format
    width: int
    sign: Literal["plus", "minus", "plus_or_minus"]
    role: str = "window"

    summary = (
        "Adds or subtracts. Its name gives the formats of a and b, s signed and u unsigned, and the result's bits."
    )

    @property
    def suffix(self) -> str:
        return f"{self.role}_{self.a}_{self.sign}_{self.b}_to_{self.width}"

    def members(self) -> dict[str, Member]:
        operands = {"a": In(self.a.width), "b": In(self.b.width), "negate": In(int(self.sign == "plus_or_minus"))}
        return {**operands, "result": Out(self.width)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        [negate] = circuit.inputs["negate"] or [ONE if self.sign == "minus" else ZERO]
        b = self.b.word(circuit.inputs["b"])
        b = Word(circuit.joined("xor", f"flipped{column}", bit, negate) for column, bit in enumerate(b.bits))
        return {"result": add(circuit, "add", self.a.word(circuit.inputs["a"]), b, negate, self.width).take(self.width)}

    def behave(self, scope: Scope) -> None:
        a, b = (resized(scope.io[port], self.width, form.signed) for port, form in (("a", self.a), ("b", self.b)))
        results = [
            scope.compute(name, a, symbol, b, self.width)
            for name, symbol, other in (("difference", "-", "plus"), ("total", "+", "minus"))
            if self.sign != other
        ]
        scope.drive("result", Mux(scope.io.negate, *results) if len(results) > 1 else results[0])


class Exceeds(Greater):
    summary = "Compares a sample with the most extreme so far: result is high when a is greater than b."

    @property
    def suffix(self) -> str:
        return f"window_greater_{self.a.format}"
