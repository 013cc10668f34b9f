"""From a data set to a design. Test rows are set aside first, and are only looked at once all is chosen."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from svmgen.model.data import load_data
from svmgen.model.imported import is_kernel, read_imported
from svmgen.model.imported.foreign import ForeignModel
from svmgen.spec import Design, InputError, TargetError
from svmgen.spec.options import NO_BUS
from svmgen.util.errors import gathered, warn

from ..wording import percent
from .candidate import Candidate, Pretrained, can_be_built, holding, with_classifier
from .choice import Choice, first_to_pass
from .evaluator import Evaluator
from .freezing import freeze
from .importing import Importer
from .kernel_cores import kernel_core, most_feature_bits
from .rules import FROZEN_INSTEAD, NoLearnerError, guarded_rules
from .settings import DEFAULT_MISMATCH, Settings, narrowest_design, without_learning
from .settling import settled_metric
from .training import Start, starts_for_guarding, trained
from .tuning import Tuned, integer_bits, tune
from .widths import WidthSearch

if TYPE_CHECKING:
    from .kernels import FrontEndChoice

log = logging.getLogger(__name__)


def choose_design(data: Any = None, settings: Settings | None = None, *, model: Any = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` gives the weights in place of training: a fitted
    linear classifier or pipeline of scikit-learn, or the path of a LIBLINEAR or linear LIBSVM model. With
    `Settings.kernel` it may have the RBF kernel, and is compressed to so many vectors.
    """
    foreign = None if model is None else read_imported(model)
    data, settings = load_data(data), settings or Settings()
    with gathered() as heard:
        evaluator = Evaluator(data, replace(settings, metric=settled_metric(data, settings)))
        front = _front_end(evaluator, foreign)
        try:
            choice = _core(evaluator, foreign, front)
        except NoLearnerError as error:
            warn(f"{error} {FROZEN_INSTEAD}")
            choice = _core(Evaluator(data, without_learning(evaluator.settings)), foreign, front)
    choice = replace(choice, warnings=tuple(heard))
    for caveat in choice.findings:
        warn(caveat)
    return choice


def choose(evaluator: Evaluator, foreign: ForeignModel | None = None) -> Choice:
    """Raises `NoLearnerError` if the core must have a guard, and none passes the field trial."""
    return _core(evaluator, foreign, _front_end(evaluator, foreign))


def _front_end(evaluator: Evaluator, foreign: ForeignModel | None) -> "FrontEndChoice | None":
    settings = evaluator.settings
    if settings.adapt and foreign:
        raise InputError("--adapt needs weights that have not seen the rows that it replays, so leave --model out.")
    if settings.kernel is None:
        if foreign and is_kernel(foreign):
            raise InputError(
                f"As {foreign.source} has the kernel 'rbf', it needs a kernel core: add --kernel J or auto."
            )
        return None
    from .kernels import choose_front_end  # which loads scikit-learn

    log.info("Training a kernel machine with few vectors")
    vectors = settings.kernel if isinstance(settings.kernel, int) else None
    return choose_front_end(evaluator, vectors, foreign, most_feature_bits(evaluator))


def _core(evaluator: Evaluator, foreign: ForeignModel | None, front: "FrontEndChoice | None") -> Choice:
    if front:
        return kernel_core(evaluator, front)
    settings, template = evaluator.settings, _template(evaluator)
    if foreign:
        tuned, start, target = _imported(evaluator, template, foreign)
        if not settings.guarded:
            return _at_widths(evaluator, tuned, start, target)
        starts = [Start(tuned.candidate.scaler, start, evaluator.weightings)]
    elif settings.guarded:
        starts, target = starts_for_guarding(evaluator, template), None
    else:
        tuned, start = trained(evaluator, template, evaluator.scalers)
        if settings.min_sensitivity is not None:  # the core is frozen, so it keeps the bias that meets it
            tuned = tuned._replace(validation=tuned.validation._replace(error=float(start.class_errors[0])))
        return _at_widths(evaluator, tuned, start)
    rules = guarded_rules(evaluator, template, starts)
    return first_to_pass(_at_widths(evaluator, each, cast(Pretrained, each.candidate.start), target) for each in rules)


def _imported(evaluator: Evaluator, template: Design, foreign: ForeignModel) -> tuple[Tuned, Pretrained, float]:
    """How SGD would learn on a scaling that suits the model, the model's weights, and the target for the mismatch."""
    importer, settings = Importer(foreign, evaluator), evaluator.settings
    target = _target(settings, importer.error, f"the imported model's {evaluator.metric} on the training rows")
    tuned = tune(evaluator.factory, replace(template, guard=None), importer.scalers(target))
    weights, imported = importer.weights(tuned.candidate.scaler, integer_bits(tuned.validation.peak, settings.int_bits))
    in_folds = np.array([weights] * evaluator.folds().count)
    return tuned, Pretrained(weights, in_folds, tuned.validation.class_errors, imported), target


def _at_widths(evaluator: Evaluator, found: Tuned, loaded: Pretrained, target: float | None = None) -> Choice:
    """The narrowest core that holds these weights, and learns as the tuned candidate does."""
    settings, (tuned, in_float, candidates), weights, imported = (
        evaluator.settings,
        found,
        loaded.weights,
        loaded.imported,
    )
    if target is None:
        target = _target(settings, in_float.error, f"the validation {evaluator.metric} in floating point")
        in_float = in_float._replace(fold_weights=loaded.fold_weights)
    int_bits = integer_bits(max(in_float.peak, np.abs(weights).max()), settings.int_bits)
    split = evaluator.split(tuned.scaler)
    reference = imported.on_training if imported else None
    template, tuned = tuned.design, tuned.changed(bf=32, bw=32, int_bits=int_bits)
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


def _template(evaluator: Evaluator) -> Design:
    """The design that the strategies start from. Options that do not suit the data are refused before the search."""
    data, settings = evaluator.data, evaluator.settings
    template = replace(narrowest_design(settings, data), class_weights=evaluator.class_weights)
    if settings.frozen:
        # A folded stand-in keeps the limits of a learning core out of the search.
        return replace(template, lanes=1, arith="ripple")
    size, advice = f"{data.dim:,} features and {template.classes} classes", template.size_advice
    if not can_be_built(with_classifier(template, 1, 1)):
        raise InputError(f"This core is past the size limits at any width, with {size}: {advice}.")
    if not can_be_built(replace(template, bx=8, bf=8, bw=16)):
        warn("With %s, the size limits leave this core very few bits: %s.", size, advice)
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
