"""A core on a bus: what the top modules of all buses have in common, and the handshakes that they all drive."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module
from amaranth.lib.wiring import Member, connect, flipped

from ..build.block import Block
from ..build.control import Control, Submodule
from ..cores.handshake import Handshake
from ..ports import bus_members
from .adapters import ADAPTERS
from .registers import RegisterBank


@dataclass(unsafe_hash=True)
class BusCore(Control):
    """An adapter, the registers that it reaches, and a core with handshakes."""

    core: Block

    suffix = ""

    def members(self) -> dict[str, Member]:
        return bus_members(self.design)

    @property
    def adapted(self) -> str:
        """The name of the bundle through which the host reaches the registers."""
        [name] = ADAPTERS.keys() & self.design.interface.bundles.keys()
        return name

    @abstractmethod
    def pass_samples(self, m: Module, registers: RegisterBank, core: Any) -> None:
        """Bring samples to the core and take its results, and drive the registers' events of both."""

    def elaborate(self, platform: object) -> Module:
        m, design, bus = Module(), self.design, self.adapted
        m.submodules.adapter = adapter = ADAPTERS[bus](design)
        m.submodules.registers = registers = RegisterBank(design)
        connect(m, flipped(getattr(self, bus)), getattr(adapter, bus))
        connect(m, adapter.host, registers.host)
        core = Submodule(self.core) if design.plain_ports.can_stall else Handshake(design, self.core)
        self.pass_samples(m, registers, core)
        m.submodules.core = core
        if design.learns:
            connect(m, registers.access, core.access)
            m.d.comb += registers.events.saturated.eq(core.saturated)
        return m
