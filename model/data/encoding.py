"""From a table's columns to numeric features."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.util.errors import warn

from .cells import Cells
from .spelling import closest_spellings, spelling_key, unwrapped
from .table import Table, check_size, listed, shown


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


def has_names(columns: Sequence[Column]) -> bool:
    """Whether the columns are known by more than their positions."""
    return any(column.name != str(column.position) for column in columns)


def match_columns(
    table: Table, names: Sequence[str], places: Sequence[int], by_name: bool, optional: Collection[str] = ()
) -> list[int | None]:
    """Where a second table has the training file's columns. None stands for an optional or a sparse one."""
    keys = table.keys()
    if table.sparse or by_name:
        index_of = {key: index for index, key in enumerate(keys)}
        index_of |= {name: index_of[key] for name, key in closest_spellings(names, keys, keep_case=True).items()}
        index_of |= {name: index_of[key] for name, key in _in_another_case(table, names, index_of).items()}
        if not table.sparse and (absent := [name for name in names if name not in index_of and name not in optional]):
            lacking = f"lacks the column {shown(absent[0])}, which the training data has"
            raise InputError(f"{table.source} {lacking}: its own are {listed(keys)}.")
        return [index_of.get(name) for name in names]
    if len(keys) < max(places):
        raise InputError(f"{table.source} has {len(keys)} columns, and the training data has at least {max(places)}.")
    return [place - 1 for place in places]


def _in_another_case(table: Table, names: Sequence[str], index_of: Mapping[str, int]) -> dict[str, str]:
    """For each name that the table lacks, its one spare column that is so named but for case, with a warning."""
    taken = {index_of[name] for name in names if name in index_of}
    lacking = [name for name in names if name not in index_of]
    spare = [key for index, key in enumerate(table.keys()) if index not in taken]
    counts = Counter(spelling_key(name, False) for name in (*lacking, *spare))
    found = closest_spellings(lacking, spare, keep_case=False)
    if found := {name: key for name, key in found.items() if counts[spelling_key(name, False)] == 2}:
        message = "%s: %s stands for the training data's %s, which differs only in case."
        warn(message, table.source, listed(list(found.values())), listed(list(found)))
    return found


def respelled(
    table: Table, index: int, values: pd.Categorical, known: Sequence[str], keep_case: bool, training: bool
) -> pd.Categorical:
    """A column's values in their known spellings, with a warning if any changes. The rest stay as they are."""
    spelled = closest_spellings(values.categories, known, keep_case)
    if all(text == name for text, name in spelled.items()):
        return values
    if changed := {text: name for text, name in spelled.items() if text not in (name, unwrapped(name))}:
        rows = values.isin(list(changed))
        text = values[row := int(rows.argmax())]
        by_case = [each for each, name in changed.items() if spelling_key(each, True) != spelling_key(name, True)]
        warn(
            "%s: %s %s taken as another spelling of %s. Such spellings stand in %d of %d rows.%s",
            table.place(row, index),
            shown(text),
            "is" if training else "is none of the training values, and is",
            shown(changed[text]),
            rows.sum(),
            len(rows),
            " To tell upper from lower case, give --case keep." if by_case and training else "",
        )
    names = pd.Categorical(np.array([spelled.get(text, text) for text in values.categories], object))
    return names.take(values.codes, allow_fill=True)


def encode(
    table: Table,
    cells: Cells,
    columns: Sequence[Column],
    indices: Sequence[int | None],
    training: bool = False,
    unread: Collection[Column] = (),
) -> Floats:
    """One row of features for each row of the table, with NaN where a value is missing from a column that is read."""
    widths = [len(column.feature_names) for column in columns]
    check_size(table.source, len(table.lines), sum(widths))
    x = np.zeros((len(table.lines), sum(widths)))
    for column, index, end, width in zip(columns, indices, np.cumsum(widths), widths, strict=True):
        if index is None:
            continue
        if column.categories is None:
            x[:, end - 1] = cells.numbers(index)
        else:
            values = respelled(table, index, cells.categories(index), column.categories, cells.keep_case, training)
            codes = values.set_categories(column.categories).codes
            if (unknown := (codes < 0) & ~values.isna()).any():
                row = int(unknown.argmax())
                message = "%s: %s is none of the training values %s. Such a value sets no feature, in %d of %d rows."
                known = listed(column.categories)
                warn(message, table.place(row, index), shown(values[row]), known, unknown.sum(), len(x))
            x[:, end - width : end] = codes[:, None] == np.arange(width)
            x[values.isna(), end - width : end] = np.nan
        if column in unread:
            np.nan_to_num(x[:, end - width : end], copy=False)
    return x
