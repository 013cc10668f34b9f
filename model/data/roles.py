"""Which column is the label, and which look like no feature at all."""

import logging
import re
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .cells import Cells
from .table import Table

log = logging.getLogger(__name__)

_LABEL_NAMES = ("label", "labels", "target", "class", "y", "outcome", "diagnosis")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index|idx|serial)|id[\W_].*|no\.?|nr\.?|#|row|unnamed: 0|)|.*[a-z]I[dD]")
_MAX_CLASSES = 100
_MANY_CATEGORIES = 50


def _distinct(cells: Cells, index: int) -> int:
    if cells.is_numeric(index):
        return int(pd.Series(cells.numbers(index)).nunique())
    return len(cells.categories(index).categories)


def guess_label(table: Table, cells: Cells, kept: Sequence[int]) -> int:
    """A column named like a label. Else the last, unless that is a measurement and another column holds classes."""
    first, last = kept[0], kept[-1]
    names = {table.names[index].lower(): index for index in kept}
    for name in _LABEL_NAMES:
        # A column named y may as well be a coordinate.
        if name in names and _distinct(cells, names[name]) <= (2 if name == "y" else _MAX_CLASSES):
            return names[name]
    counts = {index: _distinct(cells, index) for index in kept}
    if counts[last] == 2 and counts[first] == 2 and first != last:
        log.warning("%s: the first column has two values too. If it is the label, give --label.", table.source)
    if counts[last] <= (10 if cells.is_numeric(last) else _MAX_CLASSES):
        return last
    if counts[first] == 2 or (not cells.is_numeric(first) and counts[first] <= min(_MAX_CLASSES, len(table.lines) / 2)):
        return first
    two_valued = [index for index in kept if counts[index] == 2]
    return two_valued[0] if len(two_valued) == 1 else last


def warn_of_doubtful_columns(table: Table, cells: Cells, features: Sequence[int]) -> None:
    rows = len(table.lines)
    counts = {index: _distinct(cells, index) for index in features}
    next_most = max(list(counts.values())[1:], default=rows)

    def looks_like_id(index: int) -> bool:
        named = table.has_header and _ID_NAME.fullmatch(table.names[index])
        if named or rows < 20 or counts[index] < 0.9 * rows:
            return bool(named) and counts[index] > rows / 2
        if not cells.is_numeric(index):
            return True
        values = cells.numbers(index)
        values = values[~np.isnan(values)]
        whole = bool((values == np.round(values)).all())
        # A serial number, or a first column that is whole or stands out, as an id does even after scaling.
        return (whole and bool((np.diff(values) > 0).all())) or (index == 0 and (whole or next_most < rows / 10))

    def option(indices: Sequence[int]) -> str:
        names = [table.names[index] for index in indices]
        wanted = (
            name if name.isprintable() and name and table.names.count(name) == 1 else str(index + 1)
            for name, index in zip(names, indices, strict=True)
        )
        return " ".join(f"--drop {shlex.quote(name)}" for name in wanted)

    for index in features:
        if looks_like_id(index):
            log.warning(
                "%s: %s looks like an id. To leave it out, give %s.", table.source, table.title(index), option([index])
            )
        elif not cells.is_numeric(index) and counts[index] > _MANY_CATEGORIES:
            message = "%s: %s is text with %d values, and each becomes a feature. To leave it out, give %s."
            log.warning(message, table.source, table.title(index), counts[index], option([index]))
    if constant := [index for index in features if counts[index] == 1]:
        more = " and so on" if len(constant) > 3 else ""
        message = "%s: %d column(s) are constant. They do no harm but cost hardware, which %s%s saves."
        log.info(message, table.source, len(constant), option(constant[:3]), more)
