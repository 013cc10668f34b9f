"""The strategy for `--adapt`: a grid of learning rules, judged by replays at widths that lose nothing."""

import itertools
import logging
from dataclasses import replace
from typing import Any

from svmgen.model.data import Scaler
from svmgen.model.golden import real_weights
from svmgen.spec import Design
from svmgen.spec.options import AUTO, DECAYS, NO_BUS

from .candidate import Candidate, Pretrained
from .class_weights import Weights, balanced_weights
from .evaluator import Evaluator
from .sensitivity import at_sensitivity
from .tuning import Tuned, tune

log = logging.getLogger(__name__)

_GAMMAS = [2.0**-shift for shift in range(1, 10)]
_LAMBDAS = [2.0**-shift for shift in (4, 7, 10, 13)]
_FACTORS = (1.0, 4.0)  # on the trained weights
_BALANCING = (0.0, 0.5, 1.0, 1.5, 2.0)
_WIDE: dict[str, Any] = {"bx": 12, "bf": 24, "bw": 32, "rounding": "nearest", "rounding_seed": 0}
_WIDE_INT_BITS = 8
_SLACK = 0.005  # replays this close to the best are as good


def tune_for_adapting(evaluator: Evaluator, template: Design) -> Tuned:
    """The best scaler, first weights and learning rule. The validation's weights and peak are real numbers."""
    given = evaluator.settings
    int_bits = _WIDE_INT_BITS if given.int_bits is None else min(given.int_bits, 23)
    wide = replace(template, **NO_BUS, int_bits=int_bits, **_WIDE)
    rules = itertools.product(
        [given.gamma] if given.gamma else _GAMMAS,
        [given.lambda_] if given.lambda_ else _LAMBDAS,
        DECAYS[::-1] if given.decay == AUTO else [given.decay],
        _class_weights(evaluator),
    )
    designs = [replace(wide, gamma=g, lambda_=r, decay=decay, class_weights=each) for g, r, decay, each in rules]
    starts = [(scaler, start.times(each)) for scaler, start in _trained(evaluator, template) for each in _FACTORS]
    candidates = [Candidate(design, scaler, start) for scaler, start in starts for design in designs]
    log.info("Replaying held-out rows with %s rules for learning", f"{len(candidates):,}")
    tried = dict(zip(candidates, evaluator.validate(candidates), strict=True))

    least = min(each.error for each in tried.values())
    most = max(least, min(least + _SLACK * evaluator.allowance, 1))  # above 1 misses a sensitivity
    good = [each for each in candidates if tried[each].error <= most]
    # The field drifts further than the training rows do, so of equals the one that follows soonest wins.
    lost = evaluator.replayer.forgetting(good)
    best = min(good, key=lambda each: (round(lost[each], 2), -each.design.gamma, tried[each].error))
    peak = float(real_weights(best.design, tried[best].peak))
    found = tried[best]._replace(fold_weights=real_weights(best.design, tried[best].fold_weights), peak=peak)
    chosen = {key: getattr(best.design, key) for key in ("gamma", "lambda_", "decay", "class_weights")}
    return Tuned(best._replace(design=replace(template, **chosen)), found, len(tried))


def _class_weights(evaluator: Evaluator) -> list[Weights | None]:
    if evaluator.settings.class_weight is not None:
        return [evaluator.class_weights]
    # Lighter weights can tie in balanced error, but they lose the rare class as soon as the field makes it rarer.
    powers = [each for each in _BALANCING if each >= 1 or evaluator.metric.key != "balanced"]
    return list(dict.fromkeys(balanced_weights(evaluator.shares * len(evaluator.y), each) for each in powers))


def _trained(evaluator: Evaluator, template: Design) -> list[tuple[Scaler, Pretrained]]:
    """For each scaler, the weights that a factory would train, as for a core that does not adapt.

    Weights that favour a rare class lose that lead in the first long run of another, so plain ones are offered too.
    """
    factory, found = evaluator.factory, []
    for scaler in evaluator.scalers:
        tuned = tune(factory, replace(template, decay="always"), [scaler]).candidate
        variants = list(dict.fromkeys([tuned, tuned.changed(class_weights=None)]))
        trained = factory.float_weights([each.design for each in variants], factory.split(scaler))
        in_folds = evaluator.validate(variants, in_float=True)
        starts = [
            Pretrained(weights, each.fold_weights, each.class_errors)
            for weights, each in zip(trained, in_folds, strict=True)
        ]
        if evaluator.metric.min_sensitivity is not None:
            starts = [at_sensitivity(evaluator, tuned, starts[0])]
        found += [(scaler, start) for start in starts]
    return found
