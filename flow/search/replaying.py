"""Judges candidates that start from trained weights, by replaying rows that those weights have not seen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from svmgen.model.golden import FixedPointSVM, quantise_weights
from svmgen.model.golden.quantise import quantise
from svmgen.model.golden.recording import labelled_rows

from ..tally import rows_by_group
from .candidate import Candidate, Validation, batches
from .folds import Rows
from .metric import class_sizes, errors_by_class, sums_by_class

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

    def validate(self, candidates: Sequence[Candidate]) -> list[Validation]:
        """Each figure is that of the replays, in the worse order."""
        found: dict[Candidate, Validation] = {}
        for batch in batches(candidates, _AT_ONCE):
            found |= zip(batch, self._replayed(batch), strict=True)
        return [found[each] for each in candidates]

    def _replayed(self, batch: Sequence[Candidate]) -> list[Validation]:
        x = quantise(batch[0].scaler.transform(self._evaluator.x), batch[0].design.bx)
        evaluator, core = self._evaluator, FixedPointSVM([each.design for each in batch])
        starts = np.array([quantise_weights(design, start.fold_weights) for design, _, start in batch if start])
        peak, errors = np.abs(starts).reshape(len(batch), -1).max(axis=1), np.zeros(len(batch))
        for streams in self._orders:
            wrong, sizes = np.zeros((len(batch), evaluator.classes)), np.zeros(evaluator.classes)
            for fold, rows in streams:
                core.weights, core.lean, y = starts[:, fold % starts.shape[1]], 0, evaluator.y[rows]
                predictions = core.replay(x[rows], y, labelled_rows(len(rows), evaluator.settings.labels))
                wrong += sums_by_class(predictions != y, y, evaluator.classes)
                sizes += class_sizes(y, evaluator.classes)
                peak = np.maximum(peak, np.abs(core.weights).reshape(len(batch), -1).max(axis=1))
            errors = np.maximum(errors, evaluator.metric.figure(wrong, sizes))
        class_errors = errors_by_class(wrong, sizes)
        return list(map(Validation, errors.tolist(), [np.nan] * len(batch), starts, peak, class_errors))
