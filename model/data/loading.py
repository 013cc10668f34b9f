"""From a file, a frame or arrays to a data set, and to new rows for a trained model."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Labels
from svmgen.spec import InputError
from svmgen.util.errors import gathered, warn

from .cells import LARGEST, Cells
from .dataset import Dataset, split_kind
from .encoding import Encoded, Encoder, Placement, encode_groups
from .formats import given_paths, is_path, read_table
from .layout import Layout, ReadOptions, holds_layout, own_places, place_features, place_labelled, place_like
from .libsvm import warn_of_shifted_indices
from .roles import Roles, given_roles, group_is_label, guess_roles, tell_of_features
from .spelling import closest_spellings, find_class, sorted_values
from .table import MAX_CELLS, RAW_SAMPLES, Table, listed, shown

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


def load_like(layout: Layout | None, source: Any, test: Any = None, **given: Any) -> Dataset:
    """Load rows as `load_data` does, but give those that fit the layout its label, classes and categories."""
    options = ReadOptions(**given)
    if options.window is not None:
        raise InputError("--window is for raw samples, and this takes a table with a row of features for each label.")
    if isinstance(source, Dataset):
        if test is not None or options.given:
            raise InputError("A data set that is loaded already takes no further options.")
        return source
    table = _table(source, "the data", options, layout)
    roles = given_roles(table, options)
    if (count := len(roles.usable)) < 2:
        raise InputError(
            f"{table.source} needs a label and at least one feature, and has {count} usable column. {RAW_SAMPLES}"
        )
    cells = Cells(table, roles.usable, options.keep_case)
    if layout and not _is_training_file(layout, cells, roles, options.positive):
        layout = None
    features, label = own_places(layout) if layout else guess_roles(cells, roles)
    tell_of_features(cells, features)
    if layout:
        encoder = Encoder(layout.columns, layout.classes, cells.keep_case)
        encoded = encoder.transform(cells, Placement(features, label), "advise")
    else:
        guessed_no_header = options.header is None and not table.has_header and is_path(source)
        encoder, encoded = _fit(cells, features, label, options, guessed_no_header)
    summary, (rows, dim) = "%s: %d rows and %d feature%s. The label is %s, with the values %s.", encoded.x.shape
    log.info(summary, table.source, rows, dim, "s" * (dim > 1), table.title(label), listed(encoder.classes))

    data = _dataset(table, label, roles.group, encoder, encoded, options, source, test)
    if roles.group is not None:
        message = "%s: the groups are those of %s, %d in all."
        log.info(message, table.source, table.title(roles.group), len(data.group_names))
    if test is not None:
        data = _with_test_rows(data, table, roles.group, _table(test, "the test data", options), options)
    # A model's own rows are split as they were for it, or its test rows would be rows that it was trained on.
    is_own = layout and options.shuffle == ("shuffle" in layout.read_options)
    return replace(
        data,
        split_by=layout.split_by if layout and is_own else split_kind(data, options.shuffle),
        left_out=tuple(table.options("--keep", [each]) for each in roles.usable if each not in (label, *features)),
    )


def load_recording(model: Layout, source: Any, **given: Any) -> Dataset:
    """All whole rows of a file or frame in their order, with the model's columns, categories and classes.

    The rows may lack some classes, and the columns that the model does not use. The options are `label`, `group`,
    `header`, `decimal` and `case` of `load_data`, and the last two default to the model's.
    """
    options = ReadOptions(**given)
    if options.case:
        model = replace(model, read_options=model.read_options | {"case": options.case})
    header = model.read_options.get("header") if options.header is None and not model.has_names else options.header
    table = _new_table(source, model, header, options.decimal)
    roles = given_roles(table, options)
    if roles.group is not None and roles.group == table.label:
        raise group_is_label(table, roles.group)
    placement = place_labelled(table, model, None if options.label is None else roles.label, roles.group)
    if (label := cast(int, placement.label)) in placement.features:
        raise InputError(
            f"{table.source}: {table.title(label)} is a feature of the model, "
            f"so give --label the column that holds {listed(model.classes)}."
        )
    encoded = model.encoder.transform(table, placement, "drop")
    data = _dataset(table, label, roles.group, model.encoder, encoded, options, source)
    log.info("%s: %d rows. The label is %s.", table.source, len(data.y), table.title(label))
    return data


def load_features(model: Layout, rows: Any, header: bool | None) -> Floats:
    """The features of new rows, or of a single one. None is dropped, so that results line up with them."""
    if _is_encoded(rows, model):
        return np.atleast_2d(np.asarray(rows, np.float64))
    table = _new_table(_as_rows(rows), model, header)
    return model.encoder.transform(table, place_features(table, model), "refuse").x


def load_labelled(model: Layout, rows: Any, header: bool | None) -> tuple[Floats, Labels]:
    """The same, and the class numbers, of rows that have a label column."""
    table = _new_table(_as_rows(rows), model, header)
    return model.encoder.transform(table, place_labelled(table, model), "refuse")[:2]


def _table(rows: Any, what: str, options: ReadOptions, layout: Layout | None = None) -> Table:
    if rows is None:
        from sklearn.datasets import load_breast_cancer

        bunch = load_breast_cancer(as_frame=True)
        rows, what = (bunch.data, pd.Series(bunch.target_names[bunch.target], name="diagnosis")), BUILT_IN
    table = read_table(rows, what, options.header, options.decimal)
    return layout.headed(table, options.header) if layout else table


def _new_table(rows: Any, model: Layout, header: bool | None, decimal: str | None = None) -> Table:
    options = ReadOptions(header=header, decimal=decimal or model.read_options.get("decimal"))
    return _table(rows, "the data", options, model if is_path(rows) else None)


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
    if is_path(rows) or isinstance(rows, pd.DataFrame) or is_pair or len(np.shape(rows)) != 1:
        return rows
    return [rows]


def _is_training_file(layout: Layout, cells: Cells, roles: Roles, positive: object) -> bool:
    """Whether the table could be the one that has this layout, and the options for it ask for nothing else."""
    features, label = own_places(layout)
    if len(cells.table.names) != layout.file_columns or roles.label not in (None, label):
        return False
    if not roles.kept <= {*features} or not {label, *features} <= {*roles.usable}:
        return False
    if positive is not None and find_class(positive, layout.classes, cells.keep_case) != layout.classes[-1]:
        return False
    return holds_layout(cells, layout)


def _fit(
    cells: Cells, features: list[int], label: int, options: ReadOptions, guessed_no_header: bool
) -> tuple[Encoder, Encoded]:
    """An encoder and its training rows. It keeps the classes that whole rows have, with the positive one last."""
    table, encoder = cells.table, Encoder.fit(cells, features, label)
    x, y, rows = encoder.transform(cells, Placement(features, label), "advise", training=True)
    counts = {name: count for name, count in zip(encoder.classes, np.bincount(y), strict=False) if count}
    if len(classes := sorted_values(counts)) == 1:
        raise InputError(
            f"{table.source}, {table.line_word}s {table.lines[rows[0]]} to {table.lines[rows[-1]]}, "
            f"{table.title(label)}: every label is {shown(classes[0])}, and two classes are needed, so check --label. "
            f"{RAW_SAMPLES}"
        )
    lone = [name for name in classes if counts[name] == 1]
    may_be_header = guessed_no_header and len(classes) > 2 and lone == [encoder.classes[y[0]]] and rows[0] == 0
    advice = " If this row holds the columns' names, give --header." if may_be_header else ""
    if lone and (len(classes) == 3 or may_be_header):
        place = table.place(rows[(y == encoder.classes.index(lone[0])).argmax()], label)
        if len(classes) == 3:
            raise InputError(f"{place}: {shown(lone[0])} is a third label, and no other row has it.{advice}")
        warn("%s: no other row has the label %s.%s", place, shown(lone[0]), advice)
    classes = options.with_positive_last(classes)
    numbers = np.asarray(pd.Index(classes).get_indexer(encoder.classes), np.int64)
    return replace(encoder, classes=classes), Encoded(x, numbers[y], rows)


def _dataset(
    table: Table, label: int, group: int | None, encoder: Encoder, encoded: Encoded, options: ReadOptions, *sources: Any
) -> Dataset:
    """`sources` are the rows and any test rows, as they were given."""
    names, groups = ((), None) if group is None else encode_groups(table, group, encoded.rows, encoder.keep_case)
    return Dataset(
        source=table.source,
        x=encoded.x,
        y=encoded.y,
        classes=encoder.classes,
        label=table.keys()[label],
        columns=encoder.columns,
        named=table.has_header,
        dropped_rows=len(table.lines) - len(encoded.rows),
        file_columns=len(table.names),
        label_position=label + 1,
        files=given_paths(*sources),
        read_options=options.stored(encoder.classes),
        sparse=table.sparse,
        group=None if group is None else table.keys()[group],
        group_names=names,
        groups=groups,
        ordered=options.ordered,
    )


def _with_test_rows(data: Dataset, training: Table, group: int | None, table: Table, options: ReadOptions) -> Dataset:
    own, own_label = own_places(data)
    if options.header is None and training.has_header and data.has_names:
        table = table.headed_by([training.names[index] for index in own])
    if table.sparse and training.sparse:
        warn_of_shifted_indices(table.source, len(table.lines), table.sparse_indices, training.sparse_indices)
    features, is_fixed = place_like(table, training, own), training.label == own_label and table.label is not None
    [label] = [table.label] if is_fixed else place_like(table, training, [own_label])
    if label is None or (table.sparse and not training.sparse):
        raise InputError(f"{table.source} is not laid out as {training.source} is.")
    x, y, rows = data.encoder.transform(table, Placement(features, label), "advise")
    data = replace(data, x_test=x, y_test=y, dropped_rows=data.dropped_rows + len(table.lines) - len(rows))
    if group is None:
        return data
    [index], keep_case = place_like(table, training, [group]), data.encoder.keep_case
    # LIBSVM's rows leave out a feature that is zero.
    names, groups = (("0",), np.zeros_like(rows)) if index is None else encode_groups(table, index, rows, keep_case)
    if shared := list(closest_spellings(names, data.group_names, keep_case)):
        raise InputError(
            f"{data.source} and {table.source} both have the group{'s' * (len(shared) > 1)} {listed(shared)}: "
            "keep each group in one file, or give different groups different names, or leave out --test to have whole "
            "groups held out."
        )
    return replace(data, group_names=(*data.group_names, *names), groups_test=groups + len(data.group_names))
