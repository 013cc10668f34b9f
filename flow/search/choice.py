"""A chosen design: what led to it, its caveats, and how it does on the test rows."""

from dataclasses import dataclass, replace
from functools import cached_property

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split
from svmgen.model.data.dataset import Labels
from svmgen.model.golden.arrays import float_predictions
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design
from svmgen.spec.architectures import architecture_of
from svmgen.spec.design import MAX_BW

from ..wording import percent
from .candidate import can_be_built, core_predictions
from .evaluator import Evaluator
from .freezing import Freezing
from .importing import Imported
from .settings import Settings
from .widths import LearningTrial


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
        validation_loss, validation_error: The hinge loss and the error of floating-point SGD, as tuned.
        bound_widths: The cheapest (B_X, B_F) by the capped bound.
        measured_widths: The cheapest (B_X, B_F) whose measured mismatch meets the target too.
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
        rarest, two = float(self._evaluator.shares.min()), design.classes == 2
        if self.imported and (doubt := self.imported.doubt(self.validation_error)):
            found.append(doubt)
        found += self._evaluator.caveats(max(self.validation_error, self.trial.error if design.learns else 0))
        # Of many classes each is small, so only one with under half of an even share counts as rare.
        if self.target > rarest / 4 and (two or rarest < 0.5 / design.classes):
            found.append(
                f"The {'rarer' if two else 'rarest'} class has {percent(rarest)} of the rows, so a mismatch of "
                f"{percent(self.target)} can cost much of it: lower --mismatch."
            )
        if design.learns and not self.trial.tracks:
            advice = "try a smaller --gamma or a larger --lambda"
            if not can_be_built(replace(design, bw=min(max(each.bw for each in self.trials) + 1, MAX_BW))):
                advice = f"{architecture_of(design).size_advice}, as a wider core is past the size limits"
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
        design, split, evaluator = self.design, self.split, self._evaluator
        loaded, in_float = core_predictions(design, self.model.load_values, split.x_test), self.reference[1]
        rows, differing = len(loaded), int((loaded != in_float).sum())
        return HeldOut(
            rows=rows,
            float_error=evaluator.error(in_float, split.y_test),
            loaded_error=evaluator.error(loaded, split.y_test),
            learned_error=evaluator.test(design, {evaluator.seed: split})[0] if design.learns else None,
            mismatch=differing / rows,
            mismatch_interval=confidence_interval(differing, rows),
        )

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.data, self.settings)
