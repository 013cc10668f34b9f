"""Finds the table in rows of text: its comments, titles, header and width. CSV files and worksheets share this."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.util.errors import warn

from .spelling import MISSING, closest_spellings, is_missing_number, is_number, read_number
from .table import Table, check_size, listed, positions, shown

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line number and its cells
SAMPLE_ROWS = 500
_MOST_UNIT_ROWS = 3
_DASHES = re.compile("[-–—]*")
_MOST_TITLES = 10
_REMARK = re.compile(r"#+(?:\s|$)")
_FEW_VALUES = 12  # in a column of labels or categories


def filled_rows(source: str, rows: Iterable[Row]) -> list[Row]:
    """The rows that hold anything, stopping as soon as there are too many cells."""
    kept, cells = [], 0
    for row in rows:
        if any(row[1]):
            kept.append(row)
            cells += len(row[1])
            check_size(source, cells, 1)
    if not kept:
        raise InputError(f"{source} is empty.")
    return kept


def rectangle(source: str, rows: list[Row], width: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The cells and the lines of rows that must all have this width. Empty cells beyond it do no harm."""
    check_size(source, len(rows), width)
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            column = len(cells) + 1 if len(cells) < width else width + 1
            raise InputError(
                f"{source}, line {line}, column {column}: "
                f"the row has {len(cells)} values, where the others have {width}."
            )
        del cells[width:]
    return np.array([cells for _, cells in rows], object), np.array([line for line, _ in rows])


def filled_length(cells: list[str]) -> int:
    """The length of a row that holds anything, without the empty cells at its end."""
    length = len(cells)
    while not cells[length - 1]:
        length -= 1
    return length


def table_from_grid(source: str, rows: list[Row], header: bool | None, line_word: str = "line") -> Table:
    rows = _without_side_notes(source, _with_header_apart(source, rows))
    usual = _usual_width(rows)
    rows = _without_comments(source, rows, usual, line_word)
    rows = _without_titles(source, rows, usual, line_word)
    # A delimiter at the end of each line adds no column.
    width = max(filled_length(cells) for _, cells in rows if len(cells) == usual)
    if header is not False and _has_row_names(rows, width):
        message = "%s: the header has no name for the first value of each row, so those are row names and are left out."
        warn(message, source)
        names = rows[0][1]
        rows = [(line, cells if cells == names else cells[1:]) for line, cells in rows]
        width, header = width - 1, True
    if header is not False:
        _cut_unused_names(source, rows, width)
        if len(rows) > 2 and not any(map(is_number, rows[0][1] + rows[1][1])) and any(map(is_number, rows[2][1])):
            rows[1][1].extend([""] * (width - len(rows[1][1])))  # units, of which the label has none
    grid, lines = rectangle(source, rows, width)
    grid = grid[:, (grid != "").any(axis=0).argmax() :]  # nor does a margin on the left

    first = grid[0].tolist()
    has_header = _is_header(first, grid[1:SAMPLE_ROWS].T.tolist()) if header is None else header
    names = positions(grid.shape[1])
    if has_header:
        names = _numbered_names(first) or first
        if header is None and not _numbered_names(first) and 2 * sum(map(is_number, first)) > len(first):
            message = "%s: the first row is taken as names though most are numbers. If it is data, give --no-header."
            warn(message, source)
        data = (grid != grid[0]).any(axis=1) if not all(map(is_number, names)) else lines > lines[0]
        if len(repeats := lines[~data][1:]):  # as in files that were joined
            log.info("%s: the header stands again in %s, and is passed over.", source, _some(repeats, line_word))
        if units := _unit_rows(grid[1:SAMPLE_ROWS]):
            message = "%s: no column has a number in %s, so that is taken as units and passed over."
            log.info(message, source, _some(lines[1 : 1 + units], line_word))
            for row in grid[1 : 1 + units]:
                data &= (grid != row).any(axis=1)
        elif len(grid) > 2 and all(map(_DASHES.fullmatch, grid[1])):  # further down, such a row is a lost sample
            log.info("%s: %s has only dashes, and is passed over.", source, _some(lines[1:2], line_word))
            data[1] = False
        grid, lines = grid[data], lines[data]
    return Table(source, names, list(grid.T), lines, line_word, has_header)


def width_beside_notes(source: str, width: int, beyond: Mapping[tuple[int, int], str]) -> int:
    """The table ends at the first empty column from `width` on. `beyond` has the cells there, by line and place."""
    places = {place for _, place in beyond}
    while width in places:
        width += 1
    if notes := [cell for cell in beyond if cell[1] >= width]:
        line, place = notes[0]
        message = (
            "%s: %d cell(s) stand apart from the table and are passed over. The first is %s, in row %d, column %d."
        )
        warn(message, source, len(notes), shown(beyond[line, place]), line, place + 1)
    return width


def _with_header_apart(source: str, rows: list[Row]) -> list[Row]:
    """A logger with a short buffer, such as ST's, cuts its header off and writes the first row on the same line."""
    for at, ((line, cells), (_, below)) in enumerate(pairwise(rows[:_MOST_TITLES])):
        cut = len(cells) - len(below)
        if not 2 <= cut < len(below) or any(map(is_number, cells[: cut + 1])) or sum(map(is_number, below[1:])) < 2:
            continue
        if list(map(is_number, cells[cut + 1 :])) == list(map(is_number, below[1:])):
            # After a letter, a digit could as well be the name's.
            glued = re.fullmatch(r"(.*[^\w.+-])([-+]?[\d.]+)", cells[cut])
            name, value = glued.groups() if glued else (cells[cut], "")
            log.info(
                "%s, line %d: the header is cut off at %s, and runs into the first row.", source, line, shown(name)
            )
            names = [*cells[:cut], name, *[""] * (len(below) - cut - 1)]
            return [*rows[:at], (line, names), (line, [value, *cells[cut + 1 :]]), *rows[at + 1 :]]
    return rows


def _without_side_notes(source: str, rows: list[Row]) -> list[Row]:
    plain = [row for row in rows if not row[1][0].startswith("#")] or rows
    lengths = [filled_length(cells) for _, cells in plain]
    if max(lengths) < (usual := int(np.quantile(lengths, 0.5, method="higher"))) + 2:
        return rows
    longer = [row for row, length in zip(plain, lengths, strict=True) if length > usual]
    beyond = {(line, at): cell for line, cells in longer for at, cell in enumerate(cells[usual:], usual) if cell}
    width = width_beside_notes(source, usual, beyond)
    if all(place < width for _, place in beyond):
        return rows
    return [(line, cells[:width]) for line, cells in rows if any(cells[:width])]


def _cut_unused_names(source: str, rows: list[Row], width: int) -> None:
    """A header may end in names that the rows have no cell for, such as a column for comments."""
    names = rows[0][1]
    length = filled_length(names)
    if length <= width or any(map(is_number, names)):
        return
    if _heads(names[:width], [cells[:width] for _, cells in rows[1:SAMPLE_ROWS]]):
        warn("%s: the rows end before %s, so that is left out.", source, listed(names[width:length]))
        for _, cells in rows:
            if len(cells) <= len(names) and not any(map(is_number, cells[width:])):
                cells[width:] = [""] * (len(cells) - width)


def _unit_rows(body: NDArray[Any]) -> int:
    """How many rows under the header have words, and no number, in the columns that hold numbers below."""
    numeric = [2 * sum(map(is_number, column)) > len(column) for column in body[-20:].T]
    for count, row in enumerate(body[: _MOST_UNIT_ROWS + 1, numeric]):
        if any(map(is_number, row)) or all(map(is_missing_number, row)):
            return count
    return 0


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows) if not _REMARK.match(cells[0]))
    return (widths or Counter(len(cells) for _, cells in rows)).most_common(1)[0][0]


def _some(lines: Iterable[int], line_word: str) -> str:
    """Line numbers for a message, as in "line 4" or "15 lines (2, 6, 10, …)"."""
    numbers = list(map(str, lines))
    if len(numbers) == 1:
        return f"{line_word} {numbers[0]}"
    return f"{len(numbers):,} {line_word}s ({', '.join(numbers[:3])}{', …' * (len(numbers) > 3)})"


def _has_row_names(rows: list[Row], width: int) -> bool:
    """R writes a header that is one name short, over rows that each start with a text or whole number of their own."""
    names = rows[0][1]
    if width < 3 or not len(names) >= filled_length(names) == width - 1 or all(map(is_number, names[: width - 1])):
        return False
    if len(names) == len(rows[-1][1]):
        return False  # the last name is there, and empty
    keys = [cells[0] for _, cells in rows[1:]]
    if len(set(keys)) < len(keys) or not all(key.isdecimal() or not is_number(key) for key in keys):
        return False
    return _heads(names[: width - 1], [cells[1:width] for _, cells in rows[1:SAMPLE_ROWS]])


def _heads(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the names are a header for those of the rows that have their width."""
    below = [cells for cells in rows if len(cells) == len(names)]
    return bool(below) and _is_header(names, [list(column) for column in zip(*below, strict=True)])


def _without_titles(source: str, rows: list[Row], usual: int, line_word: str) -> list[Row]:
    """Drop the lines above the table that hold only a few cells and start with text."""
    full = np.median([sum(map(bool, cells)) for _, cells in rows[-SAMPLE_ROWS:]]) if rows else 0
    whole = [cells for _, cells in rows[:SAMPLE_ROWS] if len(cells) == usual]
    has_names = bool(whole) and not any(map(is_number, whole[0])) and any(map(is_number, whole[-1]))
    for start, (line, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        sparse = len(filled) <= full / 2 or (len(filled) <= 2 and len(cells) < usual - (not has_names))
        if usual == 1 and len(rows) > start + 3:  # in a single column, only an empty line sets a title apart
            (names, below), (after, _), (later, _) = rows[start + 1 : start + 4]
            sparse = names > line + 1 and later == after + 1 and not any(map(is_number, below))
        if not sparse or is_number(filled[0]):
            if any(len(cells) == usual for _, cells in rows[start:]):
                return rows[start:]
            break
        warn("%s, %s %d: %s is taken as a title.", source, line_word, line, shown(" ".join(filled)))
    raise InputError(f"{source} holds no rows of data.")


def _without_comments(source: str, rows: list[Row], usual: int, line_word: str) -> list[Row]:
    """Drop and count the comments. NumPy writes its header as one, so the last above the data may stay as that."""
    if not (comments := _comments(rows, usual)):
        return rows
    kept = [row for row in rows if row[0] not in comments]
    if kept and (above := [line for line in comments if line < kept[0][0]]):
        first, *rest = comments[above[-1]]
        names = rest if first == "#" and len(rest) == usual else [first.lstrip("# "), *rest]
        is_names = len(names) == usual and all(names[1:]) and not is_number(names[0])
        below = [cells for _, cells in kept[:SAMPLE_ROWS]]
        if is_names and any(map(is_number, below[0])) and _heads(names, below):
            kept.insert(0, (above[-1], names))
            del comments[above[-1]]
    if like_rows := [line for line, cells in comments.items() if _has_numbers_like(cells, kept[-1][1] if kept else [])]:
        message = "%s: # makes a comment of what looks like data, in %s. To have such a row read, take the # away."
        warn(message, source, _some(like_rows, line_word))
    if others := sorted(comments.keys() - like_rows):
        log.info("%s: comments are passed over in %s.", source, _some(others, line_word))
    return kept


def _has_numbers_like(cells: Sequence[str], row: Sequence[str]) -> bool:
    """Whether the cells end as a row of data does: they have numbers or gaps where it has numbers, after its first."""
    if len(cells) - (cells[0] == "#" and len(cells) > len(row)) != len(row):
        return False
    ours = [cell for cell, theirs in zip(cells[:0:-1], row[:0:-1], strict=False) if is_number(theirs)]
    return any(map(is_number, ours)) and all(is_number(cell) or is_missing_number(cell) for cell in ours)


def _comments(rows: list[Row], usual: int) -> dict[int, list[str]]:
    """The lines that start with #, except for rows of the table whose first value does, such as `#2` or `#ff8800`."""
    marked = {line: cells for line, cells in rows if cells[0].startswith("#") and not is_missing_number(cells[0])}
    if not marked:
        return marked
    whole = [cells for _, cells in rows[-SAMPLE_ROWS:] if len(cells) == usual and any(cells[1:])]
    plain = [cells[0] for cells in whole if not cells[0].startswith("#")]
    mostly_marked = 2 * len(plain) <= len(whole)
    starts_with_text = 2 * sum(map(is_number, plain)) < len(plain) or len(plain) < 2
    has_numbers = 2 * sum(any(map(is_number, cells[1:])) for cells in whole) > len(whole)

    def is_row(cells: list[str]) -> bool:
        if len(cells) < usual or any(cells[usual:]) or not any(cells[1:]) or not starts_with_text:
            return False
        if _REMARK.match(cells[0]) and not mostly_marked:
            return False
        return not has_numbers or any(map(is_number, cells[1:])) or all(map(is_missing_number, cells[1:-1] or "x"))

    return {line: cells for line, cells in marked.items() if not is_row(cells)}


def _numbered_names(first: list[str]) -> list[str] | None:
    """The numbers from 0 or 1, if the row counts the columns as a data frame's default names do, bar a slip or two."""
    for start in (0, 1):
        names = [str(start + index) for index in range(len(first))]
        if len(first) > 2 and 10 * sum(map(str.__ne__, first, names)) <= len(first):
            return names
    return None


def _is_header(first: list[str], columns: list[list[str]]) -> bool:
    """Whether the cells of the first row are unlike those of the columns below them."""
    if _numbered_names(first):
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
