"""The strategy for a guarded core: a grid of learning rules, judged by replays and the field trial at wide widths."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from svmgen.model.golden import real_weights
from svmgen.spec import Design, TargetError
from svmgen.spec.options import NO_BUS

from .candidate import Candidate, Pretrained
from .evaluator import Evaluator, Validation
from .field_trial import BRIEF, FULL, Effort
from .training import Start
from .tuning import Tuned

log = logging.getLogger(__name__)

_GAMMAS = [2.0**-shift for shift in range(1, 11)]
_LAMBDAS = [2.0**-7, 2.0**-13]
_WIDE: dict[str, Any] = {"bx": 12, "bf": 24, "bw": 32, "rounding": "nearest", "rounding_seed": 0}
_WIDE_INT_BITS = 8
_SLACK = 0.005  # replays this close to the best are as good
_STRAINS = (0.9, 0.6, 0.3)  # narrow numbers add noise, so a rule must pass with room to spare
_DOUBT = 1.5  # a factor for guessed strains
_AT_ONCE = 16
_PACING_ROWS = 200
NONE_PASSES = "None of the learning cores that were tried passes the field trial."


class NoLearnerError(TargetError):
    """No core that learns will do, though a frozen one may."""


def guarded_rules(evaluator: Evaluator, template: Design, starts: Sequence[Start]) -> Iterator[Tuned]:
    """The best start and rule that pass the field trial, and then ever safer ones. Validations hold real weights."""
    given = evaluator.settings
    int_bits = _WIDE_INT_BITS if given.int_bits is None else min(given.int_bits, 23)
    wide = replace(template, **NO_BUS, int_bits=int_bits, **_WIDE)
    # For adapting, larger weights stand in for smaller steps, and decay would only erase them.
    gammas, lambdas = (_GAMMAS[:7], _LAMBDAS[1:]) if given.adapt else (_GAMMAS, _LAMBDAS)
    grid: dict[str, Sequence[Any]] = {
        "gamma": [given.gamma] if given.gamma else gammas,
        "lambda_": [given.lambda_] if given.lambda_ else lambdas,
        "guard": evaluator.guards,
        "class_weights": evaluator.weightings,
    }
    designs = [replace(wide, **dict(zip(grid, each, strict=True))) for each in itertools.product(*grid.values())]
    if not given.gamma:  # the grid is of the largest step, which a class weight multiplies
        designs = [replace(each, gamma=each.gamma / 2 ** max(each.class_shifts)) for each in designs]
    candidates = [
        Candidate(design, scaler, weights)
        for scaler, weights, weightings in starts
        for design in designs
        if design.class_weights in weightings
    ]
    log.info("Replaying held-out rows with %s rules for learning", f"{len(candidates):,}")
    tried = dict(zip(candidates, evaluator.validate(candidates), strict=True))

    log.info("Putting the best rules through the field trial")
    ranking = _Ranking(evaluator, tried)
    for best in filter(None, map(ranking.best, _STRAINS)):
        peak = float(real_weights(best.design, tried[best].peak))
        found = tried[best]._replace(fold_weights=real_weights(best.design, tried[best].fold_weights), peak=peak)
        chosen = {key: getattr(best.design, key) for key in grid}
        yield Tuned(best._replace(design=replace(template, **chosen)), found, len(tried))


class _Ranking:
    """The candidates by their replays. Each goes through the trial only once all better ones have failed it."""

    def __init__(self, evaluator: Evaluator, tried: dict[Candidate, Validation]) -> None:
        self._evaluator, self._errors = evaluator, {each: found.error for each, found in tried.items()}
        # A figure above 1 misses a sensitivity.
        self._ranked = sorted((each for each in tried if self._errors[each] <= 1), key=self._errors.__getitem__)
        self._strains: dict[tuple[Candidate, Effort], float] = {}
        self._forgetting: dict[object, list[tuple[float, int, float]]] = defaultdict(list)

    def best(self, most_strain: float) -> Candidate | None:
        if (first := self._first(self._ranked, most_strain)) is None:
            return None
        most = self._errors[first] + _SLACK * self._evaluator.allowance
        good = [each for each in self._ranked if self._errors[each] <= most]
        # The field drifts further than the training rows do, so of equals the one that follows soonest wins.
        best = self._first(sorted(good, key=self._pace, reverse=True), most_strain)
        self._ranked = [each for each in self._ranked if each != best]
        return best

    def _pace(self, candidate: Candidate) -> float:
        """Roughly how far a run of one class soon moves the weights, against their size."""
        design, scaler, start = candidate
        x = scaler.transform(self._evaluator.x[:: len(self._evaluator.x) // _PACING_ROWS + 1])
        step = design.gamma * 2 ** np.mean(design.class_shifts) * np.linalg.norm(x)
        return float(step * math.sqrt(design.guard or 1) / np.linalg.norm(cast(Pretrained, start).weights))

    def _first(self, ranked: Sequence[Candidate], most_strain: float) -> Candidate | None:
        hopeful = (each for each in ranked if self._least_strain(each) <= _DOUBT * most_strain)
        while batch := list(itertools.islice(hopeful, _AT_ONCE)):
            for each in self._within(batch, BRIEF, most_strain):
                if self._within([each], FULL, most_strain):
                    return each
        return None

    def _least_strain(self, candidate: Candidate) -> float:
        """A guess from rules with the same start. Forgetting grows with the guard, and falls no faster than γ."""
        design, known = candidate.design, self._forgetting[candidate.start, candidate.design.class_weights]
        guard = design.guard or 0
        return max((each * min(design.gamma / gamma, 1) for gamma, limit, each in known if limit <= guard), default=0)

    def _within(self, batch: Sequence[Candidate], effort: Effort, most_strain: float) -> list[Candidate]:
        new = [each for each in batch if (each, effort) not in self._strains]
        for each, trial in zip(new, self._evaluator.field_trials(new, effort), strict=True):
            design, alone = each.design, max(stage.strain * (stage.kind == "alone") for stage in trial.stages)
            self._strains[each, effort] = trial.worst.strain
            self._forgetting[each.start, design.class_weights].append((design.gamma, design.guard or 0, alone))
        return [each for each in batch if self._strains[each, effort] <= most_strain]
