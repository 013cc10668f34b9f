"""Finding the class with the largest score."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux
from amaranth.lib.wiring import In, Out, Signature

from ..build.block import Block
from ..build.logic import count_bits, pieces
from ..build.scope import Scope
from .adders import add
from .circuit import Arithmetic, Bit, Circuit
from .words import Word


@dataclass(frozen=True)
class Greater(Arithmetic):
    width: int

    suffix = "argmax_greater"
    summary = "Signed comparison: result is high when a is greater than b."

    @property
    def signature(self) -> Signature:
        return Signature({"a": In(self.width), "b": In(self.width), "result": Out(1)})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # a + ~b = a - b - 1, which is not negative just when a > b.
        return {"result": [~add(circuit, "compare", Word(circuit.inputs["a"]), ~Word(circuit.inputs["b"])).sign]}

    def behave(self, scope: Scope) -> None:
        scope.drive("result", scope.compute("greater", scope["a"], ">", scope["b"], signed=True))


@dataclass(frozen=True)
class Argmax(Block):
    classes: int
    width: int

    suffix = "argmax"
    summary = "A tournament between the scores. Of equal ones, the lowest class wins."

    @property
    def signature(self) -> Signature:
        return Signature({"totals": In(self.classes * self.width), "winner": Out(count_bits(self.classes))})

    def build(self, scope: Scope) -> None:
        totals = pieces(scope["totals"], self.width)
        players = [(total, Const(index, len(scope["winner"]))) for index, total in enumerate(totals)]
        for level in range(count_bits(self.classes)):
            winners = []
            for place, (low, high) in enumerate(zip(players[::2], players[1::2], strict=False)):
                name = f"match{level}_{place}"
                beats = scope.place(name, Greater(self.width), a=high[0], b=low[0])["result"]
                # Nothing reads the final's score.
                total = scope.wire(f"{name}_total", Mux(beats, high[0], low[0])) if len(players) > 2 else low[0]
                winners.append((total, scope.wire(f"{name}_class", Mux(beats, high[1], low[1]))))
            players = winners + players[2 * len(winners) :]
        scope.drive("winner", players[0][1])
