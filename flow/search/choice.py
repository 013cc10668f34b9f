"""The design that the bounds choose, and what led to it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from svmgen.spec.design import MAX_BW

from ..wording import percent
from .candidate import Pretrained, can_be_built
from .freezing import Freezing
from .recommendation import Recommendation
from .rules import NONE_PASSES, NoLearnerError
from .widths import LearningTrial


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Choice(Recommendation):
    """A chosen design, and what led to it. `test` says how it does, and `caveats` what to know before using it.

    Attributes:
        model: The design with its scaler and floating-point weights.
        start: Those weights, beside the ones that each fold trained.
        target: The mismatch that was aimed at.
        candidates: How many scalings and rates were tried.
        validation_loss, validation_error: The hinge loss and the metric of floating-point SGD, as tuned. For
            a guarded core the metric is that of the replays, and the loss is NaN.
        bound_widths: The cheapest (B_X, B_F) by the capped bound.
        measured_widths: The cheapest (B_X, B_F) whose measured mismatch meets the target too.
        trials: The widths at which learning was tried.
        imported: Where the weights came from, if they were not trained here.
        freezing: How the bits of a frozen core were found. It has no trials.
    """

    target: float
    candidates: int
    validation_loss: float
    bound_widths: tuple[int, int]
    measured_widths: tuple[int, int]
    trials: tuple[LearningTrial, ...]
    freezing: Freezing | None = None
    start: Pretrained | None = None

    @property
    def trial(self) -> LearningTrial:
        """How the chosen widths learned."""
        design = self.design
        chosen = design.learner_bx, design.bf, design.bw
        return next(each for each in self.trials if (each.bx, each.bf, each.bw) == chosen)

    @property
    def findings(self) -> list[str]:
        """The caveats that follow from the core's own figures."""
        design, found = self.design, []
        rarest, two = float(self.evaluator.shares.min()), design.classes == 2
        if self.imported and (
            doubt := self.imported.doubt(float(np.nansum(self.class_errors * self.evaluator.shares)))
        ):
            found.append(doubt)
        found += super().findings
        # Of many classes each is small, so only one with under half of an even share counts as rare.
        if (
            self.evaluator.metric.is_plain
            and not (self.front or self.unfit)
            and self.target > rarest / 4
            and (two or rarest < 0.5 / design.classes)
        ):
            found.append(
                f"The {'rarer' if two else 'rarest'} class has {percent(rarest)} of the rows, so a mismatch of "
                f"{percent(self.target)} can cost much of it: lower --mismatch."
            )
        if design.learns and not design.guard and not self.trial.tracks:
            advice = "try a smaller --gamma or a larger --lambda"
            if not can_be_built(replace(design, bw=min(max(each.bw for each in self.trials) + 1, MAX_BW))):
                advice = f"{design.size_advice}, as a wider core is past the size limits"
            found.append(
                "No width made learning on chip track floating point, so this is the closest: load the weights, "
                f"or {advice}."
            )
        return found

    def _worst_validation(self) -> float:
        return max(self.validation_error, self.trial.error if self.design.learns else 0)


def first_to_pass(choices: Iterable[Choice]) -> Choice:
    """The first of some guarded cores that passes the field trial, and keeps any sensitivity as it learns."""
    for choice in choices:
        if choice.trial.error <= 1 and choice.field_trial and choice.field_trial.passed:
            return choice
    raise NoLearnerError(NONE_PASSES)
