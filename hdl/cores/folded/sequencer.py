"""The control of a folded core: the sweeps over its weights, and the port that reads and writes one."""

from dataclasses import dataclass

from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.learners import Folded

from ... import released
from ...arith.counting import counter
from ...build.block import Block, register_inputs
from ...build.logic import any_of, below, count_bits
from ...build.scope import HIGH, LOW, NOTHING, Scope
from ...pipeline.pipelined import valid_flags
from .intake import overlapping_ready
from .locator import Locator


@dataclass(frozen=True)
class Sequencer(Block):
    """Steps a folded core through its sweeps, in three stages that are one clock apart.

    `fetching` reads the memories at `word`, `row` and `address`. Then `clearing`, `scoring` or `updating` works on
    that data. After a row's last word, `judging` finds its score in the accumulator.

    In a pipelined core the data takes more clocks, each sweep waits for them, and the core does its own `judging`.

    `restoring` runs the sweep that follows reset once more, and must fall after the clock in which `ending` is high.
    """

    design: Design
    can_abort: bool  # `in_abort` forgets the words of an unfinished sample
    overlaps: bool = False

    suffix = "control_sequencer"
    summary = "The handshakes, and the sweeps over the weights: one after reset, one to score and one to update."

    @property
    def signature(self) -> Signature:
        design, abort = self.design, In(int(self.can_abort))
        word, row, address = map(count_bits, (design.words, design.classifiers, Folded(design).sweep_clocks))
        inputs = {"in_valid": In(1), "in_abort": abort, "train": In(1), "out_ready": In(1), "accessing": In(1)}
        inputs |= {"restoring": In(int(design.restore))}
        judges = int(not design.pipeline)
        outputs = {
            **{"in_ready": 1, "out_valid": 1, "idle": 1, "taking": 1, "in_word": word, "in_last": 1},
            **{"fetching": 1, "word": word, "row": row, "address": address},
            **{"clearing": 1, "scoring": 1, "updating": 1, "first": 1, "last": 1},
            **{
                "data_row": row,
                "data_address": address,
                "judging": judges,
                "judged_row": row * judges,
                "bank": int(self.overlaps),
                "ending": int(design.restore),
            },
        }
        return Signature(register_inputs(design) | inputs | {name: Out(width) for name, width in outputs.items()})

    def build(self, scope: Scope) -> None:
        design, abort = self.design, scope["in_abort"] if self.can_abort else None
        taking = scope.drive("taking", scope["in_valid"] & scope["in_ready"])
        in_word, in_last = counter(scope, "in_count", design.words, taking, abort)
        taken = scope.wire("taken", taking & in_last)
        training = scope.register("training", scope["train"], taken)

        fetch = {job: scope.signal(f"fetch_to_{job}") for job in ("clear", "score", "update")}
        sweeping = scope.wire("sweeping", scope.drive("fetching", fetch["score"] | fetch["update"]) | fetch["clear"])
        word, last_word = counter(scope, "word_count", design.words, sweeping)
        row, _ = counter(scope, "row_count", design.classifiers, sweeping & last_word)
        address, ending = counter(scope, "address_count", Folded(design).sweep_clocks, sweeping)
        counts = {
            "in_word": in_word,
            "in_last": in_last,
            "word": word,
            "row": row,
            "address": address,
            "ending": ending,
        }
        for port, value in counts.items():
            scope.drive(port, value)

        for port, phase in zip(("clearing", "scoring", "updating"), fetch.values(), strict=True):
            scope.flip_flop(scope[port], phase)
        first_word = scope.equals("first_word", word, 0)
        for port, value in (("first", first_word), ("last", last_word), ("data_row", row), ("data_address", address)):
            scope.flip_flop(scope[port], value, sweeping)
        scope.flip_flop(scope["judging"], scope["scoring"] & scope["last"])
        scope.flip_flop(scope["judged_row"], scope["data_row"], scope["scoring"])

        if scope.style.released:
            released.sweep_flags(scope, fetch, sweeping, taken, training, ending)
            return
        # A sweep's state is that of its fetches, so each is followed by a clock in which its last word is worked on.
        moves = {
            "CLEAR": {"CLEAR_LAST": ending},
            "CLEAR_LAST": {"READY": HIGH},
            "READY": {"WAIT": taken & scope["accessing"], "SCORE": taken},
            "WAIT": {"SCORE": ~scope["accessing"]},
            "SCORE": {"SCORE_LAST": ending},
            "SCORE_LAST": {"UPDATE": training, "FINISH": HIGH},
            "UPDATE": {"FINISH": ending},
            "FINISH": {"RESULT": HIGH},
            "RESULT": {"READY": scope["out_ready"]},
        }
        if design.pipeline:
            drained = valid_flags(scope, "ending", scope["fetching"] & ending, design.pipeline + 1)[-1]
            moves["SCORE_LAST"] = {"UPDATE": drained & training, "FINISH": drained}
            moves |= {"UPDATE": {"UPDATE_LAST": ending}, "UPDATE_LAST": {"RESULT": drained}}
        free = scope.signal("free") if self.overlaps else scope["in_ready"]
        if self.overlaps:
            scope.drive("in_ready", overlapping_ready(scope, free, in_last, taken))
        handshakes = {"READY": free, "RESULT": scope["out_valid"]}
        flags = {job.upper(): flag for job, flag in fetch.items()}
        if design.restore:
            flags["CLEAR"] = scope.signal("starting")
            scope.assign(fetch["clear"], flags["CLEAR"] | scope["restoring"])
        scope.state_machine(moves, handshakes | flags)
        scope.drive("idle", free | scope["out_valid"])


@dataclass(frozen=True)
class Access(Block):
    """A request is registered, located, fetched and finished, in one clock each. One to restore lasts for a sweep."""

    design: Design

    suffix = "control_access"
    summary = "Takes a request for one weight, and steps it through the memory."

    @property
    def locator(self) -> Locator:
        design = self.design
        return Locator(design.classifiers, design.words, design.word_features, design.index_bits)

    @property
    def signature(self) -> Signature:
        design, row = self.design, self.locator.inputs["row"]
        request = {"weight_valid": 1, "weight_write": 1, "weight_class": row, "weight_index": design.index_bits}
        inputs = {"idle": 1, **request, "weight_value": design.bw}
        inputs |= dict.fromkeys(["weight_restore", "sweep_ending"], int(design.restore))
        steps = {"weight_ready": 1, "accessing": 1, "fetching": 1, "writing": 1, "reading": 1}
        steps |= {"restoring": int(design.restore)}
        outputs = {**steps, "row": row, **self.locator.outputs, "is_weight": 1, "is_bias": 1, "value": design.bw}
        members = {name: In(bits) for name, bits in inputs.items()} | {
            name: Out(bits) for name, bits in outputs.items()
        }
        return Signature(register_inputs(design) | members)

    def build(self, scope: Scope) -> None:
        requested = scope.wire("requested", scope["weight_valid"] & scope["weight_ready"])
        write = scope.register("write", scope["weight_write"], requested)
        index = scope.register("index", scope["weight_index"], requested)
        row = scope.flip_flop(scope["row"], scope["weight_class"], requested)
        scope.flip_flop(scope["value"], scope["weight_value"], requested)

        locating = scope.signal("locating")
        found = scope.place("locator", self.locator, row=row, index=index) if any(self.locator.outputs.values()) else {}
        for port in ("address", "lane"):
            scope.flip_flop(scope[port], found.get(port, NOTHING), locating)
        has_row = scope.wire("has_row", below(row, self.design.classifiers))
        is_weight = has_row & below(index, self.design.learner_dim)
        if dropped := [place for place, exists in enumerate(self.design.has_weight) if not exists]:
            is_weight &= scope.case("kept", index, dict.fromkeys(dropped, LOW), HIGH)
        scope.flip_flop(scope["is_weight"], is_weight, locating)
        scope.flip_flop(scope["is_bias"], has_row & scope.equals("at_bias", index, self.design.learner_dim), locating)

        steps = {"LOCATE": locating, "FETCH": scope["fetching"], "WRITE": scope["writing"], "READ": scope["reading"]}
        accessing = requested | locating | scope["fetching"]
        if self.design.restore:
            steps |= {"RESTORE": scope["restoring"], "RESTORE_LAST": scope.signal("restoring_last")}
            accessing |= scope["restoring"]
        scope.drive("accessing", accessing)
        scope.drive("weight_ready", scope["idle"] & ~any_of(list(steps.values())))
        if scope.style.released:
            released.access_flags(scope, steps, requested, write)
            return
        moves = {
            "IDLE": {"LOCATE": requested},
            "LOCATE": {"FETCH": HIGH},
            "FETCH": {"WRITE": write, "READ": HIGH},
            "WRITE": {"IDLE": HIGH},
            "READ": {"IDLE": HIGH},
        }
        if self.design.restore:
            moves["IDLE"] = {"RESTORE": requested & scope["weight_restore"], **moves["IDLE"]}
            moves |= {"RESTORE": {"RESTORE_LAST": scope["sweep_ending"]}, "RESTORE_LAST": {"IDLE": HIGH}}
        scope.state_machine(moves, steps)
