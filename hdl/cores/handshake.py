"""Handshakes for a core that has none, as a bus or a window needs them."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Signal, Value
from amaranth.lib.wiring import Member

from ..build.block import Block
from ..build.control import Control, Submodule, set_or_clear, wire
from ..build.logic import HIGH, masked, pieces, select
from ..ports import core_members


@dataclass(unsafe_hash=True)
class Handshake(Control):
    """Gives handshakes to a core that has direct ports, and so takes one sample at a time.

    A bus asks only for weights that exist, and has `write` high for a restore. `behind_window`, any request may come,
    and is taken as early as the ports of a folded core would take it. Unless it `holds_reads`, `read_value` follows
    the place that is named, which saves a register.
    """

    core: Block
    behind_window: bool = False
    holds_reads: bool = True

    summary = "Holds the core's result until it is taken, and reads and writes any weights between updates."

    @property
    def suffix(self) -> str:
        return "control_handshake" if self.behind_window else "bus_handshake"

    def members(self) -> dict[str, Member]:
        return core_members(self.design, handshake=True)

    def elaborate(self, platform: object) -> Module:
        m, sample, result = Module(), self.sample, self.result
        m.submodules.core = core = Submodule(self.core)
        taking = wire(m, sample.valid & sample.ready)
        free = Signal(init=1)
        holding = Signal()
        set_or_clear(m, free, setting=result.valid & result.ready, clearing=taking)
        m.d.sync += holding.eq(result.valid & ~result.ready)
        m.d.comb += [sample.ready.eq(free), core.sample.valid.eq(taking), core.sample.x.eq(sample.x)]
        m.d.comb += result.valid.eq(core.result.valid | holding)
        m.d.comb += [result.y_hat.eq(core.result.y_hat), result.score.eq(core.result.score)]
        if self.design.learns:
            m.d.comb += [core.sample.y.eq(sample.y), core.sample.train.eq(sample.train)]
            m.d.comb += [core.sample.gamma_shift.eq(sample.gamma_shift), self.saturated.eq(core.saturated)]
            self._serve_requests(m, core.access, taking, core.result.valid)
        return m

    def _serve_requests(self, m: Module, direct: Any, taking: Value, finished: Value) -> None:
        """None is served between a sample and its update."""
        design, access, working = self.design, self.access, taking
        if design.plain_ports.timing.latency.training > 1:
            in_flight = Signal()
            working = wire(m, taking | in_flight & ~finished)
            m.d.sync += in_flight.eq(working)
        if self.behind_window:
            rested = Signal(init=1)
            m.d.sync += rested.eq(~working)
            m.d.comb += access.ready.eq(rested | finished)
        else:
            m.d.sync += access.ready.eq(~working)
        requested = wire(m, access.valid & access.ready)
        m.d.comb += [direct.load.eq(requested & access.write), direct.restore.eq(requested & access.restore)]
        m.d.comb += [direct.load_class.eq(access.row), direct.load_index.eq(access.index)]
        m.d.comb += direct.load_value.eq(access.value)

        reading = wire(m, requested & ~access.write & (~access.restore.any() if self.behind_window else HIGH))
        rows = pieces(direct.weights, (design.learner_dim + 1) * design.bw)
        chosen = [select(access.index, pieces(row, design.bw)) for row in rows]
        m.d.sync += access.read_valid.eq(reading)
        value = select(access.row, chosen)
        if self.behind_window:
            value = masked(value, (access.index < design.learner_dim + 1) & (access.row < design.classifiers))
        if self.holds_reads:
            with m.If(reading):
                m.d.sync += access.read_value.eq(value)
        else:
            m.d.comb += access.read_value.eq(value)
