"""A lane scores, updates and stores one weight, and a tile joins a run of lanes.

Tiles split at a power of two, so a core of any D has only about 2·log2(D) different ones. In a core with memories they
store nothing: `weights` come in, and go back as `updated`. Beside a compressor tree, or in a pipeline, they do not
score. A dropped feature has no lane, and `x` and `weights` carry only the bits that exist.
"""

from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.techniques import Techniques

from ..arith.adders import Adder
from ..arith.multiplier import Multiplier
from ..arith.words import Format
from ..build.block import Block, register_inputs
from ..build.logic import count_bits
from ..build.scope import Nets, Scope, Style
from . import storage
from .compact_update import CompactUpdate
from .random_bits import for_index, noise_bits
from .step_size import step_size_inputs
from .update import Update

_MOST_BITS_ON_A_LABEL = 48  # of features, which one level of buffers can reach


def span(
    design: Design, count: int, bias: bool, resets: tuple[int, ...] = (), first: int = 0, bits: tuple[int, ...] = ()
) -> "Span":
    """The block for so many weights, of which the last may be the bias. `bits` are those read of each feature."""
    # Spans are hashed often, and those that reset to zero and read whole features share their modules.
    if design.reset_weights or design.feature_bits:
        design = replace(design, reset_weights=None, feature_bits=None)
    bits = bits if set(bits) - {design.learner_bx} else ()
    is_unique = resets or (bits and count > 1)
    return (Lane if count == 1 else Tile)(design, count, bias, resets, first if is_unique else None, bits)


def classifier_span(design: Design, row: int) -> "Span":
    count = design.learner_dim + 1
    resets = (design.reset_weights or ())[row * count : (row + 1) * count]
    return span(design, count, True, resets, row * len(resets), design.read_bits)


@dataclass(frozen=True)
class Span(Block):
    """Consecutive weights, and `total`, their share of the score, which follows from registers alone."""

    design: Design
    count: int
    bias: bool
    resets: tuple[int, ...] = ()  # the weights after reset, if the core resets to trained ones
    first: int | None = None  # then the place of the first in the core, which names the module
    bits: tuple[int, ...] = ()  # those that are read of each feature, unless all are

    def in_style(self, style: Style) -> "Span":
        """Verilog style 1 shared all spans that reset to zero, and named other lanes by their weight."""
        if not style.released or (self.count > 1 and any(self.resets)):
            return self
        return replace(self, resets=self.resets if any(self.resets) else (), first=None)

    @property
    def name_ending(self) -> str:
        by_value = "".join(f"_from_{value}".replace("-", "minus_") for value in self.resets[:1])
        return by_value if self.first is None else f"_at_{self.first}"

    @cached_property
    def techniques(self) -> Techniques:
        return self.design.techniques

    @cached_property
    def stores(self) -> bool:
        return not self.design.learner.has_memories

    @property
    def scores(self) -> bool:
        return not self.techniques.compressor_tree and not self.design.pipeline

    @property
    def registers_features(self) -> bool:
        """Whether each lane has the register of its feature. Outside the lanes, classes share one, and so one gate."""
        return self.design.classes == 2 and self.stores and self.scores and not self.design.clock_gate

    @property
    def features(self) -> int:
        return self.count - self.bias

    @property
    def widths(self) -> list[int]:
        """The bits of each feature that has a lane."""
        return [bits for bits in self.bits or [self.design.learner_bx] * self.features if bits]

    @property
    def lanes(self) -> int:
        return len(self.widths) + self.bias

    @cached_property
    def labels(self) -> int:
        """How many copies of `negative` it takes, each for a run of its lanes."""
        return 1

    def multiplier(self, bits: int) -> Multiplier:
        return Multiplier(Format(bits), Format(self.design.classifier_bits))

    @property
    @abstractmethod
    def total(self) -> Format:
        """The format of `total`."""

    @property
    def signature(self) -> Signature:
        design, speculative, own = self.design, self.techniques.speculative_update, int(self.stores)
        members, x_bits = register_inputs(design) if self.stores else {}, sum(self.widths)
        members |= {
            "in_valid": In(int(self.registers_features and x_bits > 0)),
            "x": In(x_bits),
            **({"negative": In(1)} if x_bits else {}),
            "learning": In(own),
            "stepping": In(int(self.stores or design.decay == "always")),
            "subtracting": In(int(not speculative)),
            "negative": In(self.labels * (speculative or x_bits > 0)),
            "noise": In(noise_bits(design) * (1 if self.stores else self.count)),
            **step_size_inputs(design),
            "restore": In(own * design.restore),
            "load": In(own),
            "load_index": In(own * count_bits(self.count)),
            "load_value": In(own * design.bw),
            "total": Out(self.total.width * self.scores),
            "weights": (Out if self.stores else In)(self.lanes * design.bw),
            "updated": Out(0 if self.stores else self.count * design.bw),
            "overflow": Out(int(design.has_clamp)),
        }
        return Signature(members)


def _step_control(scope: Scope) -> Nets:
    return {port: scope[port] for port in ("negative", "stepping", "subtracting", "weighting", "gamma_shift")}


class Lane(Span):
    summary = "One weight's update, and any multiplier of its own."

    @property
    def suffix(self) -> str:
        return (
            ("lane_bias" if self.bias else "lane_feature")
            + "".join(f"_{bits}bit" for bits in self.bits)
            + self.name_ending
        )

    @property
    def unread(self) -> int:
        return self.design.learner_bx - self.bits[0] if self.bits else 0

    @property
    def update(self) -> Update:
        return Update(self.design, self.bias, self.unread)

    @property
    def prototype(self) -> Span:
        """Lanes with the same weight are written once, under a name that gives that weight."""
        return replace(self, first=None)

    @property
    def total(self) -> Format:
        if self.bias:
            return Format(self.design.classifier_bits, shift=self.design.learner_bx - 1)
        return replace(self.multiplier(*self.widths).result, shift=self.unread)

    def build(self, scope: Scope) -> None:
        feature = scope["x"]
        if self.registers_features:
            reset = None if self.techniques.unreset_features else 0
            feature = scope.register("feature", feature, scope["in_valid"], reset)
        if self.scores:
            self._score(scope, feature)
        reset = self.resets[0] if any(self.resets) else None if self.techniques.reset_by_load else 0
        if not self.stores:
            storage.return_to_memory(scope, *self._update(scope, feature))
        elif self.techniques.compact_update and self.update.needs_step and self.design.gamma_steps == 1:
            self._keep_compactly(scope, feature, reset)
        else:
            storage.keep_in_register(scope, *self._update(scope, feature), reset)

    def _keep_compactly(self, scope: Scope, feature: Value, reset: int | None) -> None:
        load, block = storage.loading(scope, reset), CompactUpdate(self.design, self.bias, self.unread)
        operands = {"weight": scope["weights"], "feature": feature, "noise": scope["noise"]}
        update = scope.place(
            "update", block, **operands, **_step_control(scope), load=load, load_value=scope["load_value"]
        )
        writing = scope.wire("writing", load | scope["stepping"])
        scope.flip_flop(scope["weights"], update["written"], writing, reset, clear=scope["restore"])
        scope.ignore(scope["learning"])
        if self.design.has_clamp:
            scope.drive("overflow", update["overflow"] & ~scope["load"])

    def _score(self, scope: Scope, feature: Value) -> None:
        total = scope["weights"][-self.design.classifier_bits :]
        if not self.bias:
            total = scope.place("multiplier", self.multiplier(len(feature)), a=feature, b=total)["result"]
        scope.drive("total", total)

    def _update(self, scope: Scope, feature: Value) -> tuple[Value, Value | None]:
        """The new weight and, if the update is speculative, the one without the step."""
        operands = {"weight": scope["weights"], "feature": feature, "noise": scope["noise"]}
        update = scope.place("update", self.update, **operands, **_step_control(scope))
        stepped = update["result"]
        if self.design.has_clamp:
            stepped, overflow = storage.clamped(scope, stepped, self.design.bw)
            scope.drive("overflow", overflow & scope.wire("load_n", ~scope["load"]) if self.stores else overflow)
        return stepped, update["decayed"] if self.techniques.speculative_update else None


class Tile(Span):
    summary = "A run of weights: two halves, with any adder that joins them and one level of any load decoder."

    @property
    def suffix(self) -> str:
        return f"tile_{self.features}" + ("_bias" if self.bias else "") + self.name_ending

    @property
    def total(self) -> Format:
        if self.lanes == 1:
            return next(half.total for half in self.halves if half.lanes)
        widths, lowest, highest = Counter(self.widths), 0, 0
        widest = max(widths)
        for bits, count in widths.items():
            least, most = (count * (extreme << (widest - bits)) for extreme in self.multiplier(bits).extremes)
            lowest, highest = lowest + least, highest + most
        if self.bias:
            one, half = 1 << (widest - 1), 1 << (self.design.classifier_bits - 1)
            lowest, highest = lowest - half * one, highest + (half - 1) * one
        return replace(Format.holding(lowest, highest), shift=self.design.learner_bx - widest)

    @cached_property
    def halves(self) -> tuple[Span, Span]:
        split, first = 1 << (count_bits(self.count) - 1), self.first or 0
        return (
            span(self.design, split, False, self.resets[:split], first, self.bits[:split]),
            span(self.design, self.count - split, self.bias, self.resets[split:], first + split, self.bits[split:]),
        )

    @cached_property
    def labels(self) -> int:
        if self.techniques.label_copies and self.stores and sum(self.widths) > _MOST_BITS_ON_A_LABEL:
            return sum(half.labels for half in self.halves if half.lanes)
        return 1

    @property
    def adder(self) -> Adder:
        formats = *(half.total for half in self.halves), self.total
        return Adder(*(replace(each, shift=each.shift - formats[-1].shift) for each in formats))

    def build(self, scope: Scope) -> None:
        low_half, high_half = (half.in_style(scope.style) for half in self.halves)
        design, split = self.design, low_half.count
        both = _step_control(scope) | {port: scope[port] for port in ("in_valid", "learning", "load_value", "restore")}
        low_nets, high_nets = dict(both), dict(both)
        divided = {"x": sum(low_half.widths)}
        divided |= {} if self.stores else {"weights": split * design.bw, "noise": split * noise_bits(design)}
        divided |= {"negative": low_half.labels * bool(low_half.lanes)} if self.labels > 1 else {}
        for port, bits in divided.items():
            low_nets[port], high_nets[port] = scope[port][:bits], scope[port][bits:]
        if self.stores and low_half.lanes:
            low_nets |= _low_load(scope, low_half) | {"noise": scope["noise"]}
        if self.stores and high_half.lanes:
            high_nets |= _high_load(scope, high_half) | {"noise": for_index(scope["noise"], split)}

        halves = (("low", low_half, low_nets), ("high", high_half, high_nets))
        placed = [scope.place(name, half, **nets) for name, half, nets in halves if half.lanes]
        if len(placed) == 1:
            for port, net in placed[0].items():
                scope.drive(port, net)
            return
        low, high = placed
        if self.scores:
            scope.place("adder", self.adder, a=low["total"], b=high["total"], result=scope["total"])
        weights = "weights" if self.stores else "updated"
        scope.drive(weights, Cat(low[weights], high[weights]))
        scope.drive("overflow", low["overflow"] | high["overflow"])


def _low_load(scope: Scope, half: Span) -> Nets:
    """The low half's `load` and `load_index`. The top bit of the index chooses the half."""
    index = scope["load_index"]
    load = scope.wire("low_load", scope["load"] & scope.wire("low_selected", ~index[-1]))
    return {"load": load, "load_index": index[: half.inputs["load_index"]]}


def _high_load(scope: Scope, half: Span) -> Nets:
    index, bits = scope["load_index"], half.inputs["load_index"]
    load = scope.wire("high_load", scope["load"] & index[-1])
    if len(spare := index[bits:-1]):
        beyond = scope.wire("beyond", spare.any()) if len(spare) > 1 else spare
        load = scope.wire("high_load_in_range", load & scope.wire("in_range", ~beyond))
    return {"load": load, "load_index": index[:bits]}
