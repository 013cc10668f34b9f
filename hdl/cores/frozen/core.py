"""The top module of a frozen core."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Member, Out

from ...arith.argmax import Argmax
from ...arith.sharing import MAX_TERMS
from ...build.block import Block, Nets, Scope
from ...build.logic import NOTHING, pieces
from ...pipeline.pipelined import Pipelined, valid_flags
from ..core import Core
from .scores import Scores


class FrozenCore(Core):
    """A sample is registered at edge n, and edge n + 1 writes its result, or a later one with a pipeline.

    Only bits that count have registers. A subclass puts logic without state between those and the scores.
    """

    summary = "The core: feature and result registers around the scores."

    @cached_property
    def scores(self) -> Scores:
        return Scores.of(self.design)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [("its scores would add {:,} shifted bits", self.scores.terms, MAX_TERMS)]

    def registered(self, scope: Scope) -> Value:
        """Registers for those bits of `x` that it reads."""
        x, kept = pieces(scope.io.x, self.design.bx), zip(self.scores.kept, self.scores.widths, strict=True)
        return Cat(scope.register(f"feature{index}", x[index][-bits:], scope.io.in_valid) for index, bits in kept)

    def features(self, scope: Scope, sample: Value) -> Value:
        """What the weights multiply."""
        return sample

    def predict(self, scope: Scope, sample: Value) -> Nets:
        """The total of each classifier, and the `winner`."""
        scores, totals = self.scores, Nets(dict.fromkeys(self.scores.outputs, NOTHING))
        if scores.kept:
            totals = scope.place("scores", scores, features=self.features(scope, sample))
        if self.design.classes == 2:
            winner = scope.wire("non_negative", ~scores.ranges[0].value(totals.total0, self.design.score_bits)[-1])
        else:
            winner = scope.place("argmax", Argmax(tuple(scores.ranges)), **totals).winner
        return Nets(totals, winner=winner)

    def build(self, scope: Scope) -> None:
        design, scores, io = self.design, self.scores, scope.io
        valid, sample = scope.register("sample_valid", io.in_valid), self.registered(scope)
        if design.pipeline and scores.kept:
            found = Pipelined(Prediction(self, len(sample)), design.pipeline).run(scope, "prediction", valid, x=sample)
        else:  # where no bit of a sample counts, there is nothing to delay but the flag
            found = self.predict(scope, sample)
            found["valid"] = valid_flags(scope, "prediction", valid, design.pipeline)[-1]
        results = [scope.register(f"result{row}", found[port], found.valid) for row, port in enumerate(scores.outputs)]
        whole = (held.value(result, design.score_bits) for held, result in zip(scores.ranges, results, strict=True))
        scope.drive("score", Cat(whole))
        scope.flip_flop(io.y_hat, found.winner, found.valid)
        scope.flip_flop(io.out_valid, found.valid)


@dataclass(frozen=True)
class Prediction(Block):
    """All logic between the registers of a frozen core. `x` has those bits of a sample that have registers."""

    core: FrozenCore
    x_bits: int

    suffix = "pipeline_prediction"
    summary = "From a sample to its scores and its class."

    def members(self) -> dict[str, Member]:
        totals = {port: Out(width) for port, width in self.core.scores.outputs.items()}
        return {"x": In(self.x_bits), **totals, "winner": Out(self.core.design.class_bits)}

    def build(self, scope: Scope) -> None:
        for port, value in self.core.predict(scope, scope.io.x).items():
            scope.drive(port, value)
