"""A lane scores, updates and stores one weight, and a tile joins a run of lanes.

Tiles split at a power of two, so a core of any D has only about 2·log2(D) different ones. In a core with memories they
store nothing: `weights` come in, and go back as `updated`. Beside a compressor tree, in a pipeline or in a serial
core, they do not score. A dropped feature has no lane, and `x` and `weights` carry only the bits that exist.
"""

from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from amaranth.hdl import Cat, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design
from svmgen.spec.techniques import Techniques

from ..arith.adders import Adder
from ..arith.products import Multiplier
from ..arith.words import Format
from ..build.block import Block, Nets, Scope, register_inputs
from ..build.logic import LOW, any_of, count_bits
from .compact_update import CompactUpdate
from .random_bits import for_index, noise_bits
from .update import Update, clamped, step_size_inputs

STEP_PORTS = ("negative", "stepping", "subtracting", "weighting", "gamma_shift")
_MOST_BITS_ON_A_LABEL = 48  # of features, which one level of buffers can reach


def span(design: Design, count: int, bias: bool, bits: tuple[int, ...] = (), **resets: object) -> "Span":
    """The block for so many weights, of which the last may be the bias. The arguments are those of `Span`."""
    # Spans are hashed often, and need neither of these.
    if design.reset_weights or design.feature_bits:
        design = replace(design, reset_weights=None, feature_bits=None)
    bits = bits if set(bits) - {design.learner_bx} else ()
    return (Lane if count == 1 else Tile)(design, count, bias, bits, **resets)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Span(Block):
    """Consecutive weights, and `total`, their share of the score, which follows from registers alone.

    Attributes:
        bits: Those that are read of each feature, unless all are.
        reset_port: The weights after reset come in as `reset_values`, so that all lanes can be alike.
        resets: Those weights, where they must be constants. With neither, they are zero. A tile with such constants
            has the registers of its weights, and is named for its classifier's `row`.
        bare: A lane in such a tile. It gives `written` and `writing` for its register.
    """

    design: Design
    count: int
    bias: bool
    bits: tuple[int, ...] = ()
    reset_port: bool = False
    resets: tuple[int, ...] = ()
    row: int = 0
    bare: bool = False

    @cached_property
    def techniques(self) -> Techniques:
        return self.design.techniques

    @cached_property
    def stores(self) -> bool:
        return not self.design.learner.has_memories

    @property
    def scores(self) -> bool:
        return not (self.techniques.carry_save or self.design.pipeline or self.design.serial)

    @property
    def registers_features(self) -> bool:
        """Whether each lane has the register of its feature. Outside the lanes, classes share one, and so one gate."""
        return self.design.classes == 2 and self.stores and self.scores and not self.design.clock_gate

    @property
    def features(self) -> int:
        return self.count - self.bias

    @cached_property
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

    @property
    def is_uniform(self) -> bool:
        """Whether all its features' lanes are alike, so that other spans may be like it too."""
        return len(set(self.bits)) <= 1 and all(self.bits) and not self.resets

    def multiplier(self, bits: int) -> Multiplier:
        return Multiplier(Format(bits), Format(self.design.classifier_bits))

    @property
    @abstractmethod
    def total(self) -> Format:
        """The format of `total`."""

    def members(self) -> dict[str, Member]:
        design, speculative, own = self.design, self.techniques.speculative_update, int(self.stores)
        keeps, x_bits = self.stores and not self.bare, sum(self.widths)
        takes_samples = self.registers_features and x_bits > 0
        members = register_inputs(design) if keeps or takes_samples else {}
        return members | {
            "in_valid": In(int(takes_samples)),
            "x": In(x_bits),
            "negative": In(self.labels * (speculative or x_bits > 0)),
            "learning": In(own),
            "stepping": In(int(self.stores or design.decay == "always")),
            "subtracting": In(int(not speculative)),
            "noise": In(noise_bits(design) * (1 if self.stores else self.count)),
            **step_size_inputs(design),
            "restore": In(keeps * design.restore),
            "reset_values": In(self.reset_port * self.lanes * design.bw),
            "load": In(own),
            "load_index": In(own * count_bits(self.count)),
            "load_value": In(own * design.bw),
            "total": Out(self.total.width * self.scores),
            "weights": (Out if keeps else In)(self.lanes * design.bw),
            "updated": Out(0 if self.stores else self.count * design.bw),
            "written": Out(self.bare * design.bw),
            "writing": Out(int(self.bare)),
            "overflow": Out(int(design.has_clamp)),
        }


class Lane(Span):
    """A restore wins over a load, and that over an update."""

    summary = "One weight's update, and any multiplier of its own."

    @property
    def suffix(self) -> str:
        return ("lane_bias" if self.bias else "lane_feature") + "".join(f"_{bits}bit" for bits in self.bits)

    @property
    def unread(self) -> int:
        return self.design.learner_bx - self.bits[0] if self.bits else 0

    @property
    def total(self) -> Format:
        if self.bias:
            return Format(self.design.classifier_bits, shift=self.design.learner_bx - 1)
        return replace(self.multiplier(*self.widths).result, shift=self.unread)

    def build(self, scope: Scope) -> None:
        io, design, feature = scope.io, self.design, scope.io.x
        if len(io.in_valid):
            feature = scope.register("feature", feature, io.in_valid, None if self.techniques.few_resets else 0)
        if self.scores:
            total = io.weights[-design.classifier_bits :]
            if not self.bias:
                total = scope.place("multiplier", self.multiplier(len(feature)), a=feature, b=total).result
            scope.drive("total", total)
        operands = Nets({port: io[port] for port in (*STEP_PORTS, "noise")}, weight=io.weights, feature=feature)
        if self.stores:
            self._keep(scope, operands)
            return
        stepped, unstepped, overflow = self._update(scope, operands)
        if self.techniques.speculative_update and len(io.stepping):  # without it, only a step writes the memory
            stepped = Mux(io.stepping, stepped, unstepped if len(unstepped) else io.weights)
        scope.drive("updated", stepped)
        scope.drive("overflow", overflow)

    def _update(self, scope: Scope, operands: Nets) -> tuple[Value, Value, Value]:
        """The new weight, the `decayed` one of a speculative update, and whether the new one is clamped."""
        update = scope.place("update", Update(self.design, self.bias, self.unread), **operands)
        stepped, overflow = update.result, LOW
        if self.design.has_clamp:
            stepped, overflow = clamped(scope, stepped, self.design.bw)
        return stepped, update.decayed, overflow

    def _keep(self, scope: Scope, operands: Nets) -> None:
        io, design, load, load_value = scope.io, self.design, scope.io.load, scope.io.load_value
        reset = io.reset_values if self.reset_port else 0
        if self.techniques.few_resets and not self.bare:  # where it has no `reset_values`, the core gives zero
            resetting = scope.wire("resetting", any_of([io.rst, io.restore]))
            if self.reset_port:
                load_value = scope.wire("loaded", Mux(resetting, reset, load_value))
            load, reset = scope.wire("loading", load | resetting), None
        compact = CompactUpdate(design, self.bias, self.unread)
        if self.techniques.carry_save and compact.needs_step and design.gamma_steps == 1:
            update = scope.place("update", compact, **operands, load=load, load_value=load_value)
            written, overflow = update.written, update.overflow
        else:
            stepped, unstepped, overflow = self._update(scope, operands)
            written = Mux(load, load_value, stepped)
            if len(unstepped):  # the margin chooses last, so that its glitches reach little
                otherwise = scope.wire("unstepped", Mux(load, load_value, unstepped))
                written = Mux(scope.wire("taking_step", io.stepping & ~load), stepped, otherwise)
        writing = load | (io.stepping if compact.needs_step else io.learning)
        if self.bare:
            scope.drive("written", written)
            scope.drive("writing", writing)
        else:
            scope.flip_flop(
                io.weights, scope.wire("written", written), scope.wire("writing", writing), reset, io.restore
            )
        scope.drive("overflow", overflow & ~io.load)


class Tile(Span):
    """A half that is like no other gets no module. It is built in the tile that holds it."""

    summary = "A run of weights, split in halves, with any adders that join those and the decoder of a load."

    @property
    def suffix(self) -> str:
        narrow = f"_{self.bits[0]}bit" if self.bits and self.is_uniform else ""
        return f"lanes_class{self.row}" if self.resets else f"tile_{self.features}{narrow}" + "_bias" * self.bias

    @cached_property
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
        split, design, port = 1 << (count_bits(self.count) - 1), self.design, self.reset_port
        return (
            span(design, split, False, self.bits[:split], reset_port=port, resets=self.resets[:split]),
            span(design, self.count - split, self.bias, self.bits[split:], reset_port=port, resets=self.resets[split:]),
        )

    @cached_property
    def labels(self) -> int:
        """A late label would make every step glitch, so it reaches a wide tile's lanes together with the features."""
        if self.techniques.carry_save and self.stores and sum(self.widths) > _MOST_BITS_ON_A_LABEL:
            return sum(half.labels for half in self.halves if half.lanes)
        return 1

    @property
    def adder(self) -> Adder:
        formats = *(half.total for half in self.halves), self.total
        return Adder(*(replace(each, shift=each.shift - self.total.shift) for each in formats))

    def build(self, scope: Scope) -> None:
        given = Nets({port: scope.io[port] for port in self.inputs if port not in ("rst", "scan_enable")})
        for port, value in self._join(scope, given, 0).items():
            scope.drive(port, value)

    def _join(self, scope: Scope, inputs: Nets, first: int) -> Nets:
        """Build both halves, and return the tile's outputs. `first` is the place of its first weight in the module."""
        name, placed = "" if self is scope.block else f"span{first}to{first + self.count - 1}_", []
        for upper, half in enumerate(self.halves):
            if not half.lanes:
                continue
            own_name = name + ("high" if upper else "low")
            nets = Nets(inputs | self._share(scope, own_name, inputs, upper))
            place = first + upper * self.halves[0].count
            if self.stores:  # from the module's own port, since bits that nest would multiply at each level
                nets.update(noise=for_index(scope.io.noise, place))
            if isinstance(half, Tile) and not half.is_uniform:
                placed.append(half._join(scope, nets, place))
            elif half.resets:
                weight = scope.signal(f"weight{place}", self.design.bw)
                lane = scope.place(own_name, replace(half, resets=(), bare=True), **nets, weights=weight)
                scope.flip_flop(weight, lane.written, lane.writing, half.resets[0], clear=inputs.restore)
                placed.append(Nets(total=lane.total, overflow=lane.overflow, weights=weight))
            else:
                placed.append(scope.place(own_name, half, **nets))
        if len(placed) == 1:
            return placed[0]
        (low, high), weights = placed, "weights" if self.stores else "updated"
        outputs = Nets({weights: Cat(low[weights], high[weights])})
        if self.scores:
            outputs["total"] = scope.place(f"{name}adder", self.adder, a=low.total, b=high.total).result
        if self.design.has_clamp:
            outputs["overflow"] = scope.wire(f"{name}any_overflow", low.overflow | high.overflow)
        return outputs

    def _share(self, scope: Scope, name: str, inputs: Nets, upper: int) -> Nets:
        """Those inputs that differ between the halves, for one of them."""
        design, low, index = self.design, self.halves[0], inputs.load_index
        divided = {"x": sum(low.widths), "reset_values": low.lanes * design.bw}
        divided |= {} if self.stores else {"weights": low.count * design.bw, "noise": low.count * noise_bits(design)}
        divided |= {"negative": low.labels * bool(low.lanes)} if self.labels > 1 else {}
        nets = Nets({port: inputs[port][bits:] if upper else inputs[port][:bits] for port, bits in divided.items()})
        if self.stores:  # the top bit of the index chooses the half
            bits = count_bits(self.halves[upper].count)
            load = inputs.load & (index[-1] if upper else ~index[-1])
            if len(beyond := index[bits:-1]):
                load &= ~any_of([beyond])
            nets.update(load=scope.wire(f"{name}_load", load), load_index=index[:bits])
        return nets
