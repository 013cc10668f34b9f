"""The strategy that chooses the widths: B_X and B_F by the bound on the mismatch, and B_W by trying to learn."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from svmgen.model.bounds import MismatchBound
from svmgen.model.golden import quantise_weights
from svmgen.model.golden.arrays import Floats, Labels
from svmgen.spec import Design, TargetError
from svmgen.spec.design import MAX_BF, MAX_BW, MAX_BX

from .candidate import Candidate, Hardware, core_predictions, mismatches, with_classifier
from .evaluator import Evaluator, Validation
from .field_trial import BRIEF, FULL
from .metric import class_sizes, sums_by_class

log = logging.getLogger(__name__)

# Learning on chip tracks floating point when its validation loss and error are within these.
LOSS_RATIO = 1.05
LOSS_FLOOR = 0.005
ERROR_GAP = 0.005
_AS_CLOSE = 1.02
_WIDTHS_AT_ONCE = 6
_EXTRA_BW = 18
_CLASSIFIER_RAISES = 3


@dataclass(frozen=True)
class LearningTrial:
    """How one set of widths learned on the validation rows. A replay has no `loss`, and leaves it NaN."""

    bx: int
    bf: int
    bw: int
    loss: float
    error: float
    tracks: bool


@dataclass(eq=False)
class LoadedCore:
    """Real weights, and how well a core holds them on the training rows, which x holds scaled.

    If they were imported, `reference` is what their own model predicts for x.
    """

    evaluator: Evaluator
    weights: Floats
    x: Floats
    reference: Labels | None

    def training_mismatch(self, design: Design) -> float:
        return self._share(mismatches([design], self.weights, self.x, self.reference)[0], self.evaluator.y)

    def keeps_sensitivity(self, design: Design) -> bool:
        """Whether the loaded core finds the share of alarms that was asked for, among the training rows."""
        if (wanted := self.evaluator.metric.min_sensitivity) is None:
            return True
        found = core_predictions(design, quantise_weights(design, self.weights), self.x[self.evaluator.y == 1])
        return bool(found.mean() >= wanted - 1e-12)

    def _share(self, differs: NDArray[np.bool_], y: Labels) -> float:
        classes = self.evaluator.classes
        return float(self.evaluator.metric.share(sums_by_class(differs, y, classes), class_sizes(y, classes)))


@dataclass(eq=False)
class WidthSearch(LoadedCore):
    """Finds the widths for a tuned candidate, which did as `in_float` in floating point. It sees only training rows."""

    hardware: Hardware
    tuned: Candidate
    in_float: Validation

    def __post_init__(self) -> None:
        self._template = self.tuned.design
        self._held_out = self.evaluator.folds().validation
        self._most_bx = min(self._template.stream_bits or MAX_BX, MAX_BX)
        self.bound = MismatchBound(self.weights, self.x, self._template.int_bits)
        self.trials: list[LearningTrial] = []

    def measured(self, design: Design) -> float:
        """The mismatch on the training rows, or on validation rows that the weights did not see if that is larger."""
        if self.reference is not None:
            return self.training_mismatch(design)
        folds = zip(self.in_float.fold_weights, self._held_out, strict=True)
        differs = np.concatenate([mismatches([design], weights, self.x[rows])[0] for weights, rows in folds])
        unseen = self._share(differs, self.evaluator.y[np.concatenate(self._held_out)])
        return max(self.training_mismatch(design), unseen)

    def classifier(self, target: float) -> Design:
        """The cheapest design for the mismatch alone."""
        if (design := next(self._classifiers(target, 1, 1), None)) is None:
            raise self._out_of_reach(target)
        return design

    def choose(self, target: float) -> tuple[Design, Design]:
        """The cheapest design for the mismatch alone, and the cheapest that also learns, or else comes closest."""
        classifier = self.classifier(target)
        design: Design | None = classifier
        for _ in range(_CLASSIFIER_RAISES + 1):
            if design is None or self._learns(design):
                break
            # More B_W did not help, so it is the classifier's rounding that disturbs learning.
            design = next(self._classifiers(target, design.bx + 1, design.bf + 1), None)
        distances = {trial: trial.error if math.isnan(trial.loss) else trial.loss for trial in self.trials}
        farthest = min(distances.values()) * _AS_CLOSE
        best = min(self.trials, key=lambda trial: (not trial.tracks, trial.error > 1, distances[trial] > farthest))
        return classifier, replace(self._template, bx=best.bx, bf=best.bf, bw=best.bw)

    def _classifiers(self, target: float, least_bx: int, least_bf: int) -> Iterator[Design]:
        # If the widest core misses, saturation is the cause, and a thousand others need no measuring.
        if self.measured(with_classifier(self._template, MAX_BX, MAX_BF)) > target:
            return
        for bx, bf in self.bound.widths(target):
            if least_bx <= bx <= self._most_bx and bf >= least_bf:
                design = with_classifier(self._template, bx, bf)
                if not self.hardware.fits(design):
                    return
                if self.measured(design) <= target and self.keeps_sensitivity(design):
                    yield design

    def _learns(self, classifier: Design) -> bool:
        """Try ever more B_W, until learning tracks floating point, and any guarded core passes the field trial.

        Each attempt joins `trials`.
        """
        most_loss = self.in_float.loss * LOSS_RATIO + LOSS_FLOOR * self.evaluator.allowance
        most_error = min(self.in_float.error + ERROR_GAP * self.evaluator.allowance, 1)  # above 1 misses a sensitivity
        # Equation (11) keeps a truncated step from vanishing, and a rounded one can do with fewer bits.
        least = classifier.bw if classifier.rounding == "truncate" else classifier.bf
        for first in range(least, classifier.bw + _EXTRA_BW, _WIDTHS_AT_ONCE):
            designs = [replace(classifier, bw=bw) for bw in range(first, min(first + _WIDTHS_AT_ONCE, MAX_BW + 1))]
            # A narrower core is smaller, so the first that fits answers for the rest.
            while designs and not self.hardware.fits(designs[-1]):
                designs.pop()
            if not designs:
                break
            log.info(
                "Learning at B_X = %d, B_F = %d and B_W = %d to %d", classifier.bx, classifier.bf, first, designs[-1].bw
            )
            candidates = [self.tuned._replace(design=design) for design in designs]
            for candidate, (error, loss, *_) in zip(candidates, self.evaluator.validate(candidates), strict=True):
                design, tracks = candidate.design, not loss > most_loss and error <= most_error
                if tracks and design.guard:
                    tracks = all(self.evaluator.field_trials([candidate], each)[0].passed for each in (BRIEF, FULL))
                self.trials.append(LearningTrial(design.bx, design.bf, design.bw, loss, error, tracks))
                if tracks:
                    return True
        return False

    def _out_of_reach(self, target: float) -> TargetError:
        int_bits, size_advice = self._template.int_bits, self._template.size_advice
        square = (with_classifier(self._template, min(bf, self._most_bx), bf) for bf in range(MAX_BF, int_bits, -1))
        widest = next(filter(self.hardware.fits, square), None)
        if widest is None:
            return TargetError(
                f"No core with {self._template.dim:,} features and this gamma is within the size limits: {size_advice}."
            )
        best = max(self.measured(widest), self.bound.per_sample(widest.bx, widest.bf))
        advice = ""
        if np.abs(self.weights).max() >= 2**int_bits:
            advice = f": the weights saturate, so raise --int-bits from {int_bits}"
        elif widest.bf < MAX_BF:
            advice = f": a wider core is past the size limits, so {size_advice}"
        elif widest.bx < MAX_BX:
            advice = ": a beat holds no wider feature, so raise --bus-width"
        can = f"{best * 1.05:.2g} can"  # raised, so that these two digits are met when given as the target
        return TargetError(f"A mismatch of {target:.3g} cannot be met, but {can}, within {widest.bx} bits{advice}.")
