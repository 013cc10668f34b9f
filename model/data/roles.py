"""The role of each column: the label, the group, a feature, or none, as for an id, a clock or a date."""

import logging
import math
import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASSES
from svmgen.spec.window import MAX_CHANNELS
from svmgen.util.errors import warn

from .cells import Cells
from .layout import ReadOptions
from .spelling import is_number
from .table import RAW_SAMPLES, Table, listed, shown

log = logging.getLogger(__name__)

_LABEL_NAMES = ("label", "labels", "target", "class", "outcome", "diagnosis")
# These name a label as often as a feature, so they only settle a choice.
_LIKELY_NAME = re.compile(
    r"y|(.*[\W_])?(label|class|target|result|state|activity|gesture|condition|fault|species)", re.I
)
_FEW_NUMBERS = 10
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[dD]")
_OWNER_NAME = re.compile(
    r"(subject|participant|patient|person|user|operator|device|serial|site|session|recording|trial|run)"
    r"[\W_]?(no\.?|nr\.?|number|name)?",
    re.I,
)
_COUNTER_NAME = re.compile(r"((row|sample|record)[\W_]?)?(index|idx|no\.?|nr\.?)|counter|ts?|#|row|unnamed: 0|", re.I)
_SAMPLE_COUNTER = re.compile(r"(sample|packet|frame|seq(uence)?)?[\W_]?(counter|index|idx|no\.?|nr\.?|number)?", re.I)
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
_LASTING = 8  # the rows for which a recording's label holds, on average, at the least
_STRAIGHT = 0.995
_MOST_RESTARTS = 20  # of a clock, as where logs were joined. One that starts again more often is a time of day.


class Roles(NamedTuple):
    """What the options and the format say of a table's columns, by their indices.

    Attributes:
        usable: Those that are neither dropped nor the group.
        kept: Those that are to be features, whatever they look like.
    """

    label: int | None
    group: int | None
    usable: list[int]
    kept: set[int]


def given_roles(table: Table, options: ReadOptions) -> Roles:
    """Find the columns that the options name, and refuse one that would have two roles."""
    dropped = {table.find(column, "--drop") for column in options.drop}
    label = table.label if options.label is None else table.find(options.label, "--label")
    if label is not None and label in dropped:
        raise InputError(f"{table.source}: {table.title(label)} is the label, so it cannot be dropped.")
    group = None if options.group is None else _find_group(table, options.group)
    if group is not None and group == label:
        raise group_is_label(table, group)
    usable = [index for index in range(len(table.names)) if index not in dropped and index != group]
    kept = {table.find(column, "--keep") for column in options.keep}
    if clash := kept - (set(usable) - {label}):
        raise InputError(f"{table.source}: {table.title(min(clash))} is given to --keep and to another option.")
    return Roles(label, group, usable, kept)


def guess_roles(cells: Cells, given: Roles) -> tuple[list[int], int]:
    """The features, and the label if that was not given."""
    if (label := given.label) is None:
        if given.group is not None and _is_the_only_label(cells, given.usable, given.group):
            raise group_is_label(cells.table, given.group, guessed=True)
        label = _find_label(cells, [index for index in given.usable if index not in given.kept])
    return _choose_features(cells, given.usable, label, given.kept), label


def _find_group(table: Table, wanted: str | int) -> int:
    """The index of the column that --group names."""
    if (table.sparse or not table.has_header) and not str(wanted).strip().isdecimal() and wanted not in table.names:
        what = "the index of the feature" if table.sparse else f"the position, from 1 to {len(table.names)}, of the one"
        raise InputError(
            f"{table.source} has no names for its columns, and so none called {shown(str(wanted))}: "
            f"give --group {what} that holds the groups, or save the rows as CSV with a header."
        )
    return table.find(wanted, "--group")


def group_is_label(table: Table, index: int, guessed: bool = False) -> InputError:
    """The refusal of one column for both roles."""
    return InputError(
        f"{table.source}: {table.title(index)} {'looks like' if guessed else 'is'} the label, so it cannot be the "
        "group too: give --group the column that says whose each row is, such as a person or a device"
        f"{', or name the label with --label' * guessed}."
    )


def _find_label(cells: Cells, columns: Sequence[int]) -> int:
    """The column that is declared or named as the label, or else the only one that could be it."""
    table = cells.table
    choices = [index for index in table.outputs if index in columns] or _named(cells, columns)
    # A column named target or class may be a set point or a grade, beside the label.
    has_rival = len(choices) == 1 and table.names[choices[0]].lower() in ("target", "class") and not table.outputs
    has_rival = has_rival and choices != columns[-1:] and _LIKELY_NAME.fullmatch(table.names[columns[-1]]) is not None
    if has_rival and columns[-1] in _plausible(cells, columns):
        choices.append(columns[-1])
    elif len(choices) != 1 or cells.distinct(choices[0]) > MAX_CLASSES:
        choices = sorted({*choices, *(() if len(choices) > 1 else _plausible(cells, columns))})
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
        f"add such a column, or name it with --label. {RAW_SAMPLES}"
    )


def _is_the_only_label(cells: Cells, columns: Sequence[int], other: int) -> bool:
    """Whether a column outside `columns` must be the label: only it is named so, or none of them could be one."""
    if _named(cells, columns):
        return False
    return cells.table.names[other].lower() in _LABEL_NAMES or not _plausible(cells, columns)


def _named(cells: Cells, columns: Sequence[int]) -> list[int]:
    names = {index: cells.table.names[index].lower() for index in columns}
    # A column named y may as well be a coordinate.
    return [
        index for index, name in names.items() if name in _LABEL_NAMES or (name == "y" and cells.distinct(index) == 2)
    ]


def _is_likely(table: Table, index: int) -> bool:
    """By its name, or as the last attribute of an ARFF file, which is Weka's default."""
    return bool(
        _LIKELY_NAME.fullmatch(table.names[index]) or (index == len(table.names) - 1 and table.nominal.get(index))
    )


def _plausible(cells: Cells, columns: Sequence[int]) -> list[int]:
    """The columns of classes that stand where a label does, at either end, or are named like one. Else all of them."""
    table, varying = cells.table, [index for index in columns if cells.distinct(index) > 1]
    counts = np.array([cells.distinct(index) * cells.is_numeric(index) for index in varying])
    classes = {index for at, index in enumerate(varying) if _holds_classes(cells, index, np.delete(counts, at))}
    body = [index for index in varying if index in classes or not _why_no_feature(cells, index, columns)]
    ends = {index for side in (body, body[::-1]) for index in takewhile(classes.__contains__, side)}
    if any(_is_id_name(table.names[index]) for index in ends):
        ends = classes
    elif ends != classes or len(classes) == len(body):  # categories are features here, so only the outermost count
        ends &= {*body[:1], *body[-1:]}
    # A recording of one class has a constant label, and another column must not stand in for it.
    constant = {index for index in columns if cells.distinct(index) == 1 and not cells.is_numeric(index)}
    return sorted((ends or classes) | {index for index in classes | constant if _is_likely(table, index)})


def _holds_classes(cells: Cells, index: int, others: NDArray[np.int64]) -> bool:
    """Whether a column has a few values that repeat: texts, or numbers that are codes and not readings.

    `others` has how many different numbers each other column holds.
    """
    tally = cells.tally(index)
    count, rows = len(tally), tally.sum()
    if count > MAX_CLASSES or 2 * rows < len(cells.table.lines) or _holds_dates(cells, index):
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


def _is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _OWNER_NAME.fullmatch(name))


def _why_no_feature(cells: Cells, index: int, columns: Sequence[int]) -> str | None:
    """What makes this one of the table's columns in use no reading, if anything does."""
    table = cells.table
    name, count = table.names[index] if table.has_header else None, cells.distinct(index)
    values = cells.numbers(index) if cells.is_numeric(index) else None
    if 2 * (filled := cells.tally(index).sum()) < len(table.lines):
        return f"has a value in only {filled:,} of {len(table.lines):,} rows" if filled else "holds no values"
    whole = values is None or not (values > np.floor(values)).any()
    if name is not None and count > 1:
        if whole and _is_id_name(name):
            return "is named like an id" + " (to test on new ones, give it as --group)" * bool(2 * count <= filled)
        if whole and _COUNTER_NAME.fullmatch(name) and 2 * count > filled:
            return "is named like a row's number"
        if values is not None and _CLOCK_NAME.fullmatch(name):
            return "is named like a clock"
    if values is None:
        kind = _kind_of_text(cells, index)
        if kind is None and filled >= _ENOUGH_ROWS and count >= 0.9 * filled:
            return "has another text in each row, as an id does"
        return "holds dates or times" if kind == "dates" else None
    if trend := _trend(values[~np.isnan(values)]):
        return f"{trend} from row to row, as a clock or a counter does"
    return "looks like an id" if whole and _stands_out(cells, index, columns) else None


def _choose_features(cells: Cells, columns: Sequence[int], label: int, keep: Collection[int]) -> list[int]:
    """Those of the columns in use that become features. Each one that is left out is named."""
    table, others = cells.table, [index for index in columns if index != label]
    if table.label is not None and len(table.names) == 2:  # the one feature of (X, y) is meant, sorted or not
        keep = others
    reasons = {index: _why_no_feature(cells, index, columns) for index in others if index not in keep}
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
            _check_feature(cells, index, columns, index in keep, index in telling)
    if not features:
        raise InputError(f"{table.source} has no column left to be a feature: add one, or keep one with --keep.")
    return [index for index in features if not reasons.get(index)]


def _check_feature(cells: Cells, index: int, columns: Sequence[int], kept: bool, telling: bool) -> None:
    table, doubt = cells.table, None
    where = f"{table.source}: {table.title(index)}"
    if cells.is_numeric(index):
        doubt = "looks like an id that was scaled" if not kept and _stands_out(cells, index, columns) else None
    elif not kept and (kind := _kind_of_text(cells, index)):
        forms = {re.sub(r"[-+]?[\d.,]+", "0", value): value for value in cells.vocabulary(index)}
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


def tell_of_features(cells: Cells, features: Sequence[int]) -> None:
    table = cells.table
    if text := [index for index in features if not cells.is_numeric(index)]:
        each = ", ".join(f"{table.title(index)} gives {len(cells.vocabulary(index))}" for index in text)
        log.info("%s: text becomes categories, with one feature for each value: %s.", table.source, each)
    if constant := [index for index in features if cells.distinct(index) == 1]:
        more = " and so on" if len(constant) > 3 else ""
        message = "%s: %d column(s) are constant. They do no harm but cost hardware, which %s%s saves."
        log.info(message, table.source, len(constant), table.options("--drop", constant[:3]), more)


def _holds_dates(cells: Cells, index: int) -> bool:
    return not cells.is_numeric(index) and _kind_of_text(cells, index) == "dates"


def _kind_of_text(cells: Cells, index: int) -> str | None:
    """What a column of text holds, if that is not categories: "dates", or words for a kind of number."""
    if cells.table.nominal.get(index) is not None:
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


def _stands_out(cells: Cells, index: int, columns: Sequence[int]) -> bool:
    """Whether a first column without a name has a value of its own in nearly each row, where no other has many."""
    table, rows = cells.table, len(cells.table.lines)
    if index or (table.has_header and not table.sparse) or len(columns) <= _CROWD + 1 or cells.distinct(0) < 0.9 * rows:
        return False
    return all(cells.distinct(each) < rows / 10 for each in columns[1:])


class Channels(NamedTuple):
    """The columns of a recording, by their indices. `clock` is the time or counter that shows gaps, if there is one."""

    channels: list[int]
    label: int | None
    group: int | None
    clock: int | None


def guess_channels(cells: Cells, given: Roles, labelled: bool, known: Sequence[int] | None = None) -> Channels:
    """The roles in a table of raw samples, whose label is a column if `labelled`. A model's channels are `known`."""
    table, label = cells.table, given.label
    others = [index for index in given.usable if index != label and index not in (known or given.kept)]
    reasons = {index: _why_no_channel(cells, index, given.usable) for index in others}
    clocks = [index for index in others if re.search("clock|row's number|times", reasons[index] or "")]
    if labelled and label is None:
        label = _find_steady_label(cells, [index for index in others if index not in clocks])
    clock = max(clocks, key=cells.distinct, default=None)
    if known is not None:
        return Channels(list(known), label, given.group, clock)
    if empty := [table.keys()[index] for index in others if not cells.distinct(index)]:
        log.info("%s: the columns %s hold no values, and are left out.", table.source, listed(empty))
    for index in others:
        if index != label and reasons[index] and cells.distinct(index):
            advice = f" To make it one, give {table.options('--keep', [index])}." * cells.is_numeric(index)
            is_plain = (index in clocks and not cells.is_numeric(index)) or _CLOCK_NAME.fullmatch(table.names[index])
            message = "%s: %s %s, so it is no channel.%s"
            (log.info if is_plain else warn)(message, table.source, table.title(index), reasons[index], advice)
    channels = [index for index in given.usable if index != label and not reasons.get(index)]
    if not 1 <= len(channels) <= MAX_CHANNELS:
        raise InputError(
            f"{table.source} has {len(channels)} channels, and a window takes 1 to {MAX_CHANNELS}: give a row for "
            "each sample and a column of numbers for each channel, and choose among them with --keep and --drop."
        )
    return Channels(channels, label, given.group, clock)


def is_counter(name: str) -> bool:
    """Whether a column is named as one that counts every sample, and not as a time."""
    return bool(_SAMPLE_COUNTER.fullmatch(name))


def is_steady(cells: Cells, index: int) -> bool:
    """Whether a column has a few codes or texts that each last for many rows, as a recording's label does."""
    if not 0 < cells.distinct(index) <= MAX_CLASSES:
        return False
    if cells.is_numeric(index) and cells.distinct(index) > 2 and np.nansum(cells.numbers(index) % 1):
        return False
    return not cells.is_numeric(index) or _lasts(cells, index)


def _lasts(cells: Cells, index: int) -> bool:
    codes = cells.categories(index).codes
    return bool(_LASTING * np.count_nonzero(np.diff(codes)) < len(codes))


def _why_no_channel(cells: Cells, index: int, columns: Sequence[int]) -> str | None:
    table, reason = cells.table, _why_no_feature(cells, index, columns)
    name = table.names[index]
    if not cells.is_numeric(index):
        # Flags have few values, and labels such as 10 kg last.
        is_code = is_steady(cells, index) and (cells.distinct(index) <= _FEW_CATEGORIES or _lasts(cells, index))
        if _kind_of_text(cells, index) not in (None, "dates") and not is_code:
            _check_feature(cells, index, columns, kept=False, telling=False)  # refuses readings that cannot be read
        return reason or "holds text"
    if name.lower() in _LABEL_NAMES or (_LIKELY_NAME.fullmatch(name) and name.lower() != "y"):
        return "is named like a label" if is_steady(cells, index) else reason
    if _is_id_name(name):  # which may be constant in each file
        return reason or "is named like an id (to test on new ones, give it as --group)"
    if is_counter(name) and np.count_nonzero(np.diff(cells.numbers(index)) == 1) > len(table.lines) / 2:
        return "is named like a row's number"
    # Labels often rise too. A reading may drift one way, or have a new value in each row.
    if reason and reason.startswith("rises"):
        rises = np.count_nonzero(np.diff(cells.numbers(index)) > 0)
        return reason if rises > (0.9 * len(table.lines) if index else _FEW_CATEGORIES) else None
    return None if reason and reason.startswith(("falls", "looks")) else reason


def _find_steady_label(cells: Cells, columns: Sequence[int]) -> int:
    """It may be constant, since a file often holds one class."""
    table = cells.table
    steady = [index for index in columns if is_steady(cells, index) and not _is_id_name(table.names[index])]
    filled = [index for index in columns if cells.distinct(index) and not _is_id_name(table.names[index])]
    choices = (
        [index for index in columns if index in table.outputs or table.names[index].lower() in _LABEL_NAMES]
        or [index for index in steady if _is_likely(table, index) and table.names[index].lower() != "y"]
        or [index for index in steady if index == filled[-1] and cells.distinct(index) > 1]
        or [index for index in steady if index in (filled[0], filled[-1])]
        or [index for index in steady if not cells.is_numeric(index)]
    )
    if len(choices) == 1:
        return choices[0]
    if choices:
        options = " or ".join(table.options("--label", [index]) for index in choices[:6])
        raise InputError(f"{table.source}: several columns could each be the label: give {options}.")
    raise InputError(
        f"{table.source}: no column looks like a label, so name one with --label, or take the label from each file's "
        f"path with --names, as in --names '{{label}}{PurePath(table.source).suffix}'."
    )
