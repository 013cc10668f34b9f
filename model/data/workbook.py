"""The table in an xlsx file. pandas would fill the whole rectangle out to a sheet's farthest cell."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import compress, count
from typing import Any

from svmgen.spec import InputError

from .grid import Row, filled_rows, table_from_grid, width_beside_notes
from .numbers import cell_text
from .table import Table, check_size, shown

_Sheet = dict[int, dict[int, str]]  # the filled cells, by row from 1 and column from 0
_LAST_ROW = 2**20


def read_workbook(source: str, content: bytes, header: bool | None) -> Table:
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # of styles and extensions, which are not read
        closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)) as book,
    ):
        sheets = {each.title: _filled_cells(source, each) for each in book.worksheets if each.sheet_state == "visible"}
    name = max(sheets, key=lambda title: sum(map(len, sheets[title].values())))
    if sum(map(bool, sheets.values())) > 1:
        source = f"{source}, sheet {shown(name)}"  # the largest, and every message says so
    return table_from_grid(source, filled_rows(source, _table_rows(source, sheets[name])), header, "row")


def _filled_cells(source: str, sheet: Any) -> _Sheet:
    from openpyxl.cell.cell import ERROR_CODES

    sheet.reset_dimensions()  # so that each row ends at its own last cell
    rows: _Sheet = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if number > _LAST_ROW:
            raise InputError(f"{source} has a row past {_LAST_ROW:,}, where a worksheet ends.")
        if filled := len(values) - values.count(None):
            places = compress(count(), (value is not None for value in values))
            texts = {place: cell_text(values[place]) for _, place in zip(range(filled), places, strict=False)}
            if cells := {place: text for place, text in texts.items() if text and text not in ERROR_CODES}:
                rows[number] = cells
    return rows


def _table_rows(source: str, sheet: _Sheet) -> Iterator[Row]:
    """Leaves out stray cells: those past an empty column, where no column is filled in half of the rows."""
    heights = Counter(place for cells in sheet.values() for place in cells)
    tallest = max(heights.values(), default=0)
    width = max((place for place, height in heights.items() if 2 * height >= tallest), default=0)
    beyond = {(row, place): text for row, cells in sheet.items() for place, text in cells.items() if place > width}
    width = width_beside_notes(source, width + 1, beyond)
    check_size(source, len(sheet), width)
    return ((row, [cells.get(place, "") for place in range(width)]) for row, cells in sheet.items())
