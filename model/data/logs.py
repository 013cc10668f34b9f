"""Loads a sensor's logs as `Recordings`, with the classes, groups and counts that they share."""

import logging
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, Mask
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES
from svmgen.spec.window import MIN_WINDOW
from svmgen.util.errors import gathered, warn

from .channels import Log, LogReader, place_channels, plain_name, runs, with_unread_channels
from .counts import Counts, find_step, to_counts
from .encoding import Column, Placement
from .folders import LogFile, NoMatchError, find_sources, read_tables
from .formats import given_paths, is_path
from .layout import Layout, ReadOptions
from .recordings import IGNORED, Recordings, Stretches
from .spelling import closest_spellings, commonest_spellings, find_class, sorted_values, spelling_key
from .table import Table, listed, shown

log = logging.getLogger(__name__)

_FEW_COUNTS = 4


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
    return _load(source, test, options)


def load_recordings_like(model: Layout, steps: Floats, sample_bits: int, source: Any, **given: Any) -> Recordings:
    """Load recordings with a model's channels, classes and counts. Its options are the defaults, where they apply."""
    given = {name: value for name, value in given.items() if value is not None}
    test, own = given.pop("test", None), dict(model.read_options)
    own["ignore"] = [*own.get("ignore", ()), *ReadOptions(window="auto", ignore=given.pop("ignore", ())).ignore]
    for role in ("label", "group"):  # each comes from a column or from the path, whichever is asked for now
        if role in given and "names" in own:
            own["names"] = own["names"].replace(f"{{{role}}}", "{}")
        if f"{{{role}}}" in given.get("names", ""):
            own.pop(role, None)
    counting = np.asarray(steps, np.float64), sample_bits
    options = ReadOptions(**own | given)
    try:
        return _load(source, test, options, model, counting)
    except NoMatchError:
        if "names" in given:
            raise
        if "{label}" in own["names"]:
            example = re.sub(r"\{(group)?\}", "1", own["names"]).replace("{label}", model.classes[0])
            raise InputError(
                f"The core's own recordings had their labels in their paths, and {source} has none like them: name "
                f"each file after its class, as in {shown(example)}, or give --names, or --label with a column."
            ) from None
    # A new person's recording need not be named as the others were.
    return _load(source, test, replace(options, names=None), model, counting)


def load_raw_samples(model: Layout, rows: Any, header: bool | None) -> dict[str, Floats]:
    """The readings of a model's channels, (samples, channels) by each file's name. No row is dropped."""
    own = model.read_options
    header = own.get("header") if header is None and not model.has_names else header
    options = ReadOptions(header=header, decimal=own.get("decimal"))
    sources, found = find_sources(rows, None, "the data"), {}
    for source, table in read_tables(sources, options):
        table, channels, _ = place_channels(with_unread_channels(table, model), model, options)
        found[source.name] = model.encoder.transform(table, Placement(channels, None), "refuse").x
    return {source.name: found[source.name] for source in sources if source.name in found}


def _load(
    source: Any,
    test: Any,
    options: ReadOptions,
    model: Layout | None = None,
    counting: tuple[Floats, int] | None = None,
) -> Recordings:
    """`counting` is the steps and the bits of the model's counts."""
    if source is None or options.window is None:
        raise InputError("Recordings need both DATA, a file or folder of raw samples, and --window.")
    for role in ("label", "group"):
        if f"{{{role}}}" in (options.names or "") and getattr(options, role) is not None:
            raise InputError(f"--names takes the {role} from the path, and --{role} from a column: give one.")
    where = os.fspath(source) if is_path(source) else "the data"
    with gathered() as heard:
        sources = find_sources(source, options.names, "the data")
        tests = [] if test is None else find_sources(test, options.names, "the test data")
        if both := _paths(sources) & _paths(tests):
            raise InputError(f"{min(both)} is in both DATA and --test: keep the test recordings apart.")
        reader = LogReader(options, model)
        logs = reader.read(sources)
        own = len(logs)
        logs += reader.read(tests)
        _check_lengths(logs[:own], options.window)
        _check_lengths(logs[own:], options.window)
        classes, y = _classes(where, logs, own, options, model)
        group_names, stretches = _stretches(where, logs, own, options)
        steps, bits = counting or _steps(logs[:own])
        keys, roles = reader.first.keys(), reader.roles
        label = len(keys) if roles.label is None else roles.label  # one from the path counts as a further column
        for at, index in enumerate(roles.channels):
            for place, side in ((where, logs[:own]), ("the test data", logs[own:])) if logs[own:] else [(where, logs)]:
                _check_channel(place, reader.first, index, [each.readings[at] for each in side], steps[at])
        counts, missing = _counts(logs, steps, bits)
        data = Recordings(
            classes=classes,
            columns=model.columns if model else tuple(Column(keys[index], index + 1) for index in roles.channels),
            file_columns=model.file_columns if model else max(len(keys), label + 1),
            label_position=model.label_position if model else label + 1,
            read_options=options.stored(classes),
            source=where,
            label="{label}" if roles.label is None else keys[roles.label],
            files=given_paths(source, test),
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
        _tell(data, own, is_new=model is None)
    return replace(data, warnings=tuple(heard))


def _paths(sources: Sequence[LogFile]) -> set[Path]:
    return {each.rows.resolve() for each in sources if isinstance(each.rows, Path)}


def _check_lengths(logs: Sequence[Log], window: int | str) -> None:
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
    where: str, logs: Sequence[Log], own: int, options: ReadOptions, model: Layout | None
) -> tuple[tuple[str, ...], NDArray[np.int16]]:
    """The classes, from the first `own` logs or else from the model, and each sample's number among them."""
    keep_case, totals, lasting = options.keep_case, Counter[str](), []
    for each in logs:
        totals.update(each.labels.value_counts().to_dict())
        codes, lengths = runs(each.labels.codes)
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
        advice = "give --label the labels' column, or a folder with --names"
        if "{label}" in (options.names or ""):
            advice = "in --names, put {label} where the paths have the class"
        raise InputError(
            f"{where} has {len(classes):,} class{'es' * (len(classes) != 1)}{f' ({listed(classes)})' * bool(classes)}, "
            f"and a core takes two to {MAX_CLASSES}: {advice}."
        )
    if options.positive is not None and len(classes) > 2:
        raise InputError(f"{where} has {len(classes)} classes, and --positive is for two: leave it out.")
    return options.with_positive_last(classes)


def _stretches(where: str, logs: Sequence[Log], own: int, options: ReadOptions) -> tuple[tuple[str, ...], Stretches]:
    lengths, files, texts = zip(
        *((n, at, text) for at, each in enumerate(logs) for n, text in each.groups), strict=True
    )
    keys = [spelling_key(plain_name(text), options.keep_case) for text in texts]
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


def _steps(logs: Sequence[Log]) -> tuple[Floats, int]:
    channels = zip(*(each.readings for each in logs), strict=True)
    steps, bits = zip(*(find_step(np.concatenate(pieces)) for pieces in channels), strict=True)
    return np.array(steps), max(bits)


def _check_channel(where: str, table: Table, index: int, pieces: Sequence[Floats], step: float) -> None:
    """Warn of one that only tells the files apart, or whose usual readings are lost in its counts."""
    if all((each == each[0]).all() for each in pieces) and len({each[0] for each in pieces}) > 1:
        message = "%s: %s is constant in each file, as a label or an id is. If it is no reading, give %s."
        warn(message, where, table.title(index), table.options("--drop", [index]))
    sample = np.concatenate([each[:: len(each) // 1000 + 1] for each in pieces])
    sample = np.sort(sample[~np.isnan(sample)])
    usual = np.unique(sample[len(sample) // 50 : -(len(sample) // 50) or None])
    if len(usual) > 4 * _FEW_COUNTS and np.ptp(usual) < _FEW_COUNTS * step:
        message = "%s: nearly all readings of %s lie within %d counts of %g, so check its unit and any wild values."
        warn(message, where, table.title(index), _FEW_COUNTS, step)


def _counts(logs: Sequence[Log], steps: Floats, bits: int) -> tuple[Counts, Mask]:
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
    if not is_new or not data.group or data.stretches.is_test.any() or data.ordered:
        return
    for name, shares in zip(data.classes, data.shares(data.stretches.group).T, strict=True):
        if len(owners := [data.group_names[each] for each in np.flatnonzero(shares)]) < min(3, len(data.group_names)):
            result = "trained on but never tested" if len(owners) == 1 else "learned from one group alone"
            message = "%s: the class %s is only in the group%s %s, so it is %s. To leave it out, give --ignore %s."
            warn(message, data.source, shown(name), "s" * (len(owners) > 1), listed(owners), result, shlex.quote(name))
