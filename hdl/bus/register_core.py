"""A core behind registers alone, to which a sample is written a word at a time."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Member, Out, connect

from svmgen.spec.registers import WORD_BITS, Packets

from ..build.control import Control, counter, delayed, set_or_clear, wire
from ..ports import sample_stream
from .adapters import ADAPTERS
from .core import BusCore
from .registers import RegisterBank, connect_fields, fields
from .samples import collect, count_result, regroup, take_header


class RegisterCore(BusCore):
    summary = "The core behind its registers."

    def pass_samples(self, m: Module, registers: RegisterBank, core: Any) -> None:
        m.submodules.writer = writer = SampleWriter(self.design)
        connect(m, registers.header, writer.header)
        connect(m, registers.features, writer.features)
        connect_fields(m, registers.settings, writer.settings)
        connect_fields(m, writer.events, registers.events)
        result, busy = core.result, writer.events.busy
        m.d.comb += writer.y_hat.eq(result.y_hat)
        if self.design.window:
            self._join_sensor(m, writer, registers, core)
            busy = busy & ~writer.sample_open | core.sample.valid | ~core.sample.ready  # it rests between raw samples
        else:
            connect(m, writer.sample, core.sample)
            m.d.comb += [writer.out_valid.eq(result.valid), result.ready.eq(writer.out_ready)]
        m.d.comb += [registers.events.y_hat.eq(result.y_hat), registers.score.eq(result.score)]
        m.d.comb += [registers.sample_open.eq(writer.sample_open), registers.sample_queued.eq(writer.sample_queued)]
        m.d.comb += self.interrupt.irq.eq(registers.irq)
        if self.design.clock_gate:
            filling = ~core.access.ready if self.design.learns else 0
            addressed = ADAPTERS[self.adapted].addressed(getattr(self, self.adapted))
            active = wire(m, addressed | registers.host.active | busy | filling)
            self.awake = active | delayed(m, active, "active", 1)  # the last clock notes the result and any flag

    def _join_sensor(self, m: Module, writer: "SampleWriter", registers: RegisterBank, core: Any) -> None:
        """The sensor's samples pass while the host has none open, and a header drops what they have gathered.

        The sensor must not wait for the host, so each result is taken at once. It stands until the next window ends.
        """
        sensor, written, sample = self.sensor, writer.sample, core.sample
        listening = wire(m, registers.settings.enable & ~writer.occupied)
        m.d.comb += [
            sensor.ready.eq(sample.ready & listening),
            sample.valid.eq(written.valid | sensor.valid & listening),
        ]
        m.d.comb += [written.ready.eq(sample.ready), written.last.eq(sample.last), sample.abort.eq(writer.out_ready)]
        m.d.comb += [writer.sensed.eq(sensor.valid & sensor.ready), sample.x.eq(Mux(listening, sensor.x, written.x))]
        for name, sensed in _sensor_label(writer.settings).items() if self.design.learns else ():
            m.d.comb += getattr(sample, name).eq(Mux(listening, sensed, getattr(written, name)))
        standing = Signal()
        with m.If(writer.out_ready | writer.sensed & sample.last):
            m.d.sync += standing.eq(0)
        with m.Elif(core.result.valid):
            m.d.sync += standing.eq(1)
        m.d.comb += [core.result.ready.eq(1), writer.out_valid.eq(core.result.valid | standing)]


def _sensor_label(settings: Any) -> dict[str, Value]:
    return {
        "y": settings.sensor_label,
        "train": settings.sensor_train & settings.learn,
        "gamma_shift": settings.halvings,
    }


class SampleWriter(Control):
    """The core holds a result until the next header takes it, and that header waits while the core works.

    So the header's own registers describe the result. A sample of one word starts at the edge that takes its last
    features, straight from the bus. A longer one is `sample_queued` until the core has taken the words that are left.
    Of a window core, a raw sample can also be `sensed` at the sensor's own port, unless the writer is `occupied`.
    """

    suffix = "bus_samples"
    summary = "Checks the writes of a sample, hands its features to the core, and reports its result."

    def members(self) -> dict[str, Member]:
        design = self.design
        reported = ("busy", "too_short", "too_long", "bad_label", "result", "chosen_class", "ready", "learned")
        return {
            "header": In(stream.Signature(WORD_BITS)),
            "features": In(stream.Signature(WORD_BITS)),
            "settings": In(fields(design, "learn", "halvings", "irq_class", "sensor_label", "sensor_train")),
            "sensed": In(int(design.window is not None)),
            "occupied": Out(int(design.window is not None)),
            "sample_open": Out(1),
            "sample_queued": Out(int(design.words > 1)),
            "sample": Out(sample_stream(design)),
            "out_valid": In(1),
            "out_ready": Out(1),
            "y_hat": In(design.class_bits),
            "events": Out(fields(design, *reported, "samples", "trained", "mistakes", "dropped")),
        }

    def elaborate(self, platform: object) -> Module:
        m, design, features, sample, events = Module(), self.design, self.features, self.sample, self.events
        working = Signal()
        has_room = Signal()
        opening = wire(m, self.header.valid & self.header.ready)
        m.d.comb += [self.header.ready.eq(~working & ~self.sensed.any()), self.out_ready.eq(opening)]
        bad_label = wire(m, opening & take_header(m, design, sample, self.settings, self.header.payload, opening))
        skipping = Signal(int(design.learns))  # the features of a sample with a bad label are counted and ignored
        with m.If(opening):
            m.d.sync += skipping.eq(bad_label)
        wanted = wire(m, self.sample_open & ~skipping.any())
        m.d.comb += features.ready.eq(~wanted | has_room)
        passing = wire(m, features.valid & features.ready & self.sample_open)
        beat, final = counter(m, "beat", Packets(design).sample_beats - 1, passing, opening)
        set_or_clear(m, self.sample_open, setting=opening, clearing=passing & final)

        offered = wire(m, features.valid & wanted)
        taking = wire(m, offered & has_room)
        ending = wire(m, taking & final)
        if design.words == 1:
            m.d.comb += sample.x.eq(collect(m, design, features.payload, taking, beat, holds_last=False))
            m.d.comb += [sample.valid.eq(offered & final), has_room.eq(~final | sample.ready)]
        else:
            fits, started = regroup(m, design, sample, features.payload, taking, self.sample_queued)
            m.d.comb += [has_room.eq(fits), sample.abort.eq(events.too_short)]
            set_or_clear(m, self.sample_queued, setting=ending, clearing=started)
        if design.window:
            ending |= self._end_sensed_window(m, working)
        set_or_clear(m, working, setting=ending, clearing=self.out_valid)

        m.d.comb += [events.too_short.eq(opening & wanted), events.too_long.eq(features.valid & ~self.sample_open)]
        # One header can drop two samples: an unfinished one, and its own. The second is counted a clock later.
        dropped_two = Signal(len(events.dropped) * design.learns)
        m.d.sync += dropped_two.eq(events.too_short & bad_label)
        m.d.comb += [events.bad_label.eq(bad_label), events.dropped.eq(events.too_short | bad_label | dropped_two)]
        m.d.comb += [events.ready.eq(self.out_valid), events.result.eq(working & self.out_valid)]
        m.d.comb += [events.busy.eq(self.sample_open | working & ~self.out_valid), events.learned.eq(sample.train)]
        m.d.comb += events.chosen_class.eq(events.result & (self.y_hat == self.settings.irq_class))
        count_result(m, events, events.result, self.y_hat, sample.y, sample.train)
        return m

    def _end_sensed_window(self, m: Module, working: Value) -> Value:
        """Its label takes the header's place, to describe the result."""
        m.d.comb += self.occupied.eq(self.sample_open | working)
        sensed_last = wire(m, self.sensed & self.sample.last)
        for name, value in _sensor_label(self.settings).items() if self.design.learns else ():
            with m.If(sensed_last):
                m.d.sync += getattr(self.sample, name).eq(value)
        return sensed_last
