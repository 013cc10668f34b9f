"""A recording in the golden model: frozen, adapting, and against repeating the last label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.arrays import Integers, row_slices
from svmgen.model.golden.recording import Recording
from svmgen.model.trained import TrainedModel

from ..search.field_trial import FULL, FieldRows, FieldTrial
from ..search.folds import Rows
from ..search.metric import Metric
from ..tally import Tally, rows_by_group

PERIODS = 10


class Contest(NamedTuple):
    """The same rows as classified by the trained weights alone, by the core, and by the last label given."""

    frozen: Tally
    adapting: Tally
    last_label: Tally


@dataclass(frozen=True)
class Adaptation:
    """What learning in the field does for a recording.

    Attributes:
        classes: The labels, as the tallies number them.
        labels: The share of rows that the core was told the label of.
        overall: All rows.
        over_time: Each tenth of the rows. With groups, it is that tenth of every group.
        groups: Each group by its name, with the worst for the adapting core first.
        forgetting: For each class that has rows, all rows as the weights classify them after the worst run of that
            class alone. `overall.frozen` is the same before the run.
        field_trial: The field trial on these rows.
    """

    classes: tuple[str, ...]
    labels: float
    overall: Contest
    over_time: tuple[Contest, ...]
    groups: dict[str, Contest]
    forgetting: dict[str, Tally]
    field_trial: FieldTrial = field(compare=False)


class Rehearsal:
    """Quantised rows in time order, ready to replay. `recording` has them group by group."""

    def __init__(
        self,
        model: TrainedModel,
        x: Integers,
        y: Labels,
        groups: Labels | None,
        group_names: Sequence[str],
        *,
        labels: float,
    ) -> None:
        parts = {0: np.arange(len(y))} if groups is None else rows_by_group(groups)
        order = np.concatenate(list(parts.values()))
        self.recording = Recording.of(x[order], y[order], list(map(len, parts.values())), labels)
        self._model, self._labels = model, labels
        self._names = [] if groups is None else [group_names[group] for group in parts]

    def adaptation(self) -> Adaptation:
        recording, model = self.recording, self._model
        frozen = self._predictions(self._loaded())
        adapting, last_label, periods = np.empty((3, len(frozen)), np.int64)
        for part in recording.parts:
            x, y, labelled = recording.x[part], recording.y[part], recording.labelled[part]
            adapting[part] = self._loaded().replay(x, y, labelled)
            latest = np.maximum.accumulate(np.where(labelled, np.arange(len(y)), 0))
            last_label[part] = [frozen[part][0], *y[latest[:-1]]]  # before any label, it has the trained weights
            periods[part] = np.arange(len(y)) * PERIODS // len(y)

        def contest(rows: Rows | slice | NDArray[np.bool_]) -> Contest:
            return Contest(*(self._tally(each, rows) for each in (frozen, adapting, last_label)))

        groups = zip(self._names, map(contest, recording.parts), strict=False)
        rows = FieldRows(
            model.design, recording.x, recording.y, Metric(), model.samples, self._labels, FULL, are_new=True
        )
        [trial] = rows.trials([model.design], model.load_values[None])
        return Adaptation(
            classes=model.classes,
            labels=self._labels,
            overall=contest(slice(None)),
            over_time=tuple(contest(periods == each) for each in np.unique(periods)),
            groups=dict(sorted(groups, key=lambda each: -each[1].adapting.error)),
            forgetting={
                model.classes[each.fed]: self._tally(self._predictions(self._loaded(each.weights)))
                for each in trial.stages
                if each.fed is not None
            },
            field_trial=trial,
        )

    def _loaded(self, weights: Integers | None = None) -> FixedPointSVM:
        core = FixedPointSVM(self._model.design)
        core.weights = self._model.load_values if weights is None else weights
        return core

    def _predictions(self, core: FixedPointSVM) -> Labels:
        x = self.recording.x
        return np.concatenate(
            [core.predict(x[part]) for part in row_slices(len(x), x.shape[1] + len(self._model.classes))]
        )

    def _tally(self, predictions: Labels, rows: Rows | slice | NDArray[np.bool_] = slice(None)) -> Tally:
        return Tally.of(predictions[rows], self.recording.y[rows], len(self._model.classes))
