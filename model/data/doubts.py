"""What to tell the user about the features: which became categories, and which look like no feature at all."""

import logging
import math
import re
from collections.abc import Sequence

import numpy as np

from svmgen.spec.notices import warn

from .cells import Cells
from .numbers import is_number
from .table import Table, listed

log = logging.getLogger(__name__)

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index|idx|serial)|id[\W_].*|no\.?|nr\.?|#|row|unnamed: 0|)|.*[a-z]I[dD]")
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE_OR_TIME = re.compile(
    rf"\d:\d\d|\b\d{{1,4}}([-/.]) ?\d\d?\1 ?\d|\b(?:19|20)\d\d(?:[-/][01]?\d\b|\d{{4}}[T_]\d|-?[WQ]\d|年)"
    rf"|\d[-/ .]*{_MONTH}\b|\b{_MONTH}[-/ ]+\d|^\d\d? ?[ap]m$",
    re.I,
)
# A limit, a fraction, hexadecimal, or a unit that is no ordinal's ending.
_READING = re.compile(
    r"^[<>≤≥~≈]=? ?[-+]?\.?\d|\d[.,]\d|^0[xb][\da-f]+$|^[-+]?\d+(?: [^\d]|(?!st|nd|rd|th)[a-z°µΩ/]{1,3}$)", re.I
)
# These are ordinary names for a few categories, and numbers when there are many.
_NUMERAL = re.compile(r"^\W{0,2}\d|^[#$]?[\da-f]+h?$|[=: ] ?[-+]?\d+$", re.I)
_FEW_CATEGORIES = 12
_MANY_CATEGORIES = 50
_CROWD = 5  # the features that it takes for one to stand out
_RARE_CHANCE = 1e-5


def tell_of_features(table: Table, cells: Cells, features: Sequence[int]) -> None:
    counts = {index: cells.distinct(index) for index in features}
    next_most = max(list(counts.values())[1:]) if len(features) >= _CROWD else len(table.lines)
    for index in features:
        if doubt := _doubt(table, cells, index, next_most):
            message = "%s: %s %s. To leave it out, give %s."
            warn(message, table.source, table.title(index), doubt, table.drop_options([index]))
    if text := [index for index in features if not cells.is_numeric(index)]:
        each = ", ".join(f"{table.title(index)} gives {len(cells.vocabulary(index))}" for index in text)
        log.info("%s: text becomes categories, with one feature for each value: %s.", table.source, each)
    if constant := [index for index in features if counts[index] == 1]:
        more = " and so on" if len(constant) > 3 else ""
        message = "%s: %d column(s) are constant. They do no harm but cost hardware, which %s%s saves."
        log.info(message, table.source, len(constant), table.drop_options(constant[:3]), more)


def _doubt(table: Table, cells: Cells, index: int, next_most: int) -> str:
    count, is_id = cells.distinct(index), _looks_like_id(table, cells, index, next_most)
    if cells.is_numeric(index):
        if not (trend := _trend(cells, index)):
            return "looks like an id" if is_id else ""
        likeness = (
            f"looks like an id or a time, and only {trend}" if is_id else f"only {trend}, as a time or count does"
        )
        return f"{likeness}, so a model could learn the order of the rows from it and fail on new ones"
    values = cells.vocabulary(index)
    declared = table.nominal.get(index) is not None
    if not declared and not (is_id and _has_id_name(table, index)) and (kind := _kind_of_values(values)):
        return (
            f"looks like {kind} ({listed(values[:3])}) but is read as text, so each of its {count} values becomes "
            "a feature. To use their size, write plain numbers"
        )
    if is_id:
        return "looks like an id"
    return f"is text with {count} values, and each becomes a feature" if count > _MANY_CATEGORIES else ""


def _kind_of_values(values: Sequence[str]) -> str:
    sample = [value[:100] for value in values[:: len(values) // 500 + 1]]
    if len(sample) > 1 and 2 * sum(bool(_DATE_OR_TIME.search(value)) for value in sample) > len(sample):
        return "dates or times"
    readings = [bool(_READING.search(value)) for value in sample]
    many = len(sample) > _FEW_CATEGORIES
    others = [is_number(value) or (many and bool(_NUMERAL.search(value))) for value in sample]
    mostly = 2 * np.logical_or(readings, others).sum() > len(sample)
    return "numbers" if mostly and (many or (len(sample) > 2 and any(readings))) else ""


def _trend(cells: Cells, index: int) -> str:
    """Whether the column never falls or never rises, where that is too unlikely for rows in a random order."""
    values, tally = cells.numbers(index), cells.tally(index)
    steps = np.diff(values[~np.isnan(values)])
    if len(tally) < 3 or steps.min() < 0 < steps.max():
        return ""
    log_chance = sum(math.lgamma(count + 1) for count in tally) - math.lgamma(tally.sum() + 1)
    return "" if log_chance > math.log(_RARE_CHANCE) else "rises" if steps.max() > 0 else "falls"


def _has_id_name(table: Table, index: int) -> bool:
    return table.has_header and bool(_ID_NAME.fullmatch(table.names[index]))


def _looks_like_id(table: Table, cells: Cells, index: int, next_most: int) -> bool:
    """`next_most` is the most values that any feature after the first has."""
    rows, count, named = len(table.lines), cells.distinct(index), _has_id_name(table, index)
    if named or rows < 20 or count < 0.9 * rows:
        return named and count > rows / 2
    if not cells.is_numeric(index):
        return True
    values = cells.numbers(index)
    values = values[~np.isnan(values)]
    whole = bool((values == np.round(values)).all())
    # A serial number, or a first column that is whole or stands out, as an id does even after scaling.
    return (whole and bool((np.diff(values) > 0).all())) or (index == 0 and (whole or next_most < rows / 10))
