"""A recording in the golden model: frozen, adapting, and against repeating the last label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.arrays import Integers, Labels, row_slices
from svmgen.model.golden.schedule import Recording
from svmgen.model.trained import TrainedModel

from .field_trial import FULL, FieldRows, FieldTrial
from .metric import Metric, Rows, Tally, percent, rows_by_group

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

    @property
    def helps(self) -> bool:
        """Whether adapting clearly lowers the error or the balanced error."""
        frozen, adapting, _ = self.overall
        return _lowers(frozen.error, adapting.error) or _lowers(frozen.balanced_error, adapting.balanced_error)

    @property
    def verdict(self) -> str:
        """What adapting does, beside a frozen core and beside having none."""
        frozen, adapting, last_label = self.overall
        change = (
            f"the error goes from {percent(frozen.error)} to {percent(adapting.error)}, and the balanced error from "
            f"{percent(frozen.balanced_error)} to {percent(adapting.balanced_error)}"
        )
        harms = _lowers(adapting.error, frozen.error) or _lowers(adapting.balanced_error, frozen.balanced_error)
        if harms and not self.helps:
            sentences = [f"Adapting does harm on these rows, so a frozen core would do better: {change}."]
        elif not self.helps:
            sentences = [f"Adapting does not help on these rows, so a frozen core would do as well: {change}."]
        elif harms:
            sentences = [f"Adapting trades one class for another on these rows: {change}."]
        else:
            sentences = [f"Adapting does better than a frozen core on these rows: {change}."]
        if np.count_nonzero(adapting.rows) == 1:
            sentences.append("They have only one class, so they cannot show what the core forgets of the others.")
        guess = 1 - max(adapting.rows) / sum(adapting.rows)
        if adapting.error >= guess > 0:
            sentences += [
                f"Always giving the commonest label errs on only {percent(guess)}, so judge it by its recall."
            ]
        if last_label.error <= adapting.error > 0:
            sentences.append(f"Repeating the last label needs no core, and errs on {percent(last_label.error)}.")
        return " ".join(sentences)


class Replay:
    """Quantised rows in time order, ready to replay. `recording` has them group by group, in this `order`."""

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
        order = self.order = np.concatenate(list(parts.values()))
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
            [core.classify(x[part]) for part in row_slices(len(x), x.shape[1] + len(self._model.classes))]
        )

    def _tally(self, predictions: Labels, rows: Rows | slice | NDArray[np.bool_] = slice(None)) -> Tally:
        return Tally.of(predictions[rows], self.recording.y[rows], len(self._model.classes))


def _lowers(before: float, after: float) -> bool:
    return before - after > max(0.005, 0.05 * before)
