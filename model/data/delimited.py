"""Text whose cells are split by a delimiter: CSV, TSV and the rows of ARFF.

The rows of a long, regular table are read in bulk by Arrow, which is a hundred times faster. Anything that is not
plainly regular is read cell by cell, and that way has the messages for what is wrong.
"""

import csv
import io
import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.util.errors import warn

from .grid import SAMPLE_ROWS, Row, filled_length, filled_rows, table_from_grid
from .spelling import PLAIN_NUMBER, WITH_UNIT, is_number
from .table import Table, check_size

_PIECE = 1 << 20  # characters
_OPENING_ROWS = SAMPLE_ROWS + 100
_MONITOR_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ", re.M)  # of Arduino's serial monitor
_PREAMBLE = 64  # rows, which may hold titles, names and units
_ODD = re.compile(r'^[#"]|[\n\t]')  # in a cell that may be a comment, or be split otherwise
_GAPS = ("", "?", "NA", "NaN", "nan")


def read_delimited(source: str, text: str, header: bool | None, decimal: str | None) -> Table:
    text = _without_loggers_marks(text)
    if hint := re.match(r'"?sep=([^\n"])"?[^\n]*', text):  # Excel's own first line
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = _delimiter(source, text)
    opening = list(itertools.islice(records(source, plain := _as_csv(text, delimiter), delimiter), _OPENING_ROWS))
    bulk = read_bulk(source, plain, delimiter, opening) if len(opening) == _OPENING_ROWS and decimal != "," else None
    if bulk and (table := bulk.below(table_from_grid(source, filled_rows(source, opening), header))):
        return table
    check_cell_count(source, text, delimiter)
    rows = filled_rows(source, records(source, plain, delimiter))
    if len(rows) > 2 and not text.endswith("\n") and len(rows[-1][1]) < len(rows[-2][1]) == len(rows[-3][1]):
        warn(
            "%s, line %d: the file ends within this row, as when writing is cut off, so it is dropped.",
            source,
            rows.pop()[0],
        )
    table = table_from_grid(source, rows, header)
    if delimiter == ";":
        table.likely_decimal = None
    return table


def _without_loggers_marks(text: str) -> str:
    """The table alone, on its own line numbers, from the formats that mark what stands around it."""
    if text.startswith("LabVIEW Measurement"):
        head = re.match(r".*?\n(?=X_Value)", text, re.S)
    else:
        head = re.match(r'"?TOA5\b.*\n', text)  # Campbell Scientific's
    if head:
        return "\n" * head[0].count("\n") + text[head.end() :]
    return _MONITOR_STAMP.sub("", text) if _MONITOR_STAMP.search(text[:_PIECE]) else text


def records(source: str, text: str, delimiter: str, first_line: int = 1, **dialect: Any) -> Iterator[Row]:
    """pandas pads a short row and gives no line numbers, so the splitting is left to the csv module."""
    lines: Iterator[str] = itertools.chain.from_iterable(map(io.StringIO, _pieces(text)))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    end = iter([""])  # only a row with an open quote reads on into this
    reader = csv.reader(itertools.chain(lines, end), delimiter=delimiter, skipinitialspace=True, **dialect)
    line = first_line
    try:
        for cells in reader:
            spans_lines = first_line + reader.line_num > line + 2
            if spans_lines and (not length_hint(end) or _swallows_rows(cells, delimiter)):
                raise InputError(f"{source}, line {line}: a quote opens here and takes in the rows below, so mend it.")
            if cells or length_hint(end):  # interning keeps one copy of each repeated value
                yield line, list(map(sys.intern, map(str.strip, cells)))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: the row cannot be split, perhaps for an open quote ({error})."
        ) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds what looks like a whole row, as it does between two stray quotes."""
    whole_lines = (line for cell in cells for line in cell.split("\n")[1:-1])
    return any(line.count(delimiter) >= len(cells) - 1 and re.search(r"\d", line) for line in whole_lines)


def check_cell_count(source: str, text: str, delimiter: str) -> None:
    """Counting is many times faster than splitting, so text past the limit is refused before it is split."""
    cells = 0
    for piece in _pieces(text):
        unquoted = "_".join(piece.split('"')[::2])
        cells += len(unquoted.split()) if delimiter == " " else unquoted.count(delimiter) + unquoted.count("\n")
        check_size(source, cells, 1)


def _pieces(text: str) -> Iterator[str]:
    """Whole lines, a megabyte or so at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def _delimiter(source: str, text: str) -> str:
    """The one that splits most lines alike. A comma may be a decimal mark, so the others are preferred."""

    def merit(delimiter: str) -> tuple[bool, bool]:
        rows: list[list[str]] = []
        with suppress(InputError):  # the rows before a fault still show the delimiter
            first_records = itertools.islice(records(source, _as_csv(sample, delimiter), delimiter), 200)
            rows.extend(cells for _, cells in first_records if any(cells))
        width, count = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
        if not any(len(cells) == width and filled_length(cells) > 1 for cells in rows):
            return False, False
        return 2 * count >= len(rows), any(
            is_number(cell) or WITH_UNIT.fullmatch(cell) for cell in rows[len(rows) // 2]
        )

    sample = re.sub(r"^#+[ \t].*\n", "", opening := next(_pieces(text[: 2 * _PIECE]), ""), flags=re.M)
    sample = sample if sample.strip() else opening
    return max("\t;|, ", key=merit)


def _as_csv(text: str, delimiter: str) -> str:
    return _with_double_quotes(_without_closing_marks(text, delimiter), delimiter)


def _without_closing_marks(text: str, delimiter: str) -> str:
    """Loggers end each record with a mark of its own, such as a semicolon after cells that commas divide.

    In C4.5's files it is a full stop. That may end a label too, so it counts only if nearly every line has one.
    """
    last_lines = [line.rstrip() for line in text[-_PIECE:].split("\n")[-200:] if line.strip()]
    for mark in ";,|".replace(delimiter, ""):
        if 2 * sum(line.endswith(mark) for line in last_lines) > len(last_lines):
            return re.sub(rf"(?<![{mark}])[{mark}]++[ \t]*+$", "", text, flags=re.M)
    if 10 * sum(line.endswith(".") for line in last_lines) > 9 * len(last_lines):
        return re.sub(rf"(?<=[^\s.{re.escape(delimiter)}])\.[ \t]*+$", "", text, flags=re.M)
    return text


def _with_double_quotes(text: str, delimiter: str) -> str:
    """Single quotes count only around a whole cell, so an apostrophe stays text."""
    if "'" not in text:
        return text
    edges, padding = (r" \t\n", "") if delimiter == " " else (re.escape(delimiter) + r"\n", " *+")
    double, single = r'"(?:[^"]++|"")*+"', r"'((?:\\'(?=[^\n]*?')|''|[^'\n])*+)'"
    cell = re.compile(rf"(?<![^{edges}]){padding}(?:{double}|{single}{padding}(?![^{edges}]))")

    def requoted(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return '"' + found[1].replace("\\'", "'").replace("''", "'").replace('"', '""') + '"'

    return cell.sub(requoted, text)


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
