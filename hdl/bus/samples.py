"""Samples that are written to registers a word at a time, and their results."""

from dataclasses import dataclass

from amaranth.hdl import Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import sample_ports
from svmgen.spec.registers import WORD_BITS, Packets

from ..arith.counting import counter
from ..build.block import Block, bundle, register_inputs
from ..build.scope import LOW, Scope
from .header import count_result, field_ports, take_header
from .words import Beats

# A write is offered, with its word, until an edge at which `word_waits` is low. Features need `sample_open`.
SAMPLE_WRITES = Signature(
    {
        **{"header_offered": Out(1), "features_offered": Out(1), "offered_word": Out(WORD_BITS)},
        **{"word_waits": In(1), "sample_open": In(1)},
    }
)


@dataclass(frozen=True)
class SampleWriter(Block):
    """The core holds a result until the next header takes it, and that header waits while the core works.

    So the header's own registers describe the result. A sample of one word starts at the edge that takes its last
    features, straight from the bus. A longer one starts when the core has taken the words that are left in the queue.
    """

    design: Design

    suffix = "bus_samples"
    summary = "Checks the writes of a sample, hands its features to the core, and reports its result."

    @property
    def signature(self) -> Signature:
        design, in_words = self.design, int(self.design.words > 1)
        reported = ("busy", "too_short", "too_long", "bad_label", "result", "chosen_class", "ready", "learned")
        members = {
            **register_inputs(design),
            "writes": In(SAMPLE_WRITES),
            "control": In(field_ports(design, "learn", "halvings", "irq_class")),
            "sample": In(bundle(sample_ports(design, handshake=True))),
            **{"in_last": In(in_words), "in_abort": Out(in_words), "sample_queued": Out(in_words)},
            **{"out_valid": In(1), "y_hat": In(design.class_bits), "out_ready": Out(1)},
            "events": Out(field_ports(design, *reported, "samples", "trained", "mistakes", "dropped")),
        }
        return Signature(members)

    def build(self, scope: Scope) -> None:
        design, data, is_open = self.design, scope["offered_word"], scope["sample_open"]
        working, has_room = scope.signal("working"), scope.signal("has_room")
        header = scope.drive("out_ready", scope["header_offered"] & ~working)
        bad_label = scope.drive("bad_label", header & take_header(scope, design, data, header))
        # The features of a sample with a bad label are counted and ignored.
        wanted = is_open & ~scope.register("skipping", bad_label, header) if design.learns else is_open
        wanted = scope.wire("wanted", wanted)
        offered = scope.wire("offered", scope["features_offered"] & wanted)
        features_wait = scope.wire("features_wait", offered & ~has_room)
        scope.drive("word_waits", scope["header_offered"] & working | features_wait)

        passing = scope.wire("passing", scope["features_offered"] & is_open & ~features_wait)
        beat, final = counter(scope, "beat", Packets(design).sample_beats - 1, passing, header)
        scope.flip_flop(is_open, header | is_open & ~(passing & final))
        too_short = scope.drive("too_short", header & wanted)
        scope.drive("too_long", scope["features_offered"] & ~is_open)
        self._count_dropped(scope, too_short, bad_label if design.learns else LOW)

        beats = Beats(scope, design, data, scope.wire("taking", offered & has_room))
        ending = scope.wire("ending", beats.taking & final)
        if design.words == 1:
            beats.collect(beat, holds_last=False)
            scope.drive("in_valid", offered & final)
            scope.assign(has_room, ~final | scope["in_ready"])
        else:
            complete, started = scope["sample_queued"], scope.signal("started")
            scope.flip_flop(complete, ending | complete & ~started)
            scope.assign(has_room, beats.regroup(complete, started, scope.drive("in_abort", too_short)))

        ready = scope.drive("ready", scope["out_valid"])
        finished = scope.drive("result", working & ready)
        scope.flip_flop(working, ending | working & ~ready)
        scope.drive("busy", is_open | working & ~ready)
        scope.drive("chosen_class", finished & scope.equals("is_chosen", scope["y_hat"], scope["irq_class"]))
        scope.drive("learned", scope["train"])
        count_result(scope, finished, scope["y"], scope["train"])

    def _count_dropped(self, scope: Scope, too_short: Value, bad_label: Value) -> None:
        """One header can drop two samples: an unfinished one, and its own. The second is counted a clock later."""
        if len(scope["dropped"]):
            second = LOW if bad_label is LOW else scope.register("dropped_two", too_short & bad_label)
            scope.drive("dropped", too_short | bad_label | second)
