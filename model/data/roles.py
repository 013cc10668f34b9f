"""Which column is the label."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES

from .cells import Cells
from .features import holds_dates, is_id_name, why_no_feature
from .table import Table

_LABEL_NAMES = ("label", "labels", "target", "class", "outcome", "diagnosis")
# These name a label as often as a feature, so they only settle a choice.
_LIKELY_NAME = re.compile(
    r"y|(.*[\W_])?(label|class|target|result|state|activity|gesture|condition|fault|species)", re.I
)
_FEW_NUMBERS = 10


def find_label(table: Table, cells: Cells, columns: Sequence[int]) -> int:
    """The column that is declared or named as the label, or else the only one that could be it."""
    choices = [index for index in table.outputs if index in columns] or _named(table, cells, columns)
    # A column named target or class may be a set point or a grade, beside the label.
    has_rival = len(choices) == 1 and table.names[choices[0]].lower() in ("target", "class") and not table.outputs
    has_rival = has_rival and choices != columns[-1:] and _LIKELY_NAME.fullmatch(table.names[columns[-1]]) is not None
    if has_rival and columns[-1] in _plausible(table, cells, columns):
        choices.append(columns[-1])
    elif len(choices) != 1 or cells.distinct(choices[0]) > MAX_CLASSES:
        choices = sorted({*choices, *(() if len(choices) > 1 else _plausible(table, cells, columns))})
        if len(choices) > 1 and [index for index in choices if _is_likely(table, index)] == columns[-1:]:
            return columns[-1]
    if len(choices) == 1:
        return choices[0]
    if choices:
        titles = [table.title(index) for index in choices[:6]]
        options = " or ".join(table.options("--label", [index]) for index in choices[:6])
        raise InputError(
            f"{table.source}: {', '.join(titles[:-1])} and {titles[-1]} could each be the label: give {options}."
        )
    if cells.distinct(columns[-1]) == 1 and not cells.is_numeric(columns[-1]):
        return columns[-1]  # which is refused as one class
    raise InputError(
        f"{table.source}: no column looks like a label, which is a class for each row, such as ok or worn: "
        "add such a column, or name it with --label."
    )


def is_the_only_label(table: Table, cells: Cells, columns: Sequence[int], other: int) -> bool:
    """Whether a column outside `columns` must be the label: only it is named so, or none of them could be one."""
    if _named(table, cells, columns):
        return False
    return table.names[other].lower() in _LABEL_NAMES or not _plausible(table, cells, columns)


def _named(table: Table, cells: Cells, columns: Sequence[int]) -> list[int]:
    names = {index: table.names[index].lower() for index in columns}
    # A column named y may as well be a coordinate.
    return [
        index for index, name in names.items() if name in _LABEL_NAMES or (name == "y" and cells.distinct(index) == 2)
    ]


def _is_likely(table: Table, index: int) -> bool:
    """By its name, or as the last attribute of an ARFF file, which is Weka's default."""
    return bool(
        _LIKELY_NAME.fullmatch(table.names[index]) or (index == len(table.names) - 1 and table.nominal.get(index))
    )


def _plausible(table: Table, cells: Cells, columns: Sequence[int]) -> list[int]:
    """The columns of classes that stand where a label does, at either end, or are named like one. Else all of them."""
    varying = [index for index in columns if cells.distinct(index) > 1]
    counts = np.array([cells.distinct(index) * cells.is_numeric(index) for index in varying])
    classes = {index for at, index in enumerate(varying) if _holds_classes(table, cells, index, np.delete(counts, at))}
    body = [index for index in varying if index in classes or not why_no_feature(table, cells, index, columns)]
    ends = {index for side in (body, body[::-1]) for index in takewhile(classes.__contains__, side)}
    if any(is_id_name(table.names[index]) for index in ends):
        ends = classes
    elif ends != classes or len(classes) == len(body):  # categories are features here, so only the outermost count
        ends &= {*body[:1], *body[-1:]}
    # A recording of one class has a constant label, and another column must not stand in for it.
    constant = {index for index in columns if cells.distinct(index) == 1 and not cells.is_numeric(index)}
    return sorted((ends or classes) | {index for index in classes | constant if _is_likely(table, index)})


def _holds_classes(table: Table, cells: Cells, index: int, others: NDArray[np.int64]) -> bool:
    """Whether a column has a few values that repeat: texts, or numbers that are codes and not readings.

    `others` has how many different numbers each other column holds.
    """
    tally = cells.tally(index)
    count, rows = len(tally), tally.sum()
    if count > MAX_CLASSES or 2 * rows < len(table.lines) or holds_dates(table, cells, index):
        return False
    if count == 2:
        return True
    if 2 * count > rows or tally[tally > 1].sum() < 0.8 * rows:
        return False
    if not cells.is_numeric(index):
        return True
    if others.any() and 2 / 3 < count / np.median(others[others > 0]) < 3 / 2:
        return False  # one of several readings that are alike
    values = cells.numbers(index)
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if count > _FEW_NUMBERS:
        return bool(lowest in (0, 1) and highest < 2 * count and not np.nansum(values % 1))
    # A sensor at rest has few values too, around zero or close together.
    return bool(lowest >= -1 and highest > 1.5 * lowest and (lowest >= 0 or not np.nansum(values % 1)))
