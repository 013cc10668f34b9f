"""New rows for a trained model, encoded with its columns, categories and classes."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError

from .cells import LARGEST, Cells
from .dataset import Dataset, Labels
from .encoding import encode, has_names, respelled
from .groups import find_group, group_is_label, read_groups
from .layout import Layout, find_class
from .loading import keeps_case, plain_column, to_table, whole_rows
from .placing import place_features, place_labelled
from .table import MAX_CELLS, Table, listed, shown

log = logging.getLogger(__name__)


def encode_new_rows(rows: Any, layout: Layout, header: bool | None) -> Floats:
    """Features for rows that need no label. None is dropped, so that results line up with them."""
    if _is_encoded(rows, layout):
        return np.atleast_2d(np.asarray(rows, np.float64))
    table, keep_case = _table(_as_rows(rows), layout, header, None), _keeps_case(layout)
    indices = place_features(table, layout, keep_case)
    return _every_row(table, _cells(table, indices, keep_case), layout, indices)


def encode_labelled_rows(rows: Any, layout: Layout, header: bool | None) -> tuple[Floats, Labels]:
    """Features, and indices into the classes, for rows that have a label column. None is dropped."""
    table, keep_case = _table(_as_rows(rows), layout, header, None), _keeps_case(layout)
    indices, label = place_labelled(table, layout, None, None, keep_case)
    cells = _cells(table, (*indices, label), keep_case)
    labels = respelled(table, label, cells.labels(label), layout.classes, keep_case, training=False)
    if labels.isna().any():
        raise InputError(f"{table.place(int(labels.isna().argmax()), label)}: the label is missing.")
    y = _class_indices(table, label, labels, np.arange(len(labels)), layout)
    return _every_row(table, cells, layout, indices), y


def encode_labels(labels: Any, layout: Layout) -> Labels:
    """Indices into the classes, for one label or a sequence of them."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "Ubiu":  # which are slow to turn into objects
        flat, common = labels.ravel(), np.unique(labels.ravel()[:: labels.size // 1000 + 1])
        values = np.union1d(common, flat[~np.isin(flat, common)])
        codes, values = np.searchsorted(values, flat), values.tolist()
    else:
        codes, values = pd.factorize(np.asarray(labels, object).ravel(), use_na_sentinel=False)
    found = [find_class(value, layout.classes, _keeps_case(layout)) for value in values]
    if None in found:
        unknown = shown(str(values[found.index(None)]))
        raise InputError(f"The label {unknown} is none of the model's, which are {listed(layout.classes)}.")
    indices: Labels = np.array([layout.classes.index(name) for name in found], np.int64)[codes]
    return indices


def read_recording(
    layout: Layout,
    source: Any,
    *,
    group: str | int | None,
    label: str | int | None,
    header: bool | None,
    decimal: str | None,
    case: str | None,
) -> Dataset:
    """Labelled rows in their order. One that lacks a value is dropped, with a warning."""
    label, group = (None if column is None else plain_column(column) for column in (label, group))
    options = {"label": label, "header": header, "decimal": decimal, "case": case, "group": group}
    keep_case, on_disk = _keeps_case(layout, case), isinstance(source, str | os.PathLike)
    if header is None and not has_names(layout.columns):
        header = layout.read_options.get("header")
    table = _table(source, layout, header, decimal)
    named = None if label is None else table.find(label, "--label")
    group_index = None if group is None else find_group(table, group)
    if group_index is not None and group_index in (named, table.label):
        raise group_is_label(table, group_index)
    indices, label_index = place_labelled(table, layout, named, group_index, keep_case)
    if label_index in indices:
        raise InputError(
            f"{table.source}: {table.title(label_index)} is a feature of the model, "
            f"so give --label the column that holds {listed(layout.classes)}."
        )
    cells = _cells(table, (*indices, label_index), keep_case)
    x, labels, rows = whole_rows(
        table,
        cells,
        layout.columns,
        indices,
        label_index,
        layout.classes,
        training=False,
        suggest_drop=False,
        unread=layout.unread,
    )
    group_names, groups = ((), None) if group_index is None else read_groups(table, group_index, rows, keep_case)
    y = _class_indices(table, label_index, labels, rows, layout)
    log.info("%s: %d rows. The label is %s.", table.source, len(y), table.title(label_index))
    return Dataset(
        source=table.source,
        x=x,
        y=y,
        classes=layout.classes,
        label=table.keys()[label_index],
        columns=layout.columns,
        named=table.has_header,
        x_test=None,
        y_test=None,
        dropped_rows=len(table.lines) - len(x),
        file_columns=len(table.names),
        label_position=label_index + 1,
        files={"source": os.fspath(source)} if on_disk else None,
        read_options={name: value for name, value in options.items() if value is not None},
        sparse=table.sparse,
        group=None if group_index is None else table.keys()[group_index],
        group_names=group_names,
        groups=groups,
    )


def _keeps_case(layout: Layout, case: str | None = None) -> bool:
    return keeps_case(case or layout.read_options.get("case"))


def _is_encoded(rows: Any, layout: Layout) -> bool:
    """Whether an array holds the features as they are, and nothing that needs a message."""
    if type(rows) is not np.ndarray or rows.dtype.kind not in "iuf" or rows.ndim not in (1, 2) or not rows.size:
        return False
    if rows.shape[-1] != len(layout.columns) or "group" in layout.read_options or rows.size > MAX_CELLS:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_tame = rows.dtype.kind != "f" or float(np.vdot(flat := rows.ravel("K"), flat)) < LARGEST**2
    return is_tame and all(column.categories is None for column in layout.columns)


def _as_rows(rows: Any) -> Any:
    """A single row may be given on its own."""
    is_pair = isinstance(rows, tuple) and len(rows) == 2 and np.ndim(rows[0]) == 2
    if isinstance(rows, str | os.PathLike | pd.DataFrame) or is_pair or len(np.shape(rows)) != 1:
        return rows
    return [rows]


def _table(rows: Any, layout: Layout, header: bool | None, decimal: str | None) -> Table:
    table = to_table(rows, "the data", header, decimal or layout.read_options.get("decimal"))
    if header is None and has_names(layout.columns) and isinstance(rows, str | os.PathLike):
        return table.headed_by([column.name for column in layout.columns])
    return table


def _cells(table: Table, indices: Sequence[int | None], keep_case: bool) -> Cells:
    return Cells(table, [index for index in indices if index is not None], keep_case)


def _every_row(table: Table, cells: Cells, layout: Layout, indices: Sequence[int | None]) -> Floats:
    x = encode(table, cells, layout.columns, indices, unread=layout.unread)
    if np.isnan(x).any():
        row, feature = np.argwhere(np.isnan(x))[0]
        pairs = zip(layout.columns, indices, strict=True)
        column_of = [index or 0 for column, index in pairs for _ in column.feature_names]
        raise InputError(f"{table.place(row, column_of[feature])}: the value is missing.")
    return x


def _class_indices(table: Table, index: int, labels: pd.Categorical, rows: Labels, layout: Layout) -> Labels:
    y: Labels = labels.set_categories(layout.classes).codes.astype(np.int64)
    if (y < 0).any():
        row = int(y.argmin())
        raise InputError(
            f"{table.place(rows[row], index)}: the label {shown(labels[row])} is none of the model's, which are "
            f"{listed(layout.classes)}: write those or remove such rows, or name another column with --label."
        )
    return y
