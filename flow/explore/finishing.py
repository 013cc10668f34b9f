"""From a candidate to a core with its weights. Only here does a search read test rows."""

import math

import numpy as np

from svmgen.model.data import Split
from svmgen.model.golden import FixedPointSVM, quantise_features, real_weights
from svmgen.model.golden.arrays import Integers
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design

from ..search.candidate import Candidate, core_predictions, holding
from ..search.evaluator import Evaluator
from ..search.recommendation import Recommendation
from ..search.screening import screen

TEST_ORDERS = 30


def loaded_model(evaluator: Evaluator, candidate: Candidate, split: Split) -> TrainedModel:
    """With the candidate's trained weights, or else those that its core learns, cut to what the classifier sees."""
    design, _, start = candidate
    if start:
        weights = start.weights
    else:
        [stored], unseen = evaluator.learn(design, split), design.bw - design.classifier_bits
        stored = (stored >> unseen) << unseen
        if (wanted := evaluator.metric.min_sensitivity) is not None:
            stored[-1] = _least_bias(design, stored, split, wanted)
        weights = real_weights(design, stored)
    if evaluator.settings.reset_to == "trained":
        candidate = candidate._replace(design=holding(design, weights))
    return evaluator.trained_model(candidate, weights)


def _least_bias(design: Design, stored: Integers, split: Split, sensitivity: float) -> int:
    """SGD's last weights wander about the sensitivity that they have on average, so the bias is raised if need be."""
    core = FixedPointSVM(design)
    core.weights = stored
    scores = np.sort(core.score(quantise_features(design, split.x_train[split.y_train > 0])))[::-1]
    shortfall = max(-int(scores[math.ceil(sensitivity * len(scores) - 1e-9) - 1]), 0)
    score_unit, bias_unit = (
        1 << (design.bx - 1 + design.bf - design.classifier_bits),
        1 << (design.bw - design.classifier_bits),
    )
    return min(int(stored[-1]) + -(-shortfall // score_unit) * bias_unit, (1 << (design.bw - 1)) - bias_unit)


def finished(evaluator: Evaluator, candidate: Candidate) -> Recommendation:
    split, start = evaluator.split(candidate.scaler), candidate.start
    front = start.front if start else None
    error = front.validation_error if front else screen(evaluator, [candidate], range(1), None)[0].error
    return Recommendation(
        data=evaluator.data,
        settings=evaluator.settings,
        split=split,
        model=loaded_model(evaluator, candidate, split),
        validation_error=error,
        class_errors=tuple((start or evaluator.validate([candidate])[0]).class_errors.tolist()),
        imported=start.imported if start else None,
        front=front,
    )


def held_out_errors(evaluator: Evaluator, candidate: Candidate) -> list[float]:
    """The test rows' error after learning in each of thirty orders, or once for a core that is frozen or adapts."""
    design, split = candidate.design, evaluator.split(candidate.scaler)
    if design.learns and not evaluator.settings.adapt:
        learned = evaluator.learn(design, split, TEST_ORDERS)
        return [float(np.mean(core_predictions(design, each, split.x_test) != split.y_test)) for each in learned]
    found = finished(evaluator, candidate)
    return [(found.adaptation.overall.adapting if found.adaptation else found.test.loaded).error]
