"""A chosen design: what led to it, its caveats, and how it does on the test rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split
from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.model.golden.arrays import float_predictions
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design
from svmgen.spec.design import MAX_BW

from ..wording import percent
from .folds import class_shares
from .frozen import Freezing
from .importing import Imported
from .settings import Settings
from .widths import LearningTrial, can_be_built, size_advice


@dataclass(frozen=True)
class HeldOut:
    """Error rates on the test rows. `mismatch` is the loaded core against floating point, with its 95% interval."""

    rows: int
    float_error: float
    loaded_error: float
    learned_error: float | None  # None for a frozen core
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
        imported: Where the weights came from, if they were not trained here.
        freezing: How the bits of a frozen core were found. It has no trials.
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
    imported: Imported | None = None
    freezing: Freezing | None = None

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
        design, found = self.design, []
        rarest, two = float(class_shares(self.split.y_train, design.classes).min()), design.classes == 2
        if self.imported and (doubt := self.imported.doubt(self.validation_error)):
            found.append(doubt)
        error = max(self.validation_error, self.trial.error if design.learns else 0)
        found += guessing_caveats(error, self.split.y_train, design.classes)
        # Of many classes each is small, so only one with under half of an even share counts as rare.
        if self.target > rarest / 4 and (two or rarest < 0.5 / design.classes):
            found.append(
                f"The {'rarer' if two else 'rarest'} class has {percent(rarest)} of the rows, so a mismatch of "
                f"{percent(self.target)} can cost much of it: lower --mismatch."
            )
        if design.learns and not self.trial.tracks:
            advice = "try a smaller --gamma or a larger --lambda"
            if not can_be_built(replace(design, bw=min(max(each.bw for each in self.trials) + 1, MAX_BW))):
                advice = f"{size_advice(design)}, as a wider core is past the size limits"
            found.append(
                "No width made learning on chip track floating point, so this is the closest: load the weights, "
                f"or {advice}."
            )
        return found

    @cached_property
    def reference(self) -> tuple[Labels, Labels]:
        """What floating point, or else the imported model, predicts for the training rows and for the test rows."""
        if self.imported:
            return self.imported.on_training, self.imported.on_test
        weights = self.model.weights
        return float_predictions(weights, self.split.x_train), float_predictions(weights, self.split.x_test)

    @cached_property
    def test(self) -> HeldOut:
        """The golden model's figures on the test rows. Learning starts from zero, whatever the core resets to."""
        design, model, split = self.design, self.model, self.split
        x, y = quantise_features(design, split.x_test), split.y_test
        core = FixedPointSVM(design)
        core.weights = model.load_values
        loaded, in_float = core.predict(x), self.reference[1]
        learned_error = None
        if design.learns:
            order = sample_order(len(split.y_train), model.samples, model.seed)
            learner = FixedPointSVM(replace(design, reset_weights=None))
            learner.fit(quantise_features(design, split.x_train), split.y_train, order)
            learned_error = float(np.mean(learner.predict(x) != y))
        differing = int(np.sum(loaded != in_float))
        return HeldOut(
            rows=len(y),
            float_error=float(np.mean(in_float != y)),
            loaded_error=float(np.mean(loaded != y)),
            learned_error=learned_error,
            mismatch=differing / len(y),
            mismatch_interval=confidence_interval(differing, len(y)),
        )


def guessing_caveats(validation_error: float, y: Labels, classes: int) -> list[str]:
    guessing = 1 - float(class_shares(y, classes).max())
    if validation_error <= 0.9 * guessing:
        return []
    return [
        f"A validation error of {percent(validation_error)} is hardly better than the {percent(guessing)} of always "
        f"giving the {'commoner' if classes == 2 else 'commonest'} label."
    ]
