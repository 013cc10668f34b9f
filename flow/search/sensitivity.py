"""The strategy for `--min-sensitivity`: class weights for learning on chip, and a bias for the loaded weights."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import TargetError
from svmgen.spec.design import MAX_CLASS_SHIFT

from ..wording import percent
from .candidate import Candidate, Pretrained, Validation
from .class_weights import leaning
from .evaluator import Evaluator
from .folds import Rows
from .tuning import Tuned, tune

_USEFUL = 0.9  # of the false alarms that raising alarms at random would give


def lean_to_sensitivity(evaluator: Evaluator, first: Tuned) -> Tuned:
    """Double or halve the weight of +1, until the least one that meets the sensitivity is found."""
    design, scaler, _ = first.candidate
    shift, tried = design.class_shifts[1] - design.class_shifts[0], [first]
    was_met = first.validation.error <= 1
    while (tried[-1].validation.error <= 1) == was_met and abs(shift := shift + 1 - 2 * was_met) <= MAX_CLASS_SHIFT:
        tried.append(tune(evaluator, replace(design, class_weights=leaning(shift)), [scaler]))
    return min(tried, key=lambda each: each.validation.error)._replace(tried=sum(each.tried for each in tried))


def check_learning(evaluator: Evaluator, learned: Validation) -> None:
    """Refuse a sensitivity that the loaded weights could meet, but that the core would lose by learning."""
    wanted, (false_alarms, missed) = evaluator.metric.min_sensitivity, learned.class_errors[:2]
    if wanted is not None and 1 - missed < wanted - 1e-12:
        reached = math.floor(100 * (1 - missed)) / 100
        raise TargetError(
            f"A core that learns cannot keep a sensitivity of {percent(wanted)} on validation rows, but it can keep "
            f"{percent(reached)} with {percent(false_alarms)} false alarms: ask for that, or add --frozen."
        )


def at_sensitivity(evaluator: Evaluator, candidate: Candidate, start: Pretrained) -> Pretrained:
    """The weights with the bias at which they just meet the sensitivity."""
    x, held_out = candidate.scaler.transform(evaluator.x), evaluator.folds().validation
    scores = np.concatenate([x[rows] @ w[:-1] + w[-1] for rows, w in zip(held_out, start.fold_weights, strict=True)])
    seen = x[evaluator.y > 0] @ start.weights[:-1] + start.weights[-1]
    threshold, class_errors = threshold_for(evaluator, np.concatenate(held_out), scores, seen)
    bias = threshold * (np.arange(x.shape[1] + 1) == x.shape[1])
    return Pretrained(start.weights - bias, start.fold_weights - bias, class_errors)


def threshold_for(evaluator: Evaluator, rows: Rows, scores: Floats, seen: Floats) -> tuple[float, Floats]:
    """The score from which on to raise the alarm, and each class's validation error then.

    `scores` are of these validation rows, and `seen` are the final weights' scores of all training rows of +1.
    """
    wanted, is_positive = evaluator.metric.min_sensitivity or 0, evaluator.y[rows] > 0
    positives, negatives = scores[is_positive], scores[~is_positive]

    def errors_at(sensitivity: float) -> tuple[float, float, float]:
        threshold = min(_threshold(each, sensitivity) for each in (positives, seen) if len(each))
        return threshold, _share(negatives >= threshold), _share(positives < threshold)

    threshold, false_alarms, missed = errors_at(wanted)
    if false_alarms > _USEFUL * wanted:
        best = min(np.arange(5, 100, 5) / 100, key=lambda each: sum(errors_at(each)[1:]))
        raise TargetError(
            f"A sensitivity of {percent(wanted)} takes {percent(false_alarms)} false alarms on validation rows, "
            f"about as many as alarms at random, while {percent(best)} takes {percent(errors_at(best)[1])}: "
            "lower --min-sensitivity."
        )
    return threshold, np.array([false_alarms, missed])


def _threshold(scores: Floats, share: float) -> float:
    """Half way from the lowest score that must be found to the next, so that rounding loses neither."""
    falling = np.sort(scores)[::-1]
    falling = np.append(falling, falling[-1] - 0.02 * (np.ptp(falling) or 1))
    last = falling[math.ceil(share * len(scores) - 1e-9) - 1]
    return float(last + falling[falling < last][0]) / 2


def _share(events: NDArray[np.bool_]) -> float:
    return float(events.sum() / max(len(events), 1))
