"""The first choices, each by a small grid: what `--metric auto` means, and then the scaling, γ and λ."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.bounds import MismatchBound, least_bw
from svmgen.model.data import Dataset, Scaler
from svmgen.model.golden import real_weights
from svmgen.model.golden.arrays import Floats
from svmgen.spec import Design
from svmgen.spec.options import AUTO
from svmgen.util.errors import warn

from .candidate import Candidate, Pretrained
from .evaluator import Evaluator, Validation
from .metric import hidden_class, percent
from .settings import DEFAULT_MISMATCH, Settings

log = logging.getLogger(__name__)

_PROBE: dict[str, Any] = {"bx": 8, "bf": 14, "bw": 20, "int_bits": 5, "lambda_": 2.0**-12, "rounding": "nearest"}
_PROBE_GAMMAS = (2.0**-3, 2.0**-5, 2.0**-7)
_UNEVEN = 1.5  # the commonest class over the rarest
_SELDOM = 5  # likewise
GAMMAS = [2.0**-shift for shift in range(2, 12)]
LAMBDAS = [2.0**-shift for shift in range(2, 17, 2)]
# Candidates this close to the best are as good, so the cheapest of them wins.
LOSS_SLACK = 0.02
ERROR_SLACK = 0.002
_COSTING_ROWS = 2000


def settled_metric(data: Dataset, settings: Settings) -> str:
    """The balanced error if a linear SVM that minimises the error would neglect a rare class, and else the error."""
    if settings.metric != AUTO:
        return settings.metric
    evaluator = Evaluator(data, replace(settings, metric="error"))
    shares = evaluator.shares
    if (settings.error, settings.min_sensitivity) != (None, None) or shares.max() < _UNEVEN * shares.min():
        return "error"
    probe = Design(dim=data.dim, classes=evaluator.classes, lanes=1, decay="step", **_PROBE)
    designs = [replace(probe, gamma=gamma) for gamma in _PROBE_GAMMAS]
    tried: dict[Candidate, Validation] = {}
    for scaler in evaluator.scalers:
        candidates = [Candidate(each, scaler) for each in designs]
        tried |= zip(candidates, evaluator.validate(candidates), strict=True)
    best = min(tried, key=lambda each: tried[each].loss)
    errors = np.nan_to_num(tried[best].class_errors)
    if settings.adapt:  # it may learn what trained weights miss, and will unless the class seldom comes
        weights = real_weights(best.design, tried[best].fold_weights)
        [replay] = evaluator.validate([best._replace(start=Pretrained(weights[0], weights, errors))])
        errors = np.nan_to_num(replay.class_errors) * (shares * _SELDOM < shares.max())
    if (rare := hidden_class(errors, shares)) is None:
        return "error"
    warn(
        f"Only {percent(shares[rare])} of the rows are {data.classes[rare]!r}, and a linear core with the least error "
        f"would miss {percent(errors[rare])} of them. So choices minimise the balanced error, in which each class "
        "counts alike, at the price of more false alarms."
    )
    return "balanced"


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
    # A front end's outputs are small and mostly far from their centre, so they need large steps and little decay.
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
    if given.kernel:  # the steps that lower the loss most leave the weights at the mercy of the last rows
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
