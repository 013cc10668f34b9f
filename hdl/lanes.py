"""A lane holds one weight, and a tile sums a run of lanes.

Tiles split at a power of two, so a core of any D has only about 2·log2(D) different ones. In a folded core they hold
nothing: `weights` come in from the memory, and go back as `updated`. In a carry-save core they only learn.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace

from amaranth.hdl import Cat, Mux, Value

from svmgen.spec import Design

from .adders import Adder
from .block import Block
from .multiplier import Multiplier
from .noise import for_index, noise_bits
from .scope import Scope
from .update import Update
from .words import Format


def span(design: Design, count: int, bias: bool, resets: tuple[int, ...] = (), first: int = 0) -> "Span":
    """The block for so many weights, of which the last may be the bias."""
    # Spans are hashed often, and share a module wherever their own reset values allow it.
    design = replace(design, reset_weights=None) if design.reset_weights else design
    resets = resets if any(resets) else ()
    if count == 1:
        return Lane(design, count, bias, resets)
    return Tile(design, count, bias, resets, first if resets else 0)


def classifier_span(design: Design, row: int) -> "Span":
    count = design.dim + 1
    return span(design, count, True, (design.reset_weights or ())[row * count : (row + 1) * count], row * count)


@dataclass(frozen=True)
class Span(Block):
    """Consecutive weights, and `total`, their share of the score, which follows from registers alone."""

    design: Design
    count: int
    bias: bool
    resets: tuple[int, ...] = ()  # the weights after reset, unless all are zero
    first: int = 0  # the first one's place in the core, which tells such modules apart

    @property
    def latches_features(self) -> bool:
        """Many classes share one latch, outside the lanes."""
        return self.design.classes == 2 and not self.design.lanes and self.scores

    @property
    def resets_by_load(self) -> bool:
        """Reset is a load of zero into every lane, which saves a multiplexer for each bit."""
        return not self.scores and self.design.reset == "sync" and not self.resets

    @property
    def scores(self) -> bool:
        return self.design.arith != "carry-save"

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
        sample = {"x": self.features * self.design.bx, "negative": 1} if self.features else {}
        step = {"stepping": 1, "subtracting" if self.scores else "negative": 1}
        step["noise"] = noise_bits(self.design) * (self.count if self.design.lanes else 1)
        if self.design.lanes:
            return {**sample, **step, "weights": self.count * self.design.bw}
        valid = {"in_valid": int(self.latches_features and self.features > 0)}
        load = {"load": 1, "load_index": (self.count - 1).bit_length(), "load_value": self.design.bw}
        return {"rst": 1, **valid, **sample, "learning": 1, **step, **load}

    @property
    def outputs(self) -> dict[str, int]:
        weights = {"updated" if self.design.lanes else "weights": self.count * self.design.bw}
        return {"total": self.total.width * self.scores, **weights, "overflow": int(self.design.has_clamp)}


class Lane(Span):
    summary = "One weight's update, and any multiplier of its own."

    @property
    def suffix(self) -> str:
        start = "".join(f"_from_{value}".replace("-", "minus_") for value in self.resets)
        return ("lane_bias" if self.bias else "lane_feature") + start

    @property
    def total(self) -> Format:
        if self.bias:
            return Format(self.design.classifier_bits, shift=self.design.bx - 1)
        return self.multiplier.result

    @property
    def parts(self) -> list[Block]:
        return [Update(self.design, self.bias)] + ([self.multiplier] if self.features and self.scores else [])

    def build(self, scope: Scope) -> None:
        weight = scope["weights"]
        classifier_weight = weight[-self.design.classifier_bits :]
        nets = scope.ports | {"weight": weight}
        if self.bias:
            scope.drive("total", classifier_weight)
        else:
            feature = scope.register("feature", scope["x"], scope["in_valid"]) if self.latches_features else scope["x"]
            nets["feature"] = feature
            if self.scores:
                product = scope.place("multiplier", self.multiplier, {"a": feature, "b": classifier_weight})
                scope.drive("total", product["result"])
        update = scope.place("update", Update(self.design, self.bias), nets)
        updated = self._clamp(scope, update["result"]) if self.design.has_clamp else update["result"]
        if not self.design.lanes:
            reset = None if self.resets_by_load else self.resets[0] if self.resets else 0
            scope.latch(weight, *self._write(scope, updated, update["decayed"]), reset)
        elif self.scores:
            scope.drive("updated", updated)
        else:
            scope.drive(
                "updated", Mux(scope["stepping"], updated, update["decayed"] if len(update["decayed"]) else weight)
            )

    def _write(self, scope: Scope, updated: Value, decayed: Value) -> tuple[Value, Value]:
        """The register's next value and its enable. In a carry-save core u comes last, so its glitches reach little."""
        load, learning = scope["load"], scope["learning"]
        if self.resets_by_load:
            load = scope.wire("loading", load | scope["rst"])
        if len(decayed):
            unstepped = scope.wire("unstepped", Mux(load, scope["load_value"], decayed))
            written = Mux(scope.wire("taking_step", scope["stepping"] & ~load), updated, unstepped)
        else:
            written = Mux(load, scope["load_value"], updated)
            if not self.scores:
                scope.ignore(learning)
                learning = scope["stepping"]
        return scope.wire("written", written), scope.wire("writing", load | learning)

    def _clamp(self, scope: Scope, wide: Value) -> Value:
        sign = wide[-1]
        counts = out_of_range = scope.wire("out_of_range", sign ^ wide[-2])
        if not self.design.lanes:
            counts &= scope.wire("load_n", ~scope["load"])
        scope.drive("overflow", counts)
        limit = sign
        if self.design.bw > 1:
            limit = Cat(scope.wire("non_negative", ~sign).replicate(self.design.bw - 1), sign)
        return scope.wire("clamped", Mux(out_of_range, limit, wide[:-1]))


class Tile(Span):
    summary = "A run of weights: two halves, with any adder that joins them and one level of any load decoder."

    @property
    def suffix(self) -> str:
        return f"tile_{self.features}" + ("_bias" if self.bias else "") + (f"_at_{self.first}" if self.resets else "")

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
        return (
            span(self.design, low_count, False, self.resets[:low_count], self.first),
            span(self.design, self.count - low_count, self.bias, self.resets[low_count:], self.first + low_count),
        )

    @property
    def adder(self) -> Adder:
        low, high = self.halves
        return Adder(low.total, high.total, self.total)

    @property
    def parts(self) -> list[Block]:
        return [*self.halves, *[self.adder] * self.scores]

    def build(self, scope: Scope) -> None:
        low_half, high_half = self.halves
        low_nets, high_nets = ({port: scope[port] for port in self.inputs} for _ in range(2))
        for port, bits in (("x", self.design.bx), ("weights", self.design.bw), ("noise", noise_bits(self.design))):
            if port in self.inputs:
                split = low_half.count * bits
                low_nets[port], high_nets[port] = scope[port][:split], scope[port][split:]
        if not self.design.lanes:
            self._decode_load(scope, low_nets, high_nets)
            low_nets["noise"], high_nets["noise"] = scope["noise"], for_index(scope["noise"], low_half.count)

        low, high = scope.place("low", low_half, low_nets), scope.place("high", high_half, high_nets)
        if self.scores:
            scope.place("adder", self.adder, {"a": low["total"], "b": high["total"], "result": scope["total"]})
        weights = "updated" if self.design.lanes else "weights"
        scope.drive(weights, Cat(low[weights], high[weights]))
        scope.drive("overflow", low["overflow"] | high["overflow"])

    def _decode_load(self, scope: Scope, low: dict[str, Value], high: dict[str, Value]) -> None:
        index = scope["load_index"]
        low["load_index"], high["load_index"] = (index[: half.inputs["load_index"]] for half in self.halves)
        low["load"] = scope.wire("low_load", scope["load"] & scope.wire("low_selected", ~index[-1]))
        high["load"] = scope.wire("high_load", scope["load"] & index[-1])
        if len(spare := index[len(high["load_index"]) : -1]):
            beyond = scope.wire("beyond", spare.any()) if len(spare) > 1 else spare
            high["load"] = scope.wire("high_load_in_range", high["load"] & scope.wire("in_range", ~beyond))
