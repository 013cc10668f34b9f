"""The weights that a core is shipped with: trained in floating point beforehand, or learned by the core itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden import FixedPointSVM, quantise_features, real_weights
from svmgen.model.golden.arrays import Floats, Integers
from svmgen.spec import Design

from .candidate import Candidate, Pretrained, Validation
from .class_weights import Weights
from .evaluator import Evaluator
from .folds import checkpoints, train_through
from .metric import class_sizes, sums_by_class
from .parts import thinned
from .sensitivity import at_sensitivity
from .tuning import Tuned, tune

_FACTORS = (1.0, 4.0, 16.0)  # on the trained weights
_JUDGED_ROWS = 2000


def trained(evaluator: Evaluator, template: Design, scalers: Sequence[Scaler]) -> tuple[Tuned, Pretrained]:
    """The best scaler and rates for SGD in floating point, and the weights that they give."""
    tuned = tune(evaluator, template, scalers)
    return tuned, _weights(evaluator, tuned.candidate, tuned.validation)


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


def _weights(evaluator: Evaluator, candidate: Candidate, found: Validation) -> Pretrained:
    [weights] = evaluator.float_weights([candidate.design], evaluator.split(candidate.scaler))
    start = Pretrained(weights, found.fold_weights, found.class_errors)
    return start if evaluator.metric.min_sensitivity is None else at_sensitivity(evaluator, candidate, start)


def shipped_weights(evaluator: Evaluator, candidates: Sequence[Candidate]) -> list[Floats]:
    """Each candidate's trained weights, or else the best that its own core holds as it learns from zero.

    SGD wanders, so its last weights are a matter of luck. These are the best on the training rows, among those at the
    checkpoints and their mean, cut to what the classifier sees. The candidates share their scaler and B_X.
    """
    if candidates[0].start:
        return [each.start.weights for each in candidates if each.start]
    designs, y = [each.design for each in candidates], evaluator.y
    x, core = quantise_features(designs[0], candidates[0].scaler.transform(evaluator.x)), FixedPointSVM(designs)
    pauses = train_through(core, x, y, evaluator.order(evaluator.seed), checkpoints(evaluator.samples))
    held = [core.weights for _ in pauses]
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
            stored[-1] = _least_bias(design, stored, x[y > 0], wanted)
        found.append(real_weights(design, stored))
    return found


def with_shipped_weights(evaluator: Evaluator, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The same candidates, each carrying its `shipped_weights`, for the field trial."""
    weights = shipped_weights(evaluator, candidates)
    return [each._replace(start=Pretrained.alone(own)) for each, own in zip(candidates, weights, strict=True)]


def _least_bias(design: Design, stored: Integers, positives: Integers, sensitivity: float) -> int:
    """The bias, raised if need be until the core finds this share of the rows."""
    core = FixedPointSVM(design)
    core.weights = stored
    scores = np.sort(core.score(positives))[::-1]
    shortfall = max(-int(scores[math.ceil(sensitivity * len(scores) - 1e-9) - 1]), 0)
    score_unit, bias_unit = (
        1 << (design.bx - 1 + design.bf - design.classifier_bits),
        1 << (design.bw - design.classifier_bits),
    )
    return min(int(stored[-1]) + -(-shortfall // score_unit) * bias_unit, (1 << (design.bw - 1)) - bias_unit)
