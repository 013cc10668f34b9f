"""The top module of a frozen core, and its choice of a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from ...arith.adders import add
from ...arith.circuit import Arithmetic, Bit, Circuit
from ...build.block import Block
from ...build.logic import count_bits, pieces
from ...build.scope import NOTHING, Nets, Scope
from ...pipeline.pipelined import Pipelined, valid_flags
from ..core import Core
from .ranges import Range
from .scores import MAX_TERMS, Scores


@dataclass(frozen=True)
class Match(Arithmetic):
    """One comparison of two scores in a tournament. Its winner takes the next free number as a player."""

    number: int
    players: tuple[int, int]
    a: Range
    b: Range

    summary = "Compares two scores, each without its constant bits: result is high when a is greater than b."

    @property
    def suffix(self) -> str:
        return f"argmax_match{self.number}"

    @property
    def signature(self) -> Signature:
        return Signature({"a": In(self.a.width), "b": In(self.b.width), "result": Out(1)})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        # a + ~b = a - b - 1, which is not negative just when a > b.
        a, b = self.a.word(circuit.inputs["a"]), self.b.word(circuit.inputs["b"])
        return {"result": [~add(circuit, "compare", a, ~b).sign]}

    def behave(self, scope: Scope) -> None:
        width = (self.a | self.b).whole_bits
        a, b = (
            scope.wire("whole_a", self.a.value(scope["a"], width)),
            scope.wire("whole_b", self.b.value(scope["b"], width)),
        )
        scope.drive("result", scope.compute("greater", a, ">", b, signed=True))


@dataclass(frozen=True)
class Tournament(Block):
    """Unlike `Argmax`, its scores differ in their widths, and some may be constant."""

    ranges: tuple[Range, ...]

    suffix = "argmax"
    summary = "A tournament between the scores. Of equal ones, the lowest class wins."

    @property
    def signature(self) -> Signature:
        totals = {f"total{row}": In(each.width) for row, each in enumerate(self.ranges)}
        return Signature({**totals, "winner": Out(count_bits(len(self.ranges)))})

    @property
    def matches(self) -> list[Match]:
        ranges, players, matches = list(self.ranges), list(range(len(self.ranges))), list[Match]()
        while len(players) > 1:
            first = len(ranges)
            for low, high in zip(players[::2], players[1::2], strict=False):
                matches.append(Match(len(matches), (high, low), ranges[high], ranges[low]))
                ranges.append(ranges[high] | ranges[low])
            players = [*range(first, len(ranges)), *players[len(players) // 2 * 2 :]]
        return matches

    def build(self, scope: Scope) -> None:
        totals, matches = [scope[port] for port in self.inputs], self.matches
        classes: list[Value] = [Const(row, len(scope["winner"])) for row in range(len(totals))]
        for match in matches:
            name, (high, low), both = f"match{match.number}", match.players, match.a | match.b
            beats = scope.place(name, match, a=totals[high], b=totals[low])["result"]
            classes.append(scope.wire(f"{name}_class", Mux(beats, classes[high], classes[low])))
            if match is matches[-1] or not both.width:  # nothing reads the final's score
                totals.append(NOTHING)
                continue
            top = both.shift + both.width
            a, b = match.a.value(totals[high], top), match.b.value(totals[low], top)
            totals.append(scope.wire(f"{name}_total", Mux(beats, a[both.shift :], b[both.shift :])))
        scope.drive("winner", classes[-1])


@dataclass(frozen=True)
class Prediction(Block):
    """All logic between the registers of a frozen core. `x` has those bits of a sample that have registers."""

    core: "FrozenCore"
    x_bits: int

    suffix = "pipeline_prediction"
    summary = "From a sample to its scores and its class."

    @property
    def signature(self) -> Signature:
        totals = {port: Out(width) for port, width in self.core.scores.outputs.items()}
        return Signature({"x": In(self.x_bits), **totals, "winner": Out(self.core.design.class_bits)})

    def build(self, scope: Scope) -> None:
        for port, value in self.core.predict(scope, scope["x"]).items():
            scope.drive(port, value)


class FrozenCore(Core):
    """A sample is registered at edge n, and edge n + 1 writes its result, or a later one with a pipeline.

    Only bits that count have registers.
    """

    summary = "The core: feature and result registers around the scores."

    @cached_property
    def scores(self) -> Scores:
        return Scores.of(self.design)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [("its scores would add {:,} shifted bits", self.scores.terms, MAX_TERMS)]

    def sample(self, scope: Scope) -> Value:
        """The registers of the sample that was taken last."""
        bx, widths, features = self.design.bx, dict(zip(self.scores.kept, self.scores.widths, strict=True)), []
        for index, x in enumerate(pieces(scope["x"], bx)):
            unread = bx - widths.get(index, 0)
            scope.ignore(x[:unread])
            features.append(scope.register(f"feature{index}", x[unread:], scope["in_valid"]))
        return Cat(features)

    def features(self, scope: Scope, sample: Value) -> Value:
        """What the weights multiply."""
        return sample

    def predict(self, scope: Scope, sample: Value) -> Nets:
        """The total of each classifier, and the `winner`."""
        design, scores, features = self.design, self.scores, self.features(scope, sample)
        totals = dict.fromkeys(scores.outputs, NOTHING)
        if scores.kept:
            totals = scope.place("scores", scores, features=features)
        if design.classes == 2:
            winner = scope.wire("non_negative", ~scores.ranges[0].value(totals["total0"], design.score_bits)[-1])
        else:
            winner = scope.place("argmax", Tournament(tuple(scores.ranges)), **totals)["winner"]
        return totals | {"winner": winner}

    def build(self, scope: Scope) -> None:
        design, scores = self.design, self.scores
        valid, sample = scope.register("sample_valid", scope["in_valid"]), self.sample(scope)
        if design.pipeline and len(sample):
            pipeline = Pipelined(Prediction(self, len(sample)), design.pipeline)
            valid, found = pipeline.run(scope, "prediction", valid, x=sample)
        else:  # where no bit of a sample counts, there is nothing to delay but the flag
            valid, found = valid_flags(scope, "prediction", valid, design.pipeline)[-1], self.predict(scope, sample)
        results = [scope.register(f"result{row}", found[port], valid) for row, port in enumerate(scores.outputs)]
        whole = (held.value(result, design.score_bits) for held, result in zip(scores.ranges, results, strict=True))
        scope.drive("score", Cat(whole))
        scope.flip_flop(scope["y_hat"], found["winner"], valid)
        scope.flip_flop(scope["out_valid"], valid)
