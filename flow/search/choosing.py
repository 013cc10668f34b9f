"""From a data set to a design. Test rows are set aside first, and are only looked at once all is chosen."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from svmgen.model.data import Scaler, load_data
from svmgen.model.imported import is_kernel, read_imported
from svmgen.model.imported.foreign import ForeignModel
from svmgen.spec import Design, InputError, TargetError
from svmgen.spec.architectures import architecture_of
from svmgen.spec.options import NO_BUS

from ..wording import percent
from .adapting import tune_for_adapting
from .candidate import Candidate, Pretrained, can_be_built, holding, with_classifier
from .choice import Choice
from .evaluator import Evaluator
from .freezing import freeze
from .importing import Importer
from .kernel_cores import kernel_core, most_feature_bits
from .sensitivity import at_sensitivity, check_learning, lean_to_sensitivity
from .settings import DEFAULT_MISMATCH, Settings, narrowest_design
from .tuning import Tuned, integer_bits, tune
from .widths import WidthSearch

log = logging.getLogger(__name__)


def choose_design(data: Any = None, settings: Settings | None = None, *, model: Any = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` gives the weights in place of training: a fitted
    linear classifier or pipeline of scikit-learn, or the path of a LIBLINEAR or linear LIBSVM model. With
    `Settings.kernel` it may have the RBF kernel, and is compressed to so many vectors.
    """
    foreign = None if model is None else read_imported(model)
    choice = choose(Evaluator(load_data(data), settings or Settings()), foreign)
    for caveat in choice.caveats:
        log.warning(caveat)
    return choice


def choose(evaluator: Evaluator, foreign: ForeignModel | None = None) -> Choice:
    settings = evaluator.settings
    if settings.adapt and foreign:
        raise InputError("--adapt needs weights that have not seen the rows that it replays, so leave --model out.")
    if settings.kernel is not None:
        from .kernels import choose_front_end  # which loads scikit-learn

        log.info("Training a kernel machine with few vectors")
        vectors = settings.kernel if isinstance(settings.kernel, int) else None
        return kernel_core(evaluator, choose_front_end(evaluator, vectors, foreign, most_feature_bits(evaluator)))
    if foreign and is_kernel(foreign):
        raise InputError(f"As {foreign.source} has the kernel 'rbf', it needs a kernel core: add --kernel J or auto.")
    template, imported = _template(evaluator), None
    if foreign is None:
        (tuned, in_float, candidates), loaded = _train(evaluator, template)
        weights, peak = loaded.weights, max(in_float.peak, np.abs(loaded.weights).max())
        int_bits, in_float = integer_bits(peak, settings.int_bits), in_float._replace(fold_weights=loaded.fold_weights)
        target = _target(settings, in_float.error, f"the validation {evaluator.metric} in floating point")
    else:
        importer = Importer(foreign, evaluator)
        target = _target(settings, importer.error, f"the imported model's {evaluator.metric} on the training rows")
        tuned, in_float, candidates = _tune(evaluator, template, importer.scalers(target))
        int_bits = integer_bits(in_float.peak, settings.int_bits)
        weights, imported = importer.weights(tuned.scaler, int_bits)
        loaded = Pretrained(weights, np.array([weights] * evaluator.folds().count), in_float.class_errors, imported)
    if not settings.frozen:
        check_learning(evaluator, in_float)

    split = evaluator.split(tuned.scaler)
    reference = imported.on_training if imported else None
    tuned = tuned.changed(bf=32, bw=32, int_bits=int_bits)
    search = WidthSearch(evaluator, weights, split.x_train, reference, tuned, in_float)
    if settings.frozen:
        classifier = search.classifier(target)
        uniform = replace(classifier, lanes=None, arith=settings.arith, class_weights=None)
        design, freezing = freeze(uniform, search, target)
        design = replace(design, **{name: getattr(template, name) for name in NO_BUS})
    else:
        (classifier, design), freezing = search.choose(target), None
    design = replace(design, pipeline=settings.pipeline)
    if settings.reset_to == "trained":
        design = holding(design, weights)
    return Choice(
        data=evaluator.data,
        settings=settings,
        split=split,
        model=evaluator.trained_model(Candidate(design, tuned.scaler), weights),
        start=loaded,
        target=target,
        candidates=candidates,
        validation_loss=in_float.loss,
        validation_error=in_float.error,
        class_errors=tuple(loaded.class_errors.tolist()),
        bound_widths=next(search.bound.widths(target)),
        measured_widths=(classifier.bx, classifier.bf),
        trials=tuple(search.trials),
        imported=imported,
        freezing=freezing,
    )


def _tune(evaluator: Evaluator, template: Design, scalers: Sequence[Scaler]) -> Tuned:
    tuned, given = tune(evaluator, template, scalers), evaluator.settings
    may_lean = given.min_sensitivity is not None and given.class_weight is None
    return lean_to_sensitivity(evaluator, tuned) if may_lean else tuned


def _train(evaluator: Evaluator, template: Design) -> tuple[Tuned, Pretrained]:
    """How to learn, and the weights to load."""
    if evaluator.settings.adapt:
        tuned = tune_for_adapting(evaluator, template)
        return tuned, cast(Pretrained, tuned.candidate.start)
    tuned = _tune(evaluator, template, evaluator.scalers)
    candidate, found, _ = tuned
    [weights] = evaluator.float_weights([candidate.design], evaluator.split(candidate.scaler))
    loaded = Pretrained(weights, found.fold_weights, found.class_errors)
    if evaluator.metric.min_sensitivity is not None:
        loaded = at_sensitivity(evaluator, candidate, loaded)
        if evaluator.settings.frozen:  # it keeps that bias, where a core that learns would move on to its own
            tuned = tuned._replace(validation=found._replace(error=float(loaded.class_errors[0])))
    return tuned, loaded


def _template(evaluator: Evaluator) -> Design:
    """The design that the strategies start from. Options that do not suit the data are refused before the search."""
    data, settings = evaluator.data, evaluator.settings
    template = replace(narrowest_design(settings, data), class_weights=evaluator.class_weights)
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
