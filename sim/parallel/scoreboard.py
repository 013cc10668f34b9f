"""The timing of a core that takes a sample at every edge, and never stalls."""

from collections import deque

from ..codecs.plain import DirectCodec
from ..scoreboard import Expected, Scoreboard
from ..transactions import Cycle, Sample, WeightAccess


class ParallelScoreboard(Scoreboard):
    """`in_flight` has what each of the last edges took, the oldest first, as far back as the latency."""

    codec_type = DirectCodec

    def reset(self) -> None:
        super().reset()
        self.in_flight: deque[Sample | None] = deque([None] * self.timing.latency.prediction)

    def expected(self) -> Expected:
        weights = self.codec.visible(self.reference.weights)
        return {**super().expected(), **weights, "saturated": self.saturated} if weights else super().expected()

    def edge(self, cycle: Cycle) -> None:
        previous = self.in_flight[-1]
        if self.design.pipeline:
            self._count_stages(cycle)
        if cycle.reset:
            self.hits["reset_in_flight"] += bool(previous and cycle.sample and cycle.access)
            self.reset()
            return
        if previous:
            self.hits["back_to_back"] += bool(previous.train and cycle.sample)
            self.hits["gap"] += not cycle.sample
        self.in_flight.append(cycle.sample)
        due = self.in_flight.popleft()
        with_sample = self.in_flight[0] is not None  # the learner registers one at this edge
        self.result = self.reference.run(due) if due else None
        if cycle.access:
            self._write(cycle.access, with_sample)
        if cycle.restore:
            self.hits["restore_meets_update"] += bool(self.result and self.result.learned)
            self.hits["restore_meets_load"] += cycle.access is not None
            self.hits["restore_with_sample"] += with_sample
            self.reference.restore()
        if self.result:
            self.saturated |= self.reference.count_clamps(self.result)

    def _write(self, write: WeightAccess, with_sample: bool) -> None:
        """A write wins over an update of the same weight at the same edge, and so over its clamp."""
        if self.reference.exists(write.place):
            self.hits["load_with_sample"] += with_sample
            if self.result and self.result.learned:
                self.hits["load_meets_update"] += self.reference.read(write.place) != write.value
                hides = bool(self.result.overflow[write.place]) and not self.saturated
                self.result.overflow[write.place] = 0
                self.hits["load_hides_saturation"] += hides and not self.result.overflow.any()
        self.reference.write(write)

    def _count_stages(self, cycle: Cycle) -> None:
        """Count the points that only a core with pipeline stages has."""
        if cycle.reset:
            self.hits["reset_in_full_pipeline"] += all(self.in_flight)
            return
        self.hits["pipeline_full"] += all(self.in_flight) and cycle.sample is not None
        self.hits["lone_sample"] += (
            self.in_flight[0] is not None and self.in_flight.count(None) == len(self.in_flight) - 1
        )
