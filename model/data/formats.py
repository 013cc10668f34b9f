"""One reader for each format, each giving a table of cells."""

import csv
import io
import itertools
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import InputError

from .grid import Row, filled_rows, rectangle, table_from_grid
from .libsvm import filled_lines, parse_rows
from .numbers import is_number, number_text
from .table import Table, check_size, check_unpacked, listed, positions, shown


def _records(source: str, text: str, delimiter: str, first_line: int = 1, **dialect: Any) -> Iterator[Row]:
    """pandas pads a short row and gives no line numbers, so the splitting is left to the csv module."""
    lines: Iterator[str] = io.StringIO(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)
    line = first_line
    try:
        for cells in reader:
            # Interning keeps one copy of each repeated value.
            yield line, list(map(sys.intern, map(str.strip, cells)))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: the row cannot be split, perhaps for an open quote ({error})."
        ) from None


def _delimiter(source: str, text: str) -> str:
    """The one that splits most lines alike. A comma may be a decimal mark, so the others are preferred."""

    def merit(delimiter: str) -> tuple[bool, bool]:
        try:
            rows = [cells for _, cells in itertools.islice(_records(source, sample, delimiter), 200) if any(cells)]
        except InputError:
            return False, False
        width, count = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
        return width > 1 and 2 * count >= len(rows), width > 1 and any(map(is_number, rows[len(rows) // 2]))

    sample = text[: text.find("\n", 1 << 20) + 1 or None]
    return max("\t;|, ", key=merit)


def read_delimited(source: str, text: str, header: bool | None) -> Table:
    if hint := re.match(r'"?sep=([^\n"])"?[^\n]*', text):  # Excel's own first line
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = _delimiter(source, text)
    table = table_from_grid(source, filled_rows(source, _records(source, text, delimiter)), header)
    if delimiter == ";":
        table.likely_decimal = None
    return table


def read_arff(source: str, text: str) -> Table:
    """SciPy's reader gives no line numbers, passes over extra values, and refuses text beyond ASCII."""
    if not (marker := re.search(r"^\s*@data\b.*\n?", text, re.I | re.M)):
        raise InputError(f"{source} has no @data line.")
    names: list[str] = []
    nominal: dict[int, tuple[str, ...] | None] = {}
    for line, declaration in enumerate(text[: marker.start()].split("\n"), start=1):
        if found := re.match(r"""\s*@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|[^\s{]+)\s*(.*)""", declaration, re.I):
            kind = found[2].strip()
            if kind.startswith("{"):
                quote = '"' if re.search(r'[{,]\s*"', kind) else "'"
                values = kind[1 : kind.rfind("}")].replace("\t", " ")
                nominal[len(names)] = tuple(
                    next(_records(source, values + " ", ",", quotechar=quote, escapechar="\\"))[1]
                )
            elif re.match("string|date", kind, re.I):
                nominal[len(names)] = None
            elif not re.match("numeric|real|integer", kind, re.I):
                raise InputError(f"{source}, line {line}: the attribute type {shown(kind)} is not supported.")
            names.append(found[1].strip("'\""))
    body = re.sub(r"^[ \t]*%.*", "", text[marker.end() :], flags=re.M)
    if body.lstrip().startswith("{"):
        raise InputError(f"{source} is sparse ARFF, which is not supported: save it as plain ARFF or LIBSVM.")
    quote = '"' if re.search(r'(^|,)\s*"', body, re.M) and not re.search(r"(^|,)\s*'", body, re.M) else "'"
    delimiter = "," if "," in body else " "
    first_line = text.count("\n", 0, marker.end()) + 1
    rows = filled_rows(source, _records(source, body, delimiter, first_line, quotechar=quote, escapechar="\\"))
    grid = np.array(rectangle(source, rows, len(names)), object)
    return Table(source, names, list(grid.T), np.array([line for line, _ in rows]), nominal=nominal, decimal=".")


def read_libsvm(source: str, text: str) -> Table:
    matrix, labels, lines = parse_rows(source, filled_lines(text))
    first_index = 0 if 0 in matrix.indices else 1
    check_size(source, matrix.shape[0], matrix.shape[1] - first_index)
    names = [*map(str, range(first_index, matrix.shape[1])), "label"]
    columns = [*matrix.toarray(order="F").T[first_index:], labels]
    return Table(source, names, columns, lines, label=len(names) - 1, sparse=True)


def read_archive(source: str, content: bytes, header: bool | None) -> Table:
    """NPZ and xlsx are both zip files."""
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_unpacked(source, sum(member.file_size for member in members))
        if any(member.filename.startswith("xl/") for member in members):
            return _read_workbook(source, content, header)
        if members and all(member.filename.endswith(".npy") for member in members):
            return _read_npz(source, content)
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in as many ways as there are libraries under it
        raise InputError(f"{source} is damaged, or holds more than plain arrays or cells ({error}).") from None
    raise InputError(f"{source} is an archive, but neither NPZ nor xlsx: unpack it, or save it as CSV.")


def _read_workbook(source: str, content: bytes, header: bool | None) -> Table:
    with pd.ExcelFile(io.BytesIO(content), engine="openpyxl") as book:
        sheets = {
            sheet.title: pd.read_excel(book, sheet.title, header=None, dtype=object, na_filter=False)
            for sheet in book.book.worksheets
            if sheet.sheet_state == "visible"
        }
    name = max(sheets, key=lambda title: sheets[title].size)
    if sum(not sheet.empty for sheet in sheets.values()) > 1:
        source = f"{source}, sheet {shown(name)}"  # the largest, and every message says so
    rows = enumerate((list(map(_cell_text, cells)) for cells in sheets[name].to_numpy()), start=1)
    return table_from_grid(source, filled_rows(source, rows), header, "row")


def _cell_text(cell: object) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        text = number_text(float(cell))
        return text + "0" if re.search(r"\.\d{3}$", text) else text  # so that 1.234 cannot pass for 1234
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def _read_npz(source: str, content: bytes) -> Table:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = {name.lower(): archive[name] for name in archive.files}
    for x, y in (("x", "y"), ("data", "target"), ("features", "labels")):
        if x in arrays and y in arrays:
            return from_arrays(source, arrays[x], arrays[y])
    if len(arrays) == 2:
        labels, features = sorted(arrays.values(), key=lambda array: (array.size, array.ndim))
        return from_arrays(source, features, labels)
    if len(arrays) == 1:
        return from_frame(source, *arrays.values())
    raise InputError(f"{source} holds the arrays {listed(list(arrays))}: name the features X and the labels y.")


def from_frame(source: str, rows: Any) -> Table:
    """A data frame, or anything that pandas makes one of."""
    if hasattr(rows, "toarray"):
        check_size(source, *rows.shape)
        rows = rows.toarray()
    try:
        frame = pd.DataFrame(rows)
    except (ValueError, TypeError):
        raise InputError(f"{source} must be a table, with one row for each sample.") from None
    check_size(source, *frame.shape)
    named = not isinstance(frame.columns, pd.RangeIndex)
    names = [str(name).strip() for name in frame.columns] if named else positions(frame.shape[1])
    series = [column for _, column in frame.items()]
    nominal: dict[int, tuple[str, ...] | None]
    nominal = {index: None for index, column in enumerate(series) if isinstance(column.dtype, pd.CategoricalDtype)}
    lines = np.arange(1, len(frame) + 1)
    return Table(source, names, list(map(_frame_column, series)), lines, "row", named, nominal=nominal)


def _frame_column(column: pd.Series) -> NDArray[Any]:
    if column.dtype.kind in "iuf":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    return np.array([_cell_text(cell) for cell in column], object)


def from_arrays(source: str, x: ArrayLike, y: ArrayLike) -> Table:
    table, labels = from_frame(source, x), from_frame(source, y)
    if len(labels.columns) != 1 or len(labels.lines) != len(table.lines):
        shape = f"{len(labels.lines)} × {len(labels.columns)}"
        raise InputError(f"{source} has {len(table.lines)} rows of features, but its labels are {shape}.")
    table.label = len(table.names)
    table.names.append(labels.names[0] if labels.has_header and labels.names[0] != "0" else "label")
    table.columns += labels.columns
    return table
