"""The tasks that run the golden model: the bound's choice, validation, and last of all the test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmgen.model.data.dataset import unscaled_split
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.model.golden.arrays import row_slices
from svmgen.model.golden.quantise import quantise
from svmgen.spec import TargetError

from ..choosing.folds import Folds, checkpoints
from ..choosing.job import choose_design
from .problem import Point, Problem

TEST_SEEDS = 30
_WEIGHTS_AT_ONCE = 30_000  # these stay in a processor's cache
_STEPS_AT_ONCE = 512
_TEST_VALUES_AT_ONCE = 1 << 24


def bound_choice(problem: Problem) -> list[Any] | None:
    """The point that `design` chooses, if there is one."""
    try:
        choice = choose_design(problem.data, problem.settings)
    except TargetError:
        return None
    return list(problem.point(choice.design, choice.model.scaler.scaling))


def batches(problem: Problem, points: Sequence[Point], runs: int) -> list[tuple[Point, ...]]:
    """Points that can train together, with so many runs each."""
    found: list[tuple[Point, ...]] = []
    for bx in sorted({point.bx for point in points}, reverse=True):
        alike = [point for point in points if point.bx == bx]
        count = min(len(alike), len(alike) * runs * problem.design(alike[0]).weight_count // _WEIGHTS_AT_ONCE + 1)
        found += [tuple(alike[first::count]) for first in range(count)]
    return found


def validation_errors(problem: Problem, points: Sequence[Point], samples: int, repeats: range) -> list[float]:
    """Each point's mean over the folds and their checkpoints. Each repeat has its own folds and orders."""
    x, y, _, _ = unscaled_split(problem.data, problem.settings.seed)
    orders, held_out = [], []
    for repeat in repeats:
        folds = Folds(y, samples, problem.settings.seed + repeat, len(problem.data.classes))
        orders += list(folds.rows[folds.order].T)
        held_out += [folds.rows[rows] for rows in folds.validation]

    # The rows stand once for each scaling, and a run's order leads into its own copy.
    scalings = sorted({point.scaling for point in points})
    copies = np.array([quantise(problem.scalings[each].fit(x).transform(x), points[0].bx) for each in scalings])
    copy = np.array([scalings.index(point.scaling) for point in points])
    rows, labels, order = copies.reshape(-1, x.shape[1]), np.tile(y, len(scalings)), np.transpose(orders)
    designs = [problem.design(point) for point in points]
    cores = FixedPointSVM([design for design in designs for _ in orders])
    members = [np.flatnonzero(copy == each) for each in range(len(scalings))]
    judges = [FixedPointSVM([designs[index] for index in each]) for each in members]

    wrong, done, stops = np.zeros(len(points), np.int64), 0, checkpoints(samples)
    chunk = max(_STEPS_AT_ONCE, len(rows) // len(points))  # each call of `fit` goes over all rows
    for stop in stops:
        for start in range(done, stop, chunk):
            steps = order[start : min(start + chunk, stop), None] + copy[:, None] * len(y)
            cores.fit(rows, labels, steps.reshape(len(steps), -1))
        done, weights = stop, cores.weights
        for judge, indices, features in zip(judges, members, copies, strict=True):
            for run, unseen in enumerate(held_out):
                judge.weights = weights[indices * len(orders) + run]
                for part in row_slices(len(unseen), len(indices) * designs[0].classifiers + x.shape[1]):
                    wrong[indices] += (judge.predict(features[unseen[part]]) != y[unseen[part]]).sum(axis=1)
    return list((wrong / (len(stops) * sum(map(len, held_out)))).tolist())


def held_out_errors(problem: Problem, point: Point, samples: int) -> list[float]:
    """The test error after learning from zero, for each seed from the search's own: its split, scaler and order."""
    design, data, errors = problem.design(point), problem.data, list[float]()
    seeds = [(problem.settings.seed + offset) % (2**31 - 1) for offset in range(TEST_SEEDS)]
    together = max(1, _TEST_VALUES_AT_ONCE // data.x.size)
    for first in range(0, TEST_SEEDS, together):
        splits = {seed: data.split(problem.scalings[point.scaling], seed) for seed in seeds[first : first + together]}
        x = np.concatenate([quantise_features(design, split.x_train) for split in splits.values()])
        y = np.concatenate([split.y_train for split in splits.values()])
        rows = len(y) // len(splits)
        order = np.transpose([sample_order(rows, samples, seed) + run * rows for run, seed in enumerate(splits)])
        judge = FixedPointSVM(design)
        learned = FixedPointSVM(design, len(splits)).fit(x, y, order).weights
        for judge.weights, split in zip(learned, splits.values(), strict=True):
            errors.append(float(np.mean(judge.predict(quantise_features(design, split.x_test)) != split.y_test)))
    return errors
