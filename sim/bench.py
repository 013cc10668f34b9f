"""What the cocotb benches share: each plays scenarios on one kind of core, and compares it with the reference."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from svmgen.spec import Design

from .codecs.base import PortValues, bits, number
from .counting import CountingReference
from .results import CLOCK_NS, Mismatch
from .scoreboard import Expected, Scoreboard
from .stimulus import Dice
from .transactions import Cycle, Place, Script

_HANDSHAKES = ("in_ready", "out_valid", "weight_ready", "read_valid")


def weight_name(design: Design, place: Place) -> str:
    if design.centre_map and (coordinate := design.centre_map.locate(place[1])):
        return f"coordinate {coordinate[1]} of centre {coordinate[0]}"
    return f"weight {place[1]}" + (f" of class {place[0]}" if design.classes > 2 else "")


class CoreBench(ABC):
    """`now` counts clocks, and `predictions` gathers the core's `y_hat`. A scenario stops at its first wrong cycle."""

    survives_mismatch = True  # the next scenario can still be run

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        self.design, self.timing, self.now = design, design.interface.timing, 0
        self.dice, self.reference = Dice(design, seed), CountingReference(design)
        self.predictions: list[int] = []

    async def corners(self, script: Script) -> list[Mismatch]:
        """Play the directed corners of the core, and any that the interface adds."""
        return await self.play(script)

    @abstractmethod
    async def move_clock(self, level: int) -> None:
        """Return a little after the clock has come to this level."""

    @abstractmethod
    async def random(self, cycles: int) -> list[Mismatch]:
        """Play about so many clocks of random traffic."""

    @abstractmethod
    async def play(self, script: Script) -> list[Mismatch]:
        """Play transactions as fast as the core allows."""


class PortBench(CoreBench):
    """Drives plain ports, and compares all outputs with a scoreboard's before and after each rising edge."""

    scoreboard_type: type[Scoreboard]

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self.scoreboard = self.scoreboard_type(self.reference)
        self._in_reset = self.scoreboard.expected()
        self._widths = design.inputs
        self._ports = {name: dut[name] for name in design.inputs | design.outputs}
        self._driven: PortValues = {}
        self._matched: dict[str, tuple[str, Sequence[int]]] = {}  # by port: bits, and the numbers that they equalled
        self._half_period = Timer(CLOCK_NS // 2, "ns")

    async def run(self, cycles: Iterable[Cycle]) -> list[Mismatch]:
        scoreboard, clk = self.scoreboard, self._ports["clk"]
        expected = shown = None  # nothing before the first reset
        for cycle in cycles:
            self._drive(scoreboard.codec.inputs(cycle))
            if cycle.clocks > 1 and (moved := await self._sleep(cycle.clocks - 1)):
                return moved
            clk.value = 0
            await self._half_period
            if expected and cycle.reset and self.design.reset == "async":
                expected = self._in_reset
            # Outputs are registers, so new inputs and the falling edge must not have moved them.
            mismatches = self._compare(expected or {}, " before the edge")
            clk.value = 1
            scoreboard.edge(cycle)
            expected = scoreboard.expected()
            await self._half_period
            mismatches = mismatches or self._compare(expected)
            self.now += 1
            if mismatches:
                return mismatches
            if scoreboard.result and scoreboard.result is not shown:
                shown = scoreboard.result
                self.predictions.append(int(self._ports["y_hat"].value))
        return []

    async def move_clock(self, level: int) -> None:
        self._ports["clk"].value = level
        await self._half_period

    async def _sleep(self, clocks: int) -> list[Mismatch]:
        """Let the simulator run the clock through a long sweep, in which no handshake may move."""
        start, timer = round(get_sim_time("ns")), Timer(clocks * CLOCK_NS, "ns")
        (clock := Clock(self._ports["clk"], CLOCK_NS, "ns", impl="gpi")).start(start_high=False)
        woken_by = await First(timer, *(self._ports[name].value_change for name in _HANDSHAKES))
        clock.stop()
        slept, into_cycle = divmod(round(get_sim_time("ns")) - start, CLOCK_NS)
        self.now += slept
        if woken_by is timer:
            return []
        moved = self._compare(dict.fromkeys(_HANDSHAKES, 0)) or [Mismatch(self.now, "a handshake", 0, "a pulse")]
        self.now += 1
        await Timer(CLOCK_NS - into_cycle, "ns")
        return moved

    def _drive(self, values: PortValues) -> None:
        for name, value in values.items():
            if (width := self._widths.get(name)) and self._driven.get(name) != value:
                self._driven[name] = value
                whole = value if isinstance(value, int) else int(bits(value, width // len(value)), 2)
                self._ports[name].value = whole % (1 << width)

    def _compare(self, expected: Expected, when: str = "") -> list[Mismatch]:
        found = []
        for name, wanted in expected.items():
            actual = str(self._ports[name].value)
            if wanted is None:
                if actual.strip("01"):
                    found.append(Mismatch(self.now, name + when, "no X or Z", actual))
            elif isinstance(wanted, int):
                if (value := number(actual, signed=False)) != wanted:
                    found.append(Mismatch(self.now, name + when, int(wanted), value))
            elif (actual, wanted) == self._matched.get(name):
                continue
            elif actual == bits(wanted, width := len(actual) // len(wanted)):
                self._matched[name] = actual, list(wanted)
            else:
                for part, end in enumerate(range(len(actual), 0, -width)):
                    if (value := number(actual[end - width : end], signed=True)) != wanted[part]:
                        found.append(Mismatch(self.now, self._part_name(name, part) + when, wanted[part], value))
        return found

    def _part_name(self, port: str, part: int) -> str:
        if port == "weights":
            return weight_name(self.design, divmod(part, self.design.learner_dim + 1))
        return f"score of class {part}" if port == "score" and self.design.classes > 2 else port
