"""The rows of a long, regular table in text, read by Arrow. That is a hundred times faster than cell by cell.

Anything that is not plainly regular is left to `delimited.py`, which also has the messages for what is wrong.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .grid import Row
from .numbers import PLAIN_NUMBER, is_number
from .table import Table, check_size

_PREAMBLE = 64  # rows, which may hold titles, names and units
_ODD = re.compile(r'^[#"]|[\n\t]')  # in a cell that may be a comment, or be split otherwise
_GAPS = ("", "?", "NA", "NaN", "nan")


class Bulk(NamedTuple):
    """The columns from `first_line` to the end of the text."""

    first_line: int
    columns: list[NDArray[Any]]
    read: Callable[[Mapping[str, bool]], list[Any]]

    def below(self, table: Table) -> Table | None:
        """The table that was found in the text's opening rows, with all further rows, unless one repeats its header."""
        above, columns = table.lines < self.first_line, self.columns[-len(table.columns) :]  # less any row names
        if table.has_header and not _are_plain(table.names) and all(map(_may_repeat, table.names, columns)):
            return None

        def written(index: int) -> NDArray[Any]:
            [rest] = self.read({str(len(self.columns) - len(columns) + index): False})
            return np.concatenate([table.columns[index][above], rest])

        def joined(index: int) -> NDArray[Any]:
            first, rest = table.columns[index][above], columns[index]
            if rest.dtype == object:
                return np.concatenate([first, rest])
            if not _are_plain(first.tolist()):
                return written(index)
            return np.concatenate([[np.nan if cell in _GAPS else float(cell) for cell in first], rest])

        lines = np.concatenate([table.lines[above], self.first_line + np.arange(len(columns[0]))])
        whole, first_cells = list(map(joined, range(len(columns)))), [each[0] for each in table.columns]
        return replace(table, columns=whole, lines=lines, first_cells=first_cells, written=written)


def read_bulk(source: str, text: str, delimiter: str, opening: Sequence[Row]) -> Bulk | None:
    """None, unless each line after the preamble is a row of one width, with numbers where the `opening` has them."""
    import pyarrow as pa
    from pyarrow import csv

    first_line, sample = opening[_PREAMBLE][0], [cells for _, cells in opening[_PREAMBLE:]]
    # With a comma in any number, or a semicolon between them, 1.234 may be over a thousand.
    if delimiter == ";" or len({*map(len, sample)}) > 1 or not any(sample[0][:1]):
        return None
    if any("," in cell and is_number(cell) for _, cells in opening[:_PREAMBLE] for cell in cells):
        return None
    sampled = list(zip(*sample, strict=True))
    numeric = [_are_plain(column) and any(map(is_number, column)) for column in sampled]
    if any(
        not plain and 2 * sum(map(is_number, each)) > len(each) for plain, each in zip(numeric, sampled, strict=True)
    ):
        return None  # a stray word among numbers may be a repeated header
    check_size(source, text.count("\n") - first_line, len(numeric))
    content, names = pa.py_buffer(text.rstrip("\n").encode()), list(map(str, range(len(numeric))))

    def read(wanted: Mapping[str, bool]) -> list[Any]:
        """These columns, as numbers or as text."""
        types = {
            name: pa.float64() if each else pa.dictionary(pa.int32(), pa.string()) for name, each in wanted.items()
        }
        found = csv.read_csv(
            content,
            csv.ReadOptions(use_threads=False, skip_rows=first_line - 1, column_names=names),
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=_GAPS),
        )
        return [(_values if each else _texts)(found[name]) for name, each in wanted.items()]

    try:
        columns = read(dict(zip(names, numeric, strict=True)))
    except pa.ArrowInvalid:
        return None
    if not any(numeric) or any(column is None for column in columns):
        return None
    # A row that ends in a gap may be a blank one, or stand beside a note.
    gaps = np.isnan(columns[-1]) if numeric[-1] else columns[-1] == ""
    return None if gaps.any() else Bulk(first_line, columns, read)


def _may_repeat(name: str, column: NDArray[Any]) -> bool:
    return name in column.tolist() if column.dtype == object else _are_plain([name])


def _are_plain(cells: Sequence[str]) -> bool:
    return all(PLAIN_NUMBER.fullmatch(cell) or cell in _GAPS for cell in cells)


def _values(column: Any) -> Any:
    values = column.to_numpy()
    return None if np.isinf(values).any() else values


def _texts(column: Any) -> Any:
    whole = column.unify_dictionaries().combine_chunks()
    texts = [text.strip() for text in whole.dictionary.to_pylist()]
    if any(_ODD.search(text) or ("," in text and is_number(text)) for text in texts):
        return None
    return np.array(texts, object)[whole.indices.to_numpy()]
