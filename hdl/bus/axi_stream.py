"""The two AXI4-Stream ports: packets into words of features, and results into packets."""

import math
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.packets import TRAIN_BIT, Packets
from svmgen.spec.ports import result_ports, result_stream_ports, sample_ports, sample_stream_ports

from .. import released
from ..arith.counting import Offset, counter
from ..build.block import Block, bundle, register_inputs
from ..build.logic import below, count_bits, pieces, resized, select
from ..build.scope import Scope
from ..learn.features import top_bits_of, with_low_zeros


def _flags(*names: str) -> Signature:
    return Signature(dict.fromkeys(names, Out(1)))


@dataclass(frozen=True)
class Receiver(Block):
    """The last word is handed on only once its packet has ended well, so a bad one never starts a sample."""

    design: Design

    suffix = "bus_receiver"
    summary = "Checks sample packets, and regroups their beats into the core's words."

    @property
    def packets(self) -> Packets:
        return Packets(self.design)

    @property
    def signature(self) -> Signature:
        design = self.design
        members = {
            **register_inputs(design),
            "s_axis": Out(bundle(sample_stream_ports(design.stream_bits))),
            "control": In(Signature({"enable": Out(1), "learn": Out(1), "halvings": Out(design.gamma_shift_bits)})),
            "sample": In(bundle(sample_ports(design, handshake=True))),
            "in_last": In(int(design.words > 1)),
            "started": Out(1),
            "receiving": Out(1),
            "faults": Out(_flags("too_short", "too_long", "bad_label", "dropped")),
        }
        return Signature(members)

    @property
    def grain(self) -> int:
        """Beats and words both hold a whole number of these groups of features."""
        return math.gcd(self.packets.beat_features, self.design.word_features)

    @property
    def offsets(self) -> tuple[Offset, Offset]:
        """What a word takes from the count of groups, and what a beat adds."""
        word, beat = self.design.word_features // self.grain, self.packets.beat_features // self.grain
        width = count_bits(max(word, beat)) + 1
        return Offset(width, -word), Offset(width, beat)

    def build(self, scope: Scope) -> None:
        design, data, last = self.design, scope["s_axis_tdata"], scope["s_axis_tlast"]
        filling, complete, skipping = (scope.signal(name) for name in ("filling", "complete", "skipping"))
        at_header = scope.wire("at_header", ~scope.drive("receiving", filling | complete | skipping))
        passing = scope.wire("passing", scope["s_axis_tvalid"] & scope["s_axis_tready"])
        header, body = scope.wire("header", passing & at_header), scope.wire("body", passing & filling)
        dropped = scope["dropped"]
        beat, final = counter(scope, "beat", self.packets.sample_beats - 1, body, dropped)
        ending = scope.wire("ending", body & final)

        train = scope.wire("will_train", data[TRAIN_BIT] & scope["learn"])
        whole = scope.wire("whole", scope["s_axis_tkeep"].all())
        short = scope.drive("too_short", (header | body) & (~whole | last & ~ending))
        scope.drive("too_long", ending & ~last & ~short)
        scope.drive("bad_label", header & train & ~below(data[:TRAIN_BIT], design.classes) & ~short)
        scope.drive("dropped", short | scope["too_long"] | scope["bad_label"])
        scope.flip_flop(scope["y"], data[: design.class_bits], header)
        scope.flip_flop(scope["train"], train, header)
        scope.flip_flop(scope["gamma_shift"], scope["halvings"], header)
        phases, closing = {"BODY": filling, "COMPLETE": complete, "SKIP": skipping}, passing & last
        if scope.style.released:
            released.packet_flags(scope, phases, header, ending, closing)
        else:
            moves = {
                "HEADER": {"SKIP": dropped & ~last, "BODY": header & ~dropped},
                "BODY": {"HEADER": dropped & last, "SKIP": dropped, "COMPLETE": ending},
                "COMPLETE": {"HEADER": scope["started"]},
                "SKIP": {"HEADER": closing},
            }
            scope.state_machine(moves, phases)

        slots = pieces(data, 8 * self.packets.feature_bytes)
        features = Cat(slot[: design.bx] for slot in slots)
        scope.ignore(data)
        may_start = at_header & scope["enable"] | skipping
        if design.words == 1:
            self._collect(scope, features, body, beat)
            scope.drive("in_valid", complete)
            scope.drive("started", complete & scope["in_ready"])
            scope.drive("s_axis_tready", may_start | filling)
        else:
            has_room = self._regroup(scope, features, body, complete)
            scope.drive("s_axis_tready", may_start | filling & has_room)

    def _collect(self, scope: Scope, features: Value, body: Value, beat: Value) -> None:
        """Gather a sample that is a single word, by writing each beat to its place in it."""
        design, size, parts = self.design, self.packets.beat_features, []
        for index, start in enumerate(range(0, design.dim, size)):
            widths = (design.feature_bits or (design.bx,) * design.dim)[start : start + size]
            part = top_bits_of(scope, features[: len(widths) * design.bx], design.bx, widths)
            if len(part):
                part = scope.register(f"part{index}", part, body & scope.equals(f"at_beat{index}", beat, index))
            parts.append(with_low_zeros(part, design.bx, widths))
        scope.drive("x", Cat(parts))

    def _regroup(self, scope: Scope, features: Value, body: Value, complete: Value) -> Value:
        """Beats shift in from the top, and a word is read where the oldest feature stands. Returns whether one fits."""
        design, (take, give) = self.design, self.offsets
        word_bits, group_bits = len(scope["x"]), self.grain * design.bx
        queue = scope.signal("queue", word_bits - group_bits + len(features))
        scope.flip_flop(queue, Cat(queue[len(features) :], features), body)

        surplus = scope.signal("surplus", take.width)  # groups in the queue, less those of one word
        in_last = scope["in_last"]
        handing = scope.wire(
            "handing", scope.drive("in_valid", Mux(in_last, complete, ~surplus[-1])) & scope["in_ready"]
        )
        left = scope.wire("left", Mux(handing, scope.place("take", take, value=surplus)["result"], surplus))
        filled = scope.wire("filled", Mux(body, scope.place("give", give, value=left)["result"], left))
        emptying = scope.drive("started", handing & in_last) | scope["dropped"]
        empty = Const(take.constant % (1 << take.width), take.width)
        scope.flip_flop(surplus, Mux(emptying, empty, filled), reset=take.constant)

        starts = range(len(features) - group_bits, -1, -group_bits)
        word = select(scope, "word", surplus, [queue[start : start + word_bits] for start in starts])
        last_start = len(queue) - (self.packets.sample_beats - 1) * len(features) + (design.words - 1) * word_bits
        scope.drive("x", Mux(in_last, resized(queue[last_start:], word_bits), word))
        return left[-1]


@dataclass(frozen=True)
class Sender(Block):
    design: Design

    suffix = "bus_sender"
    summary = "Sends the result that the core holds, one beat at a time."

    @property
    def signature(self) -> Signature:
        design = self.design
        members = {
            **register_inputs(design),
            **{"started": In(1), "y": In(design.class_bits), "train": In(1)},
            "result": In(bundle(result_ports(design, handshake=False))),
            "m_axis": Out(bundle(result_stream_ports(design.stream_bits))),
            **{"out_ready": Out(1), "working": Out(1), "counts": Out(_flags("samples", "trained", "mistakes"))},
        }
        return Signature(members)

    def build(self, scope: Scope) -> None:
        packets, started = Packets(self.design), scope["started"]
        label, training = (scope.register(f"sample_{port}", scope[port], started) for port in ("y", "train"))
        passing = scope.wire("passing", scope.drive("m_axis_tvalid", scope["out_valid"]) & scope["m_axis_tready"])
        beat, last = counter(scope, "beat", packets.result_beats, passing)

        slot = 8 * packets.score_bytes
        header = resized(Cat(resized(scope["y_hat"], TRAIN_BIT), training), slot)
        scores = [resized(score, slot, signed=True) for score in pieces(scope["score"], self.design.score_bits)]
        beats = pieces(resized(Cat(header, *scores), 8 * packets.result_bytes), self.design.stream_bits)
        scope.drive("m_axis_tdata", select(scope, "data", beat, beats))
        scope.drive("m_axis_tkeep", Const(-1, packets.beat_bytes))
        scope.drive("m_axis_tlast", last)
        scope.drive("out_ready", scope["m_axis_tready"] & last)

        sent = scope.drive("samples", passing & last)
        trained = scope.drive("trained", sent & training)
        scope.drive("mistakes", trained & ~scope.equals("correct", scope["y_hat"], label))
        scope.flip_flop(scope["working"], started | scope["working"] & ~sent)
