"""Which column is the label."""

from collections.abc import Sequence

import numpy as np

from svmgen.spec.design import MAX_CLASSES
from svmgen.spec.notices import warn

from .cells import Cells
from .table import Table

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
        warn(message, table.source, table.title(label), doubt)
    return label


def is_the_only_label(table: Table, cells: Cells, kept: Sequence[int], other: int) -> bool:
    """Whether a column outside `kept` must be the label: only it is named like one, or none of `kept` could be one."""
    if any(table.names[index].lower() in _LABEL_NAMES and cells.distinct(index) <= _MANY_TEXTS for index in kept):
        return False
    could_be = any(cells.distinct(index) == 2 or _holds_classes(cells, index) for index in kept)
    return table.names[other].lower() in _LABEL_NAMES or not could_be


def _by_values(table: Table, cells: Cells, kept: Sequence[int]) -> tuple[int, str]:
    """The likeliest column, and any reason to doubt it."""
    last = kept[-1]
    if cells.distinct(last) == 1:
        return _beside_a_constant(cells, kept)
    if cells.distinct(last) <= (_MANY_NUMBERS if cells.is_numeric(last) else _MANY_TEXTS):
        return _of_the_two_ends(cells, kept)
    return _beside_a_measurement(table, cells, kept)


def _beside_a_constant(cells: Cells, kept: Sequence[int]) -> tuple[int, str]:
    varying = [index for index in kept if cells.distinct(index) > 1]
    if not (ends := [index for index in (*varying[-1:], *varying[:1]) if _holds_classes(cells, index)]):
        return kept[-1], ""  # which is refused as one class
    best = min(ends, key=lambda index: (_is_lopsided(cells, index), cells.distinct(index)))
    return best, "only because the last column is constant"


def _of_the_two_ends(cells: Cells, kept: Sequence[int]) -> tuple[int, str]:
    """Choose the label between the first and the last column, when the last has few enough values to be one."""
    first, last = kept[0], kept[-1]
    if cells.distinct(last) == cells.distinct(first) == 2:
        return last, "the first column has two values too"
    if not _holds_classes(cells, first):
        return last, ""
    if not _repeats(cells, last) and (cells.is_numeric(last) or cells.distinct(last) > _MANY_NUMBERS):
        return first, "only because the last column's values hardly repeat"
    like_the_rest = cells.distinct(first) != cells.distinct(last) and _have_the_same_values(cells, kept[1:])
    return last, "the first column is the one unlike the rest" if like_the_rest else ""


def _beside_a_measurement(table: Table, cells: Cells, kept: Sequence[int]) -> tuple[int, str]:
    """Find the label when the last column has too many values to be one."""
    first, last = kept[0], kept[-1]
    count = cells.distinct(first)
    if count == 2 or (not cells.is_numeric(first) and 1 < count <= min(_MANY_TEXTS, len(table.lines) / 2)):
        return first, ""
    fitting = [index for index in kept if _holds_classes(cells, index)]
    two_valued = [index for index in kept if cells.distinct(index) == 2]
    texts = [index for index in fitting if not cells.is_numeric(index)]
    if len(two_valued) == 1 and (two_valued[0] in fitting or first not in fitting):
        label = two_valued[0]
    elif last in fitting and not (first in fitting and _is_lopsided(cells, last)):
        label = last
    elif len(texts) == 1 or first in fitting:
        label = texts[0] if len(texts) == 1 else first
    else:
        return last, "its values look like no classes"
    most = max(_MANY_NUMBERS, cells.distinct(label))
    rivals = fitting if label == first else fitting[:1] if first in fitting else []
    if rivals := [index for index in rivals if index != label and (cells.distinct(index) <= most or index == last)]:
        return label, f"{table.title(rivals[0])} could hold classes too"
    return label, ""


def _is_lopsided(cells: Cells, index: int) -> bool:
    """Whether nearly all rows have one value, as with a pixel in a corner."""
    return bool(cells.tally(index).max() > 0.9 * cells.tally(index).sum())


def _repeats(cells: Cells, index: int) -> bool:
    """Whether most of the column's values stand in more than one row."""
    return bool(np.mean(cells.tally(index) > 1) > 0.5)


def _holds_classes(cells: Cells, index: int) -> bool:
    """Whether a column could hold classes, which are text or whole numbers, and repeat."""
    tally = cells.tally(index)
    if not 2 <= len(tally) <= MAX_CLASSES or 3 * len(tally) > tally.sum() or np.mean(tally > 1) < 0.8:
        return False
    return not cells.is_numeric(index) or not np.nansum(cells.numbers(index) % 1)


def _have_the_same_values(cells: Cells, indices: Sequence[int]) -> bool:
    """Whether many columns take their values from those of the last one, as black and white pixels do."""
    if len(indices) < 8 or not all(map(cells.is_numeric, indices)):
        return False
    return all(np.isin(cells.numbers(index), cells.numbers(indices[-1])).all() for index in indices)
