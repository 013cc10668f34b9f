"""The rows that kernel machines train on, and those that judge them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.data.dataset import Labels
from svmgen.model.golden.arrays import Floats, class_numbers, decide
from svmgen.model.kernel.examples import Examples

from .evaluator import Evaluator
from .folds import Rows
from .metric import Metric, class_sizes, errors_by_class, sums_by_class

Labeller = Callable[[Floats], Labels]

_ENOUGH_ROWS = 800
_ENOUGH_OF_A_CLASS = 50  # where classes count alike
_SOFTNESS = 0.1  # of a margin
_MOST_BLENDS = 20_000


class RowScores(NamedTuple):
    """The numbers of some training rows, and their real scores."""

    rows: Rows
    scores: Floats


class KernelFolds:
    """As many of the evaluator's folds as it takes to judge a machine, since each costs a run of training.

    With a `teacher`, which labels rows that are not scaled, machines learn its labels and are chosen by them. The
    rows of each true class then count alike, so that a rare one keeps the recall that the teacher gave it.

    Attributes:
        labels: What a machine should give each training row.
        resolution: The error that one validation row makes. Differences below it are luck.
    """

    def __init__(self, evaluator: Evaluator, teacher: Labeller | None = None) -> None:
        self._evaluator, self._teacher, self._metric = evaluator, teacher, evaluator.metric.overall
        self._counting = Metric(balanced=True) if teacher else self._metric
        self.labels = evaluator.y if teacher is None else teacher(evaluator.x)
        folds = evaluator.folds()
        count = next((each for each in range(1, folds.count) if self._suffice(folds.validation[:each])), folds.count)
        self._validation = folds.validation[:count]
        self._fitting = [self._taught(rows) for rows in folds.fitting[:count]]
        self._rows = np.concatenate(self._validation)
        self.resolution = 1 / len(self._rows)

    def examples(self, scaler: Scaler) -> list[Examples]:
        """What each fold trains on."""
        return [self._scaled(scaler, *each) for each in self._fitting]

    def all_examples(self, scaler: Scaler) -> Examples:
        return self._scaled(scaler, *self._taught(np.arange(len(self.labels))))

    def held_out(self, scaler: Scaler, scorers: Sequence[Callable[[Floats], Floats]]) -> RowScores:
        """`scorers` has one for each fold."""
        parts = (scaler.transform(self._evaluator.x[rows]) for rows in self._validation)
        return RowScores(self._rows, np.concatenate([score(x) for score, x in zip(scorers, parts, strict=True)]))

    def soft_error(self, judged: RowScores) -> float:
        """The metric's error, with a row near the boundary counting in part. Luck moves it less than a count."""
        scores, y = judged.scores, self.labels[judged.rows]
        if scores.ndim == 1:
            leads = scores * y
        else:
            own = y[:, None] == np.arange(scores.shape[1])
            leads = (scores[own] - np.where(own, -np.inf, scores).max(axis=1)) / 2
        weights = self._counting.row_weights(self._evaluator.y[judged.rows], self._evaluator.classes)
        return float(np.average(1 - np.tanh(leads / (2 * _SOFTNESS)), weights=weights) / 2)

    def errors(self, held_out: RowScores) -> tuple[float, Floats]:
        """The metric's error against the true labels, and each class's. A class without rows has NaN."""
        classes, y = self._evaluator.classes, self._evaluator.y[held_out.rows]
        wrong, sizes = sums_by_class(decide(held_out.scores, classes) != y, y, classes), class_sizes(y, classes)
        return float(self._metric.figure(wrong, sizes)), errors_by_class(wrong, sizes)

    def _suffice(self, parts: Sequence[Rows]) -> bool:
        sizes = class_sizes(self._evaluator.y[np.concatenate(parts)], self._evaluator.classes)
        least = 1 if self._counting.is_plain else _ENOUGH_OF_A_CLASS
        return bool(sizes.sum() >= _ENOUGH_ROWS and sizes.min() >= least)

    def _taught(self, rows: Rows) -> tuple[Floats, Labels, Floats]:
        """Rows, labels and weights. A teacher labels blends of two rows too, to show its boundary."""
        evaluator, classes = self._evaluator, self._evaluator.classes
        x, y = evaluator.x[rows], self.labels[rows]
        if self._teacher is None:
            return x, y, np.array(evaluator.class_weights or (1,) * classes, float)[class_numbers(y, classes)]
        rng, count = np.random.default_rng(evaluator.seed), min(4 * len(rows), _MOST_BLENDS)
        weights = self._counting.row_weights(evaluator.y[rows], classes)
        near, far = x[rng.choice(len(x), (2, count), p=weights / weights.sum())]
        blends = near + rng.uniform(0, 0.5, (count, 1)) * (far - near)
        weights = np.append(weights, np.full(count, min(1.0, len(rows) / count)))  # together no more than the rows
        return np.vstack([x, blends]), np.concatenate([y, self._teacher(blends)]), weights

    def _scaled(self, scaler: Scaler, x: Floats, y: Labels, weights: Floats) -> Examples:
        return Examples(scaler.transform(x), y, self._evaluator.classes, weights, len(y))
