"""The column that says which group, such as a person or a device, each row belongs to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.spec import InputError

from .cells import Cells
from .encoding import respelled
from .numbers import is_missing_number
from .spelling import closest_spellings, commonest_spellings
from .table import Table, listed, shown

_EXACT_DIGITS = 15  # that a double always holds


class Grouping(NamedTuple):
    """The groups' names in the order of their first rows, and each row's index into them."""

    names: tuple[str, ...]
    indices: NDArray[np.int64]


def find_group(table: Table, wanted: str | int) -> int:
    """The index of the column that --group names."""
    if (table.sparse or not table.has_header) and not str(wanted).strip().isdecimal() and wanted not in table.names:
        what = "the index of the feature" if table.sparse else f"the position, from 1 to {len(table.names)}, of the one"
        raise InputError(
            f"{table.source} has no names for its columns, and so none called {shown(str(wanted))}: "
            f"give --group {what} that holds the groups, or save the rows as CSV with a header."
        )
    return table.find(wanted, "--group")


def group_is_label(table: Table, index: int, guessed: bool = False) -> InputError:
    """The refusal of one column for both roles."""
    return InputError(
        f"{table.source}: {table.title(index)} {'looks like' if guessed else 'is'} the label, so it cannot be the "
        "group too: give --group the column that says whose each row is, such as a person or a device"
        f"{', or name the label with --label' * guessed}."
    )


def read_groups(table: Table, index: int, rows: NDArray[np.int64], keep_case: bool) -> Grouping:
    """The groups of these rows of the table."""
    values = _names(table, index, keep_case)
    counts = values.value_counts()
    known = list(counts.index)
    if not table.nominal.get(index):
        known = commonest_spellings(known, counts.tolist(), keep_case)
    values = respelled(table, index, values, known, keep_case, training=True)[rows]
    if (missing := values.isna()).any():
        raise InputError(
            f"{table.place(rows[missing.argmax()], index)}: the group is missing, in {missing.sum():,} of "
            f"{len(rows):,} rows: write its group in every row, or remove the rows that have none."
        )
    indices, names = pd.factorize(values)
    return Grouping(tuple(names), indices.astype(np.int64))


def check_apart(source: str, names: Sequence[str], test: str, test_names: Sequence[str], keep_case: bool) -> None:
    """Refuse a test file that has a group of the training file."""
    if shared := list(closest_spellings(test_names, names, keep_case)):
        raise InputError(
            f"{source} and {test} both have the group{'s' * (len(shared) > 1)} {listed(shared)}: keep each group in "
            "one file, or give different groups different names, or leave out --test to have whole groups held out."
        )


def _names(table: Table, index: int, keep_case: bool) -> pd.Categorical:
    """A whole number has one spelling. Ids such as 1.1 and 1.10, or of many digits, stay apart as they are written."""
    column = table.written(index) if table.written else table.columns[index]
    cells = Cells(replace(table, columns=[column] * len(table.columns)), [index], keep_case)
    if column.dtype != object:
        return cells.categories(index)
    codes, texts = pd.factorize(column)
    as_categories = cells.categories(index)[np.unique(codes, return_index=True)[1]]
    among_numbers = cells.is_numeric(index)

    def name(text: str, category: object) -> str | None:
        if not isinstance(category, str) or (among_numbers and is_missing_number(text)):
            return None
        is_whole = category.removeprefix("-").isdecimal() and len(category) <= _EXACT_DIGITS
        return category if is_whole and "e" not in text.lower().replace("e+", "") else text

    return pd.Categorical(np.array(list(map(name, texts, as_categories)), object))[codes]
