"""Judges thousands of candidates quickly, by their predictions alone."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svmgen.model.golden import quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, Integers, class_numbers, row_slices
from svmgen.model.golden.compiled import CompiledSVM, quick_learner

from .candidate import Candidate, core_predictions
from .evaluator import Evaluator
from .folds import Rows, checkpoints
from .teacher import Chances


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

    def truth(self, rows: Rows) -> Floats:
        labels = np.eye(self._evaluator.classes)[class_numbers(self._evaluator.y[rows], self._evaluator.classes)]
        return np.stack([labels, self._chances.values[rows] if self._chances else labels], axis=1).astype(np.float32)

    def add(self, predictions: Integers, truth: Floats) -> None:
        self._sizes += truth.sum(axis=0)
        for index, label in enumerate([-1, 1] if self._evaluator.classes == 2 else range(self._evaluator.classes)):
            self._wrong[..., index] += (predictions != label) @ truth[..., index]

    def results(self, stepping: Floats) -> list[Screened]:
        metric = self._evaluator.metric
        errors = metric.figure(self._wrong[:, 0], self._sizes[0])
        # A sensitivity is promised on the labels themselves.
        expected = metric.figure(self._wrong[:, 1], self._sizes[1]) if metric.min_sensitivity is None else errors
        return list(map(Screened, errors.tolist(), expected.tolist(), stepping.tolist()))


def screen(
    evaluator: Evaluator, candidates: Sequence[Candidate], repeats: range, chances: Chances | None
) -> list[Screened]:
    """The candidates share their scaler and, if they learn, B_X. Each repeat has folds and orders of its own."""
    if evaluator.settings.adapt:
        return [Screened(each.error, each.error, 1.0) for each in evaluator.replayer.validate(candidates)]
    counter, x = _Counter(evaluator, len(candidates), chances), candidates[0].scaler.transform(evaluator.x)
    designs, y = [each.design for each in candidates], evaluator.y
    if not designs[0].learns:
        for fold, rows in enumerate(evaluator.folds().validation):
            held = [
                (design, quantise_weights(design, start.fold_weights[fold])) for design, _, start in candidates if start
            ]
            counter.add(np.array([core_predictions(*each, x[rows]) for each in held]), counter.truth(rows))
        return counter.results(np.zeros(len(designs)))

    features, stepping = quantise_features(designs[0], x), []
    for folds in map(evaluator.folds, repeats):
        for order, held_out in zip(folds.orders, folds.validation, strict=True):
            core, parts = (
                quick_learner(designs),
                [held_out[part] for part in row_slices(len(held_out), 100 + len(designs))],
            )
            judged = [(features[rows], counter.truth(rows)) for rows in parts]
            for done, stop in pairwise([0, *checkpoints(evaluator.samples)]):
                core.fit(features[order[done:stop]], y[order[done:stop]])
                for rows_x, truth in judged:
                    counter.add(core.predict(rows_x), truth)
            chances_to_step = evaluator.samples * designs[0].classifiers
            stepping.append(core.stepped / chances_to_step if isinstance(core, CompiledSVM) else np.ones(len(designs)))
    return counter.results(np.mean(stepping, axis=0))
