"""Recordings as a table of window features, on which every other search works, and the way back to a whole core."""

import logging
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from svmgen.model.data import Column, Dataset, Recordings, Scaler, Scaling
from svmgen.model.data.layout import Layout
from svmgen.model.data.recordings import Windows, WindowSplit
from svmgen.model.golden.arrays import Floats
from svmgen.model.golden.window import measured
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError, WindowFrontEnd
from svmgen.spec.options import NO_BUS

from .metric import Metric
from .settings import Settings
from .window_features import FeatureSet, growing_sets

log = logging.getLogger(__name__)

_LONGEST_SECONDS = 5.0  # that "auto" makes a user wait for a result
_MOST_MIXED = 0.25  # of the windows, which "auto" may leave out for their labels


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowTable(Dataset):
    """A row for each window, with a column for each feature that was chosen, before its scaler.

    Attributes:
        recordings, seed: Where the windows came from, and the seed that held some out.
        tried: The best features for each length of window that was tried.
        chosen: The best of those.
    """

    recordings: Recordings
    seed: int
    tried: tuple[FeatureSet, ...]
    chosen: FeatureSet

    @property
    def windows(self) -> WindowSplit:
        """The raw samples of its rows."""
        return self.recordings.split(self.chosen.samples, self.seed)

    def fitted(self, scaling: Scaling, x: Floats) -> Scaler:
        """The nearest scaler that needs only a subtraction and a shift."""
        exact = scaling.fit(x)
        return replace(exact, offset=np.round(exact.offset), gain=np.exp2(np.round(np.log2(exact.gain))))

    def whole(self, design: Design, scaler: Scaler) -> Design:
        """The design behind a window that gives it just what `quantise_features` makes of the scaled rows."""
        rounded_to = design.feature_bits if design.feature_bits and not design.learns else (design.bx,) * design.dim
        ranges, features = (-np.log2(scaler.gain)).astype(int).tolist(), []
        for feature, offset, limit, bits in zip(self.chosen.features, scaler.offset, ranges, rounded_to, strict=True):
            half = 1 << (limit - bits) if 0 < bits <= limit else 0  # so that the shift rounds to nearest
            features.append(replace(feature, offset=int(offset) - half, shift=limit + 1 - design.bx))
        sample: dict[str, Any] = {"channels": len(self.recordings.columns), "sample_bits": self.recordings.sample_bits}
        window = WindowFrontEnd(samples=self.chosen.samples, features=tuple(features), output_bits=design.bx, **sample)
        return replace(design, dim=window.channels, bx=window.sample_bits, window=window)

    def raw_model(self, model: TrainedModel) -> TrainedModel:
        """The model of the whole core, whose host only turns readings into counts."""
        recordings = self.recordings
        layout = {each.name: getattr(recordings, each.name) for each in fields(Layout)}
        layout["read_options"] = recordings.read_options | {"window": self.chosen.samples}
        gain = 1 / (recordings.steps * (1 << (recordings.sample_bits - 1)))
        counting = Scaler(Scaling("none"), np.zeros(len(gain)), gain)
        return replace(model, design=self.whole(model.design, model.scaler), scaler=counting, **layout)


def whole_design(data: Dataset, design: Design, scaler: Scaler) -> Design:
    """The core to build for a design that was found on these rows."""
    return data.whole(design, scaler) if isinstance(data, WindowTable) else design


def window_table(recordings: Recordings, settings: Settings) -> WindowTable:
    """Choose the window and its features on the training windows alone."""
    _check_options(recordings, settings)
    from threadpoolctl import threadpool_limits

    tried, metric = list[FeatureSet](), Metric(balanced=settings.metric != "error")
    for samples in recordings.lengths():
        split = _validatable(recordings.split(samples, settings.seed))
        is_slow = settings.rate is not None and samples > _LONGEST_SECONDS * settings.rate
        if tried and (is_slow or split.mixed > _MOST_MIXED * (len(split.train.y) + len(split.test.y) + split.mixed)):
            break
        log.info("Choosing what to measure in windows of %s samples", f"{samples:,}")
        with threadpool_limits(1):  # its matrices are so small that more threads would only wait for one another
            sets = list(
                growing_sets(split.train, len(recordings.classes), recordings.sample_bits, metric, settings.seed)
            )
        if not sets:
            raise InputError(f"{recordings.source} has no channel that varies, so there is nothing to learn from.")
        enough = [each for each in sets if len(each.features) >= (settings.lanes or 1)]
        tried.append(min(enough or sets, key=lambda each: each.price))
    chosen = min(tried, key=lambda each: each.price)
    split = _validatable(recordings.split(chosen.samples, settings.seed))
    log.info("%s: %s", recordings.source, split.sentence())
    names = [each.words(channel_name(recordings.columns[each.channel])) for each in chosen.features]

    def rows(side: str, windows: Windows) -> dict[str, Any]:
        x = measured(windows.x, chosen.features).astype(np.float64)
        return {f"x{side}": x, f"y{side}": windows.y, f"groups{side}": windows.groups}

    copied = ("source", "classes", "files", "warnings", "read_options")
    return WindowTable(
        **{name: getattr(recordings, name) for name in copied} | rows("", split.train) | rows("_test", split.test),
        columns=tuple(Column(name, position, None) for position, name in enumerate(names, 1)),
        file_columns=len(names) + 1,
        label_position=len(names) + 1,
        label=recordings.label.strip("{}"),
        named=True,
        dropped_rows=0,
        split_by="blocks" if split.train.groups is None else "rows",
        group=None if split.test.groups is None else recordings.group or "file",
        group_names=split.group_names,
        recordings=recordings,
        seed=settings.seed,
        tried=tuple(tried),
        chosen=chosen,
    )


def _validatable(split: WindowSplit) -> WindowSplit:
    """A class that only one training group has is shared out among all in blocks, so that every fold can learn it."""
    train = split.train
    if train.groups is None or len(training := np.unique(train.groups)) < 2:
        return split._replace(train=train._replace(groups=None))
    groups = train.groups.copy()
    for rows in (np.flatnonzero(train.y == label) for label in np.unique(train.y)):
        if len(np.unique(groups[rows])) == 1:
            groups[rows] = training[np.arange(len(rows)) * len(training) // len(rows)]
    return split._replace(train=train._replace(groups=groups))


def channel_name(column: Column) -> str:
    return f"column {column.name}" if column.name.isdecimal() else column.name


def _check_options(recordings: Recordings, settings: Settings) -> None:
    if settings.scaling in ("none", Scaling("none")):
        raise InputError("A window's features must be scaled, so the scaling cannot be none.")
    if settings.bus:  # whose beats must hold a channel
        bus = {name: getattr(settings, name) for name in NO_BUS}
        Design(dim=1, bx=recordings.sample_bits, bf=1, bw=1, **bus)
