"""Which columns are no features: ids, clocks and dates, and text that stands for numbers."""

import logging
import math
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.util.errors import warn

from .cells import Cells
from .numbers import is_number
from .table import Table, listed

log = logging.getLogger(__name__)

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[dD]")
_OWNER_NAME = re.compile(
    r"(subject|participant|patient|person|user|operator|device|serial|site|session|recording|trial|run)"
    r"[\W_]?(no\.?|nr\.?|number|name)?",
    re.I,
)
_COUNTER_NAME = re.compile(r"((row|sample|record)[\W_]?)?(index|idx|no\.?|nr\.?)|counter|ts?|#|row|unnamed: 0|", re.I)
_CLOCK_NAME = re.compile(
    r"((date|unix|up|elapsed)?[\W_]?time([\W_]?stamp)?|date|epoch|millis|micros|seconds)"
    r"([\W_]*([mµun]?s|secs?|utc)\W?)?",
    re.I,
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE_OR_TIME = re.compile(
    rf"\d:\d\d|\b\d{{1,4}}([-/.]) ?\d\d?\1 ?\d|\b(?:19|20)\d\d(?:[-/][01]?\d\b|\d{{4}}[T_]\d|-?[WQ]\d|年)"
    rf"|\d[-/ .]*{_MONTH}\b|\b{_MONTH}[-/ ]+\d|^\d\d? ?[ap]m$",
    re.I,
)
# A time, and then a number that is no zone or year.
_STAMPED = re.compile(r"\d:\d\d[\d:.,]*+.*(?:[\s>\]=]|[a-z]:)(?![-+]\d{4}$|(?:19|20)\d\d$)[-+]?\d[\d.,]*$", re.I)
_HEXADECIMAL = re.compile(r"^0x[\da-f]+$", re.I)
# A limit, a fraction, hexadecimal, or a unit that is no ordinal's ending.
_READING = re.compile(
    r"^[<>≤≥~≈]=? ?[-+]?\.?\d|\d[.,]\d|^0[xb][\da-f]+$|^[-+]?\d+(?: [^\d]|(?!st|nd|rd|th)[a-z°µΩ/]{1,3}$)", re.I
)
# These are ordinary names for a few categories, and numbers when there are many.
_NUMERAL = re.compile(r"^\W{0,2}\d|^[#$]?[\da-f]+h?$|[=:] ?[-+]?\d+$", re.I)
_FEW_CATEGORIES = 12
_MANY_CATEGORIES = 50
_CROWD = 4  # the other columns that it takes for one to stand out
_RARE_CHANCE = 1e-5
_ENOUGH_ROWS = 20  # for a pattern in them to be no chance
_STRAIGHT = 0.995
_MOST_RESTARTS = 20  # of a clock, as where logs were joined. One that starts again more often is a time of day.


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _OWNER_NAME.fullmatch(name))


def why_no_feature(table: Table, cells: Cells, index: int, columns: Sequence[int]) -> str | None:
    """What makes this one of the table's columns in use no reading, if anything does."""
    name, count = table.names[index] if table.has_header else None, cells.distinct(index)
    values = cells.numbers(index) if cells.is_numeric(index) else None
    if 2 * (filled := cells.tally(index).sum()) < len(table.lines):
        return f"has a value in only {filled:,} of {len(table.lines):,} rows" if filled else "holds no values"
    whole = values is None or not (values > np.floor(values)).any()
    if name is not None and count > 1:
        if whole and is_id_name(name):
            return "is named like an id" + " (to test on new ones, give it as --group)" * bool(2 * count <= filled)
        if whole and _COUNTER_NAME.fullmatch(name) and 2 * count > filled:
            return "is named like a row's number"
        if values is not None and _CLOCK_NAME.fullmatch(name):
            return "is named like a clock"
    if values is None:
        kind = _kind_of_text(table, cells, index)
        if kind is None and filled >= _ENOUGH_ROWS and count >= 0.9 * filled:
            return "has another text in each row, as an id does"
        return "holds dates or times" if kind == "dates" else None
    if trend := _trend(values[~np.isnan(values)]):
        return f"{trend} from row to row, as a clock or a counter does"
    return "looks like an id" if whole and _stands_out(table, cells, index, columns) else None


def choose_features(table: Table, cells: Cells, columns: Sequence[int], label: int, keep: Collection[int]) -> list[int]:
    """Those of the columns in use that become features. Each one that is left out is named."""
    others = [index for index in columns if index != label]
    if table.label is not None and len(table.names) == 2:  # the one feature of (X, y) is meant, sorted or not
        keep = others
    reasons = {index: why_no_feature(table, cells, index, columns) for index in others if index not in keep}
    features = [index for index in others if not reasons.get(index)]
    telling = [index for index in features if index not in keep and _gives_away(cells, index, label)]
    copies = [index for index in telling if cells.distinct(index) == cells.distinct(label)]
    if len(copies) < len(features):  # else they are all that there is to learn from
        reasons |= dict.fromkeys(copies, "is a copy of the label under other names")
    for index in others:
        if reason := reasons.get(index):
            advice = f" To make it a feature, give {table.options('--keep', [index])}." * bool(cells.distinct(index))
            warn("%s: %s %s, so it is left out.%s", table.source, table.title(index), reason, advice)
        else:
            _check_feature(table, cells, index, columns, index in keep, index in telling)
    if not features:
        raise InputError(f"{table.source} has no column left to be a feature: add one, or keep one with --keep.")
    return [index for index in features if not reasons.get(index)]


def _check_feature(table: Table, cells: Cells, index: int, columns: Sequence[int], kept: bool, telling: bool) -> None:
    where, doubt = f"{table.source}: {table.title(index)}", None
    if cells.is_numeric(index):
        doubt = "looks like an id that was scaled" if not kept and _stands_out(table, cells, index, columns) else None
    elif not kept and (kind := _kind_of_text(table, cells, index)):
        forms = {re.sub(r"[-+\d.,]+", "0", value): value for value in cells.vocabulary(index)}
        raise InputError(
            f"{where} holds {kind}, such as {listed(list(forms.values())[:3])}: write plain numbers, or give "
            f"{table.options('--drop', [index])} to leave it out, or {table.options('--keep', [index])} if each value "
            "is a category of its own."
        )
    elif (count := cells.distinct(index)) > _MANY_CATEGORIES:
        doubt = f"is text with {count} values, and each becomes a feature"
    if doubt := "decides the label by itself, so make sure that the chip will know it" if telling else doubt:
        warn("%s %s. To leave it out, give %s.", where, doubt, table.options("--drop", [index]))


def _gives_away(cells: Cells, index: int, label: int) -> bool:
    """Whether the column is the label by another name or code, or a finer division of it, such as each class's file."""
    count, rows = cells.distinct(index), cells.tally(index).sum()
    if count < 2 or rows < max(_ENOUGH_ROWS, 5 * count) or (cells.is_numeric(index) and count != cells.distinct(label)):
        return False
    pairs = pd.DataFrame({"value": cells.categories(index), "label": cells.labels(label)}).dropna().drop_duplicates()
    return bool(pairs["value"].is_unique)


def tell_of_features(table: Table, cells: Cells, features: Sequence[int]) -> None:
    if text := [index for index in features if not cells.is_numeric(index)]:
        each = ", ".join(f"{table.title(index)} gives {len(cells.vocabulary(index))}" for index in text)
        log.info("%s: text becomes categories, with one feature for each value: %s.", table.source, each)
    if constant := [index for index in features if cells.distinct(index) == 1]:
        more = " and so on" if len(constant) > 3 else ""
        message = "%s: %d column(s) are constant. They do no harm but cost hardware, which %s%s saves."
        log.info(message, table.source, len(constant), table.options("--drop", constant[:3]), more)


def holds_dates(table: Table, cells: Cells, index: int) -> bool:
    return not cells.is_numeric(index) and _kind_of_text(table, cells, index) == "dates"


def _kind_of_text(table: Table, cells: Cells, index: int) -> str | None:
    """What a column of text holds, if that is not categories: "dates", or words for a kind of number."""
    if table.nominal.get(index) is not None:
        return None
    values = cells.vocabulary(index)
    sample = [value[:100] for value in values[:: len(values) // 500 + 1]]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return len(sample) > 1 and 2 * sum(bool(pattern.search(value)) for value in sample) > len(sample)

    if mostly(_STAMPED):
        return "a time stamp and a number in each cell"
    if mostly(_DATE_OR_TIME):
        return "dates"
    if mostly(_HEXADECIMAL):
        return "hexadecimal numbers, which do not show whether they are signed"
    readings = [bool(_READING.search(value)) for value in sample]
    many = len(sample) > _FEW_CATEGORIES
    others = [is_number(value) or (many and bool(_NUMERAL.search(value))) for value in sample]
    numeric = 2 * np.logical_or(readings, others).sum() > len(sample) and (many or (len(sample) > 2 and any(readings)))
    return "numbers with other text in their cells" if numeric else None


def _trend(values: Floats) -> str | None:
    """Whether the values go one way, but for a few restarts, where that is too unlikely for rows in a random order."""
    if len(values) >= _ENOUGH_ROWS and np.ptp(values):
        with_row = np.corrcoef(np.arange(len(values)), (values - values[0]) / np.ptp(values))[0, 1]
        if abs(with_row) > _STRAIGHT:  # a clock with jitter
            return "rises" if with_row > 0 else "falls"
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    restarts, moves = min(rises, falls), max(rises, falls)
    if restarts > min(_MOST_RESTARTS, moves / 20) or moves < 2:
        return None
    log_chance = sum(math.lgamma(count + 1) for count in np.unique(values, return_counts=True)[1])
    if log_chance - math.lgamma(len(values) + 1) > math.log(_RARE_CHANCE):
        return None
    return "rises" if rises > falls else "falls"


def _stands_out(table: Table, cells: Cells, index: int, columns: Sequence[int]) -> bool:
    """Whether a first column without a name has a value of its own in nearly each row, where no other has many."""
    rows = len(table.lines)
    if index or (table.has_header and not table.sparse) or len(columns) <= _CROWD + 1 or cells.distinct(0) < 0.9 * rows:
        return False
    return all(cells.distinct(each) < rows / 10 for each in columns[1:])
