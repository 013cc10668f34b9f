"""The control of a folded front end: the sweeps over its centres, and the port that reads and writes a coordinate."""

from collections.abc import Mapping
from dataclasses import dataclass

from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.kernel import CentreMap

from ...arith.counting import counter
from ...build.block import Block, register_inputs
from ...build.logic import any_of, below, count_bits, resized
from ...build.scope import HIGH, NOTHING, Scope
from ...pipeline.pipelined import valid_flags
from ..folded.intake import overlapping_ready
from ..folded.locator import Locator


def _signature(design: Design, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> Signature:
    members = register_inputs(design) | {name: In(width) for name, width in inputs.items()}
    return Signature(members | {name: Out(width) for name, width in outputs.items()})


@dataclass(frozen=True)
class CentreSequencer(Block):
    """Steps a folded front end through a sweep, in four stages that are one clock apart.

    `fetching` reads the memories at `word` and `address`. Then `clearing` or `measuring` works on that data. After a
    centre's last word, `finishing` finds its distance in the accumulator, and its kernel value is for `lane`. Once
    those make a word, `offering` hands it to the learner, which is idle and so takes it at once. A pipeline puts its
    stages between `measuring` and `finishing`.
    """

    design: Design
    lanes: int  # of the learner
    can_abort: bool  # `in_abort` forgets the words of an unfinished sample

    suffix = "control_centre_sequencer"
    summary = "Takes a sample's words, and sweeps over the centres: once after reset, and once for each sample."

    @property
    def overlaps(self) -> bool:
        return self.design.overlaps

    @property
    def signature(self) -> Signature:
        design, restore = self.design, int(self.design.restore)
        word, address = count_bits(design.words), count_bits(design.learner_dim * design.words)
        inputs = {"in_valid": 1, "in_abort": int(self.can_abort), "learner_ready": 1, "accessing": 1}
        outputs = {
            **{"in_ready": 1, "idle": 1, "taking": 1, "in_word": word, "in_last": 1},
            **{"fetching": 1, "word": word, "address": address, "ending": restore},
            **{"clearing": 1, "measuring": 1, "first": int(design.words > 1), "data_address": address},
            **{"finishing": 1, "lane": count_bits(self.lanes), "offering": 1, "bank": int(self.overlaps)},
        }
        return _signature(design, inputs | {"restoring": restore}, outputs)

    def build(self, scope: Scope) -> None:
        design, abort = self.design, scope["in_abort"] if self.can_abort else None
        free = scope["idle"] & scope["learner_ready"]
        if not self.overlaps:
            scope.drive("in_ready", free)
        taking = scope.drive("taking", scope["in_valid"] & scope["in_ready"])
        in_word, in_last = counter(scope, "in_count", design.words, taking, abort)
        taken = scope.wire("taken", taking & in_last)
        if self.overlaps:
            scope.drive("in_ready", overlapping_ready(scope, scope.wire("free", free), in_last, taken))

        starting, final = scope.signal("starting"), scope.signal("last_centre")
        filling = scope.wire("filling", any_of([starting, scope["restoring"]]))
        word, last_word = counter(scope, "word_count", design.words, scope["fetching"])
        address, ending = counter(
            scope, "address_count", design.learner_dim * design.words, scope["fetching"] | filling
        )
        scope.flip_flop(scope["clearing"], filling)
        scope.flip_flop(scope["data_address"], address, filling)
        scope.flip_flop(scope["measuring"], scope["fetching"])
        scope.flip_flop(scope["first"], scope.equals("first_word", word, 0))
        last = valid_flags(scope, "last", scope.register("last", scope["fetching"] & last_word), design.pipeline)[-1]
        finishing = scope.flip_flop(scope["finishing"], last)
        lane, last_lane = counter(scope, "lane_count", self.lanes, finishing, final)
        scope.flip_flop(scope["offering"], finishing & last_lane | final)
        counts = {"in_word": in_word, "in_last": in_last, "word": word, "address": address, "ending": ending}
        for port, value in (counts | {"lane": lane}).items():
            scope.drive(port, value)

        moves = {
            "CLEAR": {"CLEAR_LAST": ending},
            "CLEAR_LAST": {"READY": HIGH},
            "READY": {"WAIT": taken & scope["accessing"], "MEASURE": taken},
            "WAIT": {"MEASURE": ~scope["accessing"]},
            "MEASURE": {"MEASURE_LAST": ending},
            "MEASURE_LAST": {"FINISH_LAST": HIGH},
            "FINISH_LAST": {"OFFER_LAST": HIGH},
            "OFFER_LAST": {"HANDED_ON": HIGH},
            "HANDED_ON": {"READY": HIGH},  # by then the learner is busy, so neither ready has a glitch
        }
        if design.pipeline:
            drained = valid_flags(scope, "ending", scope["fetching"] & ending, design.pipeline + 1)[-1]
            moves["MEASURE_LAST"] = {"FINISH_LAST": drained}
        flags = {"CLEAR": starting, "READY": scope["idle"], "MEASURE": scope["fetching"], "FINISH_LAST": final}
        scope.state_machine(moves, flags)


class CentreLocator(Locator):
    suffix = "control_centre_locator"
    summary = "Finds the memory word and the lane of a centre's coordinate."


@dataclass(frozen=True)
class CentreAccess(Block):
    """It has the timing of `Access`. `forwarding` marks the requests for the learner: weights, and a restore."""

    design: Design
    centres: CentreMap

    suffix = "control_centre_access"
    summary = "Takes a request, and steps one for a centre's coordinate through the memory."

    @property
    def locator(self) -> Locator:
        design = self.design
        return CentreLocator(design.learner_dim, design.words, design.word_features, design.dim.bit_length())

    @property
    def signature(self) -> Signature:
        centres, restore = self.centres, int(self.design.restore)
        request = {"weight_valid": 1, "weight_write": 1, "weight_restore": restore, "weight_index": centres.index_bits}
        inputs = {"idle": 1, "sweep_ending": restore, **request, "weight_value": centres.coordinate_bits}
        steps = dict.fromkeys(["weight_ready", "forwarding", "accessing", "fetching", "writing", "reading"], 1)
        found = {**self.locator.outputs, "exists": 1, "value": centres.coordinate_bits}
        return _signature(self.design, inputs, {**steps, "restoring": restore, **found})

    def build(self, scope: Scope) -> None:
        centres, design = self.centres, self.design
        requested = scope.wire("requested", scope["weight_valid"] & scope["weight_ready"])
        past_weights = scope.wire("past_weights", any_of([scope["weight_index"][design.index_bits :]]))
        scope.drive("forwarding", requested & any_of([~past_weights, scope["weight_restore"]]))
        own = scope.wire("own_request", requested & past_weights)
        write, index = (scope.register(name, scope[f"weight_{name}"], own) for name in ("write", "index"))
        scope.flip_flop(scope["value"], scope["weight_value"], own)

        locating, feature, number = (
            scope.signal("locating"),
            index[: centres.feature_bits],
            index[centres.feature_bits : -1],
        )
        place = {"row": number[: centres.number_bits], "index": resized(feature, self.locator.index_bits)}
        found = scope.place("locator", self.locator, **place) if any(self.locator.outputs.values()) else {}
        for port in ("address", "lane"):
            scope.flip_flop(scope[port], found.get(port, NOTHING), locating)
        exists = index[-1] & below(number, design.learner_dim) & below(feature, design.dim)
        scope.flip_flop(scope["exists"], exists, locating)
        scope.ignore(index)

        steps = {"LOCATE": locating, "FETCH": scope["fetching"], "WRITE": scope["writing"], "READ": scope["reading"]}
        moves = {
            "IDLE": {"LOCATE": own},
            "LOCATE": {"FETCH": HIGH},
            "FETCH": {"WRITE": write, "READ": HIGH},
            "WRITE": {"IDLE": HIGH},
            "READ": {"IDLE": HIGH},
        }
        if design.restore:
            steps |= {"RESTORE": scope["restoring"], "RESTORE_LAST": scope.signal("restoring_last")}
            moves["IDLE"] = {"RESTORE": requested & scope["weight_restore"], **moves["IDLE"]}
            moves |= {"RESTORE": {"RESTORE_LAST": scope["sweep_ending"]}, "RESTORE_LAST": {"IDLE": HIGH}}
        scope.drive("accessing", any_of([requested, locating, scope["fetching"], scope["restoring"]]))
        scope.drive("weight_ready", scope["idle"] & ~any_of(list(steps.values())))
        scope.state_machine(moves, steps)
