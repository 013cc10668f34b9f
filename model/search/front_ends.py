"""The learner that goes behind a front end, for which every strategy sees a linear core."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats, float_predictions
from svmgen.model.golden.front_end import real_learner_features
from svmgen.spec import Design, TargetError
from svmgen.spec.design import MAX_BF
from svmgen.spec.options import NO_BUS
from svmgen.spec.parameters import FRONT_ENDS

from .candidate import Candidate, FrontEndChoice, Hardware, Pretrained, holding, with_classifier
from .choice import Choice, first_to_pass
from .evaluator import Evaluator
from .guarding import guarded_rules
from .metric import class_sizes, percent
from .settings import DEFAULT_MISMATCH
from .training import Start, starts_for_guarding, threshold_for
from .tuning import Tuned, integer_bits, tune
from .widths import WidthSearch


@dataclass(frozen=True, eq=False)
class _FrontEndScaler(Scaler):
    """The host's scaler and the front end of `whole`, behind which every strategy sees a linear core."""

    whole: Design

    def transform(self, x: ArrayLike) -> Floats:
        return real_learner_features(self.whole, super().transform(x))

    def joined(self, learner: Design) -> Design:
        """The whole core around a learner that was chosen."""
        outside = ("dim", "bx", "lanes", *FRONT_ENDS, *NO_BUS)
        return replace(learner, **{name: getattr(self.whole, name) for name in outside})


class _LearnerWidths(WidthSearch):
    """The front end's outputs have their own bits, and the weights at least the template's."""

    def _classifiers(self, target: float, least_bx: int, least_bf: int) -> Iterator[Design]:
        template = self._template
        for bf in range(max(least_bf, template.bf), MAX_BF + 1):
            design = with_classifier(template, template.bx, bf)
            if not self.hardware.fits(design):
                return
            if self.measured(design) <= target and self.keeps_sensitivity(design):
                yield design


def learner_behind(evaluator: Evaluator, hardware: Hardware, front: FrontEndChoice) -> Choice:
    """The core around a front end. One that learns gets its rates and weight bits as a linear core does."""
    settings, sizes = evaluator.settings, class_sizes(evaluator.y, evaluator.classes)
    whole = replace(settings.narrowest_design(evaluator.data), bw=front.bf, **front.design_fields)
    whole = replace(whole, class_weights=None if settings.frozen else evaluator.class_weights)
    scaler = _FrontEndScaler(front.scaler.scaling, front.scaler.offset, front.scaler.gain, whole)
    loaded = _loaded(evaluator, front, scaler)
    error = float(evaluator.metric.figure(np.nan_to_num(loaded.class_errors) * sizes, sizes))
    check_error(evaluator, front, error)

    def choice(design: Design, start: Pretrained, **facts: Any) -> Choice:
        hardware.check_size(design)
        shipped = Candidate(replace(design, pipeline=settings.pipeline), front.scaler, replace(start, front=front))
        widths = dict.fromkeys(("bound_widths", "measured_widths"), (front.bx, front.bf))
        return Choice.of(evaluator, hardware, shipped, error, loaded.class_errors, **facts | widths)

    if settings.frozen:
        return choice(holding(whole, loaded.weights, frozen=True), loaded, target=DEFAULT_MISMATCH)
    hardware.check_size(whole)  # what is too large at its narrowest is refused before any learning
    behind, x = evaluator.variant(settings, [scaler]), scaler.transform(evaluator.x)

    def narrowest(tuned: Tuned) -> Choice:
        """The narrowest learner that keeps to a rule that was tuned on the front end's outputs."""
        (candidate, found, tried), int_bits = tuned, integer_bits(tuned.validation.peak)
        if settings.adapt and candidate.start:
            start, least_bf = candidate.start, int_bits + 1
        else:  # the front end's weights keep every bit that they were trained with
            start, int_bits = loaded, max(int_bits, front.int_bits)
            least_bf = front.bf + int_bits - front.int_bits
        least = candidate.changed(bf=least_bf, bw=least_bf, int_bits=int_bits)
        search = _LearnerWidths(behind, start.weights, x, float_predictions(start.weights, x), hardware, least, found)
        design = scaler.joined(search.choose(DEFAULT_MISMATCH)[1])
        design = holding(design, start.weights) if settings.reset_to == "trained" else design
        facts = {"trials": tuple(search.trials), "candidates": tried, "validation_loss": found.loss}
        return choice(design, start, target=DEFAULT_MISMATCH, **facts)

    if not settings.guarded:
        return narrowest(tune(behind, whole.linear, [scaler]))
    # One that adapts trains its first weights on the front end's outputs too, fold by fold.
    starts = starts_for_guarding(behind, whole.linear) if settings.adapt else [Start(scaler, loaded, behind.weightings)]
    return first_to_pass(map(narrowest, guarded_rules(behind, whole.linear, starts)))


def check_error(evaluator: Evaluator, front: FrontEndChoice, error: float) -> None:
    if (wanted := evaluator.settings.error) is not None and error > wanted:
        raise TargetError(
            f"With {front.part.option_text}, an error of {percent(wanted)} cannot be met, but "
            f"{percent(math.ceil(1e4 * error) / 1e4)} can: ask for that, or {front.advice}."
        )


def _loaded(evaluator: Evaluator, front: FrontEndChoice, scaler: Scaler) -> Pretrained:
    """The front end's own weights, with the bias moved along their grid to meet any sensitivity."""
    weights, class_errors = front.weights, np.array(front.class_errors)
    if evaluator.metric.min_sensitivity is not None:
        seen = scaler.transform(evaluator.x[evaluator.y == 1]) @ weights[:-1] + weights[-1]
        threshold, class_errors = threshold_for(evaluator, *front.held_out, seen)
        unit = 2.0 ** (front.int_bits + 1 - front.bf)
        weights = np.append(
            weights[:-1], min(math.ceil((weights[-1] - threshold) / unit) * unit, 2**front.int_bits - unit)
        )
    return Pretrained(weights, weights[None], class_errors, front.imported)
