"""The strategy for `--min-sensitivity`: the bias at which trained weights just meet it."""

import math

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import TargetError

from ..wording import percent
from .candidate import Candidate, Pretrained
from .evaluator import Evaluator
from .folds import Rows

_USEFUL = 0.9  # of the false alarms that raising alarms at random would give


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
