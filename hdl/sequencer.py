"""The control of a folded core: the sweeps over its weights, and the port that reads and writes one."""

from dataclasses import dataclass

from svmgen.spec import Design
from svmgen.spec.timing import sweep_clocks

from .block import Block
from .counting import Locator, counter, counter_parts
from .logic import below, count_bits
from .scope import NOTHING, Scope


@dataclass(frozen=True)
class Sequencer(Block):
    """Three stages, one clock apart.

    `fetching` reads the memories at `word`, `row` and `address`. Then `clearing`, `scoring` or `updating` works on
    that data. After a row's last word, `judging` finds its score in the accumulator.
    """

    design: Design

    suffix = "control_sequencer"
    summary = "The handshakes, and the sweeps over the weights: one after reset, one to score and one to update."

    @property
    def inputs(self) -> dict[str, int]:
        abort = {"in_abort": 1} if self.design.bus and self.design.words > 1 else {}
        return {"rst": 1, "in_valid": 1, **abort, "train": 1, "out_ready": 1, "accessing": 1}

    @property
    def outputs(self) -> dict[str, int]:
        word, row, address = map(count_bits, (self.design.words, self.design.classifiers, sweep_clocks(self.design)))
        return {
            **{"in_ready": 1, "out_valid": 1, "idle": 1, "taking": 1, "in_word": word, "in_last": 1},
            **{"fetching": 1, "word": word, "row": row, "address": address},
            **{"clearing": 1, "scoring": 1, "updating": 1, "first": 1, "last": 1},
            **{"data_row": row, "data_address": address, "judging": 1, "judged_row": row},
        }

    @property
    def parts(self) -> list[Block]:
        design = self.design
        return counter_parts(design.words, design.words, design.classifiers, sweep_clocks(design))

    def build(self, scope: Scope) -> None:
        design = self.design
        taking = scope.drive("taking", scope["in_valid"] & scope["in_ready"])
        in_word, in_last = counter(scope, "in_count", design.words, taking, scope.ports.get("in_abort"))
        scope.drive("in_word", in_word)
        scope.drive("in_last", in_last)
        taken = scope.wire("taken", taking & in_last)
        training = scope.register("training", scope["train"], taken)
        waiting = scope.signal("waiting")
        due = scope.wire("due", taken | waiting)
        scope.latch(waiting, due & scope["accessing"])

        to_clear, to_score, to_update = (scope.signal(f"fetch_to_{job}") for job in ("clear", "score", "update"))
        sweeping = scope.wire("sweeping", scope.drive("fetching", to_score | to_update) | to_clear)
        word, last_word = counter(scope, "word_count", design.words, sweeping)
        row, _ = counter(scope, "row_count", design.classifiers, sweeping & last_word)
        address, ending = counter(scope, "address_count", sweep_clocks(design), sweeping)
        for port, value in (("word", word), ("row", row), ("address", address)):
            scope.drive(port, value)

        for port, phase in (("clearing", to_clear), ("scoring", to_score), ("updating", to_update)):
            scope.latch(scope[port], phase)
        first_word = scope.equals("first_word", word, 0)
        for port, value in (("first", first_word), ("last", last_word), ("data_row", row), ("data_address", address)):
            scope.latch(scope[port], value, sweeping)
        at_end = scope.register("at_end", ending, sweeping)
        scored = scope.wire("scored", scope["scoring"] & at_end)
        scope.latch(to_clear, to_clear & ~ending, reset=1)
        scope.latch(to_score, due & ~scope["accessing"] | to_score & ~ending)
        scope.latch(to_update, scored & training | to_update & ~ending)

        scope.latch(scope["judging"], scope["scoring"] & scope["last"])
        scope.latch(scope["judged_row"], scope["data_row"], scope["scoring"])
        predicted = scope.register("predicted", scored & ~training)
        finishing = scope.wire("finishing", predicted | scope["updating"] & at_end)
        cleared = scope.wire("cleared", scope["clearing"] & at_end)
        out_valid, out_ready = scope["out_valid"], scope["out_ready"]
        scope.latch(out_valid, finishing | out_valid & ~out_ready)
        scope.latch(scope["in_ready"], cleared | out_valid & out_ready | scope["in_ready"] & ~taken)
        scope.latch(scope["idle"], cleared | finishing | scope["idle"] & ~taken)


@dataclass(frozen=True)
class Access(Block):
    """A request is latched, located, fetched and finished, in one clock each."""

    design: Design

    suffix = "control_access"
    summary = "Takes a request for one weight, and steps it through the memory."

    @property
    def locator(self) -> Locator:
        return Locator(self.design)

    @property
    def inputs(self) -> dict[str, int]:
        request = {"weight_class": self.locator.inputs["row"], "weight_index": self.design.index_bits}
        return {"rst": 1, "idle": 1, "weight_valid": 1, "weight_write": 1, **request, "weight_value": self.design.bw}

    @property
    def outputs(self) -> dict[str, int]:
        place = {"row": self.locator.inputs["row"], **self.locator.outputs, "is_weight": 1, "is_bias": 1}
        steps = {"accessing": 1, "fetching": 1, "writing": 1, "reading": 1}
        return {"weight_ready": 1, **steps, **place, "value": self.design.bw}

    @property
    def parts(self) -> list[Block]:
        return [self.locator] if any(self.locator.outputs.values()) else []

    def build(self, scope: Scope) -> None:
        requested = scope.wire("requested", scope["weight_valid"] & scope["weight_ready"])
        write = scope.register("write", scope["weight_write"], requested)
        index = scope.register("index", scope["weight_index"], requested)
        row = scope.latch(scope["row"], scope["weight_class"], requested)
        scope.latch(scope["value"], scope["weight_value"], requested)

        locating = scope.register("locating", requested)
        found = scope.place("locator", self.locator, {"row": row, "index": index}) if self.parts else {}
        for port in ("address", "lane"):
            scope.latch(scope[port], found.get(port, NOTHING), locating)
        has_row = scope.wire("has_row", below(row, self.design.classifiers))
        scope.latch(scope["is_weight"], has_row & below(index, self.design.dim), locating)
        scope.latch(scope["is_bias"], has_row & scope.equals("at_bias", index, self.design.dim), locating)

        fetching = scope.latch(scope["fetching"], locating)
        writing = scope.latch(scope["writing"], fetching & write)
        reading = scope.latch(scope["reading"], fetching & ~write)
        scope.drive("accessing", requested | locating | fetching)
        scope.drive("weight_ready", scope["idle"] & ~(locating | fetching | writing | reading))
