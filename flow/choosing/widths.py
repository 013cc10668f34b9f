"""Choosing B_X and B_F for the mismatch, and B_W for learning."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from svmgen.hdl.top import checked_census
from svmgen.model.bounds import MismatchBound, least_bw
from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, float_predictions, row_slices
from svmgen.spec import Design, InputError, TargetError
from svmgen.spec.architectures import architecture_of
from svmgen.spec.design import MAX_BF, MAX_BW, MAX_BX

from .folds import Folds
from .tuning import Candidate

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
    """How one set of widths learned on the validation rows."""

    bx: int
    bf: int
    bw: int
    loss: float
    error: float
    tracks: bool


def mismatches(
    designs: Sequence[Design], weights: Floats, x: Floats, reference: Labels | None = None
) -> NDArray[np.int64]:
    """For each design, on how many rows the loaded core differs from the weights in floating point, or `reference`."""
    cores = FixedPointSVM(designs)
    cores.weights = [quantise_weights(design, weights) for design in designs]
    reference = float_predictions(weights, x) if reference is None else reference
    counts = np.zeros(len(designs), np.int64)
    for part in row_slices(len(x), x.shape[1] + len(designs) * designs[0].classifiers):
        counts += (cores.predict(quantise_features(designs[0], x[part])) != reference[part]).sum(axis=1)
    return counts


def with_classifier(design: Design, bx: int, bf: int) -> Design:
    """The design at other widths, with B_W from equation (11). B_W < B_F would cut the loaded weights short.

    It learns from zero and has no bus, since reset weights and beats fit only some widths.
    """
    bw = min(max(least_bw(bx, design.gamma, design.int_bits), bf), MAX_BW)
    plain = replace(design, bus=None, bus_width=None, reset_weights=None, frozen=False, feature_bits=None)
    return replace(plain, bx=bx, bf=bf, bw=bw)


def can_be_built(design: Design) -> bool:
    try:
        checked_census(design)
    except InputError:
        return False
    return True


def size_advice(design: Design) -> str:
    return architecture_of(design).size_advice


class WidthSearch:
    """Sees only training rows: x holds them all, scaled, and `weights` were trained on them.

    For weights from elsewhere, `reference` holds what their own model predicts for x.
    """

    def __init__(
        self,
        template: Design,
        weights: Floats,
        x: Floats,
        folds: Folds,
        tuned: Candidate,
        reference: Labels | None = None,
    ) -> None:
        self._template, self._weights, self._x, self._folds, self._tuned = template, weights, x, folds, tuned
        self._fold_x = x[folds.rows]
        self._reference = reference
        self._most_bx = min(template.bus_width or MAX_BX, MAX_BX)
        self.bound = MismatchBound(weights, x, template.int_bits)
        self.trials: list[LearningTrial] = []

    def measured(self, design: Design) -> float:
        """The mismatch on the training rows, or on validation rows that the weights did not see if that is larger."""
        if self._reference is not None:
            return int(mismatches([design], self._weights, self._x, self._reference)[0]) / len(self._x)
        folds = zip(self._tuned.fold_weights, self._folds.validation, strict=True)
        unseen = sum(int(mismatches([design], weights, self._fold_x[rows])[0]) for weights, rows in folds)
        return max(int(mismatches([design], self._weights, self._x)[0]) / len(self._x), unseen / self._folds.size)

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
            if design is None:
                break
            if learner := self._learner(design):
                return classifier, self._on_bus(learner)
            # More B_W did not help, so it is the classifier's rounding that disturbs learning.
            design = next(self._classifiers(target, design.bx + 1, design.bf + 1), None)
        least_loss = min(trial.loss for trial in self.trials)
        closest = next(trial for trial in self.trials if trial.loss <= least_loss * _AS_CLOSE)
        return classifier, self._on_bus(replace(classifier, bx=closest.bx, bf=closest.bf, bw=closest.bw))

    def _on_bus(self, design: Design) -> Design:
        return replace(design, bus=self._template.bus, bus_width=self._template.bus_width)

    def _classifiers(self, target: float, least_bx: int, least_bf: int) -> Iterator[Design]:
        # If the widest core misses, saturation is the cause, and a thousand others need no measuring.
        if self.measured(with_classifier(self._template, MAX_BX, MAX_BF)) > target:
            return
        for bx, bf in self.bound.widths(target):
            if least_bx <= bx <= self._most_bx and bf >= least_bf:
                design = with_classifier(self._template, bx, bf)
                if not can_be_built(design):
                    return
                if self.measured(design) <= target:
                    yield design

    def _learner(self, classifier: Design) -> Design | None:
        x = quantise_features(classifier, self._fold_x)
        most_loss = self._tuned.loss * LOSS_RATIO + LOSS_FLOOR * self._folds.allowance
        most_error = self._tuned.error + ERROR_GAP * self._folds.allowance
        # Equation (11) keeps a truncated step from vanishing, and a rounded one can do with fewer bits.
        least = classifier.bw if classifier.rounding == "truncate" else classifier.bf
        for first in range(least, classifier.bw + _EXTRA_BW, _WIDTHS_AT_ONCE):
            wider = (replace(classifier, bw=bw) for bw in range(first, min(first + _WIDTHS_AT_ONCE, MAX_BW + 1)))
            if not (designs := list(filter(can_be_built, wider))):
                break
            log.info(
                "Learning at B_X = %d, B_F = %d and B_W = %d to %d", classifier.bx, classifier.bf, first, designs[-1].bw
            )
            cores = FixedPointSVM([design for design in designs for _ in range(self._folds.count)])
            trial = self._folds.run(cores, x, 2.0**classifier.score_fraction_bits)
            for design, loss, error in zip(designs, trial.loss.tolist(), trial.error.tolist(), strict=True):
                tracks = loss <= most_loss and error <= most_error
                self.trials.append(LearningTrial(design.bx, design.bf, design.bw, loss, error, tracks))
                if tracks:
                    return design
        return None

    def _out_of_reach(self, target: float) -> TargetError:
        int_bits = self._template.int_bits
        square = (with_classifier(self._template, min(bf, self._most_bx), bf) for bf in range(MAX_BF, int_bits, -1))
        widest = next(filter(can_be_built, square), None)
        if widest is None:
            return TargetError(
                f"No core with {self._template.dim:,} features and this gamma is within the size limits: "
                f"{size_advice(self._template)}."
            )
        best = max(self.measured(widest), self.bound.per_sample(widest.bx, widest.bf))
        advice = ""
        if np.abs(self._weights).max() >= 2**int_bits:
            advice = f": the weights saturate, so raise --int-bits from {int_bits}"
        elif widest.bf < MAX_BF:
            advice = f": a wider core is past the size limits, so {size_advice(widest)}"
        elif widest.bx < MAX_BX:
            advice = ": a beat holds no wider feature, so raise --bus-width"
        return TargetError(
            f"A mismatch of {target:.3g} cannot be met, but {_rounded_up(best)} can, within {widest.bx} bits{advice}."
        )


def _rounded_up(value: float) -> str:
    """Two digits that, given as the target, are met."""
    return f"{value * 1.05:.2g}"
