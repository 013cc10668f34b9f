"""A lane holds one weight, and a tile sums a run of lanes.

Tiles split at a power of two, so a core of any D has only about 2·log2(D) different ones.
"""

from abc import abstractmethod
from dataclasses import dataclass

from amaranth.hdl import Cat, Mux, Signal, Value

from svmgen.spec import Design

from .adders import Adder
from .block import Block, Scope
from .learning import Update
from .multiplier import Multiplier
from .words import Format


def span(design: Design, count: int, bias: bool) -> "Span":
    """The block for so many weights, of which the last may be the bias."""
    return Lane(design, count, bias) if count == 1 else Tile(design, count, bias)


@dataclass(frozen=True)
class Span(Block):
    """Consecutive weights, and `total`, their share of the score, which follows from registers alone."""

    design: Design
    count: int
    bias: bool

    @property
    def features(self) -> int:
        return self.count - self.bias

    @property
    def multiplier(self) -> Multiplier:
        return Multiplier(Format(self.design.bx), Format(self.design.classifier_bits))

    @property
    @abstractmethod
    def total(self) -> Format:
        """The format of `total`."""

    @property
    def inputs(self) -> dict[str, int]:
        sample = {"in_valid": 1, "x": self.features * self.design.bx, "negative": 1} if self.features else {}
        index = {"load_index": (self.count - 1).bit_length()} if self.count > 1 else {}
        control = {"learning": 1, "stepping": 1, "subtracting": 1}
        return {"rst": 1, **sample, **control, "load": 1, **index, "load_value": self.design.bw}

    @property
    def outputs(self) -> dict[str, int]:
        overflow = {"overflow": 1} if self.design.has_clamp else {}
        return {"total": self.total.width, "weights": self.count * self.design.bw, **overflow}


class Lane(Span):
    summary = "One weight with its update and, unless it is the bias, its latched feature and multiplier."

    @property
    def suffix(self) -> str:
        return "lane_bias" if self.bias else "lane_feature"

    @property
    def total(self) -> Format:
        if self.bias:
            return Format(self.design.classifier_bits, shift=self.design.bx - 1)
        return self.multiplier.result

    @property
    def parts(self) -> list[Block]:
        return [Update(self.design, self.bias)] + ([] if self.bias else [self.multiplier])

    def build(self, scope: Scope) -> None:
        weight = Signal(self.design.bw, name="weight")
        classifier_weight = weight[-self.design.classifier_bits :]
        nets = scope.ports | {"weight": weight}
        if self.bias:
            scope.drive("total", classifier_weight)
        else:
            nets["feature"] = scope.latch(Signal(self.design.bx, name="feature"), scope["x"], scope["in_valid"])
            operands = {"a": nets["feature"], "b": classifier_weight}
            scope.drive("total", scope.place("multiplier", self.multiplier, operands)["result"])
        updated = scope.place("update", Update(self.design, self.bias), nets)["result"]
        if self.design.has_clamp:
            updated = self._clamp(scope, updated)
        written = scope.wire("written", Mux(scope["load"], scope["load_value"], updated))
        scope.latch(weight, written, scope.wire("writing", scope["load"] | scope["learning"]))
        scope.drive("weights", weight)

    def _clamp(self, scope: Scope, wide: Value) -> Value:
        sign = wide[-1]
        out_of_range = scope.wire("out_of_range", sign ^ wide[-2])
        scope.drive("overflow", out_of_range & scope.wire("load_n", ~scope["load"]))
        limit = sign
        if self.design.bw > 1:
            limit = Cat(scope.wire("non_negative", ~sign).replicate(self.design.bw - 1), sign)
        return scope.wire("clamped", Mux(out_of_range, limit, wide[:-1]))


class Tile(Span):
    summary = "A run of weights: two halves, the adder that joins them, and one level of the load decoder."

    @property
    def suffix(self) -> str:
        return f"tile_{self.features}" + ("_bias" if self.bias else "")

    @property
    def total(self) -> Format:
        lowest, highest = (self.features * extreme for extreme in self.multiplier.extremes)
        if self.bias:
            one, half = 1 << self.design.bx - 1, 1 << self.design.classifier_bits - 1
            lowest, highest = lowest - half * one, highest + (half - 1) * one
        return Format.holding(lowest, highest)

    @property
    def halves(self) -> tuple[Span, Span]:
        low_count = 1 << (self.count - 1).bit_length() - 1
        return span(self.design, low_count, False), span(self.design, self.count - low_count, self.bias)

    @property
    def adder(self) -> Adder:
        low, high = self.halves
        return Adder(low.total, high.total, self.total)

    @property
    def parts(self) -> list[Block]:
        return [*self.halves, self.adder]

    def build(self, scope: Scope) -> None:
        low_half, high_half = self.halves
        index = scope["load_index"]
        split = low_half.features * self.design.bx
        low_load = scope.wire("low_load", scope["load"] & scope.wire("low_selected", ~index[-1]))
        high_load = scope.wire("high_load", scope["load"] & index[-1])
        if len(spare := index[high_half.inputs.get("load_index", 0) : -1]):
            beyond = scope.wire("beyond", spare.any()) if len(spare) > 1 else spare
            in_range = scope.wire("in_range", ~beyond)
            high_load = scope.wire("high_load_in_range", high_load & in_range)

        def place(name: str, half: Span, x: Value, load: Value) -> dict[str, Signal]:
            nets = {port: scope[port] for port in self.inputs}
            nets |= {"x": x, "load": load, "load_index": index[: half.inputs.get("load_index", 0)]}
            return scope.place(name, half, nets)

        low = place("low", low_half, scope["x"][:split], low_load)
        high = place("high", high_half, scope["x"][split:], high_load)
        scope.place("adder", self.adder, {"a": low["total"], "b": high["total"], "result": scope["total"]})
        scope.drive("weights", Cat(low["weights"], high["weights"]))
        if self.design.has_clamp:
            scope.drive("overflow", low["overflow"] | high["overflow"])
