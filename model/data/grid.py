"""Finds the table in rows of text: its titles, header and width. CSV files and worksheets share this."""

import logging
from collections import Counter
from collections.abc import Iterable

import numpy as np

from svmgen.spec import InputError

from .numbers import MISSING, MISSING_NUMBER, is_number
from .table import Table, check_size, positions, shown

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line number and its cells
_SAMPLE_ROWS = 2000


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


def rectangle(source: str, rows: list[Row], width: int) -> list[list[str]]:
    """The cells of rows that must all have this width. Empty cells beyond it do no harm."""
    check_size(source, len(rows), width)
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            column = len(cells) + 1 if len(cells) < width else width + 1
            raise InputError(
                f"{source}, line {line}, column {column}: "
                f"the row has {len(cells)} values, where the others have {width}."
            )
        del cells[width:]
    return [cells for _, cells in rows]


def table_from_grid(source: str, rows: list[Row], header: bool | None, line_word: str = "line") -> Table:
    usual = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    rows = _without_titles(source, rows, usual, line_word)
    # A delimiter at the end of each line adds no column.
    width = max(_filled_length(cells) for _, cells in rows if len(cells) == usual)
    grid = np.array(rectangle(source, rows, width), object)
    lines = np.array([line for line, _ in rows])
    grid = grid[:, (grid != "").any(axis=0).argmax() :]  # nor does a margin on the left

    has_header = _is_header(source, grid[0].tolist(), grid[1:_SAMPLE_ROWS].T.tolist()) if header is None else header
    names = positions(grid.shape[1])
    if has_header:
        names = grid[0].tolist()
        data = (grid != grid[0]).any(axis=1) if not all(map(is_number, names)) else lines > lines[0]
        grid, lines = grid[data], lines[data]  # files that were joined repeat their header
    return Table(source, names, list(grid.T), lines, line_word, has_header)


def _filled_length(cells: list[str]) -> int:
    length = len(cells)
    while not cells[length - 1]:
        length -= 1
    return length


def _without_titles(source: str, rows: list[Row], usual: int, line_word: str) -> list[Row]:
    """Drop comments, and the lines above the table that hold only a few cells and start with text."""
    first_cells = [cells[0] for _, cells in rows[-_SAMPLE_ROWS:]]
    if 2 * sum(cell.startswith("#") for cell in first_cells) < len(first_cells):
        rows = _without_comments(rows, usual)
    full = np.median([sum(map(bool, cells)) for _, cells in rows[-_SAMPLE_ROWS:]])
    for start, (line, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        sparse = len(filled) <= full / 2 or (len(filled) <= 2 and len(cells) < usual - 1)
        if not sparse or is_number(filled[0]):
            if any(len(cells) == usual for _, cells in rows[start:]):
                return rows[start:]
            break
        log.warning("%s, %s %d: %s is taken as a title.", source, line_word, line, shown(" ".join(filled)))
    raise InputError(f"{source} holds no rows of data.")


def _without_comments(rows: list[Row], usual: int) -> list[Row]:
    """NumPy writes its header as a comment, so the last one above the data stays if it has the table's width."""
    is_comment = [cells[0].startswith("#") and cells[0].lower() not in MISSING | MISSING_NUMBER for _, cells in rows]
    start = is_comment.index(False)
    # Further down, a row of the table's width is data even when its first cell starts with #.
    kept = [row for row, skip in zip(rows[start:], is_comment[start:], strict=True) if not skip or _is_data(row, usual)]
    if start:
        line, (first, *rest) = rows[start - 1]
        names = rest if first == "#" and len(rest) == usual else [first.lstrip("# "), *rest]
        if len(names) == usual and all(names[1:]) and any(map(is_number, kept[0][1])) and not is_number(names[0]):
            kept.insert(0, (line, names))
    return kept


def _is_data(row: Row, usual: int) -> bool:
    cells = row[1]
    return len(cells) == usual and any(cells[1:]) and not is_number(cells[0].lstrip("# "))


def _is_header(source: str, first: list[str], columns: list[list[str]]) -> bool:
    """Whether the first row names the columns: its cells are unlike those below them."""
    if len(first) > 2 and any(first == [str(start + index) for index in range(len(first))] for start in (0, 1)):
        return True  # a data frame's default names
    names, values, numbers = 0, 0, []
    for cell, below in zip(first, columns, strict=True):
        present = {text for text in below if text.lower() not in MISSING}
        if cell.lower() in MISSING | MISSING_NUMBER:
            continue
        if is_number(cell):
            numbers.append(cell)
        elif 2 * sum(map(is_number, present)) >= len(present):
            names += 1 if cell not in present or not is_number(below[0]) else below.count(cell) * 10 < len(below)
        elif cell in present:
            values += below.count(cell) * 10 >= len(below)
        elif len(present) == 2 and len(below) >= 8:
            names += 1
    if names > values and numbers and len(numbers) > names:
        log.warning(
            "%s: the first row is taken as names though most are numbers. If it is data, give --no-header.", source
        )
    return names > values or (not columns[0] and not numbers)
