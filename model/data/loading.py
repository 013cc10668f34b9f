"""`load_data`: from a file, a frame or arrays to a data set."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.spec.design import MAX_DIM
from svmgen.util.errors import gathered, warn

from .cells import Cells, sorted_values
from .dataset import Dataset, Labels
from .encoding import Column, encode, has_names, match_columns, respelled
from .features import choose_features, tell_of_features
from .files import read_table
from .formats import from_arrays, from_frame
from .gaps import complete_rows
from .groups import Grouping, check_apart, find_group, group_is_label, read_groups
from .layout import Layout, find_class
from .libsvm import warn_of_shifted_indices
from .resemblance import split_kind
from .roles import find_label, is_the_only_label
from .table import Table, listed, shown

log = logging.getLogger(__name__)

BUILT_IN = "UCI breast cancer (diagnostic)"


def load_data(
    source: Any = None,
    *,
    test: Any = None,
    label: str | int | None = None,
    drop: Iterable[str | int] | str | int = (),
    positive: str | float | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    case: Literal["fold", "keep"] | None = None,
    group: str | int | None = None,
    ordered: bool = False,
    keep: Iterable[str | int] | str | int = (),
    shuffle: bool = False,
) -> Dataset:
    """Load a path, a data frame, or a pair (X, y). Without any, load the breast cancer set that scikit-learn ships.

    Args:
        source: The rows. A `Dataset` is returned as it is.
        test: Test rows with the same columns, in any of the same forms.
        label: The label's column, by name or by position from 1. Guessed if not given.
        drop: Columns to leave out, likewise.
        positive: The label that is +1. By default the one that sorts last.
        header: Whether the first row holds names. Guessed if not given.
        decimal: "." or ",", for numbers in text that could be read either way.
        case: "keep" tells labels and categories such as `a` and `A` apart. By default they are folded into one.
        group: The column that says whose each row is. It is no feature, and no split has a group on both sides.
        ordered: Whether the rows are in time order, so that every split tests on later rows than it trains on.
        keep: Columns to make features of, though they look like an id, a clock or a date.
        shuffle: Whether to split at random even where neighbouring rows resemble each other.
    """
    reading: dict[str, Any] = {"label": label, "drop": drop, "header": header, "decimal": decimal, "case": case}
    splitting: dict[str, Any] = {"test": test, "group": group, "ordered": ordered, "shuffle": shuffle}
    with gathered() as heard:
        data = load_like(None, source, positive=positive, keep=keep, **reading, **splitting)
    return replace(data, warnings=tuple(heard)) if heard else data


def load_like(
    layout: Layout | None,
    source: Any,
    *,
    test: Any = None,
    label: str | int | None = None,
    drop: Iterable[str | int] | str | int = (),
    positive: str | float | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    case: str | None = None,
    group: str | int | None = None,
    ordered: bool = False,
    keep: Iterable[str | int] | str | int = (),
    shuffle: bool = False,
) -> Dataset:
    """Load rows as `load_data` does, but give those that fit the layout its label, classes and categories."""
    drop, keep = _plain_columns(drop), _plain_columns(keep)
    if isinstance(source, Dataset):
        others = (test, label, positive, header, decimal, case, group)
        if ordered or shuffle or drop or keep or any(each is not None for each in others):
            raise InputError("A data set that is loaded already takes no further options.")
        return source
    if shuffle and (ordered or group is not None):
        raise InputError(f"--shuffle splits row by row, and --{'ordered' if ordered else 'group'} does not: give one.")
    keep_case = keeps_case(case)
    label, group = (None if column is None else plain_column(column) for column in (label, group))
    table = to_table(source, "the data", header, decimal)
    if layout and header is None and has_names(layout.columns):
        table = table.headed_by([column.name for column in layout.columns])
    dropped = {table.find(column, "--drop") for column in drop}
    given = table.label if label is None else table.find(label, "--label")
    if given is not None and given in dropped:
        raise InputError(f"{table.source}: {table.title(given)} is the label, so it cannot be dropped.")
    group_index = None if group is None else find_group(table, group)
    if group_index is not None and group_index == given:
        raise group_is_label(table, group_index)
    kept = [index for index in range(len(table.names)) if index not in dropped and index != group_index]
    wanted = {table.find(column, "--keep") for column in keep}
    if clash := wanted - (set(kept) - {given}):
        raise InputError(f"{table.source}: {table.title(min(clash))} is given to --keep and to another option.")
    if len(kept) < 2:
        raise InputError(f"{table.source} needs a label and at least one feature, and has {len(kept)} usable column.")
    cells = Cells(table, kept, keep_case)
    if layout and not layout.describes(table, cells, kept, wanted, given, positive):
        layout = None
    if layout:
        label_index, columns, classes = layout.label_position - 1, layout.columns, layout.classes
        features = [column.position - 1 for column in columns]
        tell_of_features(table, cells, features)
        x, labels, rows = whole_rows(table, cells, columns, features, label_index, classes, training=False)
    else:
        if group_index is not None and given is None and is_the_only_label(table, cells, kept, group_index):
            raise group_is_label(table, group_index, guessed=True)
        label_index = (
            find_label(table, cells, [each for each in kept if each not in wanted]) if given is None else given
        )
        features = choose_features(table, cells, kept, label_index, wanted)
        tell_of_features(table, cells, features)
        columns, known = _columns(table, cells, features), cells.vocabulary(label_index)
        x, labels, rows = whole_rows(table, cells, columns, features, label_index, known, training=True)
        guessed_no_header = header is None and not table.has_header and isinstance(source, str | os.PathLike)
        classes = _classes(table, label_index, labels, rows, guessed_no_header)
        classes = classes if positive is None else _with_last(classes, positive, cells.keep_case)
    summary = "%s: %d rows and %d feature%s. The label is %s, with the values %s."
    log.info(summary, table.source, *x.shape, "s" * (x.shape[1] > 1), table.title(label_index), listed(classes))
    group_names, groups = ((), None) if group_index is None else read_groups(table, group_index, rows, keep_case)
    if group_index is not None:
        log.info("%s: the groups are those of %s, %d in all.", table.source, table.title(group_index), len(group_names))

    x_test, y_test, groups_test, dropped_rows = None, None, None, len(table.lines) - len(x)
    if test is not None:
        test_table = to_table(test, "the test data", header, decimal)
        if header is None and table.has_header and has_names(columns):
            test_table = test_table.headed_by([table.names[index] for index in features])
        x_test, y_test, rows = _test_rows(test_table, table, columns, label_index, classes, keep_case)
        dropped_rows += len(test_table.lines) - len(x_test)
        if group_index is not None:
            tested = _test_groups(test_table, table, group_index, rows, keep_case)
            check_apart(table.source, group_names, test_table.source, tested.names, keep_case)
            group_names, groups_test = (*group_names, *tested.names), tested.indices + len(group_names)

    files = {role: each for role, each in (("source", source), ("test", test)) if each is not None}
    on_disk = all(isinstance(each, str | os.PathLike) for each in files.values())
    options = {"label": label, "drop": drop or None, "header": header, "decimal": decimal, "case": case}
    options["positive"] = None if positive is None else classes[-1]
    options |= {
        "group": group,
        "ordered": bool(ordered) or None,
        "keep": keep or None,
        "shuffle": bool(shuffle) or None,
    }
    data = Dataset(
        source=table.source,
        x=x,
        y=labels.set_categories(classes).codes.astype(np.int64),
        classes=classes,
        label=table.keys()[label_index],
        columns=columns,
        named=table.has_header,
        x_test=x_test,
        y_test=y_test,
        dropped_rows=dropped_rows,
        file_columns=len(table.names),
        label_position=label_index + 1,
        files={role: os.fspath(path) for role, path in files.items()} if on_disk else None,
        read_options={name: value for name, value in options.items() if value is not None},
        sparse=table.sparse,
        group=None if group_index is None else table.keys()[group_index],
        group_names=group_names,
        groups=groups,
        groups_test=groups_test,
        ordered=bool(ordered),
        left_out=tuple(table.options("--keep", [each]) for each in kept if each not in (label_index, *features)),
    )
    # A model's own rows are split as they were for it, or its test rows would be rows that it was trained on.
    is_own = layout and shuffle == ("shuffle" in layout.read_options)
    return replace(data, split_by=layout.split_by if layout and is_own else split_kind(data, shuffle))


def keeps_case(case: str | None) -> bool:
    """Whether this value of --case tells upper from lower case."""
    if case not in (None, "fold", "keep"):
        raise InputError(f"The case must be fold or keep, not {case!r}.")
    return case == "keep"


def plain_column(column: object) -> str | int:
    """A column's name or position, as JSON can store it."""
    return int(column) if isinstance(column, int | np.integer) else str(column)


def _plain_columns(given: Iterable[str | int] | str | int) -> list[str | int]:
    return list(map(plain_column, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def to_table(rows: Any, what: str, header: bool | None, decimal: str | None) -> Table:
    """Read any source that `load_data` takes. `what` names one that has no path, in messages."""
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
    if rows is None:
        from sklearn.datasets import load_breast_cancer

        bunch = load_breast_cancer(as_frame=True)
        return from_arrays(BUILT_IN, bunch.data, pd.Series(bunch.target_names[bunch.target], name="diagnosis"))
    if isinstance(rows, str | os.PathLike):
        table = read_table(Path(rows), header, decimal)
    elif isinstance(rows, tuple) and len(rows) == 2:
        table = from_arrays(what, *rows)
    else:
        table = from_frame(what, rows)
    table.decimal = table.decimal or decimal
    return table


def sparse_indices(table: Table) -> range:
    """The indices that the features have in LIBSVM's rows."""
    first = 0 if table.names[0] == "0" else 1
    return range(first, first + len(table.names) - 1)


def _columns(table: Table, cells: Cells, features: Sequence[int]) -> tuple[Column, ...]:
    keys = table.keys()
    columns = tuple(
        Column(keys[index], index + 1, None if cells.is_numeric(index) else cells.vocabulary(index))
        for index in features
    )
    widths = [len(column.feature_names) for column in columns]
    if sum(widths) > MAX_DIM:
        widest = table.title(features[int(np.argmax(widths))])
        advice = f": {widest} alone gives {max(widths):,}, so leave it out with --drop" if max(widths) > 1 else ""
        raise InputError(f"{table.source} has {sum(widths):,} features, and the limit is {MAX_DIM:,}{advice}.")
    return columns


def whole_rows(
    table: Table,
    cells: Cells,
    columns: Sequence[Column],
    indices: Sequence[int | None],
    label_index: int,
    classes: Sequence[str],
    training: bool,
    suggest_drop: bool = True,
    unread: Collection[Column] = (),
) -> tuple[Floats, pd.Categorical, Labels]:
    """The features and labels of the rows that lack no value, and those rows' indices in the table."""
    x = encode(table, cells, columns, indices, training, unread)
    labels = respelled(table, label_index, cells.labels(label_index), classes, cells.keep_case, training)
    missing, ends = np.isnan(x), np.cumsum([len(column.feature_names) for column in columns])
    gaps = {index: missing[:, end - 1] for index, end in zip(indices, ends, strict=True) if index is not None}
    rows = np.flatnonzero(complete_rows(table, gaps | {label_index: labels.isna()}, label_index, suggest_drop))
    return x if len(rows) == len(x) else x[rows], labels[rows], rows  # x may be too large to copy for nothing


def _classes(
    table: Table, index: int, labels: pd.Categorical, rows: Labels, guessed_no_header: bool
) -> tuple[str, ...]:
    classes = sorted_values(labels.remove_unused_categories().categories)
    if len(classes) == 1:
        lines = table.lines[rows]
        raise InputError(
            f"{table.source}, {table.line_word}s {lines[0]} to {lines[-1]}, {table.title(index)}: "
            f"every label is {shown(classes[0])}, and two classes are needed, so check --label."
        )
    counts = labels.value_counts()
    lone = [name for name in classes if counts[name] == 1]
    may_be_header = guessed_no_header and len(classes) > 2 and lone == [labels[0]] and rows[0] == 0
    advice = " If this row holds the columns' names, give --header." if may_be_header else ""
    if lone and (len(classes) == 3 or may_be_header):
        place = table.place(rows[(labels == lone[0]).argmax()], index)
        if len(classes) == 3:
            raise InputError(f"{place}: {shown(lone[0])} is a third label, and no other row has it.{advice}")
        warn("%s: no other row has the label %s.%s", place, shown(lone[0]), advice)
    return classes


def _with_last(classes: tuple[str, ...], positive: object, keep_case: bool) -> tuple[str, ...]:
    if (wanted := find_class(positive, classes, keep_case)) is None:
        raise InputError(f"--positive {shown(str(positive))} is not among the labels {listed(classes)}.")
    return (*(name for name in classes if name != wanted), wanted)


def _test_rows(
    table: Table, training: Table, columns: Sequence[Column], label_index: int, classes: Sequence[str], keep_case: bool
) -> tuple[Floats, Labels, Labels]:
    by_name = training.has_header and table.has_header
    if not by_name and not table.sparse and len(table.names) != len(training.names):
        raise InputError(
            f"{table.source} has {len(table.names)} columns, and {training.source} has {len(training.names)}."
        )
    if table.sparse and training.sparse:
        warn_of_shifted_indices(table.source, len(table.lines), sparse_indices(table), sparse_indices(training))
    keys, places = training.keys(), [column.position for column in columns]
    indices = match_columns(table, [keys[place - 1] for place in places], places, by_name)
    if training.label == label_index and table.label is not None:
        test_label: int | None = table.label
    else:
        [test_label] = match_columns(table, [keys[label_index]], [label_index + 1], by_name)
    if test_label is None or (table.sparse and not training.sparse):
        raise InputError(f"{table.source} is not laid out as {training.source} is.")
    cells = Cells(table, [index for index in (*indices, test_label) if index is not None], keep_case)
    x, labels, rows = whole_rows(table, cells, columns, indices, test_label, classes, training=False)
    y = labels.set_categories(classes).codes.astype(np.int64)
    if (y < 0).any():
        row = int(y.argmin())
        raise InputError(
            f"{table.place(rows[row], test_label)}: "
            f"the label {shown(labels[row])} is not among the training labels {listed(classes)}."
        )
    return x, y, rows


def _test_groups(table: Table, training: Table, index: int, rows: Labels, keep_case: bool) -> Grouping:
    [own] = match_columns(table, [training.keys()[index]], [index + 1], training.has_header and table.has_header)
    if own is None:  # LIBSVM's rows leave out a feature that is zero
        return Grouping(("0",), np.zeros(len(rows), np.int64))
    return read_groups(table, own, rows, keep_case)
