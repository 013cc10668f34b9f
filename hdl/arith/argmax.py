"""Finding the class with the largest score."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from ..build.block import Block, Scope
from ..build.logic import NOTHING, count_bits
from .adders import add
from .circuit import Arithmetic, Bit, Circuit
from .words import Range


@dataclass(frozen=True)
class Greater(Arithmetic):
    """`number` tells apart the modules of a core that compares scores of several ranges."""

    a: Range
    b: Range
    number: int = 0

    summary = "Compares two scores, each without its constant bits: result is high when a is greater than b."

    @classmethod
    def signed(cls, width: int) -> "Greater":
        return cls(Range.signed(width), Range.signed(width))

    @property
    def suffix(self) -> str:
        return f"argmax_greater{self.number or ''}"

    def members(self) -> dict[str, Member]:
        return {"a": In(self.a.width), "b": In(self.b.width), "result": Out(1)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # a + ~b = a - b - 1, which is not negative just when a > b.
        a, b = self.a.word(circuit.inputs["a"]), self.b.word(circuit.inputs["b"])
        return {"result": [~add(circuit, "compare", a, ~b).sign]}

    def behave(self, scope: Scope) -> None:
        width = (self.a | self.b).whole_bits + 1
        a = scope.wire("whole_a", self.a.value(scope.io.a, width))
        b = scope.wire("whole_b", self.b.value(scope.io.b, width))
        # For `>`, Yosys follows the carry chain with a test for equality, which is slower.
        scope.drive("result", scope.compute("shortfall", b, "-", a, width)[-1])


@dataclass(frozen=True)
class Argmax(Block):
    """`total{k}` has the wires of ranges[k]. A constant score has none."""

    ranges: tuple[Range, ...]

    suffix = "argmax"
    summary = "A tournament between the scores. Of equal ones, the lowest class wins."

    def members(self) -> dict[str, Member]:
        totals = {f"total{row}": In(each.width) for row, each in enumerate(self.ranges)}
        return {**totals, "winner": Out(count_bits(len(self.ranges)))}

    def build(self, scope: Scope) -> None:
        numbers: dict[tuple[Range, Range], int] = {}
        players: list[tuple[Range, Value, Value]] = [
            (held, scope.io[f"total{row}"], Const(row, len(scope.io.winner))) for row, held in enumerate(self.ranges)
        ]
        for level in range(count_bits(len(players))):
            winners = []
            for place in range(len(players) // 2):
                (low, b, low_class), (high, a, high_class) = players[2 * place : 2 * place + 2]
                name, both, total = f"match{level}_{place}", high | low, NOTHING
                greater = Greater(high, low, numbers.setdefault((high, low), len(numbers)))
                beats = scope.place(name, greater, a=a, b=b).result
                if len(players) > 2 and both.width:  # nothing reads the final's score
                    a, b = high.value(a, both.shift + both.width), low.value(b, both.shift + both.width)
                    total = scope.wire(f"{name}_total", Mux(beats, a[both.shift :], b[both.shift :]))
                winners.append((both, total, scope.wire(f"{name}_class", Mux(beats, high_class, low_class))))
            players = winners + players[2 * len(winners) :]
        scope.drive("winner", players[0][-1])
