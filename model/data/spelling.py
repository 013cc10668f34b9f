"""How people and spreadsheets write numbers and gaps, and when two texts are one label or category."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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


def unwrapped(text: str) -> str:
    """A name without single quotes or a line's closing mark, which those in a stored model may still have."""
    bare = text.rstrip(";,|").rstrip() or text
    if len(bare) > 2 and bare[0] == bare[-1] == "'":
        bare = bare[1:-1].replace("''", "'").replace("\\'", "'").strip()
    if bare != text and is_number(bare) and math.isfinite(value := read_number(bare).point):
        return number_text(value)
    return bare


def spelling_key(text: str, keep_case: bool) -> str:
    """The same for texts that differ only in Unicode form, spacing, a closing full stop or, unless kept, case.

    Full-width letters and other variants of a letter count as cases of it.
    """
    bare = " ".join(unwrapped(text).split())
    bare = unicodedata.normalize("NFD", bare.removesuffix(".") or bare)
    return bare if keep_case else unicodedata.normalize("NFKD", bare).casefold()


def commonest_spellings(texts: Sequence[str], counts: Sequence[int], keep_case: bool) -> list[str]:
    """One spelling of each value. Of two that are as common, it is the one that sorts first."""
    chosen: dict[str, str] = {}
    for _, text in sorted(zip((-count for count in counts), texts, strict=True)):
        chosen.setdefault(spelling_key(text, keep_case), text)
    return list(chosen.values())


def closest_spellings(texts: Iterable[str], known: Sequence[str], keep_case: bool) -> dict[str, str]:
    """The known spelling of each text that has one. The nearest wins, so known texts that are alike stay apart."""
    exact, texts = set(known), list(texts)
    found = {text: text for text in texts if text in exact}
    for with_case in (True,) if keep_case else (True, False):
        if left := [text for text in texts if text not in found]:
            by_key = {spelling_key(text, with_case): text for text in reversed(known)}
            found |= {text: by_key[key] for text in left if (key := spelling_key(text, with_case)) in by_key}
    return found


def sorted_values(texts: Iterable[str]) -> tuple[str, ...]:
    """The values in order: as numbers if all are numbers, and else as text."""
    texts = list(texts)
    return tuple(
        sorted(sorted(texts), key=(lambda text: read_number(text).point) if all(map(is_number, texts)) else None)
    )


def find_class(label: object, classes: Sequence[str], keep_case: bool) -> str | None:
    """The class that a label from an option or a model stands for."""
    text = str(label).strip()
    number = str(int(label)) if isinstance(label, bool) else text
    spellings = [text, *([number_text(read_number(number).point)] if is_number(number) else [])]
    found = closest_spellings(spellings, classes, keep_case)
    return next((found[each] for each in spellings if each in found), None)
