"""The core around some tables. One that learns gets the narrowest counters that keep what training found."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from svmgen.model.tables.ensemble import TrainedTables, real
from svmgen.spec import Design

from .candidate import Candidate, Hardware, Pretrained, holding
from .choice import Choice
from .evaluator import Evaluator
from .field_trial import BRIEF
from .front_ends import check_error
from .guarding import NONE_PASSES, NoLearnerError
from .settings import DEFAULT_MISMATCH
from .tables import TableChoice, choose_tables
from .widths import LearningTrial

_WIDTHS = ((3, 4), (3, 5), (3, 6), (3, 8), (4, 7), (5, 8), (5, 10))  # B_F and B_W. A finer score wanders less.
_SLACK = 0.002  # the error that narrower counters may add
_TRIED_IN_FULL = 8


def table_core(evaluator: Evaluator, hardware: Hardware, front: TableChoice) -> Choice:
    """Raises `NoLearnerError` if the core must learn, and no counters pass the field trial."""
    if evaluator.settings.learns != front.recipe.learns:  # tables for learning have the wrong prices
        front = replace(choose_tables(evaluator)[-1], rival=front.rival)
    settings, start = evaluator.settings, Pretrained(front.weights, front.weights[None], np.array(front.class_errors))
    check_error(evaluator, front, front.validation_error)
    sizes: dict[str, Any] = {"bx": front.bx, "bf": front.bf, "bw": front.bf, "int_bits": front.int_bits}
    bare = replace(settings.narrowest_design(evaluator.data), **sizes)
    facts: dict[str, Any] = dict.fromkeys(("bound_widths", "measured_widths"), (front.bx, front.bf))
    if not settings.learns:
        values = tuple(front.trained.values.ravel().tolist())
        design = replace(bare, tables=front.part, frozen=True, reset_weights=values, pipeline=settings.pipeline)
    else:
        hardware.check_size(replace(bare, tables=front.part, bw=_WIDTHS[0][1]))
        design, facts["trials"] = _learner(evaluator, front, bare)
        weights = real(front.trained.values, design.int_bits)
        start = replace(start, weights=weights, fold_weights=weights[None])
        design = holding(design, weights) if settings.reset_to == "trained" else design
    hardware.check_size(design)
    shipped = Candidate(design, front.scaler, replace(start, front=front))
    return Choice.of(
        evaluator, hardware, shipped, front.validation_error, start.class_errors, target=DEFAULT_MISMATCH, **facts
    )


def _learner(evaluator: Evaluator, front: TableChoice, bare: Design) -> tuple[Design, tuple[LearningTrial, ...]]:
    """Each fold's own tables learn from its rows, so that no validation row has shaped what it judges."""
    # More integer bits make the margin smaller, so that fewer samples step.
    grid = list(itertools.product(_WIDTHS, range(front.bf)[::-1], evaluator.guards))

    def candidates(trained: TrainedTables) -> list[Candidate]:
        designs = (
            replace(bare, tables=trained.part, bf=bf, bw=bw, int_bits=bits, guard=guard)
            for (bf, bw), bits, guard in grid
        )
        return [Candidate(each, front.scaler).carrying(real(trained.values, each.int_bits)) for each in designs]

    shipped = candidates(front.trained)
    errors = dict(zip(shipped, evaluator.validate_by_fold(list(map(candidates, front.in_folds))).tolist(), strict=True))
    brief = zip(shipped, evaluator.field_trials(shipped, BRIEF), strict=True)
    hopeful = [each for each, trial in brief if trial.passed and errors[each] <= 1]  # more misses a sensitivity
    good = min((errors[each] for each in hopeful), default=0) + _SLACK * evaluator.allowance
    if not evaluator.settings.adapt:
        good = max(good, front.validation_error + _SLACK * evaluator.allowance)
    hopeful.sort(key=lambda each: max(errors[each], good))
    for first in range(0, len(hopeful), _TRIED_IN_FULL):
        batch = hopeful[first : first + _TRIED_IN_FULL]
        for each, trial in zip(batch, evaluator.field_trials(batch), strict=True):
            if trial.passed:
                design = each.design
                return design, (LearningTrial(design.learner_bx, design.bf, design.bw, np.nan, errors[each], True),)
    raise NoLearnerError(NONE_PASSES)
