"""The far side of APB and of AXI4-Lite, each with a watch on how long the core makes it wait."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, cast

from cocotb.triggers import FallingEdge
from cocotbext.axi import ApbBus, ApbMaster

from svmgen.spec.interfaces import RegisterPorts

from ..bus.host import BusHost, WrongValueError, expect


class RegisterHost(BusHost):
    """`response_clocks` pass from the edge at which a write acts until the master has its response."""

    low_in_reset = ("irq",)
    response_clocks: ClassVar[int]
    _waited = 0

    @cached_property
    def interface(self) -> RegisterPorts:
        return cast(RegisterPorts, self._design.interface)

    @property
    def irq(self) -> Any:
        return self._dut.irq

    async def reset(self) -> None:
        await super().reset()
        self._waited = 0

    @abstractmethod
    def _waits(self, values: Mapping[str, str]) -> bool:
        """Whether a transfer is under way in this clock, and does not end."""

    def _observe(self, values: Mapping[str, str]) -> None:
        self._waited = self._waited + 1 if self._waits(values) else 0
        if self._waited > (most := self.interface.longest_wait):
            raise WrongValueError("the wait of a transfer", f"at most {most:,} clocks", "more")


class AxiLiteHost(RegisterHost):
    response_clocks = 1
    _acting: str | None = None  # the output that will answer the transfer that the core has taken

    def _waits(self, values: Mapping[str, str]) -> bool:
        waits = self._acting is not None and values[self._acting] == "0"
        answers = {"s_axil_awready": "s_axil_bvalid", "s_axil_arready": "s_axil_rvalid"}
        taken = [answer for ready, answer in answers.items() if values[ready] == "1"]
        self._acting = taken[0] if taken else self._acting if waits else None
        return waits and not taken

    async def reset(self) -> None:
        await super().reset()
        self._acting = None


class ApbHost(RegisterHost):
    offers: ClassVar = {}
    watched = ("psel", "penable")
    response_clocks = 0

    def _connect(self) -> Any:
        master = ApbMaster(ApbBus.from_entity(self._dut), self.clock)
        self._channels.append(master)
        return master

    def _waits(self, values: Mapping[str, str]) -> bool:
        accessing = values["psel"] == values["penable"] == "1"
        if not (accessing and values["pready"] == "1"):
            expect("pslverr outside the end of a transfer", "0", values["pslverr"])
        return accessing and values["pready"] == "0"

    async def write_elsewhere(self, address: int, word: int) -> None:
        """A write to another peripheral, which shares all wires but `psel`. The master must be idle."""
        dut = self._dut
        for enable in (0, 1, 0):
            await FallingEdge(self.clock)
            dut.paddr.value, dut.pwdata.value, dut.pwrite.value, dut.pstrb.value = address, word, 1, 0xF
            dut.penable.value = enable
