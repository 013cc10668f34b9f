"""The field trial's drifting sensor: every feature moves by half a standard deviation, and the core learns on."""

from typing import NamedTuple

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.golden.arrays import Floats, Integers, Labels
from svmgen.model.golden.fixed import Lesson
from svmgen.spec import Design

from .folds import thinned
from .metric import Metric, Tally

MOST_SHORTFALL = 0.02  # in error, by which a table core may recover less than a linear one
_MOVE = 0.5
_ROWS, _LABELS, _LOOKS = 10_000, 40_000, 4


class Drift(NamedTuple):
    """The error or balanced error on the training rows: as they are, once moved, and after so many moved `labels`."""

    before: float
    moved: float
    recovered: float
    metric: str
    labels: int = _LABELS


def drift(design: Design, stored: Integers, scaler: Scaler, x: Floats, y: Labels, metric: Metric) -> Drift:
    """For a core with these weights, and unscaled rows."""
    rows = thinned(np.arange(len(y)), y, _ROWS, least=_ROWS // (2 * design.classes))
    core, rng = FixedPointSVM(design), np.random.default_rng(0)
    core.weights, shares = stored, np.bincount(y, minlength=design.classes) / len(y)
    still, moved = (
        core.lesson(quantise_features(design, scaler.transform(x[rows] + each)), y[rows])
        for each in (0, _MOVE * x.std(axis=0))
    )

    def error(lesson: Lesson) -> float:
        found = Tally.of(core.take(lesson, None, False, True).astype(np.int64), y[rows], design.classes)
        return float(metric.overall.figure(shares * found.wrong / np.maximum(found.rows, 1), shares))

    before, after, looks = error(still), error(moved), []
    chances = (shares / np.bincount(y[rows], minlength=design.classes).clip(1))[y[rows]]
    for order in np.split(rng.choice(len(rows), _LABELS, p=chances), 2 * _LOOKS):
        core.take(moved, order, True, False)
        looks.append(error(moved))
    return Drift(before, after, float(np.mean(looks[_LOOKS:])), str(metric.overall))
