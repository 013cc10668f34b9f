"""Numbers as people and spreadsheets write them."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}
# Among numbers these mean "no value" too, but elsewhere they are ordinary categories and labels.
_MISSING_NUMBER = {"-", "--", "–", "—", ".", "none", "nil", "missing", "\\n"}
_MISSING_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?"}
# As C libraries print it: -nan, nan(ind), NaNQ or -1.#IND00.
PRINTED_NAN = re.compile(r"[-+−]?(?:[qs]?nan[qs]?(?:\(\w*\))?|1[.,]#(?:ind|[qs]nan)0*)", re.I)
# A number, between a name and a unit that may each be empty.
WITH_UNIT = re.compile(
    r"((?:[^\W\d][\w ]{0,30}[:=] ?)?)([-+−]?[.,]?\d[\d.,]*+(?:[eE][-+]?\d+)?+)( ?(?:[^\W\d]|°)\S{0,7}|)"
)

_SPACES = " '’\u00a0\u202f\u2009"
_DECORATED = re.compile(r"(?P<sign>[-+]?)[$€£¥]?\s*(?P<digits>.*?)\s*(?:(?P<percent>%)|[$€£¥])?", re.S)
PLAIN_NUMBER = re.compile(r"[-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,4})?", re.A)
_UNAMBIGUOUS = re.compile(r"[-+]?(?:\d+|(?:0|\d{4,})\.\d*|\d*\.(?:\d{1,2}|\d{4,}))(?:[eE][-+]?\d+)?", re.A)


def _form(decimal: str, grouping: str) -> re.Pattern[str]:
    mark = re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}{_SPACES}]\d{{3}})+(?:{mark}\d*)?"
    return re.compile(rf"[-+]?(?:{grouped}|(?:\d+(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?)", re.A)


_WITH_POINT, _WITH_COMMA = _form(".", ","), _form(",", ".")
_AS_POINT = str.maketrans("", "", "," + _SPACES)
_AS_COMMA = str.maketrans(",", ".", "." + _SPACES)


class Readings(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN where it is no number that way."""

    point: float
    comma: float


def read_number(text: str) -> Readings:
    if _UNAMBIGUOUS.fullmatch(text):  # nearly every cell, so it gets a short cut
        value = float(text)
        return Readings(value, math.nan if "." in text else value)
    text = text.replace("−", "-")
    if text.lstrip("+-").lower() in ("inf", "infinity", "∞"):
        return Readings(math.inf, math.inf)
    accounting = text.startswith("(") and text.endswith(")")
    parts = _DECORATED.fullmatch(text[1:-1] if accounting else text) if len(text) < 100 else None
    if parts is None:
        return Readings(math.nan, math.nan)
    digits = ("-" if accounting else "") + parts["sign"] + parts["digits"]
    divisor = 100 if parts["percent"] else 1
    return Readings(
        float(digits.translate(_AS_POINT)) / divisor if _WITH_POINT.fullmatch(digits) else math.nan,
        float(digits.translate(_AS_COMMA)) / divisor if _WITH_COMMA.fullmatch(digits) else math.nan,
    )


def is_number(text: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(text)) or not all(map(math.isnan, read_number(text)))


def is_missing_number(text: str) -> bool:
    """Whether the text means "no value" where it stands among numbers."""
    lower = text.lower()
    return lower in MISSING or lower in _MISSING_NUMBER or bool(PRINTED_NAN.fullmatch(text))


def number_text(value: float) -> str:
    """One spelling for each number, so that the labels 1, +1 and 1.0 are the same."""
    return repr(float(value) + 0.0).removesuffix(".0")


def cell_text(cell: object) -> str:
    """The text for a value from a worksheet or a data frame."""
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        text = number_text(float(cell))
        return text + "0" if re.search(r"\.\d{3}$", text) else text  # so that 1.234 cannot pass for 1234
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
