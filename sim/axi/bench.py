"""The bench of a core behind AXI."""

from collections.abc import Awaitable
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import select

from svmgen.spec import Design

from ..bench import CoreBench
from ..corners import touched_places
from ..results import CLOCK_NS, Mismatch
from ..transactions import Reset, Sample, Script, Write, in_order
from .host import AxiHost, WrongValueError
from .scenarios import control_corners, random_bursts
from .session import Session

_CYCLES_IN_A_BURST = 100


class AxiBench(CoreBench):
    """Compares every result, and the registers and weights between bursts."""

    survives_mismatch = False  # the bus models cannot go on after an X or a broken handshake

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self._host = AxiHost(dut, design, self.dice, self.reference.hits)
        self._session = Session(self._host, self.reference, self.dice, lambda y_hat: self.predictions.append(y_hat))
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    async def corners(self, script: Script) -> list[Mismatch]:
        async def both() -> None:
            await control_corners(self._session)
            await self._play(script, read_back=True)

        return await self._run(both(), self._host.watch())

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self._run(random_bursts(self._session, cycles // _CYCLES_IN_A_BURST), self._host.watch())

    async def play(self, script: Script) -> list[Mismatch]:
        return await self._run(self._play(script, read_back=False))

    async def _play(self, script: Script, read_back: bool) -> None:
        session = self._session
        for step in in_order(script):
            if isinstance(step, Reset):
                await session.reset()
            elif isinstance(step, Write):
                await session.write_weight(step)
            elif isinstance(step, Sample):
                session.send(step)
                await session.drain()
                if read_back:
                    await session.check_registers("flags")
                    await session.check_weights(touched_places(self.design, step))
            else:
                await session.check_weights([step.place])
        await session.check_all()

    async def _run(self, *side_by_side: Awaitable[None]) -> list[Mismatch]:
        """Run until the first of them ends, or finds a wrong value."""
        found = []
        try:
            await select(*side_by_side)
        except WrongValueError as error:
            found.append(error.args)
        self.now = int(get_sim_time("ns")) // CLOCK_NS
        return [Mismatch(self.now, *each) for each in found]
