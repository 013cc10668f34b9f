"""The counters of control logic."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from ..build.logic import count_bits
from ..build.scope import HIGH, NOTHING, Scope
from .adders import add
from .circuit import Arithmetic, Bit, Circuit
from .words import Word


@dataclass(frozen=True)
class Offset(Arithmetic):
    width: int
    constant: int = 1

    summary = "Adds a constant, and wraps."

    @property
    def suffix(self) -> str:
        return f"control_{self.width}_{'plus' if self.constant > 0 else 'minus'}_{abs(self.constant)}"

    @property
    def signature(self) -> Signature:
        return Signature({"value": In(self.width), "result": Out(self.width)})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        total = add(circuit, "add", Word(circuit.inputs["value"]), Word.constant(self.constant), width=self.width)
        return {"result": total.take(self.width)}

    def behave(self, scope: Scope) -> None:
        constant = Const(self.constant % (1 << self.width), self.width)
        scope.drive("result", scope.compute("moved", scope["value"], "+", constant, self.width))


def counter(scope: Scope, name: str, period: int, step: Value, clear: Value | None = None) -> tuple[Value, Value]:
    """A count from 0 to period - 1 and round again, and whether it is at its last value. Clearing wins."""
    if period == 1:
        return NOTHING, HIGH
    count = scope.signal(name, count_bits(period))
    last = scope.equals(f"{name}_last", count, period - 1)
    following = scope.place(f"{name}_step", Offset(len(count)), value=count)["result"]
    restart, enable = (last, step) if clear is None else (last | clear, step | clear)
    return scope.flip_flop(count, Mux(restart, 0, following), enable), last
