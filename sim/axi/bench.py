"""The bench of a core behind AXI."""

from collections.abc import Awaitable

from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, RisingEdge, Timer, select

from ..corners import touched_places
from ..results import CLOCK_NS, Mismatch
from ..transactions import Reset, Restore, Sample, Script, Write, in_order, places
from .host import WrongValueError
from .scenarios import control_corners, random_bursts
from .session import Session

_CYCLES_IN_A_BURST = 100


class AxiBench(Session):
    """Compares every result, and the registers and weights between bursts."""

    survives_mismatch = False  # the bus models cannot go on after an X or a broken handshake

    async def corners(self, script: Script) -> list[Mismatch]:
        async def both() -> None:
            await control_corners(self)
            await self._play(script, read_back=True)

        return await self._run(both(), self.host.watch())

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self._run(random_bursts(self, cycles // _CYCLES_IN_A_BURST), self.host.watch())

    async def play(self, script: Script) -> list[Mismatch]:
        return await self._run(self._play(script, read_back=False))

    async def move_clock(self, level: int) -> None:
        await (RisingEdge if level else FallingEdge)(self.host.source.clock)
        await Timer(1, "ns")

    async def _play(self, script: Script, read_back: bool) -> None:
        for step in in_order(script):
            if isinstance(step, Reset):
                await self.reset()
            elif isinstance(step, Write):
                await self.write_weight(step)
            elif isinstance(step, Restore):
                await self.set_register("restore", 1)
                if read_back:
                    await self.check_weights(places(self.design))
            elif isinstance(step, Sample):
                if step.gamma_shift != self.state["halvings"]:
                    await self.set_register("gamma_shift", step.gamma_shift)
                self.send(step)
                await self.drain()
                if read_back:
                    await self.check_registers("flags")
                    await self.check_weights(touched_places(self.design, step))
            else:
                await self.check_weights([step.place])
        await self.check_all()

    async def _run(self, *side_by_side: Awaitable[None]) -> list[Mismatch]:
        """Run until the first of them ends, or finds a wrong value."""
        found = []
        try:
            await select(*side_by_side)
        except WrongValueError as error:
            found.append(error.args)
        self.now = int(get_sim_time("ns")) // CLOCK_NS
        return [Mismatch(self.now, *each) for each in found]
