"""The strategy that chooses the scaling, γ and λ: a grid search in floating point."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from svmgen.model.bounds import MismatchBound, least_bw
from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats
from svmgen.spec import Design

from .candidate import Candidate, Validation
from .evaluator import Evaluator
from .settings import DEFAULT_MISMATCH

log = logging.getLogger(__name__)

GAMMAS = [2.0**-shift for shift in range(2, 12)]
LAMBDAS = [2.0**-shift for shift in range(2, 17, 2)]
# Candidates this close to the best are as good, so the cheapest of them wins.
LOSS_SLACK = 0.02
ERROR_SLACK = 0.002
_COSTING_ROWS = 2000


class Tuned(NamedTuple):
    """The best candidate, how it did before its widths were narrowed, and how many were tried."""

    candidate: Candidate
    validation: Validation
    tried: int


def integer_bits(peak: float, given: int | None = None) -> int:
    """The fewest integer bits that hold a weight of this size, unless the user has given them."""
    return max(0, math.frexp(peak)[1]) if given is None else given


def tune(evaluator: Evaluator, template: Design, scalers: Sequence[Scaler]) -> Tuned:
    """The best scaler and rates for the template, in floating point."""
    given, allowance = evaluator.settings, evaluator.allowance
    # Kernel values are small and mostly far from their centre, so they need large steps and little decay.
    gammas, lambdas = (GAMMAS, LAMBDAS) if given.kernel is None else ([0.5, *GAMMAS[:6]], LAMBDAS[3:])
    rates = itertools.product([given.gamma] if given.gamma else gammas, [given.lambda_] if given.lambda_ else lambdas)
    designs = [replace(template, gamma=gamma, lambda_=lambda_) for gamma, lambda_ in rates]
    tried: dict[Candidate, Validation] = {}
    for scaler in scalers:
        log.info("Trying %d pairs of gamma and lambda with the scaling %s", len(designs), scaler.scaling)
        candidates = [Candidate(design, scaler) for design in designs]
        tried |= zip(candidates, evaluator.validate(candidates, in_float=True), strict=True)

    good = list(tried)
    if given.int_bits is not None:
        good = [each for each in good if integer_bits(tried[each].peak) <= given.int_bits] or good
    if given.kernel is not None:  # the steps that lower the loss most leave the weights at the mercy of the last rows
        most_worst = min(tried[each].worst_error for each in good) + ERROR_SLACK * allowance
        good = [each for each in good if tried[each].worst_error <= most_worst]
    most_loss = min(tried[each].loss for each in good) * (1 + LOSS_SLACK) + 1e-3 * allowance
    good = [each for each in good if tried[each].loss <= most_loss]
    most_error = min(tried[each].error for each in good) + ERROR_SLACK * allowance
    good = [each for each in good if tried[each].error <= most_error]
    rows = evaluator.folds().rows
    x = evaluator.x[rows[:: len(rows) // _COSTING_ROWS + 1]]
    best = min(good, key=lambda each: (_lane_cost(each, tried[each], x), tried[each].loss))
    return Tuned(best, tried[best], len(tried))


def _lane_cost(candidate: Candidate, validation: Validation, x: Floats) -> float:
    """Roughly the adders in a lane, only to rank candidates."""
    int_bits = integer_bits(validation.peak)
    bound = MismatchBound(validation.fold_weights.mean(axis=0), candidate.scaler.transform(x), int_bits)
    if (widths := bound.cheapest(DEFAULT_MISMATCH)) is None:
        return math.inf
    bx, bf = widths
    return bx * bf + 2 * least_bw(bx, candidate.design.gamma, int_bits)
