"""Rows that lack a value, and the columns that are the cause."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.util.errors import warn

from .table import Table

Mask = NDArray[np.bool_]
_MOST_NAMED = 12


def complete_rows(table: Table, gaps: Mapping[int, Mask], label: int, suggest_drop: bool = True) -> Mask:
    """Which rows are whole. `gaps` marks the missing values of each column in use, with the label's among them."""
    counts = {index: int(rows.sum()) for index, rows in gaps.items()}
    worst = sorted((index for index in gaps if counts[index]), key=lambda index: -counts[index])
    lacking = np.zeros(len(table.lines), np.int64)
    for index in worst:
        lacking += gaps[index]
    complete: Mask = lacking == 0
    if not worst:
        return complete
    where = ", ".join(f"{counts[index]} in {table.title(index)}" for index in worst[:_MOST_NAMED])
    where += f", and fewer in {len(worst) - _MOST_NAMED} more columns" * (len(worst) > _MOST_NAMED)
    features = [index for index in worst if index != label][: len(gaps) - 2]  # one must be left
    cause = f"The gaps are {where}.{_remedy(table, gaps, features, lacking) if suggest_drop else ''}"
    if not complete.any():
        raise InputError(f"{table.source}: every row lacks a value. {cause}")
    warn("%s: %d of %d rows lack a value and are dropped. %s", table.source, (~complete).sum(), len(lacking), cause)
    return complete


def _remedy(table: Table, gaps: Mapping[int, Mask], worst: list[int], lacking: NDArray[np.int64]) -> str:
    """The worst columns, as far as it takes to bring back half of the lost rows. A few rows are not worth one."""
    if 20 * (lost := np.count_nonzero(lacking)) < len(lacking):
        return ""
    for count, index in enumerate(worst[:_MOST_NAMED], start=1):
        lacking = lacking - gaps[index]
        if 2 * np.count_nonzero(lacking) <= lost:
            return f" With {table.options('--drop', worst[:count])}, {(lacking == 0).sum()} rows are left."
    return " To leave a column out, give --drop." if worst else ""
