"""Choosing the scaling, γ and λ in floating point."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmgen.model.bounds import MismatchBound, least_bw
from svmgen.model.data import Scaler
from svmgen.model.golden import FloatSVM
from svmgen.model.golden.arrays import Floats

from .folds import Folds
from .settings import DEFAULT_MISMATCH, Settings, scalings

log = logging.getLogger(__name__)

GAMMAS = [2.0**-shift for shift in range(2, 12)]
LAMBDAS = [2.0**-shift for shift in range(2, 17, 2)]
# Candidates this close to the best are as good, so the cheapest of them wins.
LOSS_SLACK = 0.02
ERROR_SLACK = 0.002
_COSTING_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A way to train in floating point, and how it did on the validation rows."""

    scaler: Scaler
    gamma: float
    lambda_: float
    loss: float
    error: float
    fold_weights: Floats
    peak: float


def integer_bits(peak: float) -> int:
    """The fewest that hold a weight of this size."""
    return max(0, math.frexp(peak)[1])


def tune(x: Floats, folds: Folds, settings: Settings, scalers: Sequence[Scaler] = ()) -> tuple[Candidate, int]:
    """The winner, and how many were tried. x holds the unscaled training rows. `scalers` replace the usual ones."""
    rates = list(itertools.product(_or_given(GAMMAS, settings.gamma), _or_given(LAMBDAS, settings.lambda_)))
    gammas, lambdas = np.repeat(rates, folds.count, axis=0).T
    rows = x[folds.rows]
    candidates = []
    for scaler in scalers or [scaling.fit(x) for scaling in scalings(settings)]:
        log.info("Trying %d pairs of gamma and lambda with the scaling %s", len(rates), scaler.scaling)
        trial = folds.run(FloatSVM(x.shape[1], gammas, lambdas, classes=folds.classes), scaler.transform(rows))
        for (gamma, lambda_), loss, error, weights, peak in zip(
            rates, trial.loss, trial.error, trial.weights, trial.peak, strict=True
        ):
            candidates.append(Candidate(scaler, gamma, lambda_, float(loss), float(error), weights, float(peak)))

    fitting = candidates
    if settings.int_bits is not None:
        fitting = [each for each in candidates if integer_bits(each.peak) <= settings.int_bits] or candidates
    best = min(fitting, key=lambda each: each.loss)
    as_good = [each for each in fitting if each.loss <= best.loss * (1 + LOSS_SLACK) + 1e-3 * folds.allowance]
    least_error = min(each.error for each in as_good)
    as_good = [each for each in as_good if each.error <= least_error + ERROR_SLACK * folds.allowance]
    sample = rows[:: len(rows) // _COSTING_ROWS + 1]
    return min(as_good, key=lambda each: (_lane_cost(each, sample), each.loss)), len(candidates)


def _or_given(grid: list[float], given: float | None) -> list[float]:
    return grid if given is None else [given]


def _lane_cost(candidate: Candidate, x: Floats) -> float:
    """Roughly the adders in a lane, only to rank candidates."""
    int_bits = integer_bits(candidate.peak)
    bound = MismatchBound(candidate.fold_weights.mean(axis=0), candidate.scaler.transform(x), int_bits)
    if (widths := bound.cheapest(DEFAULT_MISMATCH)) is None:
        return math.inf
    bx, bf = widths
    return bx * bf + 2 * least_bw(bx, candidate.gamma, int_bits)
