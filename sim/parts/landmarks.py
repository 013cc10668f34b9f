"""What front ends share: their learner sees only what some sample makes, so corners come from chosen samples."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.front_end import learner_features
from svmgen.spec import Design

from ..stimulus import signed_range
from ..transactions import IDLE, RESET, Place, Sample, Script, Write
from .corners import label_for, lane_places, score_targets
from .field_corners import Staged, guard_corners

_SAMPLES_TRIED = 24
_SECOND_LANE = 8  # the largest weight that is tried there, beside the limits


class Landmarks(ABC):
    """Samples at a core's ports that are worth running."""

    def __init__(self, design: Design) -> None:
        self.design = design

    @cached_property
    @abstractmethod
    def landmarks(self) -> list[list[int]]:
        """The samples."""

    @cached_property
    def landmark_values(self) -> NDArray[np.int64]:
        """What the weights multiply for each: with tables, those of one classifier after another."""
        rows = np.array(self.landmarks, np.int64).reshape(-1, self.design.dim)
        return np.asarray(learner_features(self.design, rows), np.int64)

    def any_without(self, rng: random.Random, index: int) -> list[int] | None:
        """One that gives the weights at this index a zero to multiply."""
        found = np.flatnonzero(~self.landmark_values[:, index :: self.design.learner_dim].any(axis=1)).tolist()
        return self.landmarks[rng.choice(found)] if found else None

    def most_like(self, values: Sequence[int]) -> list[int]:
        """The landmark for which those are nearest to these."""
        return self.landmarks[int(np.abs(self.landmark_values - values).sum(axis=1).argmin())]


def solved_corners(known: Landmarks) -> Script:
    """The corners of the learner's arithmetic, each with weights that are found for a sample.

    Each starts from reset, so what it hits does not depend on what came before.
    """
    design, solver = known.design, _Solver(known)
    for row in range(design.classifiers):
        targets = score_targets(design, row)
        # All share one comparison, and in these cores a sample takes long.
        if (design.centre_map or design.window) and row < design.classifiers - 1:
            targets = targets[4:6]  # at the margin, and just outside it
        for total, y in targets:
            if found := solver.scoring(row, total):
                yield from _from_reset(found[0], Sample(found[1], label_for(design, row, y)))
    # With a score of zero, any sample is inside the margin.
    if found := solver.scoring(0, 0):
        writes, x = found
        samples = [Sample(x, label) for label in range(design.classes) if design.class_weights]
        samples += [Sample(x, label_for(design, 0, -1), True, each) for each in range(1 << design.gamma_shift_bits)]
        for sample in (*samples, Sample(x, label_for(design, 0, 1), train=False)):
            yield from _from_reset(writes, sample)
    lanes, (lowest, highest) = lane_places(solver.learner), signed_range(design.bw)
    for place in lanes[1:]:
        yield from (*solver.pushing(place, lowest), IDLE)
    for place in (lanes[0], (design.classifiers - 1, design.learner_dim)):
        for limit in (lowest, highest):
            yield from (*solver.pushing(place, limit), IDLE, *solver.pushing(place, limit), Write(place, 0), IDLE)
    yield from guard_corners(design, solver.inside_margin, solver.outside_margin)


def _from_reset(writes: list[Write], sample: Sample) -> Script:
    return [RESET, *writes, sample, IDLE]


class _Solver:
    """Weights are those that the classifier sees, with the bias last. It changes few of those that reset leaves."""

    def __init__(self, known: Landmarks) -> None:
        design = self.design = known.design
        self.learner, self.known = design.linear, known
        self.padding, self.bias_x = design.bw - design.classifier_bits, 1 << (design.learner_bx - 1)
        self.limits = signed_range(design.classifier_bits)
        self.first = np.array(design.reset_rows, np.int64) >> self.padding
        values = self.known.landmark_values
        # An odd value reaches every score, a large one reaches large scores, and few others leave little to undo.
        merit = (values % 2).any(axis=1) * 2 + np.abs(values).max(axis=1) / self.bias_x - (values != 0).mean(axis=1)
        self.tried = np.argsort(-merit, kind="stable")[:_SAMPLES_TRIED].tolist()

    def scoring(self, row: int, total: int) -> tuple[list[Write], list[int]] | None:
        """Writes and a sample that give a classifier this score, if two lanes and the bias can."""
        (low, high), bias = self.limits, self.design.learner_dim
        first, second = (
            np.unique(np.clip([low, *range(-most, most + 1), high], low, high)) for most in (self.bias_x, _SECOND_LANE)
        )
        for landmark in self.tried:
            values = self.known.landmark_values[landmark]
            fine = int(np.argmax(values % 2 * self.bias_x + np.abs(values)))
            coarse = int(np.argmax(np.where(np.arange(bias) == fine, -1, np.abs(values))))
            made = first[:, None] * values[fine] + second * values[coarse] * (coarse != fine)
            for weights in self._ever_emptier(row, values, [fine, coarse]):
                biases, left_over = np.divmod(total - int(weights[:-1] @ values) - made, self.bias_x)
                if len(found := np.argwhere((left_over == 0) & (low <= biases) & (biases <= high))):
                    i, j = found[0]
                    weights[coarse], weights[fine], weights[bias] = second[j], first[i], biases[i, j]
                    return self._writes(row, weights), self.known.landmarks[landmark]
        return None

    def inside_margin(self, row: int, y: int) -> Staged:
        """A score of zero, for the sample that reaches the fewest weights."""
        landmark = int(np.count_nonzero(self.known.landmark_values, axis=1).argmin())
        reached = [*np.flatnonzero(self.known.landmark_values[landmark]).tolist(), self.design.learner_dim]
        return [Write((row, index), 0) for index in reached], self.known.landmarks[landmark]

    def outside_margin(self, row: int, y: int) -> Staged:
        """The score that is furthest on y's side, for the sample with the largest features."""
        landmark = int(np.abs(self.known.landmark_values).sum(axis=1).argmax())
        values, limits = [*self.known.landmark_values[landmark].tolist(), self.bias_x], signed_range(self.design.bw)
        writes = [Write((row, index), limits[y * value > 0]) for index, value in enumerate(values) if value]
        return writes, self.known.landmarks[landmark]

    def pushing(self, place: Place, limit: int) -> Script:
        """From reset, one weight at a limit, and the sample that steps it outward most, if it can be made to step."""
        (row, index), design = place, self.design
        features = np.insert(self.known.landmark_values, design.learner_dim, self.bias_x, axis=1)
        landmark = int(np.lexsort((np.abs(features).sum(axis=1), np.abs(features[:, index])))[-1])
        values, weights = features[landmark], self.first[row].copy()
        y = 1 if (values[index] > 0) == (limit >= 0) else -1
        weights[index] = limit >> self.padding
        # Other weights go to the limit from which this sample steps them inward, until it is inside the margin.
        opposing = np.where(y * values > 0, *self.limits)
        for other in np.argsort(y * values * (opposing - weights), kind="stable"):
            if other != index and values[other] and y * int(weights @ values) > 0:
                weights[other] = opposing[other]
        sample = Sample(self.known.landmarks[landmark], label_for(design, row, y))
        return [RESET, *self._writes(row, weights), Write(place, limit), sample]

    def _ever_emptier(self, row: int, values: NDArray[np.int64], lanes: list[int]) -> Iterator[NDArray[np.int64]]:
        """The weights after reset without these lanes, and then also without more and more of the largest products."""
        weights = self.first[row].copy()
        weights[lanes] = 0
        products = np.abs(weights[:-1] * values)
        order = np.argsort(-products, kind="stable")[: np.count_nonzero(products)]
        for doublings in range(len(order).bit_length() + 1):
            weights[order[: (1 << doublings) - 1]] = 0
            yield weights

    def _writes(self, row: int, weights: NDArray[np.int64]) -> list[Write]:
        changed = np.flatnonzero(weights != self.first[row]).tolist()
        return [Write((row, index), int(weights[index]) << self.padding) for index in changed]
