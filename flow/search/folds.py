"""The folds of cross-validation, and training that pauses to be judged."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data.dataset import Labels
from svmgen.model.data.resemblance import PARTS as PARTS
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, real_weights, sample_order
from svmgen.model.golden.arrays import Floats
from svmgen.spec import Design, InputError

from .parts import MAX_ROWS, group_parts, time_parts

Rows = NDArray[np.intp]
Learner = FloatSVM | FixedPointSVM

_CHECKPOINTS = 16


class Folds:
    """Fifths of the training rows. Small sets validate on all five, and large ones on two, unless `all_parts`.

    The fifths are stratified by class, or as `dealt` numbers them, or made of whole `groups`. If `ordered`, they are
    blocks in time, the latest first, and each fold fits on the rows before its block. With groups or order, there may
    be fewer than five, all rows stand in file order, and further parts are validated on until every class has been.

    Attributes:
        rows: The numbers of the training rows that take part, sorted by class.
        count: The number of folds.
        fitting, validation, orders: For each fold, the rows that it trains on, those that judge it, and the row of
            each training sample.
        later: For each fold, the rows that a replay may run through after training, in file order. If `ordered`,
            those are all that follow the fitting ones, and otherwise the validation rows.
    """

    def __init__(
        self,
        y: Labels,
        samples: int,
        seed: int,
        groups: Labels | None = None,
        ordered: bool = False,
        all_parts: bool = False,
        dealt: Labels | None = None,
    ) -> None:
        rng = np.random.default_rng([seed, 1])
        count = PARTS if all_parts or len(y) < 1000 else 3 if len(y) < 10_000 else 2
        if groups is None and not ordered:
            rows = rng.permutation(len(y))[:MAX_ROWS]
            rows = rows[np.argsort(y[rows], kind="stable")]
            parts = [rows[first::PARTS] for first in range(PARTS)]
            if dealt is not None:
                parts = [rows[dealt[rows] == part] for part in np.unique(dealt[rows])]
        else:
            rows, parts = time_parts(y, groups) if ordered or groups is None else group_parts(y, groups, rng)
            if len(parts) < (1 if ordered else 2):
                raise InputError("The training rows cannot be divided for validation: give more groups or more rows.")
            while count < len(parts) and not np.isin(y[rows], y[np.concatenate(parts[:count])]).all():
                count += 1
        self.rows: Rows = rows[np.argsort(y[rows], kind="stable")]
        self.validation = parts[:count]
        self.count = len(self.validation)
        self.fitting = [rows[rows < part[0] if ordered else ~np.isin(rows, part)] for part in self.validation]
        self.later = [rows[rows >= part[0]] if ordered else np.sort(part) for part in self.validation]
        self.orders = [each[sample_order(len(each), samples, int(rng.integers(2**31)))] for each in self.fitting]


def checkpoints(samples: int) -> list[int]:
    """Moments in the last quarter of training. SGD wanders, so it is judged on their mean and not on one."""
    return [samples - step * samples // (4 * _CHECKPOINTS) for step in reversed(range(_CHECKPOINTS))]


def float_learner(designs: Sequence[Design]) -> FloatSVM:
    """SGD in floating point, with one run at each design's γ, λ and class weights. They share one rule of decay."""
    gammas, lambdas = [each.gamma for each in designs], [each.lambda_ for each in designs]
    first, class_weights = designs[0], 2.0 ** np.array([each.class_shifts for each in designs])
    return FloatSVM(first.dim, gammas, lambdas, classes=first.classes, class_weights=class_weights, decay=first.decay)


def train_through(model: Learner, x: NDArray[Any], y: Labels, order: Rows, stops: Sequence[int]) -> Iterator[int]:
    """Train, and pause after each stop's number of samples."""
    for done, stop in pairwise([0, *stops]):
        model.fit(x, y, order[done:stop])
        yield stop


def loss_curves(
    model: Learner, designs: Sequence[Design], x: Floats, y: Labels, order: Rows, stops: Sequence[int], stride: int = 1
) -> Floats:
    """Train a model that has a run for each design. For each run and stop, the loss (3) on every `stride`-th row."""
    judge, in_float, losses = float_learner(designs), isinstance(model, FloatSVM), []
    for _ in train_through(model, x if in_float else quantise_features(designs[0], x), y, order, stops):
        judge.weights = np.array(model.weights if in_float else list(map(real_weights, designs, model.weights)))
        losses.append(judge.loss(x[::stride], y[::stride]))
    return np.transpose(losses)
