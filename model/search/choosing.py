"""The paper's method, from a data set to a design: it calls the other strategies in turn."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np

from svmgen.model.imported import is_kernel
from svmgen.model.imported.foreign import ForeignModel
from svmgen.spec import Design, InputError, TableFrontEnd, TargetError
from svmgen.spec.options import NO_BUS
from svmgen.util.errors import warn

from .candidate import Candidate, FrontEndChoice, Hardware, Pretrained, holding, with_classifier
from .choice import Choice, first_to_pass
from .evaluator import Evaluator
from .freezing import freeze
from .front_ends import learner_behind
from .guarding import NoLearnerError, guarded_rules
from .importing import Importer
from .metric import percent
from .settings import DEFAULT_MISMATCH, TABLE, Settings
from .training import Start, starts_for_guarding, trained, trained_together
from .tuning import Tuned, integer_bits, tune
from .widths import WidthSearch
from .window_table import WindowTable

log = logging.getLogger(__name__)

_TABLE_ALLOWANCE = (0.0025, 0.1)  # in error and as a share of it, that tables may lose to a kernel for their size


def choose(evaluator: Evaluator, hardware: Hardware, foreign: ForeignModel | None = None) -> Choice:
    """Raises `NoLearnerError` if the core must have a guard, and none passes the field trial."""
    return choose_learner(evaluator, hardware, foreign, choose_front_end(evaluator, hardware, foreign))


def choose_linear(evaluator: Evaluator, hardware: Hardware) -> Choice:
    """The core without a front end for the same job."""
    return choose(evaluator.variant(replace(evaluator.settings, error=None, pipeline=0, kernel=None)), hardware)


def choose_front_end(evaluator: Evaluator, hardware: Hardware, foreign: ForeignModel | None) -> FrontEndChoice | None:
    """The one that the settings ask for, if any."""
    if evaluator.settings.adapt and foreign:
        raise InputError("--adapt needs weights that have not seen the rows that it replays, so leave --model out.")
    match [each[-1] for each in front_ends(evaluator, hardware, foreign, several=False)]:
        case [kernel, tables]:
            errors = tables.validation_error, kernel.validation_error
            fits = tables_suffice(*errors, evaluator.allowance) and errors[0] <= (evaluator.settings.error or 1)
            is_comparable = evaluator.metric.min_sensitivity is None
            return replace(tables, rival=kernel) if fits and is_comparable else replace(kernel, rival=tables)
        case [only]:
            return only
    if foreign and is_kernel(foreign):
        raise InputError(f"As {foreign.source} has the kernel 'rbf', it needs a kernel core: add --kernel J or auto.")
    return None


def tables_suffice(error: float, kernel_error: float, allowance: float) -> bool:
    return error <= _TABLE_ALLOWANCE[0] * allowance + (1 + _TABLE_ALLOWANCE[1]) * kernel_error


def front_ends(
    evaluator: Evaluator, hardware: Hardware, foreign: ForeignModel | None, several: bool
) -> Iterator[Sequence[FrontEndChoice]]:
    """Those of each kind that the settings ask for. Each has its best last, and with `several` smaller ones too."""
    settings = evaluator.settings
    if settings.kernel not in (None, TABLE):
        from .kernel import choose_kernels  # which loads scikit-learn

        log.info("Training a kernel machine with few vectors")
        yield choose_kernels(evaluator, foreign, several)
    if settings.kernel == TABLE and foreign:
        raise InputError("Tables are trained on the data, so --model cannot go with --kernel table: give --kernel J.")
    if settings.tries_tables and not foreign:
        from .tables import choose_tables  # which loads Numba

        log.info("Training tables of growing size")
        try:
            found, recovery = choose_tables(evaluator, several), None
        except TargetError:
            if settings.kernel == TABLE:
                raise
            return
        if settings.adapt:
            with suppress(TargetError):
                recovery = choose_linear(evaluator, hardware).drift.recovered
        yield [replace(each, linear_recovery=recovery) for each in found]


def core_around(evaluator: Evaluator, hardware: Hardware, front: FrontEndChoice) -> Choice:
    """Tables give way to their rival if they cannot learn as they are asked to."""
    if not isinstance(front.part, TableFrontEnd):
        return learner_behind(evaluator, hardware, front)
    from .table_cores import table_core

    if not front.rival:
        return table_core(evaluator, hardware, cast(Any, front))
    with suppress(NoLearnerError):
        choice = table_core(evaluator, hardware, cast(Any, front))
        if front.linear_recovery is None or not choice.ignores_drift:
            return choice
    return learner_behind(evaluator, hardware, replace(front.rival, rival=replace(front, rival=None)))


def choose_learner(
    evaluator: Evaluator, hardware: Hardware, foreign: ForeignModel | None, front: FrontEndChoice | None
) -> Choice:
    """The rest of `choose`."""
    if front:
        return core_around(evaluator, hardware, front)
    settings, template = evaluator.settings, _template(evaluator, hardware)
    if foreign:
        tuned, start, target = _imported(evaluator, template, foreign)
        if not settings.guarded:
            return _at_widths(evaluator, hardware, tuned, start, target)
        starts = [Start(tuned.candidate.scaler, start, evaluator.weightings)]
    elif settings.guarded:
        starts, target = starts_for_guarding(evaluator, template), None
    else:
        tuned, start = trained(evaluator, template, evaluator.scalers)
        if settings.frozen and evaluator.classes > 2 and isinstance(evaluator.data, WindowTable):
            tuned, start = trained_together(evaluator, tuned, start)
        if settings.min_sensitivity is not None:  # the core is frozen, so it keeps the bias that meets it
            tuned = tuned._replace(validation=tuned.validation._replace(error=float(start.class_errors[0])))
        return _at_widths(evaluator, hardware, tuned, start)
    rules = guarded_rules(evaluator, template, starts)
    return first_to_pass(
        _at_widths(evaluator, hardware, each, cast(Pretrained, each.candidate.start), target) for each in rules
    )


def _imported(evaluator: Evaluator, template: Design, foreign: ForeignModel) -> tuple[Tuned, Pretrained, float]:
    """How SGD would learn on a scaling that suits the model, the model's weights, and the target for the mismatch."""
    importer, settings = Importer(foreign, evaluator), evaluator.settings
    target = _target(settings, importer.error, f"the imported model's {evaluator.metric} on the training rows")
    tuned = tune(evaluator.factory, replace(template, guard=None), importer.scalers(target))
    weights, imported = importer.weights(tuned.candidate.scaler, integer_bits(tuned.validation.peak, settings.int_bits))
    in_folds = np.array([weights] * evaluator.folds().count)
    return tuned, Pretrained(weights, in_folds, tuned.validation.class_errors, imported), target


def _at_widths(
    evaluator: Evaluator, hardware: Hardware, found: Tuned, loaded: Pretrained, target: float | None = None
) -> Choice:
    """The narrowest core that holds these weights, and learns as the tuned candidate does."""
    (tuned, in_float, candidates), settings, weights = found, evaluator.settings, loaded.weights
    if target is None:
        target = _target(settings, in_float.error, f"the validation {evaluator.metric} in floating point")
        in_float = in_float._replace(fold_weights=loaded.fold_weights)
    int_bits = integer_bits(max(in_float.peak, np.abs(weights).max()), settings.int_bits)
    x, reference = evaluator.split(tuned.scaler).x_train, loaded.imported.on_training if loaded.imported else None
    template, tuned = tuned.design, tuned.changed(bf=32, bw=32, int_bits=int_bits)
    search = WidthSearch(evaluator, weights, x, reference, hardware, tuned, in_float)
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
    return Choice.of(
        *(evaluator, hardware, Candidate(design, tuned.scaler, loaded), in_float.error, loaded.class_errors),
        target=target,
        candidates=candidates,
        validation_loss=in_float.loss,
        bound_widths=next(search.bound.widths(target)),
        measured_widths=(classifier.bx, classifier.bf),
        trials=tuple(search.trials),
        freezing=freezing,
    )


def _template(evaluator: Evaluator, hardware: Hardware) -> Design:
    """The design that the strategies start from. Options that do not suit the data are refused before the search."""
    data, settings = evaluator.data, evaluator.settings
    template = replace(settings.narrowest_design(data), class_weights=evaluator.class_weights)
    if settings.frozen:
        # A folded stand-in keeps the limits of a learning core out of the search.
        return replace(template, lanes=1, arith="ripple")
    size, advice = f"{data.dim:,} features and {template.classes} classes", template.size_advice
    if not hardware.fits(with_classifier(template, 1, 1)):
        raise InputError(f"This core is past the size limits at any width, with {size}: {advice}.")
    if not hardware.fits(replace(template, bx=8, bf=8, bw=16)):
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
