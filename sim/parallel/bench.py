"""The bench of a core that takes a sample at every edge."""

import itertools
from collections.abc import Iterator

from ..bench import PortBench
from ..results import Mismatch
from ..transactions import IDLE, Cycle, Sample, Script, Write, in_cycles
from .scoreboard import ParallelScoreboard


class ParallelBench(PortBench):
    scoreboard_type = ParallelScoreboard

    async def corners(self, script: Script) -> list[Mismatch]:
        return await self.play(itertools.chain(script, self._stages() if self.design.pipeline else ()))

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self.play(itertools.chain(self.dice.fresh_start(), self._traffic(cycles), [IDLE]))

    async def play(self, script: Script) -> list[Mismatch]:
        return await self.run(itertools.chain(in_cycles(script), [IDLE] * self.timing.latency.prediction))

    def _stages(self) -> Script:
        """A sample alone in the pipeline, a stream with one gap, and a reset that finds a sample in every stage."""
        depth = self.timing.latency.prediction
        yield from (*self.dice.fresh_start(), *[IDLE] * depth)
        for pattern in ([True], [False] * depth, [True] * (depth + 1), [False], [True] * depth):
            for offered in pattern:
                yield (
                    Sample(self.dice.features(), self.dice.label(), True, self.dice.gamma_shift()) if offered else IDLE
                )
        yield Cycle(Sample(self.dice.features()), Write((0, 0), -1), reset=True)

    def _traffic(self, cycles: int) -> Iterator[Cycle]:
        """Bursts with their own rates of samples and writes, rare resets, and noise on inputs that do not count."""
        dice = self.dice
        for cycle in range(cycles):
            if cycle % 50 == 0:
                sample_rate, write_rate = dice.choice((0.3, 0.8, 1.0)), dice.choice((0.0, 0.1, 0.6))
                small_x, small_weights = dice.random() < 0.3, dice.random() < 0.5
            reset, offered = cycle > cycles // 4 and dice.random() < 0.005, dice.random() < sample_rate
            sample = Sample(
                dice.features(small=small_x), dice.label(beyond=True), dice.random() < 0.8, dice.gamma_shift()
            )
            writing, write = dice.random() < write_rate, Write(dice.place(), dice.weight(small_weights))
            offers = sample if offered else None, write if writing else None
            yield Cycle(*offers, reset, noise=(sample, write), restore=dice.restoring(0.03))
