"""The bench of a frozen core: the parallel core's, with coverage points of its own."""

from ..counting import CountingReference
from ..parallel.bench import ParallelBench
from ..parallel.scoreboard import ParallelScoreboard
from ..transactions import Cycle
from .corners import extreme_samples


class FrozenScoreboard(ParallelScoreboard):
    """It ignores the writes of random traffic, for which the core has no ports."""

    def __init__(self, reference: CountingReference) -> None:
        super().__init__(reference)
        pairs = enumerate([] if self.design.kernel else extreme_samples(self.design))  # a kernel's are not known
        self._ends = [[reference.run(sample).scores[row] for sample in pair] for row, pair in pairs]

    def edge(self, cycle: Cycle) -> None:
        if self.in_flight[-1] and cycle.sample:
            self.hits["reset_between_samples" if cycle.reset else "consecutive_samples"] += 1
        super().edge(Cycle(cycle.sample, reset=cycle.reset))
        if self.result and self._ends:
            for score, (smallest, largest) in zip(self.result.scores, self._ends, strict=True):
                self.hits["smallest_score"] += score == smallest
                self.hits["largest_score"] += score == largest


class FrozenBench(ParallelBench):
    scoreboard_type = FrozenScoreboard
