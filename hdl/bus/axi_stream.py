"""The two AXI4-Stream ports: packets into words of features, and results into packets."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import result_ports, result_stream_ports, sample_ports, sample_stream_ports
from svmgen.spec.registers import DROPPED_BIT, TRAIN_BIT, Packets

from .. import released
from ..arith.counting import counter
from ..build.block import Block, bundle, register_inputs
from ..build.logic import pieces, resized, select
from ..build.scope import Scope
from .header import count_result, field_ports, take_header
from .words import Beats


def _burst_state(bursts: bool) -> Signature:
    """`in_burst`: more beats of a burst's packet will come. `owing`: a sample dropped in one needs its result."""
    return Signature(dict.fromkeys(["in_burst", "owing"], Out(int(bursts))))


@dataclass(frozen=True)
class Receiver(Block):
    """The last word is handed on only once its sample has ended well, so a bad one never starts.

    In a burst, samples are framed by counting beats. After a dropped one the receiver takes no beat until `repaid`
    says that its result has gone out.
    """

    design: Design
    bursts: bool  # false only for the twin of a stored core

    suffix = "bus_receiver"
    summary = "Checks sample packets, and regroups their beats into the core's words."

    @property
    def signature(self) -> Signature:
        design = self.design
        members = {
            **register_inputs(design),
            "s_axis": Out(bundle(sample_stream_ports(design.stream_bits))),
            "control": In(field_ports(design, "enable", "learn", "halvings", *["burst"] * self.bursts)),
            "sample": In(bundle(sample_ports(design, handshake=True))),
            **{"in_last": In(int(design.words > 1)), "repaid": In(int(self.bursts))},
            **{"started": Out(1), "receiving": Out(1)},
            "faults": Out(field_ports(design, "too_short", "too_long", "bad_label")),
            "dropped": Out(1),
            "burst_state": Out(_burst_state(self.bursts)),
        }
        return Signature(members)

    def build(self, scope: Scope) -> None:
        design, data, last, dropped = self.design, scope["s_axis_tdata"], scope["s_axis_tlast"], scope["dropped"]
        filling, complete, skipping = (scope.signal(name) for name in ("filling", "complete", "skipping"))
        at_header = scope.signal("at_header")
        passing = scope.wire("passing", scope["s_axis_tvalid"] & scope["s_axis_tready"])
        header, body = scope.wire("header", passing & at_header), scope.wire("body", passing & filling)
        closing, feature_beats = passing & last, Packets(design).sample_beats - 1
        steps = (passing & ~at_header, closing) if self.bursts else (body, dropped)
        beat, final = counter(scope, "beat", feature_beats, *steps)
        ending = scope.wire("ending", body & final)

        whole = scope.wire("whole", scope["s_axis_tkeep"].all())
        short = scope.drive("too_short", (header | body) & (~whole | last & ~ending))
        overrun = ending & ~last & ~short
        scope.drive("too_long", overrun & ~scope["in_burst"] if self.bursts else overrun)
        scope.drive("bad_label", header & take_header(scope, design, data, header) & ~short)
        scope.drive("dropped", Cat(scope.bundle("faults").values()).any())

        phases, may_start = {"BODY": filling, "COMPLETE": complete, "SKIP": skipping}, scope["enable"]
        if self.bursts:
            self._step_phases(scope, {"HEADER": at_header, **phases}, passing, final)
            may_start |= scope["in_burst"]
        else:
            scope.assign(at_header, ~scope.drive("receiving", filling | complete | skipping))
            released.packet_flags(scope, phases, header, ending, closing)

        beats = Beats(scope, design, data, body)
        if design.words == 1:
            beats.collect(beat, holds_last=True)
            scope.drive("started", scope.drive("in_valid", complete) & scope["in_ready"])
            takes_features = filling
        else:
            takes_features = filling & beats.regroup(complete, scope["started"], dropped)
        scope.drive("s_axis_tready", at_header & may_start | skipping | takes_features)

    def _step_phases(self, scope: Scope, phases: dict[str, Value], passing: Value, final: Value) -> None:
        at_header, in_burst, last = phases["HEADER"], scope["in_burst"], scope["s_axis_tlast"]
        dropped = scope["dropped"]
        bursting = scope.wire("bursting", in_burst | at_header & scope["burst"])
        scope.flip_flop(in_burst, bursting & ~last, passing)
        scope.drive("receiving", ~at_header | in_burst)
        over = scope.wire("sample_over", passing & (last | in_burst & final & ~at_header))
        after_fault = {"OWE": dropped & over & bursting, "HEADER": dropped & over, "SKIP": dropped}
        moves = {
            "HEADER": {**after_fault, "BODY": passing},
            "BODY": {**after_fault, "COMPLETE": over},
            "COMPLETE": {"HEADER": scope["started"]},
            "SKIP": {"OWE": over & bursting, "HEADER": over},
            "OWE": {"HEADER": scope["repaid"]},
        }
        scope.state_machine(moves, phases | {"OWE": scope["owing"]})


@dataclass(frozen=True)
class Sender(Block):
    """The result of a dropped sample goes out after that of the sample before it, which the core may still hold."""

    design: Design
    bursts: bool

    suffix = "bus_sender"
    summary = "Sends the result that the core holds, one beat at a time."

    @property
    def signature(self) -> Signature:
        design, counts = self.design, field_ports(self.design, "samples", "trained", "mistakes")
        label = design.class_bits * counts.members["mistakes"].shape
        members = {
            **register_inputs(design),
            **{"started": In(1), "y": In(label), "train": In(int(design.learns))},
            "burst_state": In(_burst_state(self.bursts)),
            "result": In(bundle(result_ports(design, handshake=False))),
            "m_axis": Out(bundle(result_stream_ports(design.stream_bits))),
            **{"out_ready": Out(1), "working": Out(1), "repaid": Out(int(self.bursts)), "counts": Out(counts)},
        }
        return Signature(members)

    def build(self, scope: Scope) -> None:
        packets, started, working = Packets(self.design), scope["started"], scope["working"]
        label, training = (scope.register(f"sample_{port}", scope[port], started) for port in ("y", "train"))
        passing = scope.wire("passing", scope["m_axis_tvalid"] & scope["m_axis_tready"])
        beat, last = counter(scope, "beat", packets.result_beats, passing)

        slot = 8 * packets.score_bytes
        header = resized(Cat(resized(scope["y_hat"], TRAIN_BIT), training), slot)
        scores = [resized(score, slot, signed=True) for score in pieces(scope["score"], self.design.score_bits)]
        beats = pieces(resized(Cat(header, *scores), 8 * packets.result_bytes), self.design.stream_bits)
        valid, data, closes, sent = scope["out_valid"], select(scope, "data", beat, beats), last, passing & last
        if self.bursts:
            repaying = scope.wire("repaying", scope["owing"] & ~working)
            followed = scope.register("sample_followed", scope["in_burst"], started)
            scope.drive("repaid", sent & repaying)
            valid, data = valid | repaying, Mux(repaying, self._dropped_beat(scope, beat), data)
            closes, sent = last & ~Mux(repaying, scope["in_burst"], followed), sent & ~repaying
        scope.drive("m_axis_tvalid", valid)
        scope.drive("m_axis_tdata", data)
        scope.drive("m_axis_tkeep", Const(-1, packets.beat_bytes))
        scope.drive("m_axis_tlast", closes)
        scope.drive("out_ready", scope["m_axis_tready"] & last)
        sent = scope.wire("sent", sent)
        count_result(scope, sent, label, training)
        scope.flip_flop(working, started | working & ~sent)

    def _dropped_beat(self, scope: Scope, beat: Value) -> Value:
        number, bit = divmod(DROPPED_BIT, self.design.stream_bits)
        return resized(Cat(Const(0, bit), scope.equals("at_dropped_bit", beat, number)), self.design.stream_bits)
