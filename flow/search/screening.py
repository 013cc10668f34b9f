"""Judges thousands of candidates quickly, by their predictions alone."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, Integers, class_numbers

from .candidate import Candidate, core_predictions
from .evaluator import Evaluator
from .field_trial import Effort
from .folds import Rows, checkpoints
from .teacher import Chances
from .training import with_shipped_weights

# Features are ranked on the validation rows too. Dropping them all flatters a design by about so many wrong rows.
_DROPPING_ROWS = 3.0
_HOPELESS = 10.0


class Screened(NamedTuple):
    """The metric on validation rows by their labels, and by their `Chances`, in which luck has less part."""

    error: float
    expected: float
    stepping: float  # the share of training samples on which a classifier takes a step


class _Counter:
    """Adds up each candidate's wrong rows by class: by the labels, and by the chances."""

    def __init__(self, evaluator: Evaluator, count: int, chances: Chances | None) -> None:
        self._evaluator, self._chances = evaluator, chances
        self._wrong, self._sizes = np.zeros((count, 2, evaluator.classes)), np.zeros((2, evaluator.classes))

    def add(self, predictions: Integers, rows: Rows) -> None:
        """The predictions are by candidate, then by each look at the rows, and then by row."""
        classes = self._evaluator.classes
        labels = np.eye(classes)[class_numbers(self._evaluator.y[rows], classes)]
        truth = np.stack([labels, self._chances.values[rows] if self._chances else labels], axis=1)
        self._sizes += predictions.shape[1] * truth.sum(axis=0)
        for index, label in enumerate([-1, 1] if classes == 2 else range(classes)):
            self._wrong[..., index] += (predictions != label).sum(axis=1, dtype=np.uint8) @ truth[..., index]

    def results(self, stepping: Floats, dropped: Floats | float = 0.0) -> list[Screened]:
        metric = self._evaluator.metric
        errors = metric.figure(self._wrong[:, 0], self._sizes[0])
        # A sensitivity is promised on the labels themselves.
        expected = metric.figure(self._wrong[:, 1], self._sizes[1]) if metric.min_sensitivity is None else errors
        expected = expected + _DROPPING_ROWS * dropped * self._evaluator.allowance / len(self._evaluator.y)
        return list(map(Screened, errors.tolist(), expected.tolist(), stepping.tolist()))


def strains(evaluator: Evaluator, candidates: Sequence[Candidate], effort: Effort) -> list[float]:
    """Each one's worst in the field trial, from its shipped weights. They share their scaler and B_X."""
    trials = evaluator.field_trials(with_shipped_weights(evaluator, candidates), effort)
    # Weights that miss a whole class have nothing left to lose.
    return [_HOPELESS if 1 in each.stages[-1].before else min(each.worst.strain, _HOPELESS) for each in trials]


def screen(
    evaluator: Evaluator, candidates: Sequence[Candidate], repeats: range, chances: Chances | None
) -> list[Screened]:
    """The candidates share their scaler and, if they learn, B_X. Each repeat has folds and orders of its own."""
    if candidates[0].start and candidates[0].design.learns:
        return [Screened(each.error, each.error, 1.0) for each in evaluator.replayer.validate(candidates)]
    counter, x = _Counter(evaluator, len(candidates), chances), candidates[0].scaler.transform(evaluator.x)
    designs, y = [each.design for each in candidates], evaluator.y
    if not designs[0].learns:
        for fold, rows in enumerate(evaluator.folds().validation):
            held = [
                (design, quantise_weights(design, start.fold_weights[fold])) for design, _, start in candidates if start
            ]
            counter.add(np.array([[core_predictions(*each, x[rows])] for each in held]), rows)
        return counter.results(np.zeros(len(designs)))

    fresh, stepping, stops = FixedPointSVM(designs), [], checkpoints(evaluator.samples)
    lesson = fresh.lesson(quantise_features(designs[0], x), y)
    for folds in map(evaluator.folds, repeats):
        for order, held_out in zip(folds.orders, folds.validation, strict=True):
            # One stream, in which the validation rows pass without their labels at each checkpoint.
            places, core = np.repeat(stops, len(held_out)), copy.copy(fresh)
            stream = np.insert(order, places, np.tile(held_out, len(stops)))
            learns = np.insert(np.ones(len(order), bool), places, False)
            counter.add(core.take(lesson, stream, learns, ~learns).reshape(len(designs), len(stops), -1), held_out)
            stepping.append(core.steps_taken / (evaluator.samples * designs[0].classifiers))
    dropped = np.array([each.has_weight.count(False) / each.dim for each in designs])
    return counter.results(np.mean(stepping, axis=0), dropped)
