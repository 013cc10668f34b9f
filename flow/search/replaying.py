"""Judges candidates that start from trained weights, by replaying rows that those weights have not seen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from svmgen.model.golden import quantise_weights
from svmgen.model.golden.arrays import Floats, Integers
from svmgen.model.golden.compiled import quick_learner
from svmgen.model.golden.quantise import quantise
from svmgen.model.golden.recording import labelled_rows

from ..tally import rows_by_group
from .candidate import Candidate, Validation
from .folds import Rows
from .forgetting import DOMINANT_SHARE, FORGETTING_PRICE, MOST_FORGETTING, worst_forgetting
from .metric import class_sizes, sums_by_class

if TYPE_CHECKING:
    from .evaluator import Evaluator

_WORK = 16_000_000  # the rows that are replayed, times the weights
_LEAST_ROWS, _MOST_ROWS = 4000, 60_000
_AT_ONCE = 256


class Replayer:
    """The evaluator's folds as streams of rows. Each stream starts afresh from its fold's trained weights."""

    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator, data, groups = evaluator, evaluator.data, evaluator.groups
        streams: list[tuple[int, Rows]] = []
        for fold, later in enumerate(map(np.sort, evaluator.folds().later)):
            parts = [later] if groups is None else [later[rows] for rows in rows_by_group(groups[later]).values()]
            streams += [(fold, rows) for rows in parts]
        orders = [streams]
        if not data.ordered:
            # Nothing says that the rows are in time order, so a design must not depend on their long runs. A new
            # group can bring its classes in any order, so there the worse of the two counts.
            rng = np.random.default_rng([evaluator.seed, 3])
            shuffled = [(fold, rng.permutation(rows)) for fold, rows in streams]
            orders = [streams + shuffled] if groups is None else [streams, shuffled]
        affordable = np.clip(_WORK / (evaluator.classes * (data.dim + 1)), _LEAST_ROWS, _MOST_ROWS)
        kept = min(1.0, affordable / sum(len(rows) for order in orders for _, rows in order))
        self._orders = [[(fold, rows[: int(np.ceil(kept * len(rows)))]) for fold, rows in order] for order in orders]
        self.guards_recall = evaluator.shares.max() > DOMINANT_SHARE

    def validate(self, candidates: Sequence[Candidate]) -> list[Validation]:
        """Each figure is that of the replays, plus any forgetting beyond the limit. The candidates share B_X."""
        found: dict[Candidate, Validation] = {}
        for batch, x in self._batches(candidates):
            found |= zip(batch, self._replayed(batch, x), strict=True)
        return [found[each] for each in candidates]

    def forgetting(self, candidates: Sequence[Candidate]) -> dict[Candidate, float]:
        """The most recall that each candidate loses to the commonest class, or 0 if no class dominates."""
        batches = self._batches(candidates)
        return {each: lost for batch, x in batches for each, lost in zip(batch, self._lost(batch, x), strict=True)}

    def _batches(self, candidates: Sequence[Candidate]) -> list[tuple[list[Candidate], Integers]]:
        batches = []
        for scaler in dict.fromkeys(each.scaler for each in candidates):
            alike = [each for each in candidates if each.scaler is scaler]
            x = quantise(scaler.transform(self._evaluator.x), alike[0].design.bx)
            batches += [(alike[first : first + _AT_ONCE], x) for first in range(0, len(alike), _AT_ONCE)]
        return batches

    def _lost(self, batch: Sequence[Candidate], x: Integers) -> Floats:
        if not self.guards_recall:
            return np.zeros(len(batch))
        stored = np.array([quantise_weights(design, start.weights) for design, _, start in batch if start])
        return worst_forgetting([each.design for each in batch], stored, x, self._evaluator.y)

    def _replayed(self, batch: Sequence[Candidate], x: Integers) -> list[Validation]:
        evaluator, core = self._evaluator, quick_learner([each.design for each in batch])
        starts = np.array([quantise_weights(design, start.fold_weights) for design, _, start in batch if start])
        peak, errors = np.abs(starts).reshape(len(batch), -1).max(axis=1), np.zeros(len(batch))
        for streams in self._orders:
            wrong, sizes = np.zeros((len(batch), evaluator.classes)), np.zeros(evaluator.classes)
            for fold, rows in streams:
                core.weights, y = starts[:, fold], evaluator.y[rows]
                predictions = core.replay(x[rows], y, labelled_rows(len(rows), evaluator.settings.labels))
                wrong += sums_by_class(predictions != y, y, evaluator.classes)
                sizes += class_sizes(y, evaluator.classes)
                peak = np.maximum(peak, np.abs(core.weights).reshape(len(batch), -1).max(axis=1))
            errors = np.maximum(errors, evaluator.metric.figure(wrong, sizes))
        price = min(1.0, FORGETTING_PRICE * evaluator.metric.overall.guess(evaluator.shares)[0])
        errors += price * np.maximum(self._lost(batch, x) - MOST_FORGETTING, 0)
        class_errors = wrong / np.where(sizes, sizes, np.nan)
        return list(map(Validation, errors.tolist(), [np.nan] * len(batch), starts, peak, class_errors))
