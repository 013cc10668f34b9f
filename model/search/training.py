"""The weights that a core is shipped with: trained beforehand or by the core itself, and biased for a sensitivity."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data import Scaler
from svmgen.model.golden import FixedPointSVM, quantise_features, real_weights
from svmgen.model.golden.arrays import Floats, Integers, float_predictions
from svmgen.spec import Design, TargetError

from .candidate import Candidate, Pretrained
from .evaluator import Evaluator, Model, Validation, checkpoints, float_learner, train_through
from .folds import thinned
from .metric import Rows, Tally, Weights, alarm_score, class_sizes, percent, sums_by_class
from .tuning import Tuned, tune

_FACTORS = (1.0, 4.0, 16.0)  # on the trained weights
_COSTS = (3e2, 3e3, 3e4)  # of all rows' loss together, against the weights' squares
_PEAK = 0.99  # scores have no margin to keep, so the weights need no integer bit
_JUDGED_ROWS = 2000
_USEFUL = 0.9  # of the false alarms that raising alarms at random would give


def trained(evaluator: Evaluator, template: Design, scalers: Sequence[Scaler]) -> tuple[Tuned, Pretrained]:
    """The best scaler and rates for SGD in floating point, and the weights that they give."""
    tuned = tune(evaluator, template, scalers)
    return tuned, _weights(evaluator, tuned.candidate, tuned.validation)


def trained_together(evaluator: Evaluator, tuned: Tuned, start: Pretrained) -> tuple[Tuned, Pretrained]:
    """Softmax regression in place of these weights, if it validates better. Only a frozen core can keep such weights.

    Where classes overlap much, each against the rest gives some of them up.
    """
    from sklearn.linear_model import LogisticRegression

    x, y = evaluator.split(tuned.candidate.scaler).x_train, evaluator.y
    folds, classes = evaluator.folds(), evaluator.classes
    if any(len(np.unique(y[rows])) < classes for rows in folds.fitting):
        return tuned, start
    counts, judged = evaluator.metric.row_weights(y, classes), np.concatenate(folds.validation)

    def fitted(rows: Rows, cost: float) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # validation shows whether it has converged enough
            model = LogisticRegression(C=cost / len(rows), max_iter=200).fit(x[rows], y[rows], counts[rows])
        return np.column_stack([model.coef_, model.intercept_])

    for cost in _COSTS:
        in_folds = np.array([fitted(rows, cost) for rows in folds.fitting])
        predicted = np.concatenate(
            [float_predictions(w, x[rows]) for w, rows in zip(in_folds, folds.validation, strict=True)]
        )
        tally = Tally.of(predicted, y[judged], classes)
        if (error := evaluator.figure(tally)) < tuned.validation.error:
            by_class, weights = tally.class_errors, fitted(folds.rows, cost)
            unit = max(np.abs(weights).max(), np.abs(in_folds).max()) / _PEAK
            start = Pretrained(weights / unit, in_folds / unit, by_class, by_softmax=True)
            tuned = tuned._replace(validation=tuned.validation._replace(error=error, peak=_PEAK, class_errors=by_class))
    return tuned, start


class Start(NamedTuple):
    """Trained weights with their scaler, and the class weights with which a core may go on from them."""

    scaler: Scaler
    weights: Pretrained
    weightings: Sequence[Weights | None]


def starts_for_guarding(evaluator: Evaluator, template: Design) -> list[Start]:
    """The weights that a factory would train. For adapting, each scaler, weighting and size is offered."""
    factory = evaluator.factory
    plain = replace(template, decay="always", guard=None)
    if not evaluator.settings.adapt:
        tuned, start = trained(factory, plain, evaluator.scalers)
        return [Start(tuned.candidate.scaler, start, evaluator.weightings)]
    starts = []
    for scaler in evaluator.scalers:
        best = tune(factory, plain, [scaler]).candidate
        # A core that learns with other class weights than it was trained with would drift away from its start.
        weighted = [best.changed(class_weights=each) for each in evaluator.weightings]
        for each, found in zip(weighted, evaluator.validate(weighted, in_float=True), strict=True):
            start = _weights(evaluator, each, found)
            starts += [Start(scaler, start.times(factor), [each.design.class_weights]) for factor in _FACTORS]
    return starts


def _through_training(evaluator: Evaluator, model: Model, x: Integers) -> list[Integers]:
    """The weights at each checkpoint, as a model learns from all training rows."""
    order, stops = evaluator.order(evaluator.seed), checkpoints(evaluator.samples)
    return [weights.copy() for weights in train_through(model, x, evaluator.y, order, stops)]


def _weights(evaluator: Evaluator, candidate: Candidate, found: Validation) -> Pretrained:
    """By SGD in floating point on all training rows, averaged over the checkpoints."""
    pauses = _through_training(evaluator, float_learner([candidate.design]), evaluator.split(candidate.scaler).x_train)
    start = Pretrained(np.mean(pauses, axis=0)[0], found.fold_weights, found.class_errors)
    return start if evaluator.metric.min_sensitivity is None else _at_sensitivity(evaluator, candidate, start)


def shipped_weights(evaluator: Evaluator, candidates: Sequence[Candidate]) -> list[Floats]:
    """Each candidate's trained weights, or else the best that its own core holds as it learns from zero.

    SGD wanders, so its last weights are a matter of luck. These are the best on the training rows, among those at the
    checkpoints and their mean, cut to what the classifier sees. The candidates share their scaler and B_X.
    """
    if candidates[0].start:
        return [each.start.weights for each in candidates if each.start]
    designs, y = [each.design for each in candidates], evaluator.y
    x, core = quantise_features(designs[0], candidates[0].scaler.transform(evaluator.x)), FixedPointSVM(designs)
    held = _through_training(evaluator, core, x)
    held.insert(0, np.mean(held, axis=0).round().astype(np.int64))

    rows = thinned(np.arange(len(y)), y, _JUDGED_ROWS, least=_JUDGED_ROWS // evaluator.classes)
    to_all_rows = evaluator.shares / class_sizes(y[rows], evaluator.classes).clip(1)
    figures, judged = [], core.lesson(x[rows])
    for core.weights in held:
        wrong = sums_by_class(core.take(judged, None, False, True) != y[rows], y[rows], evaluator.classes)
        figures.append(evaluator.metric.figure(wrong * to_all_rows, evaluator.shares))
    found = []
    for run, (design, best) in enumerate(zip(designs, np.argmin(figures, axis=0).tolist(), strict=True)):
        unseen = design.bw - design.classifier_bits
        stored = (held[best][run] >> unseen) << unseen
        if (wanted := evaluator.metric.min_sensitivity) is not None:
            stored[-1] = _least_bias(design, stored, x[y == 1], wanted)
        found.append(real_weights(design, stored))
    return found


def _least_bias(design: Design, stored: Integers, positives: Integers, sensitivity: float) -> int:
    """The bias, raised if need be until the core finds this share of the rows."""
    core = FixedPointSVM(design)
    core.weights = stored
    shortfall = max(-int(alarm_score(core.score(positives), sensitivity)), 0)
    score_unit = 1 << (design.bx - 1 + design.bf - design.classifier_bits)
    bias_unit = 1 << (design.bw - design.classifier_bits)
    return min(int(stored[-1]) + -(-shortfall // score_unit) * bias_unit, (1 << (design.bw - 1)) - bias_unit)


def _at_sensitivity(evaluator: Evaluator, candidate: Candidate, start: Pretrained) -> Pretrained:
    """The weights with the bias at which they just meet the sensitivity."""
    x, held_out = candidate.scaler.transform(evaluator.x), evaluator.folds().validation
    scores = np.concatenate([x[rows] @ w[:-1] + w[-1] for rows, w in zip(held_out, start.fold_weights, strict=True)])
    seen = x[evaluator.y == 1] @ start.weights[:-1] + start.weights[-1]
    threshold, class_errors = threshold_for(evaluator, np.concatenate(held_out), scores, seen)
    bias = threshold * (np.arange(x.shape[1] + 1) == x.shape[1])
    return Pretrained(start.weights - bias, start.fold_weights - bias, class_errors)


def threshold_for(evaluator: Evaluator, rows: Rows, scores: Floats, seen: Floats) -> tuple[float, Floats]:
    """The score from which on to raise the alarm, and each class's validation error then.

    `scores` are of these validation rows, and `seen` are the final weights' scores of all training rows of the alarm.
    """
    wanted, is_positive = evaluator.metric.min_sensitivity or 0, evaluator.y[rows] == 1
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
    last, below_all = alarm_score(scores, share), scores.min() - 0.02 * (np.ptp(scores) or 1)
    return float(last + scores[scores < last].max(initial=below_all)) / 2


def _share(events: NDArray[np.bool_]) -> float:
    return float(events.sum() / max(len(events), 1))
