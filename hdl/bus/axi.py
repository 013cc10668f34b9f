"""A core with AXI4-Stream for packets of samples and results, and AXI4-Lite for its registers."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib.wiring import In, Member, Out, Signature, connect, flipped

from svmgen.spec.ports import result_stream_ports, sample_stream_ports
from svmgen.spec.registers import DROPPED_BIT, TRAIN_BIT, Packets

from ..build.control import Control, counter, set_or_clear, wire
from ..build.logic import pieces, resized, select
from ..ports import Bundle, result_stream, sample_stream
from .core import BusCore
from .registers import RegisterBank, connect_fields, fields
from .samples import collect, count_result, regroup, take_header

# What the receiver tells the sender. `started`: the core takes a sample's last word. `in_burst`: more beats of a
# burst's packet will come. `drop_pending`: a sample that was dropped in one needs its result, until `drop_sent`.
_PACKETS = Signature({"started": Out(1), "in_burst": Out(1), "drop_pending": Out(1), "drop_sent": In(1)})


class AxiCore(BusCore):
    summary = "The core between its receiver, its sender and its registers."

    def pass_samples(self, m: Module, registers: RegisterBank, core: Any) -> None:
        m.submodules.receiver = receiver = Receiver(self.design)
        m.submodules.sender = sender = Sender(self.design)
        connect(m, flipped(self.s_axis), receiver.s_axis)
        connect(m, receiver.sample, core.sample)
        connect(m, receiver.packet, sender.packet)
        connect(m, core.result, sender.result)
        connect(m, sender.m_axis, flipped(self.m_axis))
        connect_fields(m, registers.settings, receiver.settings)
        connect_fields(m, receiver.events, registers.events)
        connect_fields(m, sender.events, registers.events)
        m.d.comb += [sender.y.eq(receiver.sample.y), sender.train.eq(receiver.sample.train)]
        m.d.comb += registers.events.busy.eq(receiver.receiving | sender.working)


class Receiver(Control):
    """The last word is handed on only once its sample has ended well, so a bad one never starts.

    In a burst, samples are framed by counting beats. After a dropped one it takes no beat until that one's result has
    gone out.
    """

    suffix = "bus_receiver"
    summary = "Checks sample packets, and regroups their beats into the core's words."

    def members(self) -> dict[str, Member]:
        design = self.design
        return {
            "s_axis": In(Bundle(sample_stream_ports(design.stream_bits))),
            "settings": In(fields(design, "enable", "learn", "halvings", "burst")),
            "sample": Out(sample_stream(design)),
            "packet": Out(_PACKETS),
            "receiving": Out(1),
            "events": Out(fields(design, "too_short", "too_long", "bad_label", "dropped")),
        }

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self.design
        bus, sample, packet, events = self.s_axis, self.sample, self.packet, self.events
        at_header = Signal()
        in_body = Signal()
        complete = Signal()
        passing = wire(m, bus.tvalid & bus.tready)
        header = wire(m, passing & at_header)
        body = wire(m, passing & in_body)
        beat, final = counter(m, "beat", Packets(design).sample_beats - 1, passing & ~at_header, passing & bus.tlast)
        ending = wire(m, body & final)
        bursting = wire(m, packet.in_burst | at_header & self.settings.burst)
        with m.If(passing):
            m.d.sync += packet.in_burst.eq(bursting & ~bus.tlast)

        names_no_class = take_header(m, design, sample, self.settings, bus.tdata, header)
        m.d.comb += events.too_short.eq((header | body) & (~bus.tkeep.all() | bus.tlast & ~ending))
        m.d.comb += events.too_long.eq(ending & ~bus.tlast & ~events.too_short & ~packet.in_burst)
        m.d.comb += events.bad_label.eq(header & names_no_class & ~events.too_short)
        dropped = wire(m, events.too_short | events.too_long | events.bad_label)
        m.d.comb += [
            events.dropped.eq(dropped),
            sample.abort.eq(dropped),
            self.receiving.eq(~at_header | packet.in_burst),
        ]
        if design.words == 1:
            m.d.comb += [
                sample.x.eq(collect(m, design, bus.tdata, body, beat, holds_last=True)),
                sample.valid.eq(complete),
            ]
            has_room, started = 1, complete & sample.ready
        else:
            has_room, started = regroup(m, design, sample, bus.tdata, body, complete)
        m.d.comb += packet.started.eq(started)
        sample_over = wire(m, passing & (bus.tlast | packet.in_burst & final & ~at_header))

        def drop() -> None:
            with m.If(~sample_over):
                m.next = "SKIP"
            with m.Elif(bursting):
                m.next = "REPORT_DROP"
            with m.Else():
                m.next = "HEADER"

        with m.FSM():
            with m.State("HEADER"):
                m.d.comb += [at_header.eq(1), bus.tready.eq(self.settings.enable | packet.in_burst)]
                with m.If(passing & ~dropped):
                    m.next = "BODY"
                with m.Elif(passing):
                    drop()
            with m.State("BODY"):
                m.d.comb += [in_body.eq(1), bus.tready.eq(has_room)]
                with m.If(dropped):
                    drop()
                with m.Elif(sample_over):
                    m.next = "COMPLETE"
            with m.State("SKIP"):
                m.d.comb += bus.tready.eq(1)
                drop()
            with m.State("REPORT_DROP"):
                m.d.comb += packet.drop_pending.eq(1)
                with m.If(packet.drop_sent):
                    m.next = "HEADER"
            with m.State("COMPLETE"):
                m.d.comb += complete.eq(1)
                with m.If(packet.started):
                    m.next = "HEADER"
        return m


class Sender(Control):
    """The result of a dropped sample goes out after that of the sample before it, which the core may still hold."""

    suffix = "bus_sender"
    summary = "Sends the result that the core holds, one beat at a time."

    def members(self) -> dict[str, Member]:
        design, counts = self.design, fields(self.design, "samples", "trained", "mistakes")
        return {
            "packet": In(_PACKETS),
            "y": In(design.class_bits * counts.members["mistakes"].shape),
            "train": In(int(design.learns)),
            "result": In(result_stream(design)),
            "m_axis": Out(Bundle(result_stream_ports(design.stream_bits))),
            "working": Out(1),
            "events": Out(counts),
        }

    def elaborate(self, platform: object) -> Module:
        m, design, packets = Module(), self.design, Packets(self.design)
        bus, packet, result = self.m_axis, self.packet, self.result
        label = Signal(len(self.y))
        training = Signal(len(self.train))
        followed = Signal()
        with m.If(packet.started):
            m.d.sync += [label.eq(self.y), training.eq(self.train), followed.eq(packet.in_burst)]
        passing = wire(m, bus.tvalid & bus.tready)
        beat, last = counter(m, "beat", packets.result_beats, passing)
        m.d.comb += [bus.tkeep.eq(-1), result.ready.eq(bus.tready & last)]

        slot = 8 * packets.score_bytes
        sent = Signal()
        header = resized(Cat(resized(result.y_hat, TRAIN_BIT), training), slot)
        scores = [resized(score, slot, signed=True) for score in pieces(result.score, design.score_bits)]
        result_packet = wire(m, resized(Cat(header, *scores), 8 * packets.result_bytes))
        beats = pieces(result_packet, design.stream_bits)
        marked_beat, marked_bit = divmod(DROPPED_BIT, design.stream_bits)
        reporting_drop = wire(m, packet.drop_pending & ~self.working)
        with m.If(reporting_drop):
            m.d.comb += [bus.tvalid.eq(1), bus.tdata.eq(Cat(Const(0, marked_bit), beat == marked_beat))]
            m.d.comb += [bus.tlast.eq(last & ~packet.in_burst), packet.drop_sent.eq(passing & last)]
        with m.Else():
            m.d.comb += [bus.tvalid.eq(result.valid), bus.tdata.eq(select(beat, beats))]
            m.d.comb += [bus.tlast.eq(last & ~followed), sent.eq(passing & last)]
        set_or_clear(m, self.working, setting=packet.started, clearing=sent)
        count_result(m, self.events, sent, result.y_hat, label, training)
        return m
