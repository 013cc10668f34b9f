"""From a data set to a design. Test rows are set aside first, and are only looked at once all is chosen."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.model.data import Dataset, Split, load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.golden import FloatSVM, quantise_weights, sample_order
from svmgen.model.golden.arrays import Floats, float_predictions
from svmgen.model.imported import read_imported
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError, TargetError

from ..wording import percent
from .choice import Choice
from .folds import PARTS, Folds, checkpoints, default_samples, train_through
from .frozen import freeze
from .importing import Importer
from .settings import DEFAULT_MISMATCH, Settings, narrowest_design
from .tuning import Candidate, integer_bits, tune
from .widths import WidthSearch, can_be_built, size_advice, with_classifier

log = logging.getLogger(__name__)


def choose_design(data: Any = None, settings: Settings | None = None, *, model: Any = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` gives the weights in place of training: a fitted
    linear classifier or pipeline of scikit-learn, or the path of a LIBLINEAR or linear LIBSVM model.
    """
    foreign = None if model is None else read_imported(model)
    data, settings = load_data(data), settings or Settings()
    unscaled, y, unscaled_test, _ = unscaled_split(data, settings.seed)
    check_rows(data, unscaled)
    template = _template(data, settings)
    samples = settings.samples or default_samples(len(y))
    folds = Folds(y, samples, settings.seed, template.classes)

    imported = None
    if foreign is None:
        tuned, candidates = tune(unscaled, folds, settings)
        split = data.split(tuned.scaler, settings.seed)
        weights = _mean_weights(tuned, split, template.classes, samples, settings.seed)
        int_bits = _int_bits(settings, max(tuned.peak, np.abs(weights).max()))
        target = _target(settings, tuned.error, "the validation error in floating point")
    else:
        importer = Importer(foreign, data, unscaled, y)
        target = _target(settings, importer.error, "the imported model's error on the training rows")
        tuned, candidates = tune(unscaled, folds, settings, importer.scalers(settings, target))
        split = data.split(tuned.scaler, settings.seed)
        int_bits = _int_bits(settings, tuned.peak)
        weights, imported = importer.weights(tuned.scaler, int_bits, unscaled_test)

    template = replace(template, bf=32, bw=32, gamma=tuned.gamma, lambda_=tuned.lambda_, int_bits=int_bits)
    search = WidthSearch(template, weights, split.x_train, folds, tuned, imported.on_training if imported else None)
    if settings.frozen:
        classifier = search.classifier(target)
        uniform = replace(classifier, lanes=None, arith=settings.arith)
        reference = imported.on_training if imported else float_predictions(weights, split.x_train)
        design, freezing = freeze(uniform, weights, split.x_train, reference, target)
    else:
        (classifier, design), freezing = search.choose(target), None
    if settings.reset_to == "trained":
        design = replace(design, reset_weights=tuple(quantise_weights(design, weights).ravel().tolist()))
    trained = TrainedModel(
        design=design,
        classes=data.classes,
        columns=data.columns,
        file_columns=data.file_columns,
        label_position=data.label_position,
        read_options=data.read_options,
        scaler=tuned.scaler,
        weights=weights,
        samples=samples,
        seed=settings.seed,
    )
    choice = Choice(
        data=data,
        settings=settings,
        split=split,
        model=trained,
        target=target,
        candidates=candidates,
        validation_loss=tuned.loss,
        validation_error=tuned.error,
        bound_widths=next(search.bound.widths(target)),
        measured_widths=(classifier.bx, classifier.bf),
        trials=tuple(search.trials),
        imported=imported,
        freezing=freezing,
    )
    for caveat in choice.caveats:
        log.warning(caveat)
    return choice


def check_rows(data: Dataset, x: Floats) -> None:
    if len(x) < 2 * PARTS:
        raise InputError(f"{data.source} has {len(x)} training rows, and choosing a design needs {2 * PARTS}.")
    if (x == x[0]).all():
        raise InputError(f"{data.source} has no feature that varies, so there is nothing to learn from.")


def _template(data: Dataset, settings: Settings) -> Design:
    """The options on this data. What does not suit it is refused now, and not after the search."""
    classes = len(data.classes)
    if settings.classes not in (None, classes):
        raise InputError(
            f"--classes is {settings.classes}, but the label column {data.label!r} of {data.source} has {classes} "
            "values: leave --classes out, or check --label."
        )
    template = narrowest_design(settings, data.dim, classes)
    if settings.frozen:
        # A folded stand-in keeps the limits of a learning core out of the search.
        return replace(template, lanes=1, arith="ripple")
    size, advice = f"{data.dim:,} features and {classes} classes", size_advice(template)
    if not can_be_built(with_classifier(template, 1, 1)):
        raise InputError(f"This core is past the size limits at any width, with {size}: {advice}.")
    if not can_be_built(replace(template, bx=8, bf=8, bw=16)):
        log.warning("With %s, the size limits leave this core very few bits: %s.", size, advice)
    return template


def _mean_weights(tuned: Candidate, split: Split, classes: int, samples: int, seed: int) -> Floats:
    """The floating-point model: SGD on all training rows, averaged over its last quarter."""
    x, y = split.x_train, split.y_train
    model = FloatSVM(x.shape[1], tuned.gamma, tuned.lambda_, classes=classes)
    pauses = train_through(model, x, y, sample_order(len(y), samples, seed), checkpoints(samples))
    return np.asarray(np.mean([model.weights.copy() for _ in pauses], axis=0))


def _int_bits(settings: Settings, peak: float) -> int:
    return integer_bits(peak) if settings.int_bits is None else settings.int_bits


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
