"""The learners: which corner cases and coverage points each has, and which of those a design can reach."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from svmgen.spec import Design

from ..reference import Reference
from ..stimulus import Points, signed_range
from ..transactions import IDLE, RESET, Cycle, Sample, Script, write_all
from .base import ChainPart
from .corners import arithmetic_corners, extreme_operands, label_for, single_bits, winners
from .field_corners import guard_corners, option_corners, scoring_most, scoring_zero

MARGIN_POINTS = {
    "score_zero": "The score is exactly 0.",
    "score_just_negative": "The score is one unit below 0.",
    "margin_below_one_positive": "Training with y = +1 at a margin one unit below 1.",
    "margin_exactly_one_positive": "Training with y = +1 at a margin of exactly 1.",
    "margin_above_one_positive": "Training with y = +1 at a margin one unit above 1.",
    "margin_below_one_negative": "Training with y = -1 at a margin one unit below 1.",
    "margin_exactly_one_negative": "Training with y = -1 at a margin of exactly 1.",
    "margin_above_one_negative": "Training with y = -1 at a margin one unit above 1.",
    "saturate_high": "An update is clamped at the largest weight.",
    "saturate_low": "An update is clamped at the most negative weight.",
    "predict_only": "A sample inside the margin is only predicted.",
}
_ARITHMETIC = {
    "most_negative_operands": "Every feature and every feature's weight is at its most negative value.",
    "most_negative_feature_negated": "A step with y = -1 negates the most negative feature.",
    **MARGIN_POINTS,
    "load_bias": "The bias is loaded.",
}
_CLASSES = {
    "tie_for_best": "Several classes share the largest score.",
    "last_class_wins": "The prediction is class K - 1.",
}
_GUARD = {
    "guard_stops_positive": "The guard stops a step with y = +1.",
    "guard_stops_negative": "The guard stops a step with y = -1.",
    "guard_releases": "A classifier at one limit of the guard steps toward the other.",
    "lean_returns_without_step": "A label outside the margin moves a classifier's lean toward zero.",
    "guard_ignores_prediction": "A prediction's label opposes a lean that is at its limit.",
}
_CLASS_WEIGHTS = {
    "largest_class_weight": "A step has the largest class weight.",
    "smallest_class_weight": "A step has the smallest class weight.",
}
_GAMMA = {
    "largest_gamma": "A step has a `gamma_shift` of 0.",
    "smallest_gamma": "A step has a `gamma_shift` of N - 1.",
    "gamma_shift_out_of_range": "A step has a `gamma_shift` of N or more.",
}
_KEPT = {"weights_kept": "A training sample is outside the margin of a classifier."}
_SOME_STEP = {"some_classifiers_step": "On one sample, some classifiers step and others do not."}
_RESTORED = {"restore_changes_all_bits": "A restore changes every bit of every weight."}
_UNREAD = {"unread_bits_set": "In a training sample, every bit that the core does not read is high."}
_DROPPED = {"load_dropped_feature": "A value other than zero is written to a dropped feature's weight."}
_ENDS = {
    "smallest_score": "A score is the smallest that its weights can give.",
    "largest_score": "A score is the largest that its weights can give.",
}
FIELD_POINTS: Points = [
    (lambda design: design.learns and design.classifiers > 1, _CLASSES),
    (lambda design: design.decay == "step", _KEPT),
    (lambda design: design.decay == "step" and design.classifiers > 1, _SOME_STEP),
    (lambda design: design.guard, _GUARD),
    (lambda design: design.restore, _RESTORED),
]
# These need a sample with suitable features, which a front end may not be able to give.
SOLVED_POINTS = {*_ARITHMETIC, *_KEPT, *_SOME_STEP, *_GUARD, "load_hides_saturation"} - {"load_bias"}


class LearningPart(ChainPart):
    """A learner that trains, parallel or folded. `CountingReference` counts its points."""

    points = (
        (lambda design: True, _ARITHMETIC),
        *FIELD_POINTS,
        (lambda design: design.class_weights, _CLASS_WEIGHTS),
        (lambda design: design.gamma_steps > 1, _GAMMA),
        (lambda design: min(design.read_bits) < design.learner_bx, _UNREAD),
        (lambda design: not all(design.has_weight), _DROPPED),
    )

    def corners(self) -> Script:
        yield from arithmetic_corners(self.design)
        yield from option_corners(self.design)
        yield from guard_corners(self.design, partial(scoring_zero, self.design), partial(scoring_most, self.design))

    def rough_corners(self) -> Script:
        design = self.design
        if design.classifiers > 1:
            yield RESET
            yield from write_all(design, [0] * design.weight_count if design.reset_weights else ())
            yield from winners(design)
        yield from extreme_operands(design)
        yield from option_corners(design)

    def impossible(self) -> set[str]:
        design = self.design
        bits, features, x_bits = design.classifier_bits, sum(design.has_weight) - 1, max(design.read_bits)
        always_inside = bits == x_bits == features == 1  # with one such product besides the bias, no score is beyond ±1
        impossible = {
            # With one feature and no integer bits, such short weights give no score just above 1.
            "margin_above_one_positive": (
                features == 1 and design.int_bits == 0 and (bits == 1 or (bits == 2 and x_bits > 1))
            ),
            # One-bit products are never negative, and the bias stops at -1.
            "margin_above_one_negative": bits == 1 and x_bits == 1,
            **{name: not happens for name, happens in _clamps(design, luck=True).items()},
            **dict.fromkeys(["weights_kept", "lean_returns_without_step"], always_inside),
            "some_classifiers_step": always_inside and not design.guard,
            "gamma_shift_out_of_range": design.gamma_steps == 1 << design.gamma_shift_bits,
        }
        return {name for name, holds in impossible.items() if holds}

    def undecided(self) -> set[str]:
        """With stochastic rounding some clamps happen only by chance."""
        sure, possible = (_clamps(self.design, luck) for luck in (False, True))
        return {name for name in sure if sure[name] != possible[name]}


def _clamps(design: Design, luck: bool) -> dict[str, bool]:
    """Whether the largest step outward from a limit is clamped, with the rounding at its most or its least helpful."""
    half_range = 1 << (design.bw - 1)
    step = Fraction(half_range, 1 << (design.int_bits + design.gamma_shift))
    decay = Fraction(1, 1 << (design.gamma_shift + design.lambda_shift))
    least = most = Fraction(design.rounding == "nearest", 2)
    if design.rounding == "stochastic":
        most = 1 - Fraction(1, 1 << design.rounding_bits)
    weights = design.class_weights or (1,) * design.classes
    heaviest, own = max(weights), weights[label_for(design, 0, 1)]
    low, own_low = (c * step - half_range * decay > (least if luck else most) for c in (heaviest, own))
    high = heaviest * step - (half_range - 1) * decay + (most if luck else least) >= 1
    # The directed case of a hidden clamp is a downward one, with the first classifier's own label. A step as large as
    # the largest weight can clamp others as well.
    hidden = low or high if luck else own_low and own * step < half_range
    return {"saturate_high": high, "saturate_low": low, "load_hides_saturation": hidden}


class FrozenPart(ChainPart):
    """A learner whose weights are built in, so that its corners lie in its features alone."""

    points = ((lambda design: not design.front_ends, _ENDS),)  # behind a front end, those ends are not known

    def corners(self) -> Script:
        yield from self.rough_corners()
        yield from single_bits(self.design)

    def rough_corners(self) -> Script:
        """The ends of each score, and a reset against samples in flight."""
        yield RESET
        for smallest, largest in self._extremes:
            yield from (smallest, largest)
            yield from [IDLE] * (self.design.pipeline + 1)
            yield from (smallest, Cycle(largest, reset=True), IDLE)

    def count_scores(self, hits: Counter[str], scores: Sequence[int]) -> None:
        for score, (smallest, largest) in zip(scores, self._ends, strict=True):
            hits["smallest_score"] += score == smallest
            hits["largest_score"] += score == largest

    @cached_property
    def _extremes(self) -> list[tuple[Sample, Sample]]:
        """For each classifier, the sample that gives its smallest score, and the one that gives its largest."""
        design, (lowest, highest) = self.design, signed_range(self.design.bx)
        negative = np.reshape([weight < 0 for weight in design.reset_weights or ()], (design.classifiers, -1))[:, :-1]
        smallest, largest = np.where(negative, highest, lowest).tolist(), np.where(negative, lowest, highest).tolist()
        return list(zip(map(Sample, smallest), map(Sample, largest), strict=True))

    @cached_property
    def _ends(self) -> list[list[int]]:
        reference = Reference(self.design)
        return [[reference.run(each).scores[row] for each in pair] for row, pair in enumerate(self._extremes)]
