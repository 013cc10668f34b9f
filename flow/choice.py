"""From a data set to a design. Test rows are set aside first, and are only looked at once all is chosen."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split, load_data
from svmgen.model.data.dataset import Labels, unscaled_split
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, sample_order
from svmgen.model.golden.arrays import Floats
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError, TargetError

from .folds import PARTS, Folds, checkpoints, minority, train_through
from .settings import DEFAULT_MISMATCH, Settings
from .tuning import Candidate, integer_bits, tune
from .widths import LearningTrial, WidthSearch, mismatches
from .wording import percent

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """Error rates on the test rows. `mismatch` is the loaded core against floating point, with its 95% interval."""

    rows: int
    float_error: float
    loaded_error: float
    learned_error: float
    mismatch: float
    mismatch_interval: tuple[float, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """A chosen design, and what led to it.

    Attributes:
        model: The design with its scaler and floating-point weights.
        target: The mismatch that was aimed at.
        candidates: How many scalings and rates were tried.
        validation_loss, validation_error: Those of floating-point SGD at the chosen ones.
        bound_widths: The cheapest (B_X, B_F) by the capped bound.
        measured_widths: The cheapest whose measured mismatch meets the target too.
        trials: The widths at which learning was tried.
    """

    data: Dataset
    settings: Settings
    split: Split
    model: TrainedModel
    target: float
    candidates: int
    validation_loss: float
    validation_error: float
    bound_widths: tuple[int, int]
    measured_widths: tuple[int, int]
    trials: tuple[LearningTrial, ...]

    @property
    def design(self) -> Design:
        """The core to generate."""
        return self.model.design

    @property
    def trial(self) -> LearningTrial:
        """How the chosen widths learned."""
        design = self.design
        return next(each for each in self.trials if (each.bx, each.bf, each.bw) == (design.bx, design.bf, design.bw))

    @property
    def caveats(self) -> list[str]:
        """What to know before using this core, from the training and validation rows."""
        rarer, found = minority(self.split.y_train), []
        if (error := max(self.validation_error, self.trial.error)) > 0.9 * rarer:
            found.append(
                f"A validation error of {percent(error)} is hardly better than the {percent(rarer)} of always "
                "giving the commoner label."
            )
        if self.target > rarer / 4:
            found.append(
                f"The rarer class has {percent(rarer)} of the rows, so a mismatch of {percent(self.target)} can "
                "cost much of it: lower --mismatch."
            )
        if not self.trial.tracks:
            found.append(
                "No width made learning on chip track floating point, so this is the closest: load the weights, "
                "or try a smaller --gamma or a larger --lambda."
            )
        return found

    @cached_property
    def test(self) -> HeldOut:
        """The golden model's figures on the test rows."""
        design, model, split = self.design, self.model, self.split
        x, y = quantise_features(design, split.x_test), split.y_test
        loaded, in_float = FixedPointSVM(design), FloatSVM(design.dim)
        loaded.weights, in_float.weights = model.load_values, model.weights
        order = sample_order(len(split.y_train), model.samples, model.seed)
        learned = FixedPointSVM(design).fit(quantise_features(design, split.x_train), split.y_train, order)
        differing = int(mismatches([design], model.weights, split.x_test)[0])
        return HeldOut(
            rows=len(y),
            float_error=float(np.mean(in_float.predict(split.x_test) != y)),
            loaded_error=float(np.mean(loaded.predict(x) != y)),
            learned_error=float(np.mean(learned.predict(x) != y)),
            mismatch=differing / len(y),
            mismatch_interval=confidence_interval(differing, len(y)),
        )


def choose_design(data: Any = None, settings: Settings | None = None) -> Choice:
    """Choose the scaling, γ, λ, integer bits and the three widths. Raises `TargetError` if no core will do.

    `data` is a `Dataset`, or anything that `load_data` takes.
    """
    data, settings = load_data(data), settings or Settings()
    unscaled, y, _, _ = unscaled_split(data, settings.seed)
    if len(y) < 2 * PARTS:
        raise InputError(f"{data.source} has {len(y)} training rows, and choosing a design needs {2 * PARTS}.")
    if (unscaled == unscaled[0]).all():
        raise InputError(f"{data.source} has no feature that varies, so there is nothing to learn from.")
    samples = settings.samples or min(max(10 * len(y), 10_000), 100_000)
    folds = Folds(y, samples, settings.seed)

    tuned, candidates = tune(unscaled, folds, settings)
    split = data.split(tuned.scaler, settings.seed)
    weights = _mean_weights(tuned, split.x_train, y, samples, settings.seed)
    int_bits = settings.int_bits
    if int_bits is None:
        int_bits = integer_bits(max(tuned.peak, np.abs(weights).max()))
    target = _target(settings, tuned)

    template = Design(
        dim=data.dim,
        bx=1,
        bf=32,
        bw=32,
        gamma=tuned.gamma,
        lambda_=tuned.lambda_,
        int_bits=int_bits,
        name=settings.name,
    )
    search = WidthSearch(template, weights, split.x_train, folds, tuned)
    classifier, design = search.choose(target)
    model = TrainedModel(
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
        model=model,
        target=target,
        candidates=candidates,
        validation_loss=tuned.loss,
        validation_error=tuned.error,
        bound_widths=next(search.bound.widths(target)),
        measured_widths=(classifier.bx, classifier.bf),
        trials=tuple(search.trials),
    )
    for caveat in choice.caveats:
        log.warning(caveat)
    return choice


def _mean_weights(tuned: Candidate, x: Floats, y: Labels, samples: int, seed: int) -> Floats:
    """The floating-point model: SGD on all training rows, averaged over its last quarter."""
    model = FloatSVM(x.shape[1], tuned.gamma, tuned.lambda_)
    pauses = train_through(model, x, y, sample_order(len(y), samples, seed), checkpoints(samples))
    return np.asarray(np.mean([model.weights.copy() for _ in pauses], axis=0))


def _target(settings: Settings, tuned: Candidate) -> float:
    if settings.error is None:
        return DEFAULT_MISMATCH if settings.mismatch is None else settings.mismatch
    if settings.error <= tuned.error:
        raise TargetError(
            f"An error of {percent(settings.error)} cannot be met, but any above {percent(tuned.error)} can, "
            "which is the validation error in floating point."
        )
    allowance = settings.error - tuned.error  # equation (10)
    return allowance if settings.mismatch is None else min(allowance, settings.mismatch)
