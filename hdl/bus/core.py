"""A core on a bus: what the top modules of all buses have in common, and the handshakes that they all drive."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Signal, Value
from amaranth.lib.wiring import Member, connect, flipped

from ..build.block import Block
from ..build.control import Control, Submodule, wire
from ..build.logic import pieces, select
from ..ports import bus_members, core_members
from .registers import RegisterBank


@dataclass(unsafe_hash=True)
class BusCore(Control):
    """An adapter, the registers that it reaches, and a core with handshakes."""

    core: Block

    suffix = ""

    def members(self) -> dict[str, Member]:
        return bus_members(self.design)

    @abstractmethod
    def adapter(self) -> Control:
        """A control with `host`, a `register_port`, and with one of the interface's bundles under its own name."""

    @abstractmethod
    def pass_samples(self, m: Module, registers: RegisterBank, core: Any) -> None:
        """Bring samples to the core and take its results, and drive the registers' events of both."""

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self.design
        m.submodules.adapter = adapter = self.adapter()
        m.submodules.registers = registers = RegisterBank(design)
        [bus] = adapter.members().keys() & self.members().keys()
        connect(m, flipped(getattr(self, bus)), getattr(adapter, bus))
        connect(m, adapter.host, registers.host)
        core = Submodule(self.core) if design.plain_ports.can_stall else Handshake(design, self.core)
        self.pass_samples(m, registers, core)
        m.submodules.core = core
        if design.learns:
            connect(m, registers.access, core.access)
            m.d.comb += registers.events.saturated.eq(core.saturated)
        return m


@dataclass(unsafe_hash=True)
class Handshake(Control):
    """Gives handshakes to a core that has direct ports, and so takes one sample at a time.

    It must be asked only for weights that exist, and a request to restore must have `write` high.
    """

    core: Block

    suffix = "bus_handshake"
    summary = "Holds the core's result until it is taken, and reads and writes any weights between updates."

    def members(self) -> dict[str, Member]:
        return core_members(self.design, handshake=True)

    def elaborate(self, platform: object) -> Module:
        m, sample, result = Module(), self.sample, self.result
        m.submodules.core = core = Submodule(self.core)
        taking = wire(m, sample.valid & sample.ready)
        free = Signal(init=1)
        holding = Signal()
        with m.If(result.valid & result.ready):
            m.d.sync += free.eq(1)
        with m.Elif(taking):
            m.d.sync += free.eq(0)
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
        m.d.sync += access.ready.eq(~working)
        requested = wire(m, access.valid & access.ready)
        m.d.comb += [direct.load.eq(requested & access.write), direct.restore.eq(requested & access.restore)]
        m.d.comb += [direct.load_class.eq(access.row), direct.load_index.eq(access.index)]
        m.d.comb += direct.load_value.eq(access.value)

        reading = wire(m, requested & ~access.write)
        rows = pieces(direct.weights, (design.learner_dim + 1) * design.bw)
        chosen = [select(access.index, pieces(row, design.bw)) for row in rows]
        m.d.sync += access.read_valid.eq(reading)
        with m.If(reading):
            m.d.sync += access.read_value.eq(select(access.row, chosen))
