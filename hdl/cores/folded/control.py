"""The control of a folded core: the sweeps over its memories, and the port that reads and writes one weight."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.learners import Folded

from ...build.control import Control, Submodule, counter, delayed, wire
from ...build.logic import count_bits, pieces, select
from ...ports import weight_port
from .memory import Locator, host_port


class Sweeps(Control):
    """Takes a sample's words, and then sweeps over a memory. Another sweep fills that memory after reset.

    `taking` writes a word to the sample's memory, and `taken` marks the last. `fetching` reads both memories. A clock
    later, their data stands beside `first` and `data_address`, and `clearing` writes a value after reset there.

    A core that overlaps has two banks for the sample. It works on one while the other takes the next sample, up to its
    last word. That word still waits for the result before it, so a sample meets the weights just as without overlap.

    A sweep does not start while the host is `accessing`. `restoring` runs the one that follows reset once more, and
    must fall after the clock in which `ending` is high.
    """

    @property
    def sweep_clocks(self) -> int:
        return Folded(self.design).sweep_clocks

    @property
    def overlaps(self) -> bool:
        return self.design.overlaps

    def members(self) -> dict[str, Member]:
        design, address = self.design, Out(count_bits(self.sweep_clocks))
        word, restore = Out(count_bits(design.words) + self.overlaps), int(design.restore)
        return {
            "in_valid": In(1),
            "in_ready": Out(1),
            "in_abort": In(int(design.interface.is_bus and design.words > 1)),
            "in_last": Out(1),
            "taking": Out(1),
            "taken": Out(1),
            "write_word": word,
            "read_word": word,
            "fetching": Out(1),
            "address": address,
            "clearing": Out(1),
            "first": Out(int(design.words > 1 or design.pipeline > 0)),
            "data_address": address,
            "idle": Out(1),
            "accessing": In(1),
            "restoring": In(restore),
            "ending": Out(restore),
        }

    def take_words(self, m: Module, free: Value, word: Value) -> None:
        """`free` is high while a sample could start, and `word` is the one that the sweep fetches."""
        m.d.comb += [self.taking.eq(self.in_valid & self.in_ready), self.taken.eq(self.taking & self.in_last)]
        in_word, in_last = counter(m, "in_word", self.design.words, self.taking, self.in_abort)
        m.d.comb += self.in_last.eq(in_last)
        if not self.overlaps:
            m.d.comb += [self.in_ready.eq(free), self.write_word.eq(in_word), self.read_word.eq(word)]
            return
        started = Signal()
        bank = Signal()
        with m.If(free):
            m.d.sync += started.eq(1)
        m.d.sync += bank.eq(bank ^ self.taken)
        m.d.comb += self.in_ready.eq(free | started & ~in_last)
        m.d.comb += [self.write_word.eq(Cat(bank, in_word)), self.read_word.eq(Cat(~bank, word))]

    def starting_states(self, m: Module, filling: Signal, free: Signal, ending: Value, sweep: str) -> None:
        """The states from reset up to the one named `sweep`, in which the work on a sample starts."""
        with m.State("CLEAR"):
            m.d.comb += filling.eq(1)
            with m.If(ending):
                m.next = "CLEAR_LAST"
        with m.State("CLEAR_LAST"):
            m.next = "READY"
        with m.State("READY"):
            m.d.comb += free.eq(1)
            with m.If(self.taken & self.accessing):
                m.next = "WAIT"
            with m.Elif(self.taken):
                m.next = sweep
        with m.State("WAIT"), m.If(~self.accessing):
            m.next = sweep


@dataclass(unsafe_hash=True)
class Sequencer(Sweeps):
    """Sweeps over the weights to score a sample, and once more if it trains.

    `scoring` and `updating` work on the data of a fetch. After a row's `last` word, `judging` finds its score in the
    accumulator. In a pipelined core the data takes more clocks, each sweep waits for them, and the core does its own
    `judging`.
    """

    behind_front_end: bool

    suffix = "control_sequencer"
    summary = "The handshakes, and the sweeps over the weights: one after reset, one to score and one to update."

    @property
    def overlaps(self) -> bool:
        """Behind a front end, it is that which takes the next sample."""
        return self.design.overlaps and not self.behind_front_end

    def members(self) -> dict[str, Member]:
        row, judges = count_bits(self.design.classifiers), int(not self.design.pipeline)
        return super().members() | {
            "train": In(1),
            "training": Out(1),
            "row": Out(row),
            "scoring": Out(1),
            "updating": Out(1),
            "last": Out(1),
            "data_row": Out(row),
            "judging": Out(judges),
            "judged_row": Out(row * judges),
            "out_valid": Out(1),
            "out_ready": In(1),
        }

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self.design
        free = Signal()
        starting = Signal()
        fetch_to_score = Signal()
        fetch_to_update = Signal()
        fetch_to_clear = wire(m, starting | self.restoring)
        sweeping = wire(m, self.fetching | fetch_to_clear)
        word, last_word = counter(m, "word", design.words, sweeping)
        row, _ = counter(m, "row_count", design.classifiers, sweeping & last_word)
        address, ending = counter(m, "address_count", self.sweep_clocks, sweeping)
        m.d.comb += [self.row.eq(row), self.address.eq(address), self.ending.eq(ending)]
        m.d.comb += [self.fetching.eq(fetch_to_score | fetch_to_update), self.idle.eq(free | self.out_valid)]
        self.take_words(m, free, word)
        with m.If(self.taken):
            m.d.sync += self.training.eq(self.train)

        m.d.sync += [self.clearing.eq(fetch_to_clear), self.scoring.eq(fetch_to_score)]
        m.d.sync += [self.updating.eq(fetch_to_update), self.judging.eq(self.scoring & self.last)]
        with m.If(sweeping):
            m.d.sync += [self.first.eq(word == 0), self.last.eq(last_word)]
            m.d.sync += [self.data_row.eq(row), self.data_address.eq(address)]
        with m.If(self.scoring):
            m.d.sync += self.judged_row.eq(self.data_row)

        # A sweep's state is that of its fetches, so another follows in which its last word is worked on.
        drained = delayed(m, self.fetching & ending, "ending", design.pipeline + 1) if design.pipeline else 1
        with m.FSM():
            self.starting_states(m, starting, free, ending, "SCORE")
            with m.State("SCORE"):
                m.d.comb += fetch_to_score.eq(1)
                with m.If(ending):
                    m.next = "SCORE_LAST"
            with m.State("SCORE_LAST"):
                with m.If(drained & self.training):
                    m.next = "UPDATE"
                with m.Elif(drained):
                    m.next = "FINISH"
            with m.State("UPDATE"):
                m.d.comb += fetch_to_update.eq(1)
                with m.If(ending):
                    m.next = "UPDATE_LAST" if design.pipeline else "FINISH"
            with m.State("FINISH"):
                m.next = "RESULT"
            with m.State("RESULT"):
                m.d.comb += self.out_valid.eq(1)
                with m.If(self.out_ready):
                    m.next = "READY"
            if design.pipeline:
                with m.State("UPDATE_LAST"), m.If(drained):
                    m.next = "RESULT"
        return m


class HostPort(Control):
    """Steps a request for one number through a memory, while the sweeps are `idle`.

    It is registered, located, fetched and then written or read, in one clock each. One to restore lasts for a sweep.
    """

    def members(self) -> dict[str, Member]:
        restore = int(self.design.restore)
        return {"idle": In(1), "accessing": Out(1), "restoring": Out(restore), "sweep_ending": In(restore)}

    def steps(self, m: Module, requested: Value, is_own: Value, idle: Value) -> tuple[Signal, ...]:
        """The signals that are high in the clocks that locate, fetch, write and read. Others may serve the rest."""
        write = Signal()
        resting = Signal()
        locating = Signal()
        fetching = Signal()
        writing = Signal()
        reading = Signal()
        with m.If(is_own):
            m.d.sync += write.eq(self.access.write)
        m.d.comb += self.access.ready.eq(idle & resting)
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += resting.eq(1)
                with m.If(is_own):
                    m.next = "LOCATE"
                if self.design.restore:
                    with m.If(requested & self.access.restore):
                        m.next = "RESTORE"
            with m.State("LOCATE"):
                m.d.comb += locating.eq(1)
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += fetching.eq(1)
                with m.If(write):
                    m.next = "WRITE"
                with m.Else():
                    m.next = "READ"
            for state, flag in (("WRITE", writing), ("READ", reading)):
                with m.State(state):
                    m.d.comb += flag.eq(1)
                    m.next = "IDLE"
            if self.design.restore:
                with m.State("RESTORE"):
                    m.d.comb += self.restoring.eq(1)
                    with m.If(self.sweep_ending):
                        m.next = "RESTORE_LAST"
                with m.State("RESTORE_LAST"):
                    m.next = "IDLE"
        return locating, fetching, writing, reading

    def reach(
        self, m: Module, port: Any, locator: Locator, locating: Value, row: Value, index: Value, value: Value
    ) -> Value:
        """Address the word that holds a number, offer it with `value` in that one's place, and return the number."""
        lane = Signal(locator.outputs["lane"])
        if any(locator.outputs.values()):
            m.submodules.locator = found = Submodule(locator)
            m.d.comb += [found.row.eq(row), found.index.eq(index)]
            with m.If(locating):
                m.d.sync += [port.address.eq(found.address), lane.eq(found.lane)]
        numbers = pieces(port.read_data, len(value))
        m.d.comb += port.write_data.eq(Cat(Mux(lane == place, value, old) for place, old in enumerate(numbers)))
        return select(lane, numbers)


@dataclass(unsafe_hash=True)
class WeightPort(HostPort):
    """A place that holds no weight reads as zero, and is not written."""

    behind_front_end: bool

    suffix = "control_access"
    summary = "Takes a request for one weight, and steps it through the memory."

    def members(self) -> dict[str, Member]:
        design = self.design
        return super().members() | {
            "access": In(weight_port(design, behind_front_end=self.behind_front_end)),
            "weights": Out(host_port(design.classifiers * design.words, design.word_features * design.bw)),
            "biases": Out(host_port(design.classifiers, design.bw)),
        }

    def elaborate(self, platform: object) -> Module:
        m, design, access = Module(), self.design, self.access
        requested = wire(m, access.valid & access.ready)
        row = Signal(len(access.row))
        index = Signal(len(access.index))
        value = Signal(design.bw)
        with m.If(requested):
            m.d.sync += [row.eq(access.row), index.eq(access.index), value.eq(access.value)]
        locating, fetching, writing, reading = self.steps(m, requested, requested, self.idle)
        m.d.comb += [
            self.accessing.eq(requested | locating | fetching | self.restoring),
            access.busy.eq(self.accessing),
        ]

        has_row = wire(m, row < design.classifiers)
        has_feature = Signal(init=1)
        if dropped := [place for place, exists in enumerate(design.has_weight) if not exists]:
            with m.Switch(index), m.Case(*dropped):
                m.d.comb += has_feature.eq(0)
        else:
            m.d.comb += has_feature.eq(1)
        is_weight = Signal()
        is_bias = Signal()
        with m.If(locating):
            m.d.sync += is_weight.eq(has_row & (index < design.dim) & has_feature)
            m.d.sync += is_bias.eq(has_row & (index == design.dim))

        locator = Locator(design.classifiers, design.words, design.word_features, design.index_bits)
        weight = self.reach(m, self.weights, locator, locating, row, index, value)
        m.d.comb += [self.biases.address.eq(row), self.biases.write_data.eq(value)]
        for port, chosen in ((self.weights, is_weight), (self.biases, is_bias)):
            m.d.comb += [port.read.eq(fetching & chosen), port.write.eq(writing & chosen)]
        m.d.sync += access.read_valid.eq(reading)
        with m.If(reading):
            m.d.sync += access.read_value.eq(Mux(is_weight, weight, Mux(is_bias, self.biases.read_data, 0)))
        return m
