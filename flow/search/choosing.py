"""From a data set to a design. Test rows are set aside first, and are only looked at once all is chosen."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.model.data import Dataset, load_data
from svmgen.model.imported import read_imported
from svmgen.spec import Design, InputError, TargetError
from svmgen.spec.architectures import architecture_of

from ..wording import percent
from .candidate import Candidate, can_be_built, holding, with_classifier
from .choice import Choice
from .evaluator import Evaluator
from .freezing import freeze
from .importing import Importer
from .settings import DEFAULT_MISMATCH, Settings, narrowest_design
from .tuning import integer_bits, tune
from .widths import WidthSearch

log = logging.getLogger(__name__)


def choose_design(data: Any = None, settings: Settings | None = None, *, model: Any = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` gives the weights in place of training: a fitted
    linear classifier or pipeline of scikit-learn, or the path of a LIBLINEAR or linear LIBSVM model.
    """
    foreign = None if model is None else read_imported(model)
    data, settings = load_data(data), settings or Settings()
    evaluator, template = Evaluator(data, settings), _template(data, settings)
    if foreign is None:
        tuned, in_float, candidates = tune(evaluator, template, evaluator.scalers)
        split = evaluator.split(tuned.scaler)
        weights, imported = evaluator.float_weights(tuned.design, split), None
        int_bits = integer_bits(max(in_float.peak, np.abs(weights).max()), settings.int_bits)
        target = _target(settings, in_float.error, "the validation error in floating point")
    else:
        importer = Importer(foreign, evaluator)
        target = _target(settings, importer.error, "the imported model's error on the training rows")
        tuned, in_float, candidates = tune(evaluator, template, importer.scalers(target))
        split, int_bits = evaluator.split(tuned.scaler), integer_bits(in_float.peak, settings.int_bits)
        weights, imported = importer.weights(tuned.scaler, int_bits)

    reference = imported.on_training if imported else None
    tuned = tuned.changed(bf=32, bw=32, int_bits=int_bits)
    search = WidthSearch(evaluator, tuned, in_float, weights, split.x_train, reference)
    if settings.frozen:
        classifier = search.classifier(target)
        design, freezing = freeze(replace(classifier, lanes=None, arith=settings.arith), search, target)
    else:
        (classifier, design), freezing = search.choose(target), None
    if settings.reset_to == "trained":
        design = holding(design, weights)
    choice = Choice(
        data=data,
        settings=settings,
        split=split,
        model=evaluator.trained_model(Candidate(design, tuned.scaler), weights),
        target=target,
        candidates=candidates,
        validation_loss=in_float.loss,
        validation_error=in_float.error,
        bound_widths=next(search.bound.widths(target)),
        measured_widths=(classifier.bx, classifier.bf),
        trials=tuple(search.trials),
        imported=imported,
        freezing=freezing,
    )
    for caveat in choice.caveats:
        log.warning(caveat)
    return choice


def _template(data: Dataset, settings: Settings) -> Design:
    """The design that the strategies start from. Options that do not suit the data are refused before the search."""
    template = narrowest_design(settings, data)
    if settings.frozen:
        # A folded stand-in keeps the limits of a learning core out of the search.
        return replace(template, lanes=1, arith="ripple")
    size, advice = f"{data.dim:,} features and {template.classes} classes", architecture_of(template).size_advice
    if not can_be_built(with_classifier(template, 1, 1)):
        raise InputError(f"This core is past the size limits at any width, with {size}: {advice}.")
    if not can_be_built(replace(template, bx=8, bf=8, bw=16)):
        log.warning("With %s, the size limits leave this core very few bits: %s.", size, advice)
    return template


def _target(settings: Settings, float_error: float, meaning: str) -> float:
    if settings.error is None:
        return DEFAULT_MISMATCH if settings.mismatch is None else settings.mismatch
    if settings.error <= float_error:
        raise TargetError(
            f"An error of {percent(settings.error)} cannot be met, but any above {percent(float_error)} can, "
            f"which is {meaning}."
        )
    allowance = settings.error - float_error  # equation (10)
    return allowance if settings.mismatch is None else min(allowance, settings.mismatch)
