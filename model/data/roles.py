"""Which column is the label."""

import logging
from collections.abc import Sequence

import numpy as np

from svmgen.spec.design import MAX_CLASSES

from .cells import Cells
from .table import Table

log = logging.getLogger(__name__)

_LABEL_NAMES = ("label", "labels", "target", "class", "y", "outcome", "diagnosis")
_MANY_TEXTS = 100
_MANY_NUMBERS = 10


def guess_label(table: Table, cells: Cells, kept: Sequence[int]) -> int:
    """A column named like a label. Else the last, unless that is a measurement and another column holds classes."""
    names = {table.names[index].lower(): index for index in kept}
    for name in _LABEL_NAMES:
        # A column named y may as well be a coordinate.
        if name in names and cells.distinct(names[name]) in ((2,) if name == "y" else range(_MANY_TEXTS + 1)):
            return names[name]
    label, doubt = _by_values(table, cells, kept)
    if doubt:
        message = "%s: %s is taken as the label, but %s. If another column is the label, give --label."
        log.warning(message, table.source, table.title(label), doubt)
    return label


def _by_values(table: Table, cells: Cells, kept: Sequence[int]) -> tuple[int, str]:
    """The likeliest column, and any reason to doubt it."""
    first, last = kept[0], kept[-1]
    counts = {index: cells.distinct(index) for index in kept}
    if counts[last] == 1:
        varying = [index for index in kept if counts[index] > 1]
        ends = [index for index in (*varying[-1:], *varying[:1]) if _holds_classes(cells, index)]
        if not ends:
            return last, ""  # which is refused as one class
        best = min(ends, key=lambda index: (cells.tally(index).max() > 0.9 * len(table.lines), counts[index]))
        return best, "only because the last column is constant"

    first_fits, last_fits = _holds_classes(cells, first), _holds_classes(cells, last)
    if counts[last] <= (_MANY_NUMBERS if cells.is_numeric(last) else _MANY_TEXTS):
        if counts[last] == counts[first] == 2:
            return last, "the first column has two values too"
        if first_fits and cells.is_numeric(last) and not _repeats(cells, last):
            return first, "the last column has few values too"
        like_the_rest = first_fits and _have_the_same_values(cells, kept[1:]) and counts[first] != counts[last]
        return last, "the first column is the one unlike the rest" if like_the_rest else ""

    if counts[first] == 2 or (
        not cells.is_numeric(first) and 1 < counts[first] <= min(_MANY_TEXTS, len(table.lines) / 2)
    ):
        return first, ""
    two_valued = [index for index in kept if counts[index] == 2]
    if len(two_valued) == 1 and (not first_fits or _holds_classes(cells, two_valued[0])):
        label = two_valued[0]
    elif first_fits and not last_fits:
        return first, ""
    else:
        label = last
    if first_fits and counts[first] <= max(_MANY_NUMBERS, counts[label]):
        return label, "the first column could hold classes too"
    return label, "" if label != last or last_fits else "its values look like no classes"


def _repeats(cells: Cells, index: int) -> bool:
    """Whether most of the column's values stand in more than one row."""
    return bool(np.mean(cells.tally(index) > 1) > 0.5)


def _holds_classes(cells: Cells, index: int) -> bool:
    """Classes are text or whole numbers, and they repeat."""
    tally = cells.tally(index)
    if not 2 <= len(tally) <= MAX_CLASSES or 3 * len(tally) > tally.sum() or np.mean(tally > 1) < 0.8:
        return False
    return not cells.is_numeric(index) or not np.nansum(cells.numbers(index) % 1)


def _have_the_same_values(cells: Cells, indices: Sequence[int]) -> bool:
    """Whether many columns take their values from those of the last one, as black and white pixels do."""
    if len(indices) < 8 or not all(map(cells.is_numeric, indices)):
        return False
    return all(np.isin(cells.numbers(index), cells.numbers(indices[-1])).all() for index in indices)
