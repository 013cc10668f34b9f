"""Training many candidates at once, and judging them on validation rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM, FloatSVM, sample_order
from svmgen.model.golden.arrays import Floats, decide, row_slices, signs

Rows = NDArray[np.intp]

PARTS = 5
MAX_ROWS = 50_000  # more would cost time and change no choice
_CHECKPOINTS = 16
_STEPS_AT_ONCE = 16_384


def default_samples(rows: int) -> int:
    """Ten passes over the training rows, within limits."""
    return min(max(10 * rows, 10_000), 100_000)


def class_shares(y: Labels, classes: int) -> Floats:
    """Of each class among the core's labels."""
    return np.asarray(np.bincount(np.maximum(y, 0), minlength=classes) / len(y), np.float64)


def allowance(y: Labels, classes: int) -> float:
    """A factor for tolerances. One that suits balanced classes would swallow a rare one whole."""
    return min(1.0, 5 * classes * float(class_shares(y, classes).min()))


def checkpoints(samples: int) -> list[int]:
    """Moments in the last quarter of training. SGD wanders, so it is judged on their mean and not on one."""
    return [samples - step * samples // (4 * _CHECKPOINTS) for step in reversed(range(_CHECKPOINTS))]


def train_through(
    model: FloatSVM | FixedPointSVM, x: NDArray[Any], y: Labels, order: Rows, stops: Sequence[int], copies: int = 1
) -> Iterator[int]:
    """Train, and pause at each stop. With copies, each column of the order serves that many runs."""
    done = 0
    for stop in stops:
        for start in range(done, stop, _STEPS_AT_ONCE):
            steps = order[start : min(start + _STEPS_AT_ONCE, stop)]
            model.fit(x, y, np.tile(steps, copies) if copies > 1 else steps)
        done = stop
        yield stop


@dataclass(frozen=True)
class Trial:
    """For each candidate: mean hinge loss and error on validation rows, and its weights as stored.

    Of many classes, a row's loss is half the sum over them, which is what two would give if each had a classifier.
    """

    loss: Floats
    error: Floats
    weights: Floats  # (candidates, folds, D + 1) or (candidates, folds, K, D + 1), the mean over the checkpoints
    peak: Floats  # the largest weight at any checkpoint


class Folds:
    """Stratified fifths of the training rows. Small sets validate on all five, and large ones on two."""

    def __init__(self, y: Labels, samples: int, seed: int, classes: int = 2) -> None:
        rng = np.random.default_rng([seed, 1])
        shuffled = rng.permutation(len(y))[:MAX_ROWS]
        self.rows: Rows = shuffled[np.argsort(y[shuffled], kind="stable")]
        self.y: Labels = y[self.rows]
        self.classes, self.allowance = classes, allowance(y, classes)
        self.count = PARTS if len(y) < 1000 else 3 if len(y) < 10_000 else 2
        part = np.arange(len(self.rows)) % PARTS
        self.validation = [np.flatnonzero(part == fold) for fold in range(self.count)]
        self.size = sum(map(len, self.validation))
        fitting = [np.flatnonzero(part != fold) for fold in range(self.count)]
        orders = [rows[sample_order(len(rows), samples, int(rng.integers(2**31)))] for rows in fitting]
        self.order = np.stack(orders, axis=1)

    def run(self, model: FloatSVM | FixedPointSVM, x: NDArray[Any], unit_score: float = 1.0) -> Trial:
        """Train a model that has `count` runs for each candidate, on x, which holds `rows`."""
        candidates = len(model.weights) // self.count
        loss, wrong, peak = np.zeros((3, candidates))
        total = np.zeros((candidates, self.count, *model.weights.shape[1:]))
        for _ in train_through(model, x, self.y, self.order, checkpoints(len(self.order)), candidates):
            weights = model.weights.astype(np.float64).reshape(total.shape)
            total += weights
            peak = np.maximum(peak, np.abs(weights).reshape(candidates, -1).max(axis=1))
            for fold, held_out in enumerate(self.validation):
                for rows in self._batches(held_out, len(model.weights)):
                    scores = model.score(x[rows])[fold :: self.count].astype(np.float64) / unit_score
                    hinge = np.maximum(0, 1 - signs(self.y[rows], self.classes) * scores)
                    loss += hinge.sum(axis=1) if self.classes == 2 else hinge.sum(axis=(1, 2)) / 2
                    wrong += (decide(scores, self.classes) != self.y[rows]).sum(axis=1)
        judged = self.size * _CHECKPOINTS
        return Trial(loss / judged, wrong / judged, total / _CHECKPOINTS, peak)

    def _batches(self, rows: Rows, runs: int) -> list[Rows]:
        return [rows] if self.classes == 2 else [rows[part] for part in row_slices(len(rows), runs * self.classes)]
