"""Whether the first row of a table names its columns."""

import math

from .numbers import MISSING, is_missing_number, is_number, read_number
from .spelling import closest_spellings

_FEW_VALUES = 12


def numbered_names(first: list[str]) -> list[str] | None:
    """The numbers from 0 or 1, if the row counts the columns as a data frame's default names do, bar a slip or two."""
    for start in (0, 1):
        names = [str(start + index) for index in range(len(first))]
        if len(first) > 2 and 10 * sum(map(str.__ne__, first, names)) <= len(first):
            return names
    return None


def is_header(first: list[str], columns: list[list[str]]) -> bool:
    """Whether the cells of the first row are unlike those of the columns below them."""
    if numbered_names(first):
        return True
    names, values, numbers = 0, 0, 0
    for cell, below in zip(first, columns, strict=True):
        present = {text for text in below if text.lower() not in MISSING}
        if is_missing_number(cell):
            continue
        if is_number(cell):
            numbers += 1
        elif 2 * sum(map(is_number, present)) >= len(present):
            names += 1 if cell not in present or not is_number(below[0]) else below.count(cell) * 10 < len(below)
        elif cell in present:
            values += below.count(cell) * 10 >= len(below)
        elif len(present) == 2 and len(below) >= 8 and _is_new(cell, present, True):
            names += 1
    if not columns[0]:
        return names > values or not numbers
    return names > values or _is_new_to_its_columns(first, columns)


def _is_new_to_its_columns(first: list[str], columns: list[list[str]]) -> bool:
    """Whether a first row looks like names: most of its cells never recur, and none in a column of few values."""
    values = [set(below) for below in columns]
    fewest = min(map(len, values))
    if len(columns[0]) < max(8, 3 * fewest):
        return False  # nothing repeats, so any row is new
    few = max(_FEW_VALUES, fewest)
    if any(len(below) <= few and not _is_new(cell, below, True) for cell, below in zip(first, values, strict=True)):
        return False
    new = sum(_is_new(cell, below, len(below) <= few) for cell, below in zip(first, values, strict=True))
    return 2 * new > len(first)


def _is_new(cell: str, below: set[str], few_values: bool) -> bool:
    """A measurement seldom repeats, so it is new only outside the range of the others."""
    if is_missing_number(cell) or cell in below:
        return False
    if not is_number(cell):
        return not (few_values and closest_spellings([cell], list(below), keep_case=False))
    value, *others = (_value(text) for text in (cell, *below) if is_number(text))
    return value not in others if few_values or not others else not min(others) <= value <= max(others)


def _value(text: str) -> float:
    point, comma = read_number(text)
    return comma if math.isnan(point) else point
