"""`load_data`: from a file, a frame or arrays to a data set."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.spec.design import MAX_DIM

from .cells import Cells
from .dataset import Dataset, Labels
from .encoding import Column, encode, match_columns
from .files import read_table
from .formats import from_arrays, from_frame
from .numbers import is_number, number_text, read_number
from .roles import guess_label, warn_of_doubtful_columns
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
) -> Dataset:
    """Load a path, a data frame, or a pair (X, y). Without any, load the breast cancer set that scikit-learn ships.

    Args:
        source: The rows. A `Dataset` is returned as it is.
        test: Test rows with the same columns, in any of the same forms.
        label: The label's column, by name or by position from 1. Guessed if not given.
        drop: Columns to leave out, likewise.
        positive: The label that is +1. By default the one that sorts last.
        header: Whether the first row holds names. Guessed if not given.
        decimal: "." or ",", for a file whose numbers could be read either way.
    """
    if isinstance(source, Dataset):
        if any(option is not None for option in (test, label, drop or None, positive, header, decimal)):
            raise InputError("A data set that is loaded already takes no further options.")
        return source
    drop = [_plain(column) for column in (drop if isinstance(drop, Iterable) and not isinstance(drop, str) else [drop])]
    label = None if label is None else _plain(label)
    table = to_table(source, "the data", header, decimal)
    dropped = {table.find(column, "--drop") for column in drop}
    given = table.label if label is None else table.find(label, "--label")
    if given is not None and given in dropped:
        raise InputError(f"{table.source}: {table.title(given)} is the label, so it cannot be dropped.")
    kept = [index for index in range(len(table.names)) if index not in dropped]
    cells = Cells(table, kept)
    kept = [index for index in kept if index == given or not _is_empty(table, cells, index)]
    if len(kept) < 2:
        raise InputError(f"{table.source} needs a label and at least one feature, and has {len(kept)} usable column.")
    label_index = guess_label(table, cells, kept) if given is None else given
    features = [index for index in kept if index != label_index]
    warn_of_doubtful_columns(table, cells, features)

    columns = _columns(table, cells, features)
    x, labels, lines = _complete_rows(table, cells, columns, features, label_index)
    classes = _classes(table, label_index, labels, lines, positive)
    summary = "%s: %d rows and %d feature%s. The label is %s, with the values %s."
    log.info(summary, table.source, *x.shape, "s" * (x.shape[1] > 1), table.title(label_index), listed(classes))

    x_test, y_test, dropped_rows = None, None, len(table.lines) - len(x)
    if test is not None:
        test_table = to_table(test, "the test data", header, decimal)
        x_test, y_test = _test_rows(test_table, table, columns, label_index, classes)
        dropped_rows += len(test_table.lines) - len(x_test)

    files = {role: rows for role, rows in (("source", source), ("test", test)) if rows is not None}
    on_disk = all(isinstance(rows, str | os.PathLike) for rows in files.values())
    options = {"label": label, "drop": drop or None, "header": header, "decimal": decimal}
    options["positive"] = None if positive is None else classes[-1]
    return Dataset(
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
    )


def _plain(column: object) -> str | int:
    return int(column) if isinstance(column, int | np.integer) else str(column)


def to_table(rows: Any, what: str, header: bool | None = None, decimal: str | None = None) -> Table:
    if rows is None:
        from sklearn.datasets import load_breast_cancer

        bunch = load_breast_cancer(as_frame=True)
        return from_arrays(BUILT_IN, bunch.data, pd.Series(bunch.target_names[bunch.target], name="diagnosis"))
    if isinstance(rows, str | os.PathLike):
        return read_table(Path(rows), header, decimal)
    if isinstance(rows, tuple) and len(rows) == 2:
        return from_arrays(what, *rows)
    return from_frame(what, rows)


def encode_new_rows(
    rows: Any,
    columns: Sequence[Column],
    file_columns: int,
    label_position: int,
    header: bool | None,
    decimal: str | None,
) -> Floats:
    """Features for rows that need no label. None is dropped, so that results line up with them."""
    if not isinstance(rows, str | os.PathLike | pd.DataFrame) and len(np.shape(rows)) == 1:
        rows = [rows]
    table = to_table(rows, "the data", header, decimal)
    places = [column.position for column in columns]
    by_name = any(column.name != str(column.position) for column in columns) and table.has_header
    if not by_name and not table.sparse and len(table.names) != file_columns:
        if len(table.names) == len(columns):
            places = list(range(1, len(columns) + 1))
        elif len(table.names) == file_columns - 1:
            places = [place - (place > label_position) for place in places]
        else:
            raise InputError(
                f"{table.source} has {len(table.names)} columns, and needs the {len(columns)} that the core uses, "
                f"or the training file's {file_columns} with or without the label."
            )
    indices = match_columns(table, [column.name for column in columns], places, by_name)
    x = encode(table, Cells(table, [index for index in indices if index is not None]), columns, indices)
    if np.isnan(x).any():
        row, feature = np.argwhere(np.isnan(x))[0]
        raise InputError(f"{table.place(row, _owners(columns, indices)[feature])}: the value is missing.")
    return x


def _owners(columns: Sequence[Column], indices: Sequence[int | None]) -> list[int]:
    """The table's column behind each feature."""
    return [index or 0 for column, index in zip(columns, indices, strict=True) for _ in column.feature_names]


def _is_empty(table: Table, cells: Cells, index: int) -> bool:
    empty = bool(pd.isna(cells.numbers(index) if cells.is_numeric(index) else cells.categories(index)).all())
    if empty:
        log.warning("%s: %s holds no values, and is left out.", table.source, table.title(index))
    return empty


def _columns(table: Table, cells: Cells, features: Sequence[int]) -> tuple[Column, ...]:
    keys = table.keys()
    columns = tuple(
        Column(keys[index], index + 1, None if cells.is_numeric(index) else _sorted(cells.categories(index)))
        for index in features
    )
    widths = [len(column.feature_names) for column in columns]
    if sum(widths) > MAX_DIM:
        widest = table.title(features[int(np.argmax(widths))])
        advice = f": {widest} alone gives {max(widths):,}, so leave it out with --drop" if max(widths) > 1 else ""
        raise InputError(f"{table.source} has {sum(widths):,} features, and the limit is {MAX_DIM:,}{advice}.")
    return columns


def _sorted(values: pd.Categorical) -> tuple[str, ...]:
    texts = list(values.remove_unused_categories().categories)
    numeric = all(map(is_number, texts))
    return tuple(sorted(texts, key=(lambda text: read_number(text).point) if numeric else None))


def _complete_rows(
    table: Table, cells: Cells, columns: Sequence[Column], indices: Sequence[int | None], label_index: int
) -> tuple[Floats, pd.Categorical, Labels]:
    """Features, labels and line numbers of the rows that lack no value."""
    x, labels = encode(table, cells, columns, indices), cells.categories(label_index)
    if cells.is_numeric(label_index):
        labels[np.isnan(cells.numbers(label_index))] = None
    missing = np.isnan(x)
    complete = ~(missing.any(axis=1) | labels.isna())
    if complete.all():
        return x, labels, table.lines
    worst = [*_owners(columns, indices), label_index][int(np.argmax([*missing.sum(axis=0), labels.isna().sum()]))]
    if not complete.any():
        raise InputError(f"{table.source}: every row lacks a value, most often in {table.title(worst)}: try --drop.")
    message = "%s: %d of %d rows lack a value, most often in %s, and are dropped."
    log.warning(message, table.source, (~complete).sum(), len(x), table.title(worst))
    return x[complete], labels[complete], table.lines[complete]


def _classes(table: Table, index: int, labels: pd.Categorical, lines: Labels, positive: object) -> tuple[str, ...]:
    classes = _sorted(labels)
    if len(classes) == 1:
        raise InputError(
            f"{table.source}, {table.line_word}s {lines[0]} to {lines[-1]}, {table.title(index)}: "
            f"every label is {shown(classes[0])}, and two classes are needed, so check --label."
        )
    counts = labels.value_counts()
    if len(classes) == 3 and counts[rare := min(classes, key=counts.get)] == 1:
        line = lines[int((labels == rare).argmax())]
        raise InputError(
            f"{table.source}, {table.line_word} {line}, {table.title(index)}: "
            f"{shown(rare)} is a third label, and no other row has it."
        )
    if positive is None:
        return classes
    wanted = str(positive).strip()
    if wanted not in classes and is_number(wanted):
        wanted = number_text(read_number(wanted).point)
    if wanted not in classes:
        raise InputError(f"--positive {shown(str(positive))} is not among the labels {listed(classes)}.")
    return (*(name for name in classes if name != wanted), wanted)


def _test_rows(
    table: Table, training: Table, columns: Sequence[Column], label_index: int, classes: Sequence[str]
) -> tuple[Floats, Labels]:
    by_name = training.has_header and table.has_header
    if not by_name and not table.sparse and len(table.names) != len(training.names):
        raise InputError(
            f"{table.source} has {len(table.names)} columns, and {training.source} has {len(training.names)}."
        )
    indices = match_columns(table, [each.name for each in columns], [each.position for each in columns], by_name)
    if training.label == label_index and table.label is not None:
        test_label: int | None = table.label
    else:
        [test_label] = match_columns(table, [training.keys()[label_index]], [label_index + 1], by_name)
    if test_label is None or (table.sparse and not training.sparse):
        raise InputError(f"{table.source} is not laid out as {training.source} is.")
    cells = Cells(table, [index for index in (*indices, test_label) if index is not None])
    x, labels, lines = _complete_rows(table, cells, columns, indices, test_label)
    y = labels.set_categories(classes).codes.astype(np.int64)
    if (y < 0).any():
        row = int(y.argmin())
        raise InputError(
            f"{table.source}, {table.line_word} {lines[row]}, {table.title(test_label)}: "
            f"the label {shown(labels[row])} is not among the training labels {listed(classes)}."
        )
    return x, y
