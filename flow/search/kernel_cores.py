"""The strategy for `--kernel`: a front end with its weights, and then the learner that goes behind it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from svmgen.hdl.top import checked_census
from svmgen.model.golden.arrays import float_predictions
from svmgen.spec import Design, TargetError
from svmgen.spec.design import MAX_BF
from svmgen.spec.kernel import MAX_KERNEL_BX

from ..wording import percent
from .behind import KernelScaler
from .candidate import Candidate, Pretrained, can_be_built, holding, with_classifier
from .choice import Choice, first_to_pass
from .evaluator import Evaluator
from .metric import class_sizes
from .rules import guarded_rules
from .sensitivity import threshold_for
from .settings import DEFAULT_MISMATCH, narrowest_design
from .training import Start, starts_for_guarding
from .tuning import Tuned, integer_bits, tune
from .widths import LearningTrial, WidthSearch

if TYPE_CHECKING:
    from .kernels import FrontEndChoice


class _Learner(NamedTuple):
    """A whole core with its weights, and how its learning was tuned."""

    design: Design
    start: Pretrained
    trials: tuple[LearningTrial, ...] = ()
    tried: int = 1
    loss: float = math.nan


class _LearnerWidths(WidthSearch):
    """The kernel values have the table's bits, and the weights at least the template's."""

    def _classifiers(self, target: float, least_bx: int, least_bf: int) -> Iterator[Design]:
        template = self._template
        for bf in range(max(least_bf, template.bf), MAX_BF + 1):
            design = with_classifier(template, template.bx, bf)
            if not can_be_built(design):
                return
            if self.measured(design) <= target and self.keeps_sensitivity(design):
                yield design


def most_feature_bits(evaluator: Evaluator) -> int:
    return min(narrowest_design(evaluator.settings, evaluator.data).stream_bits or MAX_KERNEL_BX, MAX_KERNEL_BX)


def kernel_core(evaluator: Evaluator, front: "FrontEndChoice") -> Choice:
    """The core around a front end. One that learns gets its rates and weight bits as a linear core does."""
    settings, class_weights = evaluator.settings, None if evaluator.settings.frozen else evaluator.class_weights
    template = replace(narrowest_design(settings, evaluator.data), class_weights=class_weights)
    scaler = KernelScaler.of(front, replace(template, bf=front.bf, bw=front.bf, int_bits=front.int_bits))
    start, sizes = _loaded(evaluator, scaler), class_sizes(evaluator.y, evaluator.classes)
    error = float(evaluator.metric.figure(np.nan_to_num(start.class_errors) * sizes, sizes))
    if settings.error is not None and error > settings.error:
        raise TargetError(
            f"With {front.kernel.vectors:,} vectors, an error of {percent(settings.error)} cannot be met, but "
            f"{percent(math.ceil(1e4 * error) / 1e4)} can: ask for that, or give --kernel more."
        )
    if settings.frozen:
        return _choice(
            evaluator, front, _Learner(holding(scaler.whole, start.weights, frozen=True), start), start, error
        )
    checked_census(scaler.whole)  # what is too large at its narrowest is refused before any learning
    behind = evaluator.behind(scaler)
    if settings.guarded:
        # One that adapts trains its first weights on the kernel values too, fold by fold.
        own = [Start(scaler, start, behind.weightings)]
        starts = starts_for_guarding(behind, scaler.learner()) if settings.adapt else own
        rules: Iterable[Tuned] = guarded_rules(behind, scaler.learner(), starts)
    else:
        rules = [tune(behind, scaler.learner(), [scaler])]
    choices = (_choice(evaluator, front, _learning(behind, scaler, each, start), start, error) for each in rules)
    return first_to_pass(choices) if settings.guarded else next(choices)


def _choice(
    evaluator: Evaluator, front: "FrontEndChoice", learner: _Learner, start: Pretrained, error: float
) -> Choice:
    settings = evaluator.settings
    checked_census(learner.design)
    design = replace(learner.design, pipeline=settings.pipeline)
    return Choice(
        data=evaluator.data,
        settings=settings,
        split=evaluator.split(front.scaler),
        model=evaluator.trained_model(Candidate(design, front.scaler), learner.start.weights),
        validation_error=error,
        class_errors=tuple(start.class_errors.tolist()),
        imported=front.imported,
        front=front,
        start=replace(learner.start, front=front),
        target=DEFAULT_MISMATCH,
        candidates=learner.tried,
        validation_loss=learner.loss,
        bound_widths=(front.bx, front.bf),
        measured_widths=(front.bx, front.bf),
        trials=learner.trials,
    )


def _learning(behind: Evaluator, scaler: KernelScaler, tuned: Tuned, start: Pretrained) -> _Learner:
    """The narrowest learner that keeps to a rule that was tuned on the kernel values."""
    settings, front, (candidate, found, tried) = behind.settings, scaler.front, tuned
    int_bits = integer_bits(found.peak)
    if settings.adapt and candidate.start:
        start, least_bf = candidate.start, int_bits + 1
    else:  # the front end's weights keep every bit that they were trained with
        int_bits = max(int_bits, front.int_bits)
        least_bf = front.bf + int_bits - front.int_bits
    x, narrowest = scaler.transform(behind.x), candidate.changed(bf=least_bf, bw=least_bf, int_bits=int_bits)
    search = _LearnerWidths(behind, start.weights, x, float_predictions(start.weights, x), narrowest, found)
    design = scaler.joined(search.choose(DEFAULT_MISMATCH)[1])
    design = holding(design, start.weights) if settings.reset_to == "trained" else design
    return _Learner(design, start, tuple(search.trials), tried, found.loss)


def _loaded(evaluator: Evaluator, scaler: KernelScaler) -> Pretrained:
    """The front end's own weights, with the bias moved along their grid to meet any sensitivity."""
    front = scaler.front
    weights, class_errors = front.weights, np.array(front.class_errors)
    if evaluator.metric.min_sensitivity is not None:
        seen = scaler.transform(evaluator.x[evaluator.y > 0]) @ weights[:-1] + weights[-1]
        threshold, class_errors = threshold_for(evaluator, *front.held_out, seen)
        unit = 2.0 ** (front.int_bits + 1 - front.bf)
        weights = np.append(
            weights[:-1], min(math.ceil((weights[-1] - threshold) / unit) * unit, 2**front.int_bits - unit)
        )
    return Pretrained(weights, weights[None], class_errors, front.imported)
