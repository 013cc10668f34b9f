"""What `--metric auto` means for a data set."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.model.data import Dataset
from svmgen.model.golden import real_weights
from svmgen.spec import Design
from svmgen.spec.options import AUTO
from svmgen.util.errors import warn

from ..wording import percent
from .candidate import Candidate, Pretrained, Validation
from .evaluator import Evaluator
from .metric import hidden_class
from .settings import Settings

_PROBE: dict[str, Any] = {"bx": 8, "bf": 14, "bw": 20, "int_bits": 5, "lambda_": 2.0**-12, "rounding": "nearest"}
_GAMMAS = (2.0**-3, 2.0**-5, 2.0**-7)
_UNEVEN = 1.5  # the commonest class over the rarest
_SELDOM = 5  # likewise


def settled_metric(data: Dataset, settings: Settings) -> str:
    """The balanced error if a linear SVM that minimises the error would neglect a rare class, and else the error."""
    if settings.metric != AUTO:
        return settings.metric
    evaluator = Evaluator(data, replace(settings, metric="error"))
    shares = evaluator.shares
    if (settings.error, settings.min_sensitivity) != (None, None) or shares.max() < _UNEVEN * shares.min():
        return "error"
    probe = Design(dim=data.dim, classes=evaluator.classes, lanes=1, decay="step", **_PROBE)
    designs = [replace(probe, gamma=gamma) for gamma in _GAMMAS]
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
