"""The bench of a core behind AXI."""

import random
from collections.abc import Coroutine, Iterable
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import Event

from ..corners import arithmetic_corners
from ..job import Job
from ..reference import Reference
from ..results import CLOCK_NS, Mismatch
from ..stimulus import Cycle
from .axi_scenarios import control_corners, random_bursts
from .base import Bench
from .host import Host, WrongValueError
from .session import Session

_CYCLES_IN_A_BURST = 100


class AxiBench(Bench):
    """Compares every result, and the registers and weights between bursts."""

    def __init__(self, dut: Any, job: Job) -> None:
        reference, rng = Reference(job.design), random.Random(job.seed)
        super().__init__(dut, job, reference.hits)
        self._host = Host(dut, job.design, rng, reference.hits)
        self._session = Session(self._host, reference, rng, self.note_prediction)
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    async def corners(self) -> list[Mismatch]:
        async def both() -> None:
            await control_corners(self._session)
            await self._play(arithmetic_corners(self.design), read_back=True)

        return await self._run(both(), watched=True)

    async def random(self) -> list[Mismatch]:
        return await self._run(random_bursts(self._session, self.job.random_cycles // _CYCLES_IN_A_BURST), watched=True)

    async def play(self, cycles: Iterable[Cycle]) -> list[Mismatch]:
        return await self._run(self._play(cycles, read_back=False), watched=False)

    async def _play(self, cycles: Iterable[Cycle], read_back: bool) -> None:
        session = self._session
        for cycle in cycles:
            if cycle.rst:
                await session.reset()
            if cycle.load:
                await session.write_weight(cycle.load_class, cycle.load_index, cycle.load_value)
            if cycle.in_valid and cycle.x is not None:
                session.send(cycle.x, cycle.y, cycle.train)
                await session.drain()
                if read_back:
                    await session.check_registers("flags")
                    await session.check_weights(session.reference.touched(cycle.x, cycle.y))
        await session.check_all()

    async def _run(self, scenario: Coroutine[Any, Any, None], watched: bool) -> list[Mismatch]:
        mismatches: list[Mismatch] = []
        ended = Event()

        def report(error: WrongValueError) -> None:
            mismatches.append(Mismatch(int(get_sim_time("ns")) // CLOCK_NS, *error.args))
            ended.set()

        async def attempt() -> None:
            try:
                await scenario
            except WrongValueError as error:
                report(error)
            ended.set()

        tasks = [cocotb.start_soon(attempt()), *([cocotb.start_soon(self._host.watch(report))] if watched else [])]
        await ended.wait()
        for task in tasks:
            task.cancel()
        self.now = int(get_sim_time("ns")) // CLOCK_NS
        return mismatches
