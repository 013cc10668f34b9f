"""The control of a serial core: one pair of counters serves the samples, the host and the filling after reset."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.learners import Serial

from ...build.control import Control, counter, set_or_clear, wire
from ...build.logic import HIGH, LOW, count_bits, select
from ...ports import weight_port


class SerialSequencer(Control):
    """Takes a sample one feature at a time, and then walks through the weights with `row` and `index`.

    Each classifier in turn has D + 1 clocks of `scoring`, with the bias last, and one of `judging`. For a training
    sample, D + 1 of `updating` follow. `clearing` walks through all classifiers, after reset and for a restore.

    A request for a weight turns its ring round once, with `accessing` high. On the way the weight is read from `head`,
    or `replacing` puts `access.read_value` in its place. A sample whose last feature comes meanwhile waits for the end.
    """

    suffix = "control_sequencer"
    summary = "The handshakes, and the walks through the weights: to fill, score, update, read and write them."

    def members(self) -> dict[str, Member]:
        design = self.design
        framed = int(design.interface.is_bus and design.dim > 1)
        sample = {"in_valid": In(1), "in_ready": Out(1), "in_abort": In(framed), "in_last": Out(1), "train": In(1)}
        taking = {"taking": Out(1), "taken": Out(1), "in_index": Out(count_bits(design.dim))}
        place = {"row": Out(count_bits(design.classifiers)), "index": Out(design.index_bits)}
        flags = ("first", "at_bias", "last_row", "present", "training")
        phases = ("clearing", "scoring", "judging", "updating", "accessing", "replacing")
        return {
            **sample,
            **taking,
            "read_bits": Out(max(design.read_bits)),
            **place,
            **dict.fromkeys([*flags, *phases], Out(1)),
            "out_valid": Out(1),
            "out_ready": In(1),
            "access": In(weight_port(design)),
            "head": In(design.bw),
        }

    def elaborate(self, platform: object) -> Module:
        m, access = Module(), self.access
        started = Signal()
        occupied = Signal()  # from a sample's last feature until its result has passed
        m.d.comb += self.in_ready.eq(started & ~occupied)
        self._take_features(m)
        requested = wire(m, access.valid & access.ready)
        restoring = wire(m, requested & access.restore.any())
        seeking = wire(m, requested & ~restoring)
        row_ends = wire(m, self.at_bias & (self.clearing | self.updating) | self.judging & ~self.training)
        sweep_ends = wire(m, row_ends & self.last_row)
        turn_ends = self._count(m, seeking, row_ends)
        self._serve_request(m, seeking, turn_ends)

        with m.If(sweep_ends):
            m.d.sync += started.eq(1)
        with m.If(self.taken):
            m.d.sync += [occupied.eq(1), self.training.eq(self.train)]
        with m.Elif(self.out_valid & self.out_ready):
            m.d.sync += occupied.eq(0)
        set_or_clear(m, self.out_valid, setting=sweep_ends & ~self.clearing, clearing=self.out_ready)
        sample_waits = wire(m, self.taken | occupied & ~self.out_valid)

        def go(condition: Value, then: str, otherwise: str) -> None:
            with m.If(condition):
                m.next = then
            with m.Else():
                m.next = otherwise

        with m.FSM():
            with m.State("CLEAR"):
                m.d.comb += self.clearing.eq(1)
                with m.If(sweep_ends):
                    go(sample_waits, "SCORE", "IDLE")
            with m.State("IDLE"):
                m.d.comb += access.ready.eq(1)
                with m.If(requested):
                    go(restoring, "CLEAR", "ACCESS")
                with m.Elif(self.taken):
                    m.next = "SCORE"
            with m.State("ACCESS"):
                m.d.comb += self.accessing.eq(1)
                with m.If(turn_ends):
                    go(sample_waits, "SCORE", "IDLE")
            with m.State("SCORE"):
                m.d.comb += self.scoring.eq(1)
                with m.If(self.at_bias):
                    m.next = "JUDGE"
            with m.State("JUDGE"):
                m.d.comb += self.judging.eq(1)
                with m.If(self.training):
                    m.next = "UPDATE"
                with m.Else():
                    go(self.last_row, "IDLE", "SCORE")
            with m.State("UPDATE"):
                m.d.comb += self.updating.eq(1)
                with m.If(self.at_bias):
                    go(self.last_row, "IDLE", "SCORE")
        return m

    def _take_features(self, m: Module) -> None:
        """`read_bits` masks the top bits of the feature on offer. It is zero for one that is dropped."""
        m.d.comb += [self.taking.eq(self.in_valid & self.in_ready), self.taken.eq(self.taking & self.in_last)]
        in_index, in_last = counter(m, "in_count", self.design.dim, self.taking, self.in_abort)
        tables = ([bits >= least for bits in self.design.read_bits] for least in range(len(self.read_bits), 0, -1))
        mask = Cat(_looked_up(in_index, table) for table in tables)
        m.d.comb += [self.in_index.eq(in_index), self.in_last.eq(in_last), self.read_bits.eq(mask)]

    def _count(self, m: Module, seeking: Value, row_ends: Value) -> Value:
        """Both counters rest at zero. Returns whether a request's ring has turned round after this clock."""
        design, index, row, ring_bits = self.design, self.index, self.row, Serial(self.design).ring_bits
        is_split = ring_bits < len(index)
        absent = [False] * ((1 << len(index)) - len(design.has_weight))
        m.d.comb += [self.first.eq(index == 0), self.at_bias.eq(index == design.dim)]
        m.d.comb += [self.present.eq(_looked_up(index, [*design.has_weight, *absent]))]
        m.d.comb += self.last_row.eq(row == design.classifiers - 1)
        turn_ends = wire(m, self.accessing & (index[:ring_bits].all() if is_split else self.at_bias))
        wrapping = wire(m, Mux(self.accessing, turn_ends, self.at_bias))
        with m.If(self.clearing | self.scoring | self.updating | self.accessing):
            m.d.sync += index.eq(Mux(wrapping, 0, index + 1))
        if is_split:
            with m.If(seeking):
                m.d.sync += index.eq(Cat(Const(0, ring_bits), self.access.index[ring_bits:]))
        with m.If(seeking):
            m.d.sync += row.eq(self.access.row)
        with m.Elif(row_ends | turn_ends):
            m.d.sync += row.eq(Mux(self.last_row | turn_ends, 0, row + 1))
        return turn_ends

    def _serve_request(self, m: Module, seeking: Value, turn_ends: Value) -> None:
        """One register holds the value to write, or that which was read. Where no weight stands, `head` is zero."""
        access, ring_bits = self.access, Serial(self.design).ring_bits
        write = Signal()
        wanted = Signal(ring_bits)
        with m.If(seeking):
            m.d.sync += [write.eq(access.write), wanted.eq(access.index)]
        found = wire(m, self.accessing & (self.index[:ring_bits] == wanted))
        with m.If(seeking):
            m.d.sync += access.read_value.eq(Mux(access.write, access.value, 0))
        with m.Elif(found & ~write):
            m.d.sync += access.read_value.eq(self.head)
        m.d.sync += access.read_valid.eq(turn_ends & ~write)
        m.d.comb += self.replacing.eq(found & write)


def _looked_up(index: Value, table: Sequence[bool]) -> Value:
    """table[index], in the few gates that are left of a tree of multiplexers on constants."""
    return select(index, [HIGH if each else LOW for each in table])
