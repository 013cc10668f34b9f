"""Training many candidates at once, and judging them on validation rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM, FloatSVM, sample_order
from svmgen.model.golden.arrays import Floats

Rows = NDArray[np.intp]

PARTS = 5
MAX_ROWS = 50_000  # more would cost time and change no choice
_CHECKPOINTS = 16
_STEPS_AT_ONCE = 16_384


def minority(y: Labels) -> float:
    return float(min(np.mean(y > 0), np.mean(y < 0)))


def allowance(y: Labels) -> float:
    """A factor for tolerances. One that suits balanced classes would swallow a rare one whole."""
    return min(1.0, 10 * minority(y))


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
    """For each candidate: mean hinge loss and error on validation rows, and its weights as stored."""

    loss: Floats
    error: Floats
    weights: Floats  # (candidates, folds, D + 1), the mean over the checkpoints
    peak: Floats  # the largest weight at any checkpoint


class Folds:
    """Stratified fifths of the training rows. Small sets validate on all five, and large ones on two."""

    def __init__(self, y: Labels, samples: int, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        shuffled = rng.permutation(len(y))[:MAX_ROWS]
        self.rows: Rows = shuffled[np.argsort(y[shuffled], kind="stable")]
        self.y: Labels = y[self.rows]
        self.minority, self.allowance = minority(y), allowance(y)
        self.count = PARTS if len(y) < 1000 else 3 if len(y) < 10_000 else 2
        part = np.arange(len(self.rows)) % PARTS
        self.validation = [np.flatnonzero(part == fold) for fold in range(self.count)]
        self.size = sum(map(len, self.validation))
        fitting = [np.flatnonzero(part != fold) for fold in range(self.count)]
        orders = [rows[sample_order(len(rows), samples, int(rng.integers(2**31)))] for rows in fitting]
        self._order = np.stack(orders, axis=1)

    def run(self, model: FloatSVM | FixedPointSVM, x: NDArray[Any], unit_score: float = 1.0) -> Trial:
        """Train a model that has `count` runs for each candidate, on x, which holds `rows`."""
        shape = (len(model.weights) // self.count, self.count, -1)
        loss, wrong, weights = np.zeros(shape[0]), np.zeros(shape[0]), []
        for _ in train_through(model, x, self.y, self._order, checkpoints(len(self._order)), shape[0]):
            weights.append(model.weights.astype(np.float64).reshape(shape))
            for fold, rows in enumerate(self.validation):
                scores = model.score(x[rows]).reshape(shape)[:, fold].astype(np.float64) / unit_score
                loss += np.maximum(0, 1 - self.y[rows] * scores).sum(axis=1)
                wrong += ((scores >= 0) != (self.y[rows] > 0)).sum(axis=1)
        judged = self.size * _CHECKPOINTS
        return Trial(loss / judged, wrong / judged, np.mean(weights, axis=0), np.abs(weights).max(axis=(0, 2, 3)))
