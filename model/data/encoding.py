"""From a table's columns to numeric features."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError

from .cells import Cells
from .table import Table, check_size, listed, shown

log = logging.getLogger(__name__)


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


def match_columns(table: Table, names: Sequence[str], places: Sequence[int], by_name: bool) -> list[int | None]:
    """Where a second table has the training file's columns. None stands for a column of zeros in a sparse file."""
    keys = table.keys()
    if table.sparse or (by_name and table.has_header):
        index_of = {key: index for index, key in enumerate(keys)}
        if not table.sparse and (absent := [name for name in names if name not in index_of]):
            lacking = f"lacks the column {shown(absent[0])}, which the training data has"
            raise InputError(f"{table.source} {lacking}: its own are {listed(keys)}.")
        return [index_of.get(name) for name in names]
    if len(keys) < max(places):
        raise InputError(f"{table.source} has {len(keys)} columns, and the training data has at least {max(places)}.")
    return [place - 1 for place in places]


def encode(table: Table, cells: Cells, columns: Sequence[Column], indices: Sequence[int | None]) -> Floats:
    """One row of features for each row of the table, with NaN where a value is missing."""
    widths = [len(column.feature_names) for column in columns]
    check_size(table.source, len(table.lines), sum(widths))
    x = np.zeros((len(table.lines), sum(widths)))
    for column, index, end, width in zip(columns, indices, np.cumsum(widths), widths, strict=True):
        if index is None:
            continue
        if column.categories is None:
            x[:, end - 1] = cells.numbers(index)
        else:
            values = cells.categories(index)
            codes = values.set_categories(column.categories).codes
            if (unknown := (codes < 0) & ~values.isna()).any():
                row = int(unknown.argmax())
                message = "%s: %s is none of the training values %s. Such a value sets no feature, in %d of %d rows."
                known = listed(column.categories)
                log.warning(message, table.place(row, index), shown(values[row]), known, unknown.sum(), len(x))
            x[:, end - width : end] = codes[:, None] == np.arange(width)
            x[values.isna(), end - width : end] = np.nan
    return x
