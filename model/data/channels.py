"""From each recording's table to its readings, labels, groups and gaps."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices, Mask
from svmgen.spec import InputError
from svmgen.util.errors import warn

from .cells import Cells
from .encoding import encode_groups
from .folders import LogFile, read_tables
from .layout import Layout, ReadOptions, place_features
from .roles import Channels, given_roles, guess_channels, is_counter, is_steady
from .spelling import closest_spellings
from .table import MAX_CELLS, Table, listed

_LATE = 1.5  # periods between two samples of a steady clock, past which one is missing
_JITTER = 0.15  # in periods
_VERY_LATE = 50  # the same for a clock that stamps samples as they arrive
_OFTEN, _SEVERAL = 0.005, 20  # the share and number of late samples that show such a clock


class Log(NamedTuple):
    """One file's samples, with an array of readings for each channel. `groups` has each stretch's length and group."""

    name: str
    source: str
    readings: list[Floats]
    labels: pd.Categorical
    groups: list[tuple[int, str]]
    after_gap: Mask


class LogReader:
    """Finds the roles of the columns in the first file, and holds the others to them."""

    first: Table
    roles: Channels

    def __init__(self, options: ReadOptions, model: Layout | None) -> None:
        self.options, self.model, self.keep_case = options, model, options.keep_case
        self.has_roles, self.readings = False, 0

    def read(self, sources: Sequence[LogFile]) -> list[Log]:
        logs = {}
        for source, table in read_tables(sources, self.options):
            table = with_unread_channels(table, self.model) if self.model else table
            if not self.has_roles:
                self.first, self.roles = self._guess(table, labelled=source.label is None)
                self.has_roles = True
            if self.options.header is None and self.first.has_header:
                table = table.headed_by([self.first.names[index] for index in self.roles.channels])
            logs[source.name] = self._log(source, table, self._like_first(table))
        return [logs[source.name] for source in sources if source.name in logs]

    def _guess(self, table: Table, labelled: bool) -> tuple[Table, Channels]:
        options, channels, label = self.options, None, None
        if self.model:
            table, channels, label = place_channels(table, self.model, options)
            options = _applicable(table, options, self.model)
        given = given_roles(table, options)
        if labelled and given.label is None and label != given.group:
            given = given._replace(label=label)
        return table, guess_channels(Cells(table, given.usable, self.keep_case), given, labelled, channels)

    def _like_first(self, table: Table) -> Channels:
        first, (channels, *others) = self.first, self.roles
        places: dict[int | None, int] = {index: index for index in range(len(first.names))}
        fits = len(table.names) == len(first.names)
        if first.has_header and table.has_header and table.names != first.names:
            keys = table.keys()
            found = closest_spellings(first.keys(), keys, keep_case=False)
            places = {index: keys.index(found[key]) for index, key in enumerate(first.keys()) if key in found}
            cells = Cells(table, extra := set(range(len(keys))) - set(places.values()), self.keep_case)
            fits = all(index in places for index in (*channels, *others[:2]) if index is not None)
            fits = fits and not any(cells.is_numeric(index) and cells.distinct(index) for index in extra)
        if not fits:
            raise InputError(
                f"{table.source} has {_columns_text(table, first)}, and {first.source} has "
                f"{_columns_text(first, table)}: give every recording the same channels, or choose files with --names."
            )
        return Channels([places[index] for index in channels], *map(places.get, others))

    def _log(self, source: LogFile, table: Table, roles: Channels) -> Log:
        rows = len(table.lines)
        self.readings += rows * len(roles.channels)
        if self.readings > MAX_CELLS:
            raise InputError(f"{table.source} takes the recordings past the limit of {MAX_CELLS:,} readings.")
        cells = Cells(table, [*roles.channels, roles.label, roles.clock], self.keep_case)
        if roles.label is None:
            labels = pd.Categorical.from_codes(np.zeros(rows, np.int8), [plain_name(source.label or "")])
        else:
            labels = cells.labels(roles.label)
        groups = [(rows, source.group or "")]
        if roles.group is not None:
            names, codes = encode_groups(table, roles.group, np.arange(rows), self.keep_case)
            groups = [(length, names[code]) for code, length in zip(*runs(codes), strict=True)]
        readings, after_gap = list(map(cells.numbers, roles.channels)), np.zeros(rows, bool)
        lacking = [labels.isna()]
        if roles.clock is not None:
            times = _read_times(cells, roles.clock)
            after_gap = _gaps_before(times, is_counter(table.names[roles.clock]))
            lacking.append(np.isnan(times))
        if any(each[-1] and each.sum() == 1 for each in lacking):  # a row of totals would widen every channel
            message = "%s, %s %d: the last row has no time or no label, so it is taken as no sample."
            warn(message, table.source, table.line_word, table.lines[-1])
            readings = [np.r_[each[:-1], np.nan] for each in readings]
        return Log(source.name, table.source, readings, labels, groups, after_gap)


def _gaps_before(stamps: Floats, counts_samples: bool) -> Mask:
    """Mark each row that does not follow straight on from the one above."""
    times = pd.Series(stamps).ffill().bfill().to_numpy()
    gaps = np.zeros(len(times), bool)
    moves = np.flatnonzero(np.nan_to_num(np.diff(times))) + 1
    # A stamp that is printed coarsely, as 1.0001e+05 is, stands for several rows and then moves by as many periods.
    repeats = np.diff(np.r_[0, moves, len(times)])
    paces = (times[moves] - times[moves - 1]) / np.maximum(repeats[:-1], repeats[1:])
    if not (paces > 0).any():
        return gaps
    period = np.median(paces[paces > 0])
    late = (paces > _LATE * period) | (paces < 0)
    if not counts_samples and late.sum() >= max(_SEVERAL, _OFTEN * len(paces)):
        # A steady clock that loses samples moves by whole periods. So does any clock whose period is one tick.
        periods = paces[late] / period
        is_whole = np.mean(np.abs(periods - np.rint(periods)) < _JITTER) > 0.9
        if not is_whole or np.isclose(period, (1, 0.001), rtol=1e-3).any():
            late = np.abs(paces) > _VERY_LATE * period
    top = times[moves - 1] + 1  # a counter of a few bits wraps round
    wraps = (times[moves] == 0) & (top > times.max()) & (np.frexp(top)[0] == 0.5)
    gaps[moves[late & ~wraps]] = True
    return gaps


def _read_times(cells: Cells, index: int) -> Floats:
    """Numbers as they are, and dates or times of day in seconds. NaN where they cannot be read."""
    if cells.is_numeric(index):
        return cells.numbers(index)
    texts = pd.Series(cells.table.columns[index]).str.replace(r"(:\d\d),", r"\1.", regex=True)
    if texts[:1].str.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?").all():
        spans = pd.to_timedelta(texts.str.replace(r"^(\d+:[\d.]+)$", r"0:\1", regex=True), errors="coerce")
    else:
        form = "ISO8601" if texts[:1].str.match(r"\d{4}-").all() else None
        with warnings.catch_warnings(action="ignore"):  # of the order of day and month, which matters only at midnight
            dates = pd.to_datetime(texts, errors="coerce", format=form, utc=True)
            if form is None and dates.hasnans:  # the first row sets that order, and only the 13th shows it to be wrong
                dates = max(dates, pd.to_datetime(texts, errors="coerce", dayfirst=True, utc=True), key=pd.Series.count)
        spans = dates - dates.min()
    return np.asarray(spans.dt.total_seconds(), np.float64)


def plain_name(label: str) -> str:
    """One spelling for a number, as in a column, so that 01 and 1 are one class."""
    return str(int(label)) if label.isdecimal() else label


def _columns_text(table: Table, other: Table) -> str:
    own = [key for key in table.keys() if key not in other.keys()]  # noqa: SIM118
    return f"{len(table.names)} columns" + f" (with {listed(own)})" * bool(
        own and table.has_header and other.has_header
    )


def runs(codes: Indices) -> tuple[Indices, Indices]:
    """The value and the length of each run of equal values."""
    starts = np.r_[0, np.flatnonzero(codes[1:] != codes[:-1]) + 1]
    return codes[starts], np.diff(starts, append=len(codes))


def with_unread_channels(table: Table, model: Layout) -> Table:
    """The table with zeros for those of a model's channels that it lacks, and that the core does not read."""
    if not (model.has_names and table.has_header and model.encoder.unread):
        return table
    places = zip(model.columns, place_features(table, model).features, strict=True)
    absent = [column.name for column, index in places if index is None]
    zeros = [np.zeros(len(table.lines))] * len(absent)
    return replace(table, names=[*table.names, *absent], columns=[*table.columns, *zeros]) if absent else table


def place_channels(table: Table, model: Layout, options: ReadOptions) -> tuple[Table, list[int], int | None]:
    """The table, where it has a model's channels, and its label if that is in its old place."""
    table = model.headed(table, options.header)
    in_column = "{label}" not in model.read_options.get("names", "")
    width, label = model.file_columns - (not in_column), model.label_position - 1
    if not (model.has_names and table.has_header) and len(table.names) == width:
        return table, [column.position - 1 for column in model.columns], label if in_column else None
    channels, cells = place_features(table, model).features, Cells(table, [last := len(table.names) - 1], False)
    # Without names, channels and a label are as many columns as a counter and channels.
    if not table.has_header and len(model.columns) == last and last in channels and is_steady(cells, last):
        labels = [*model.classes, *model.read_options.get("ignore", ())]
        if closest_spellings(cells.vocabulary(last), labels, keep_case=False):
            return table, list(range(last)), last
    found = [index for index in channels if index is not None]
    if len(found) < len(channels):
        raise InputError(f"{table.source} needs all of the channels {listed(model.feature_names)}.")
    in_place = in_column and len(table.names) == width and found == [each.position - 1 for each in model.columns]
    return table, found, label if in_place else None


def _applicable(table: Table, options: ReadOptions, model: Layout) -> ReadOptions:
    """The options without those of the model that name a column which this table lacks, or has elsewhere."""
    in_path = "{label}" in model.read_options.get("names", "")

    def applies(column: str | int) -> bool:
        if str(column).isdecimal():
            return len(table.names) == model.file_columns - in_path
        return str(column).strip().casefold() in map(str.casefold, table.names)

    own: dict[str, Any] = {"keep": (), "drop": list(filter(applies, options.drop))}
    for role in ("label", "group"):
        if (column := getattr(options, role)) is not None and column == model.read_options.get(role):
            own[role] = column if applies(column) else None
    return replace(options, **own)
