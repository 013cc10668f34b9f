"""The bench of the parallel core, and of the frozen one, which has its timing."""

from collections.abc import Iterable
from typing import Any

from cocotb.triggers import Timer

from ..corners import corners
from ..frozen import FrozenScoreboard, frozen_corners
from ..job import Job
from ..results import CLOCK_NS, Mismatch
from ..scoreboard import Scoreboard
from ..stimulus import Cycle, label_bits, random_traffic
from .base import Bench, bits


class ParallelBench(Bench):
    """Owns the clock and all inputs, and compares all outputs before and after each rising edge."""

    def __init__(self, dut: Any, job: Job) -> None:
        self._kind = FrozenScoreboard if job.design.frozen else Scoreboard
        self._scoreboard = self._kind(job.design)
        super().__init__(dut, job, self._scoreboard.hits)
        self._half_period = Timer(CLOCK_NS // 2, "ns")
        self.drive(x=0)

    async def corners(self) -> list[Mismatch]:
        return await self.play((frozen_corners if self.design.frozen else corners)(self.design))

    async def random(self) -> list[Mismatch]:
        return await self.play(random_traffic(self.design, self.job.seed, self.job.random_cycles))

    async def play(self, cycles: Iterable[Cycle]) -> list[Mismatch]:
        scoreboard = self._scoreboard
        expected = None  # nothing before the first reset
        for cycle in cycles:
            self._apply(cycle)
            await self._half_period
            if expected and cycle.rst and self.design.reset == "async":
                expected = self._kind(self.design).expected()
            # Outputs are registers, so new inputs and the falling edge must not have moved them.
            mismatches = self.compare(expected or {}, " before the edge")
            self.drive(clk=1)
            scoreboard.edge(cycle)
            expected = scoreboard.expected()
            await self._half_period
            mismatches = mismatches or self.compare(expected)
            self.now += 1
            if mismatches:
                return mismatches
            if scoreboard.result is not None:
                self.note_prediction(int(self.ports["y_hat"].value))
        return []

    def _apply(self, cycle: Cycle) -> None:
        self.drive_reset(cycle.rst)
        self.drive(clk=0, in_valid=cycle.in_valid, y=label_bits(self.design, cycle.y), train=cycle.train)
        self.drive(load=cycle.load, load_class=cycle.load_class)
        self.drive(load_index=cycle.load_index, load_value=cycle.load_value)
        if cycle.x is not None:
            self.drive(x=int(bits(cycle.x, self.design.bx), 2))
