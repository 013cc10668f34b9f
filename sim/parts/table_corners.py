"""The corners of a table core's rule. Each takes a known sample, and writes the counters that it addresses."""

from functools import cached_property

import numpy as np

from svmgen.model.golden.arrays import Mask
from svmgen.model.golden.front_end import learner_features

from ..stimulus import signed_range
from ..transactions import IDLE, RESET, RESTORE, Sample, Script, Write, write_all
from .corners import label_for, score_targets
from .field_corners import Staged, guard_corners
from .landmarks import Landmarks


class TableCorners:
    def __init__(self, known: Landmarks) -> None:
        self.known, self.design = known, known.design

    def addressed(self, samples: list[list[int]]) -> Mask:
        """By sample, classifier and counter."""
        design = self.design
        found = learner_features(design, np.reshape(samples, (-1, design.dim)))
        return np.reshape(found > 0, (len(samples), design.classifiers, -1))

    @cached_property
    def _addressed(self) -> Mask:
        return self.addressed(self.known.landmarks)

    @cached_property
    def reachable(self) -> Mask:
        """The counters that some known sample addresses."""
        return np.asarray(self._addressed.any(axis=0))

    def script(self) -> Script:
        design, rows = self.design, range(self.design.classifiers)
        for row in rows:
            for total, y in score_targets(design, row):
                yield from (RESET, *self._step(0, row, total, y), IDLE)
            for y in (1, -1):  # all others are inside the margin
                yield from (RESET, *self._calm(0), *self._step(0, row, y << 20, y), IDLE)
        yield RESET
        yield from self._calm(0)
        yield from (Sample(self.known.landmarks[0], train=False), IDLE)
        for winner in rows[1:]:
            yield from (*self._scoring(0, winner - 1, 0), *self._scoring(0, winner, 1))
            yield Sample(self.known.landmarks[0], train=False)
        yield from guard_corners(design, lambda row, y: self._staged(row, 0), lambda row, y: self._staged(row, y << 20))
        if design.restore:
            changed = [~weight for weight in design.reset_weights or [0] * design.weight_count]
            yield RESET
            yield from write_all(design, changed)
            yield from (RESTORE, IDLE, Sample(self.known.landmarks[0]), IDLE)
        for row, index in np.argwhere(self.reachable).tolist():
            for y in (1, -1):
                yield from (*self._pushing(row, index, y), IDLE)

    def clamping(self) -> list[Write | Sample]:
        """A step that clamps the first counter alone, downward."""
        return [*self._calm(int(self._addressed[:, 0, 0].argmax())), *self._pushing(0, 0, -1)]

    def _pushing(self, row: int, index: int, y: int) -> list[Write | Sample]:
        """One counter at the end that y leads to, and the others at the far one, so that the sample steps."""
        sample, ends = int(self._addressed[:, row, index].argmax()), signed_range(self.design.bw)
        writes = [Write((row, each), ends[(y > 0) == (each == index)]) for each in self._counters(sample, row)]
        return [*writes, Sample(self.known.landmarks[sample], label_for(self.design, row, y))]

    def _counters(self, sample: int, row: int) -> list[int]:
        return list(np.flatnonzero(self._addressed[sample, row]).tolist())

    def _scoring(self, sample: int, row: int, total: int) -> list[Write]:
        """Writes that give a classifier the score nearest to this one."""
        design, writes = self.design, []
        for index in self._counters(sample, row):
            total -= (value := int(np.clip(total, *signed_range(design.bf))))
            writes.append(Write((row, index), value << (design.bw - design.bf)))
        return writes

    def _calm(self, sample: int) -> list[Write]:
        return [each for row in range(self.design.classifiers) for each in self._scoring(sample, row, 0)]

    def _staged(self, row: int, total: int) -> Staged:
        return self._scoring(0, row, total), self.known.landmarks[0]

    def _step(self, sample: int, row: int, total: int, y: int) -> Script:
        return [
            *self._scoring(sample, row, total),
            Sample(self.known.landmarks[sample], label_for(self.design, row, y)),
        ]
