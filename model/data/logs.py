"""Reads a sensor's logs into `Recordings`: each file's columns, and then the labels, groups and counts of them all."""

import logging
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices, Mask
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES
from svmgen.spec.window import MIN_WINDOW
from svmgen.util.errors import gathered, warn

from .cells import Cells
from .clocks import gaps_before
from .counts import find_step, to_counts
from .encoding import Column, Placement, encode_groups
from .folders import NoMatchError, Source, find_sources, read_tables
from .layout import Layout, ReadOptions, place_features
from .recordings import IGNORED, Recordings, Stretches
from .roles import Channels, given_roles, guess_channels, is_counter, is_steady
from .spelling import closest_spellings, commonest_spellings, find_class, sorted_values, spelling_key
from .table import MAX_CELLS, Table, listed, shown

log = logging.getLogger(__name__)


class _Log(NamedTuple):
    """One file's samples. `groups` has the length and the group of each of its stretches."""

    name: str
    source: str
    readings: list[Floats]
    labels: pd.Categorical
    groups: list[tuple[int, str]]
    after_gap: Mask


class _Known(NamedTuple):
    """What a model fixes."""

    layout: Layout
    steps: Floats
    sample_bits: int


def load_recordings(
    source: Any,
    *,
    window: int | str,
    test: Any = None,
    names: str | None = None,
    ignore: Iterable[str | float] | str | float = (),
    label: str | int | None = None,
    group: str | int | None = None,
    drop: Iterable[str | int] | str | int = (),
    keep: Iterable[str | int] | str | int = (),
    positive: str | float | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    case: Literal["fold", "keep"] | None = None,
    ordered: bool = False,
) -> Recordings:
    """Load a file, a folder or a data frame whose rows are raw samples in time order.

    Args:
        window: The samples of a window, which is a power of two, or "auto".
        names: A pattern that takes labels or groups from the paths below the folder, as "{label}/{}.csv" does.
        ignore: Labels whose windows are neither trained on nor scored.

    The other arguments are those of `load_data`.
    """
    columns: dict[str, Any] = {"label": label, "group": group, "drop": drop, "keep": keep}
    text: dict[str, Any] = {"header": header, "decimal": decimal, "case": case, "positive": positive}
    options = ReadOptions(window=window, names=names, ignore=ignore, ordered=ordered, **columns, **text)
    return _load(source, test, options, None)


def load_recordings_like(model: Layout, steps: Floats, sample_bits: int, source: Any, **given: Any) -> Recordings:
    """Load recordings with a model's channels, classes and counts. Its options are the defaults, where they apply."""
    given = {name: value for name, value in given.items() if value is not None}
    test, own = given.pop("test", None), dict(model.read_options)
    for role in ("label", "group"):  # each comes from a column or from the path, whichever is asked for now
        if role in given and "names" in own:
            own["names"] = own["names"].replace(f"{{{role}}}", "{}")
        if f"{{{role}}}" in given.get("names", ""):
            own.pop(role, None)
    known = _Known(model, np.asarray(steps, np.float64), sample_bits)
    try:
        return _load(source, test, ReadOptions(**own | given), known)
    except NoMatchError:
        if "names" in given or "{label}" in own["names"]:
            raise
    # A new person's recording need not be named as the others were.
    return _load(source, test, ReadOptions(**own | given | {"names": None}), known)


def load_raw_samples(model: Layout, rows: Any, header: bool | None) -> list[Floats]:
    """The readings of a model's channels, (samples, channels) for each file. No row is dropped."""
    own = model.read_options
    options = ReadOptions(header=own.get("header") if header is None else header, decimal=own.get("decimal"))
    sources, found = find_sources(rows, None, "the data"), {}
    for source, table in read_tables(sources, options):
        table, channels, _ = _placed(table, model, options)
        found[source.name] = model.encoder.transform(table, Placement(channels, None), "refuse").x
    return [found[source.name] for source in sources if source.name in found]


def _load(source: Any, test: Any, options: ReadOptions, known: _Known | None) -> Recordings:
    if source is None or options.window is None:
        raise InputError("Recordings need both DATA, a file or folder of raw samples, and --window.")
    for role in ("label", "group"):
        if f"{{{role}}}" in (options.names or "") and getattr(options, role) is not None:
            raise InputError(f"--names takes the {role} from the path, and --{role} from a column: give one.")
    given = {role: rows for role, rows in (("source", source), ("test", test)) if rows is not None}
    paths = {role: os.fspath(rows) for role, rows in given.items() if isinstance(rows, str | os.PathLike)}
    where = paths.get("source", "the data")
    with gathered() as heard:
        sources = find_sources(source, options.names, "the data")
        tests = [] if test is None else find_sources(test, options.names, "the test data")
        if both := _paths(sources) & _paths(tests):
            raise InputError(f"{min(both)} is in both DATA and --test: keep the test recordings apart.")
        reader = _Reader(options, known and known.layout)
        logs = reader.read(sources)
        own = len(logs)
        logs += reader.read(tests)
        _check_lengths(logs[:own], options.window)
        _check_lengths(logs[own:], options.window)
        classes, y = _classes(where, logs, own, options, known and known.layout)
        group_names, stretches = _stretches(where, logs, own, options)
        steps, bits = known[1:] if known else _steps(logs[:own])
        counts, missing = _counts(logs, steps, bits)
        first, roles = reader.first, reader.roles
        keys = first.keys()
        layout = known.layout if known else _layout(keys, roles, classes)
        data = Recordings(
            classes=classes,
            columns=layout.columns,
            file_columns=layout.file_columns,
            label_position=layout.label_position,
            read_options=replace(options, positive=None if options.positive is None else classes[-1]).given,
            source=where,
            label="{label}" if roles.label is None else keys[roles.label],
            files=paths if len(paths) == len(given) else None,
            group=keys[roles.group] if roles.group is not None else "{group}" if group_names else None,
            ordered=options.ordered,
            window=options.window,
            steps=steps,
            sample_bits=bits,
            file_names=tuple(each.name for each in logs),
            group_names=group_names,
            counts=counts,
            y=y,
            missing=missing | np.concatenate([each.labels.isna() for each in logs]),
            after_gap=np.concatenate([each.after_gap for each in logs]),
            stretches=stretches,
        )
        _tell(data, own, is_new=known is None)
    return replace(data, warnings=tuple(heard))


def _paths(sources: Sequence[Source]) -> set[Path]:
    return {each.rows.resolve() for each in sources if isinstance(each.rows, Path)}


def _layout(keys: Sequence[str], roles: Channels, classes: tuple[str, ...]) -> Layout:
    """A label from the path counts as a column after the last."""
    columns = tuple(Column(keys[index], index + 1) for index in roles.channels)
    width, label = (len(keys) + 1, len(keys)) if roles.label is None else (len(keys), roles.label)
    return Layout(classes=classes, columns=columns, file_columns=width, label_position=label + 1, read_options={})


class _Reader:
    """Finds the roles of the columns in the first file, and holds the others to them."""

    first: Table
    roles: Channels

    def __init__(self, options: ReadOptions, model: Layout | None) -> None:
        self.options, self.model, self.keep_case = options, model, options.case == "keep"
        self.has_roles, self.readings = False, 0

    def read(self, sources: Sequence[Source]) -> list[_Log]:
        logs = {}
        for source, table in read_tables(sources, self.options):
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
            table, channels, label = _placed(table, self.model, options)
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

    def _log(self, source: Source, table: Table, roles: Channels) -> _Log:
        rows = len(table.lines)
        self.readings += rows * len(roles.channels)
        if self.readings > MAX_CELLS:
            raise InputError(f"{table.source} takes the recordings past the limit of {MAX_CELLS:,} readings.")
        cells = Cells(table, [*roles.channels, roles.label, roles.clock], self.keep_case)
        if roles.label is None:
            labels = pd.Categorical.from_codes(np.zeros(rows, np.int8), [_plain(source.label or "")])
        else:
            labels = cells.labels(roles.label)
        groups = [(rows, source.group or "")]
        if roles.group is not None:
            names, codes = encode_groups(table, roles.group, np.arange(rows), self.keep_case)
            groups = [(length, names[code]) for code, length in zip(*_runs(codes), strict=True)]
        after_gap = np.zeros(rows, bool)
        if roles.clock is not None:
            after_gap = gaps_before(cells, roles.clock, is_counter(table.names[roles.clock]))
        return _Log(source.name, table.source, list(map(cells.numbers, roles.channels)), labels, groups, after_gap)


def _plain(label: str) -> str:
    """One spelling for a number, as in a column, so that 01 and 1 are one class."""
    return str(int(label)) if label.isdecimal() else label


def _columns_text(table: Table, other: Table) -> str:
    own = [key for key in table.keys() if key not in other.keys()]  # noqa: SIM118
    return f"{len(table.names)} columns" + f" (with {listed(own)})" * bool(
        own and table.has_header and other.has_header
    )


def _runs(codes: Indices) -> tuple[Indices, Indices]:
    """The value and the length of each run of equal values."""
    starts = np.r_[0, np.flatnonzero(codes[1:] != codes[:-1]) + 1]
    return codes[starts], np.diff(starts, append=len(codes))


def _placed(table: Table, model: Layout, options: ReadOptions) -> tuple[Table, list[int], int | None]:
    """The table, where it has a model's channels, and its label if that is in its old place."""
    if options.header is None and model.has_names:
        table = table.headed_by([column.name for column in model.columns])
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
        with suppress(InputError):
            return table.names[table.find(column, "")] == column != str(table.find(column, "") + 1) or (
                len(table.names) == model.file_columns - in_path
            )
        return False

    own: dict[str, Any] = {"keep": (), "drop": list(filter(applies, options.drop))}
    for role in ("label", "group"):
        if (column := getattr(options, role)) is not None and column == model.read_options.get(role):
            own[role] = column if applies(column) else None
    return replace(options, **own)


def _check_lengths(logs: Sequence[_Log], window: int | str) -> None:
    """A few short files do no harm, unless they are all that there is of a class."""
    if not isinstance(window, int) or not (short := [each for each in logs if len(each.labels) < window]):
        return
    labels = {label for each in logs if len(each.labels) >= window for label in each.labels.categories}
    needed = [each for each in short if not labels.issuperset(each.labels.categories)]
    worst = (needed or short)[0]
    fault = f"{worst.source} has {len(worst.labels):,} samples, which is fewer than a window of {window:,}"
    if needed or 4 * len(short) > len(logs):
        raise InputError(f"{fault}: give a shorter --window, or longer recordings.")
    warn("%s, so it is passed over%s.", fault, f", as are {len(short) - 1} more" * (len(short) > 1))


def _classes(
    where: str, logs: Sequence[_Log], own: int, options: ReadOptions, model: Layout | None
) -> tuple[tuple[str, ...], Any]:
    """The classes, from the first `own` logs or else from the model, and each sample's number among them."""
    keep_case, totals, lasting = options.case == "keep", Counter[str](), []
    for each in logs:
        totals.update(each.labels.value_counts().to_dict())
        codes, lengths = _runs(each.labels.codes)
        lasting.append(list(each.labels.categories[np.unique(codes[(lengths >= MIN_WINDOW) & (codes >= 0)])]))
    spellings = commonest_spellings(list(totals), list(totals.values()), keep_case)
    spelled = closest_spellings(totals, spellings, keep_case)
    if changed := [text for text in totals if spelled[text] != text]:
        message = "%s: %s is taken as another spelling of %s. To tell upper from lower case, give --case keep."
        warn(message, where, shown(changed[0]), shown(spelled[changed[0]]))
    ignored = {label: find_class(label, spellings, keep_case) for label in options.ignore}
    for label, found in ignored.items():
        if found is None and not (model and label in model.read_options.get("ignore", ())):
            raise InputError(f"--ignore {shown(label)} is not among the labels {listed(sorted_values(spellings))}.")
    wanted = {spelled[text] for texts in lasting for text in texts} - set(ignored.values())
    if brief := sorted_values(set(spellings) - wanted - set(ignored.values())):
        warn("%s: the label(s) %s never last for %d samples, and are no class.", where, listed(brief), MIN_WINDOW)
    trained = wanted & {spelled[text] for texts in lasting[:own] for text in texts}
    classes = model.classes if model else _ordered_classes(where, trained, options)
    known = closest_spellings(wanted, classes, keep_case)
    numbers = []
    for each in logs:
        texts = [spelled[text] for text in each.labels.categories]
        if unknown := [text for text in texts if text in wanted and text not in known]:
            raise InputError(
                f"{each.source}: the label {shown(unknown[0])} is not among the training labels {listed(classes)}: "
                "leave it out with --ignore."
            )
        table = [classes.index(known[text]) if text in known else IGNORED for text in texts]
        numbers.append(np.array([*table, IGNORED], np.int16)[each.labels.codes])
    return classes, np.concatenate(numbers)


def _ordered_classes(where: str, labels: Iterable[str], options: ReadOptions) -> tuple[str, ...]:
    classes = sorted_values(labels)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{where} has {len(classes):,} class{'es' * (len(classes) != 1)}{f' ({listed(classes)})' * bool(classes)}, "
            f"and a core takes two to {MAX_CLASSES}: give --label the labels' column, or a folder with --names."
        )
    if options.positive is None:
        return classes
    if len(classes) > 2:
        raise InputError(f"{where} has {len(classes)} classes, and --positive is for two: leave it out.")
    if (last := find_class(options.positive, classes, options.case == "keep")) is None:
        raise InputError(f"--positive {shown(str(options.positive))} is not among the labels {listed(classes)}.")
    return (*(name for name in classes if name != last), last)


def _stretches(where: str, logs: Sequence[_Log], own: int, options: ReadOptions) -> tuple[tuple[str, ...], Stretches]:
    lengths, files, texts = zip(
        *((n, at, text) for at, each in enumerate(logs) for n, text in each.groups), strict=True
    )
    keys = [spelling_key(_plain(text), options.case == "keep") for text in texts]
    groups, is_test = pd.factorize(np.array(keys, object))[0].astype(np.int64), np.array(files) >= own
    names = tuple(texts[at] for at in np.unique(groups, return_index=True)[1]) if any(texts) else ()
    if names and len(shared := np.intersect1d(groups[is_test], groups[~is_test])):
        raise InputError(
            f"{where} and the test data both have the group {shown(names[shared[0]])}: keep each group on one side, "
            "or leave out --test to have whole groups held out."
        )
    if names and max(lengths) < (options.window if isinstance(options.window, int) else MIN_WINDOW):
        raise InputError(
            f"{where}: the group never lasts for over {max(lengths):,} samples, which is less than a window: "
            "sort the rows by group and then by time, or give a shorter --window."
        )
    return names, Stretches(np.array(lengths), np.array(files), groups, is_test)


def _steps(logs: Sequence[_Log]) -> tuple[Floats, int]:
    channels = zip(*(each.readings for each in logs), strict=True)
    steps, bits = zip(*(find_step(np.concatenate(pieces)) for pieces in channels), strict=True)
    return np.array(steps), max(bits)


def _counts(logs: Sequence[_Log], steps: Floats, bits: int) -> tuple[Any, Mask]:
    """All counts, and the samples that lack one. Each log's readings are let go as soon as they are counted."""
    counts, missing, saturated = [], [], {}
    for each in logs:
        readings = np.column_stack(each.readings)
        each.readings.clear()
        counts.append(to_counts(readings, steps, bits))
        missing.append(np.isnan(readings).any(axis=1))
        if beyond := np.count_nonzero(np.abs(readings - counts[-1] * steps) > steps):
            saturated[each.source] = beyond
    if saturated:
        message = "%s: %d reading(s) in %d file(s) are beyond the %d bits of the training data, and saturate."
        warn(message, next(iter(saturated)), sum(saturated.values()), len(saturated), bits)
    return np.concatenate(counts), np.concatenate(missing)


def _tell(data: Recordings, files: int, is_new: bool) -> None:
    samples = int(data.stretches.length[~data.stretches.is_test].sum())
    size = f"{samples:,} samples in {files:,} file{'s' * (files > 1)}"
    channels = f"{len(data.columns)} channel{'s' * (len(data.columns) > 1)} of {data.sample_bits} bits"
    label = "in the path" if data.label == "{label}" else f"the column {shown(data.label)}"
    message = "%s: %s, with %s (%s). The label is %s, with the values %s."
    log.info(message, data.source, size, channels, listed(data.feature_names), label, listed(data.classes))
    if not is_new or not data.group or data.stretches.is_test.any() or data.ordered or len(data.group_names) < 3:
        return
    for name, shares in zip(data.classes, data.shares(data.stretches.group).T, strict=True):
        if len(owners := [data.group_names[each] for each in np.flatnonzero(shares)]) < 3:
            result = "trained on but never tested" if len(owners) == 1 else "learned from one group alone"
            message = "%s: the class %s is only in the group%s %s, so it is %s. To leave it out, give --ignore %s."
            warn(message, data.source, shown(name), "s" * (len(owners) > 1), listed(owners), result, shlex.quote(name))
