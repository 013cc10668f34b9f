"""The window core: a sequencer, the window's datapath, and the core that takes its features."""

from dataclasses import dataclass
from typing import Any, cast

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out, connect, flipped

from svmgen.spec import Design, WindowFrontEnd

from ...build.block import Block, Scope, joined, register_inputs
from ...build.control import Control, Submodule, counter, delayed, set_or_clear, wire
from ...build.logic import HIGH, NOTHING, any_of, count_bits, masked, pieces
from ...cores.handshake import Handshake
from ...ports import LABEL_PORTS, core_members
from .measures import Measures
from .scaler import FeatureScaler


@dataclass(frozen=True)
class WindowDatapath(Block):
    """Only features that are read, and only their channels, get any hardware."""

    design: Design

    suffix = "window_datapath"
    summary = "From raw samples to a word of features: the sample's registers, the measures and the scaler."

    @property
    def window(self) -> WindowFrontEnd:
        return cast(WindowFrontEnd, self.design.window)

    def members(self) -> dict[str, Member]:
        design, window = self.design, self.window
        sample = {"x": In(design.dim * design.bx), "taking": In(1), "position": In(count_bits(window.samples))}
        turns = {"turning": In(1), "channel": In(count_bits(design.dim))}
        giving = {"giving": In(1), "number": In(count_bits(len(window.features)))}
        word = Out(design.behind.word_features * window.output_bits)
        return {**register_inputs(design), **sample, **turns, **giving, "word": word}

    def build(self, scope: Scope) -> None:
        design, window, io, read = self.design, self.window, scope.io, self.design.used_bits
        if not (numbers := tuple(number for number, bits in enumerate(read) if bits)):
            scope.drive("word", Const(0, len(io.word)))
            return
        channels, x = sorted({window.features[number].channel for number in numbers}), pieces(io.x, design.bx)
        due = {channel: scope.equals(f"channel{channel}_due", io.channel, channel) for channel in channels}
        held = [scope.register(f"channel{channel}", x[channel], io.taking, None) for channel in channels]
        sample = joined(scope, "sample", list(map(masked, held, due.values()))) if len(held) > 1 else held[0]
        turn = Cat(due[channel] & io.turning if channel in due else Const(0, 1) for channel in range(design.dim))
        totals = scope.place("measures", Measures(design, window, numbers), x=sample, turn=turn, position=io.position)
        chosen = {at: scope.wire(f"giving{at}", io.giving & scope.equals(f"at{at}", io.number, at)) for at in numbers}
        feature = scope.place("scaler", FeatureScaler(window, numbers), chosen=Cat(chosen.values()), **totals).feature
        lanes, word = design.behind.word_features, []
        for lane in range(lanes):
            top, bits = NOTHING, max(read[lane::lanes])
            if own := [wanted for number, wanted in chosen.items() if number % lanes == lane]:
                top = scope.register(f"lane{lane}", feature[-bits:], scope.wire(f"lane{lane}_due", any_of(own)))
            word += [Const(0, len(feature) - bits), top]
        scope.drive("word", Cat(word))


class WindowSequencer(Control):
    """After each sample, each channel has a clock of `turning`. After the last, each feature has one of `giving`.

    It is `closed` to requests for weights from that last sample until the result, and starts on that sample only when
    the core behind is `free` of any earlier request. So that core is always ready for a word that is `offered`.
    """

    suffix = "control_window"
    summary = "Counts the samples of a window, and gives the channels and then the features their turns."

    def members(self) -> dict[str, Member]:
        design, framed = self.design, int(self.design.interface.is_bus)
        sample = {"in_valid": In(1), "in_ready": Out(1), "in_abort": In(framed), "in_last": Out(1)}
        behind = dict.fromkeys(("started", "free", "out_valid", "out_ready"), In(1))
        counts = {"position": design.inputs_per_result, "channel": design.dim, "number": design.behind.dim}
        flags = dict.fromkeys(("taking", "turning", "giving", "offered", "closed"), Out(1))
        return {**sample, **behind, **flags, **{name: Out(count_bits(count)) for name, count in counts.items()}}

    def elaborate(self, platform: object) -> Module:
        m, design, last = Module(), self.design, self.design.inputs_per_result - 1
        position = Signal(len(self.position), init=last, name="latest")
        with m.If(self.taking | self.in_abort):
            m.d.sync += position.eq(Mux(self.in_abort.any(), last, position + 1))
        m.d.comb += [self.position.eq(position), self.in_last.eq(position == last - 1)]
        m.d.comb += self.taking.eq(self.in_valid & self.in_ready)
        closing = Signal()
        set_or_clear(m, closing, setting=self.taking & self.in_last, clearing=self.out_valid)
        m.d.comb += self.closed.eq(closing & ~self.out_valid)
        channel, last_channel = counter(m, "channel_count", design.dim, self.turning)
        number, last_feature = counter(m, "feature_count", design.behind.dim, self.giving)
        word_ends = last_feature
        if design.behind.words > 1:
            word_ends |= counter(m, "lane_count", design.behind.word_features, self.giving, self.taking)[1]
        m.d.comb += [self.channel.eq(channel), self.number.eq(number)]
        m.d.sync += self.offered.eq(self.giving & word_ends)
        with m.FSM():
            with m.State("WAIT"):
                m.d.comb += self.in_ready.eq(self.started)
                with m.If(self.taking):
                    m.next = "TURN"
            with m.State("TURN"):
                m.d.comb += self.turning.eq(self.free | ~closing)
                with m.If(self.turning & last_channel & closing):
                    m.next = "GIVE"
                with m.Elif(self.turning & last_channel):
                    m.next = "WAIT"
            with m.State("GIVE"):
                m.d.comb += self.giving.eq(1)
                with m.If(last_feature):
                    m.next = "WORK"
            with m.State("WORK"), m.If(self.out_valid & self.out_ready):
                m.next = "WAIT"
        return m


@dataclass(unsafe_hash=True)
class WindowCore(Control):
    """`inner` is the core for `design.behind`."""

    inner: Block

    summary = "The core: the window front end, ahead of the core that takes its features."

    @property
    def suffix(self) -> str:
        return "core" if self.design.interface.is_bus else ""

    def members(self) -> dict[str, Member]:
        return core_members(self.design, handshake=True)

    def sizes(self) -> list[tuple[str, int, int]]:
        return self.inner.sizes()

    def elaborate(self, platform: object) -> Module:
        m, design, sample, behind = Module(), self.design, self.sample, self.design.behind
        m.submodules.sequencer = steps = WindowSequencer(design)
        m.submodules.window = window = Submodule(WindowDatapath(design))
        inner: Any = Submodule(self.inner) if behind.plain_ports.can_stall else Handshake(behind, self.inner, True)
        m.submodules.inner = inner
        m.d.comb += [steps.in_valid.eq(sample.valid), steps.in_abort.eq(sample.abort), window.x.eq(sample.x)]
        m.d.comb += [sample.ready.eq(steps.in_ready), sample.last.eq(steps.in_last)]
        for name in ("taking", "position", "turning", "channel", "giving", "number"):
            m.d.comb += getattr(window, name).eq(getattr(steps, name))
        m.d.comb += [inner.sample.valid.eq(steps.offered), inner.sample.x.eq(window.word)]
        m.d.comb += [steps.started.eq(inner.sample.ready), steps.free.eq(inner.access.ready if design.learns else HIGH)]
        connect(m, inner.result, flipped(self.result))
        m.d.comb += [steps.out_valid.eq(self.result.valid), steps.out_ready.eq(self.result.ready)]
        active = sample.valid | Mux(self.result.valid, self.result.ready, ~sample.ready)
        if design.learns:
            active |= self._learn(m, inner, steps)
        if design.clock_gate and not design.interface.is_half_duplex:  # which has such a gate of its own
            active = wire(m, active)
            self.awake = active | delayed(m, active, "active", 1)
        return m

    def _learn(self, m: Module, inner: Any, steps: WindowSequencer) -> Value:
        """Hold the label, and pass on the requests for weights. Returns whether one is asked for or under way."""
        access = self.access
        for name in LABEL_PORTS:
            held = Signal(len(given := getattr(self.sample, name)), name=f"window_{name}")
            with m.If(steps.taking & steps.in_last):
                m.d.sync += held.eq(given)
            m.d.comb += getattr(inner.sample, name).eq(held)
        m.d.comb += [inner.access.valid.eq(access.valid & ~steps.closed), self.saturated.eq(inner.saturated)]
        m.d.comb += access.ready.eq(inner.access.ready & ~steps.closed)
        for name in ("write", "restore", "row", "index", "value"):
            m.d.comb += getattr(inner.access, name).eq(getattr(access, name))
        m.d.comb += [access.read_valid.eq(inner.access.read_valid), access.read_value.eq(inner.access.read_value)]
        return access.valid | ~access.ready | access.read_valid
