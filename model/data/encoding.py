"""The encoder: from a table's columns to features, class numbers and groups. All rows that svmgen reads pass it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices, Labels, Mask
from svmgen.spec import InputError
from svmgen.spec.design import MAX_DIM
from svmgen.util.errors import warn

from .cells import Cells
from .spelling import closest_spellings, find_class, is_missing_number, spelling_key, unwrapped
from .table import Table, check_size, listed, shown

# What becomes of a row that lacks a value. "advise" drops it, and says which --drop would save it.
OnGaps = Literal["refuse", "drop", "advise"]

_MOST_NAMED = 12
_EXACT_DIGITS = 15  # that a double always holds


class LabelColumnError(InputError):
    """New rows have no column that holds just the model's labels."""


@dataclass(frozen=True)
class Column:
    """A column of the data that the core sees: one feature, or one for each category.

    Attributes:
        name: Its name, or its position as text in a file without a header.
        position: Where it stood in the training file, from 1.
        categories: None for numbers. A value that is not among them sets no feature.
    """

    name: str
    position: int
    categories: tuple[str, ...] | None = None

    @property
    def feature_names(self) -> list[str]:
        """One name for each feature."""
        return [self.name] if self.categories is None else [f"{self.name}={value}" for value in self.categories]


class Placement(NamedTuple):
    """Where a table has each of an encoder's columns, and the label if that is wanted."""

    features: Sequence[int | None]  # None for an absent one, which is unread, or zero in a sparse file
    label: int | None


class Encoded(NamedTuple):
    """The features and class numbers of some `rows` of a table. `y` is empty if no label was wanted."""

    x: Floats
    y: Labels
    rows: Indices


@dataclass(frozen=True)
class Encoder:
    """Numbers become features as they are, and text becomes one feature of 0 or 1 for each category.

    Attributes:
        keep_case: Whether texts such as `a` and `A` differ.
        unread: The columns of which the core reads no bit. They may have gaps.
    """

    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    keep_case: bool
    unread: frozenset[Column] = frozenset()

    @classmethod
    def fit(cls, cells: Cells, features: Sequence[int], label: int) -> Self:
        """Learn from a training file which columns are text, their categories, and the classes."""
        table, keys = cells.table, cells.table.keys()
        columns = tuple(
            Column(keys[index], index + 1, None if cells.is_numeric(index) else cells.vocabulary(index))
            for index in features
        )
        widths = [len(column.feature_names) for column in columns]
        if sum(widths) > MAX_DIM:
            widest = table.title(features[int(np.argmax(widths))])
            advice = f": {widest} alone gives {max(widths):,}, so leave it out with --drop" if max(widths) > 1 else ""
            raise InputError(f"{table.source} has {sum(widths):,} features, and the limit is {MAX_DIM:,}{advice}.")
        return cls(columns, cells.vocabulary(label), cells.keep_case)

    def transform(self, table: Table | Cells, at: Placement, on_gaps: OnGaps, training: bool = False) -> Encoded:
        """Encode a table, or cells that were read already. Of the `training` file, the warnings are worded so."""
        cells = table if isinstance(table, Cells) else Cells(table, (*at.features, at.label), self.keep_case)
        if on_gaps == "refuse" or at.label is None:
            # The labels go first, since rows that lack their column have the others out of place.
            rows, y = np.arange(len(cells.table.lines)), np.zeros(0, np.int64)
            if at.label is not None:
                labels = _respelled(cells, at.label, cells.labels(at.label), self.classes, training)
                _refuse_gaps(cells.table, {at.label: labels.isna()}, "label")
                y = self._numbered(cells.table, at.label, labels, rows)
            x, gaps = self._features(cells, at.features, training)
            _refuse_gaps(cells.table, gaps, "value")
            return Encoded(x, y, rows)
        x, gaps = self._features(cells, at.features, training)
        labels = _respelled(cells, at.label, cells.labels(at.label), self.classes, training)
        rows = _whole_rows(cells.table, gaps | {at.label: labels.isna()}, at.label, on_gaps == "advise")
        y = self._numbered(cells.table, at.label, labels, rows)
        return Encoded(x if len(rows) == len(x) else x[rows], y, rows)  # x may be too large to copy for nothing

    def class_numbers(self, labels: Any) -> Labels:
        """Of one label or a sequence of them, which are given apart from their rows."""
        if isinstance(labels, np.ndarray) and labels.dtype.kind in "Ubiu":  # which are slow to turn into objects
            flat, common = labels.ravel(), np.unique(labels.ravel()[:: labels.size // 1000 + 1])
            values = np.union1d(common, flat[~np.isin(flat, common)])
            codes, values = np.searchsorted(values, flat), values.tolist()
        else:
            codes, values = pd.factorize(np.asarray(labels, object).ravel(), use_na_sentinel=False)
        found = [find_class(value, self.classes, self.keep_case) for value in values]
        if None in found:
            unknown = shown(str(values[found.index(None)]))
            raise InputError(f"The label {unknown} is none of the model's, which are {listed(self.classes)}.")
        return np.asarray(np.array([self.classes.index(name) for name in found], np.int64)[codes])

    def _numbered(self, table: Table, index: int, labels: pd.Categorical, rows: Indices) -> Labels:
        y: Labels = labels.set_categories(self.classes).codes[rows].astype(np.int64)
        if (y < 0).any():
            row = rows[y.argmin()]
            raise LabelColumnError(
                f"{table.place(row, index)}: the label {shown(labels[row])} is not among the training labels "
                f"{listed(self.classes)}: write those or remove such rows, or name another column with --label."
            )
        return y

    def _features(self, cells: Cells, indices: Sequence[int | None], training: bool) -> tuple[Floats, dict[int, Mask]]:
        """The features of every row, and for each of the table's columns that is read, where it lacks a value."""
        table, widths = cells.table, [len(column.feature_names) for column in self.columns]
        check_size(table.source, len(table.lines), sum(widths))
        x, gaps = np.zeros((len(table.lines), sum(widths))), {}
        for column, index, end, width in zip(self.columns, indices, np.cumsum(widths), widths, strict=True):
            if index is None:
                continue
            if column.categories is None:
                x[:, end - 1] = numbers = cells.numbers(index)
                gaps[index] = np.isnan(numbers)
            else:
                values = _respelled(cells, index, cells.categories(index), column.categories, training)
                codes, gaps[index] = values.set_categories(column.categories).codes, values.isna()
                if (unknown := (codes < 0) & ~gaps[index]).any():
                    row, known = int(unknown.argmax()), listed(column.categories)
                    text = "%s: %s is none of the training values %s. Such a value sets no feature, in %d of %d rows."
                    warn(text, table.place(row, index), shown(values[row]), known, unknown.sum(), len(x))
                x[:, end - width : end] = codes[:, None] == np.arange(width)
            if column in self.unread or not width:
                x[gaps.pop(index), end - width : end] = 0
        return x, gaps


def _respelled(
    cells: Cells, index: int, values: pd.Categorical, known: Sequence[str], training: bool
) -> pd.Categorical:
    """A column's values in their known spellings, with a warning if any changes. The rest stay as they are."""
    spelled = closest_spellings(values.categories, known, cells.keep_case)
    if all(text == name for text, name in spelled.items()):
        return values
    if changed := {text: name for text, name in spelled.items() if text not in (name, unwrapped(name))}:
        rows = values.isin(list(changed))
        text = values[row := int(rows.argmax())]
        by_case = [each for each, name in changed.items() if spelling_key(each, True) != spelling_key(name, True)]
        warn(
            "%s: %s %s taken as another spelling of %s. Such spellings stand in %d of %d rows.%s",
            cells.table.place(row, index),
            shown(text),
            "is" if training else "is none of the training values, and is",
            shown(changed[text]),
            rows.sum(),
            len(rows),
            " To tell upper from lower case, give --case keep." if by_case and training else "",
        )
    names = pd.Categorical(np.array([spelled.get(text, text) for text in values.categories], object))
    return names.take(values.codes, allow_fill=True)


def _refuse_gaps(table: Table, gaps: Mapping[int, Mask], what: str) -> None:
    if firsts := {index: int(rows.argmax()) for index, rows in gaps.items() if rows.any()}:
        index = min(firsts, key=firsts.__getitem__)
        raise InputError(f"{table.place(firsts[index], index)}: the {what} is missing.")


def _whole_rows(table: Table, gaps: Mapping[int, Mask], label: int, advise: bool) -> Indices:
    """The rows that lack no value. `gaps` marks the missing ones of each column in use, with the label's among them."""
    counts = {index: count for index, rows in gaps.items() if (count := np.count_nonzero(rows))}
    if not counts:
        return np.arange(len(table.lines))
    worst, lacking = sorted(counts, key=lambda index: -counts[index]), np.zeros(len(table.lines), np.int64)
    for index in worst:
        lacking += gaps[index]
    where = ", ".join(f"{counts[index]} in {table.title(index)}" for index in worst[:_MOST_NAMED])
    where += f", and fewer in {len(worst) - _MOST_NAMED} more columns" * (len(worst) > _MOST_NAMED)
    features = [index for index in worst if index != label][: len(gaps) - 2]  # one must be left
    cause = f"The gaps are {where}.{_remedy(table, gaps, features, lacking) if advise else ''}"
    if lacking.all():
        raise InputError(f"{table.source}: every row lacks a value. {cause}")
    warn("%s: %d of %d rows lack a value and are dropped. %s", table.source, (lacking > 0).sum(), len(lacking), cause)
    return np.flatnonzero(lacking == 0)


def _remedy(table: Table, gaps: Mapping[int, Mask], worst: list[int], lacking: Indices) -> str:
    """The worst columns, as far as it takes to bring back half of the lost rows. A few rows are not worth one."""
    if 20 * (lost := np.count_nonzero(lacking)) < len(lacking):
        return ""
    for count, index in enumerate(worst[:_MOST_NAMED], start=1):
        lacking = lacking - gaps[index]
        if 2 * np.count_nonzero(lacking) <= lost:
            return f" With {table.options('--drop', worst[:count])}, {(lacking == 0).sum()} rows are left."
    return " To leave a column out, give --drop." if worst else ""


def encode_groups(table: Table, index: int, rows: Indices, keep_case: bool) -> tuple[tuple[str, ...], Indices]:
    """The groups of these rows: their names in the order of their first rows, and each row's index into those."""
    column = table.written(index) if table.written else table.columns[index]
    cells = Cells(replace(table, columns=[column] * len(table.columns)), [index], keep_case)
    values = _ids(cells, index) if column.dtype == object else cells.categories(index)
    values = _respelled(cells, index, values, cells.spellings(index, values), training=True)[rows]
    if (missing := values.isna()).any():
        raise InputError(
            f"{table.place(rows[missing.argmax()], index)}: the group is missing, in {missing.sum():,} of "
            f"{len(rows):,} rows: write its group in every row, or remove the rows that have none."
        )
    indices, names = pd.factorize(values)
    return tuple(names), indices.astype(np.int64)


def _ids(cells: Cells, index: int) -> pd.Categorical:
    """A whole number has one spelling. Ids such as 1.1 and 1.10, or of many digits, stay apart as they are written."""
    codes, texts = pd.factorize(cells.table.columns[index])
    as_categories = cells.categories(index)[np.unique(codes, return_index=True)[1]]
    among_numbers = cells.is_numeric(index)

    def name(text: str, category: object) -> str | None:
        if not isinstance(category, str) or (among_numbers and is_missing_number(text)):
            return None
        is_whole = category.removeprefix("-").isdecimal() and len(category) <= _EXACT_DIGITS
        return category if is_whole and "e" not in text.lower().replace("e+", "") else text

    return pd.Categorical(np.array(list(map(name, texts, as_categories)), object))[codes]
