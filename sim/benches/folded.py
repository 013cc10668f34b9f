"""The bench of a folded core."""

import itertools
from collections.abc import Iterable
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from ..corners import arithmetic_corners
from ..folded_scoreboard import FoldedScoreboard, Pins
from ..folded_stimulus import Driver
from ..job import Job
from ..results import CLOCK_NS, Mismatch
from ..stimulus import Cycle, label_bits
from .base import Bench, bits

_HANDSHAKES = ("in_ready", "out_valid", "weight_ready", "read_valid")
_LOOK_NS = CLOCK_NS // 2 - 1  # after the start of a cycle, and so just before the rising edge


class FoldedBench(Bench):
    """Compares all outputs before and after each rising edge. In a long sweep it sleeps until a handshake moves."""

    def __init__(self, dut: Any, job: Job) -> None:
        self._scoreboard = FoldedScoreboard(job.design)
        super().__init__(dut, job, self._scoreboard.hits)
        self._driver = Driver(self._scoreboard, job.seed)
        self._half_period = Timer(CLOCK_NS // 2, "ns")
        self._to_look = Timer(_LOOK_NS, "ns")
        self._rest = Timer(CLOCK_NS // 2 - _LOOK_NS, "ns")
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    async def corners(self) -> list[Mismatch]:
        arithmetic = self._driver.play(arithmetic_corners(self.design), read_back=True)
        return await self._run(itertools.chain(self._driver.control(), arithmetic))

    async def random(self) -> list[Mismatch]:
        return await self._run(self._driver.random(self.job.random_cycles))

    async def play(self, cycles: Iterable[Cycle]) -> list[Mismatch]:
        return await self._run(self._driver.play(cycles))

    async def _run(self, stimulus: Iterable[Pins]) -> list[Mismatch]:
        scoreboard = self._scoreboard
        expected = None  # nothing before the first reset
        for pins in stimulus:
            self._apply(pins)
            if pins.clocks > 1 and (moved := await self._sleep(pins.clocks - 1)):
                return moved
            await self._to_look
            if expected and pins.rst and self.design.reset == "async":
                expected = FoldedScoreboard(self.design).expected()
            mismatches = self.compare(expected or {}, " before the edge")
            if not mismatches and expected and expected["out_valid"] and pins.out_ready:
                self.note_prediction(int(self.ports["y_hat"].value))
            scoreboard.edge(pins)
            expected = scoreboard.expected()
            await self._half_period
            mismatches = mismatches or self.compare(expected)
            self.now += 1
            await self._rest
            if mismatches:
                return mismatches
        return []

    async def _sleep(self, clocks: int) -> list[Mismatch]:
        start, timer = round(get_sim_time("ns")), Timer(clocks * CLOCK_NS, "ns")
        if await First(timer, *(self.ports[name].value_change for name in _HANDSHAKES)) is timer:
            self.now += clocks
            return []
        slept, into_cycle = divmod(round(get_sim_time("ns")) - start, CLOCK_NS)
        self.now += slept
        moved = self.compare(dict.fromkeys(_HANDSHAKES, 0))
        self.now += 1
        await Timer(CLOCK_NS - into_cycle, "ns")
        return moved or [Mismatch(self.now - 1, "a handshake", 0, "a pulse")]

    def _apply(self, pins: Pins) -> None:
        self.drive_reset(pins.rst)
        self.drive(in_valid=pins.in_valid, y=label_bits(self.design, pins.y), train=pins.train)
        self.drive(x=int(bits(pins.x or [0], self.design.bx), 2), out_ready=pins.out_ready)
        self.drive(weight_valid=pins.weight_valid, weight_write=pins.weight_write, weight_class=pins.weight_class)
        self.drive(weight_index=pins.weight_index, weight_value=pins.weight_value)
