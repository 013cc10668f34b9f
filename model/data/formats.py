"""From a file, a frame or arrays to a table. A file's content decides its format, since many have no extension."""

import io
import math
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import compress, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import InputError
from svmgen.util.errors import warn
from svmgen.util.text import check_bytes, decode, read_content

from .delimited import check_cell_count, read_delimited, records
from .grid import Row, filled_rows, rectangle, table_from_grid, width_beside_notes
from .libsvm import filled_lines, index_range, parse_rows
from .spelling import number_text
from .table import FEWER_ROWS, MAX_BYTES, Table, check_size, listed, positions, shown

_ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+\s*@(?:relation|attribute)", re.I)
# A label, then index:value. Rows before it may be comments, or have no feature that is not zero.
_LIBSVM = re.compile(
    r"(?:[ \t]*(?:#.*|[-+.\d]+[ \t]*)?\n)*+[ \t]*[^\s,;]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[^\s,;:]+(?:\s|$)"
)
# Formats that are not read, by how they start.
_OTHERS = {
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook (xls)",
    rb"ARROW1": "an Arrow or Feather file",
    rb"SQLite format": "an SQLite database",
    rb"TDSm": "a TDMS file",
    rb"RIFF....WAVE": "a WAV file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "compressed by bzip2, xz, 7-Zip or zstd",
    rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"': "a JSON file",
    rb"(?:[#%][^\n]*\n|\s)*+@(?i:problemname)": "a file of time series in the .ts format of sktime and aeon",
}
_OPENING = 1 << 21  # the characters that show the format
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
# Outside quotes, % starts a comment. Straight after a digit it is a percentage, unless words follow.
_COMMENT = re.compile(rf"(?<![^\s,{{])({_QUOTED})|(?<!\d)%.*|%[ \t]*[^\W\d].*")
_Sheet = dict[int, dict[int, str]]  # the filled cells, by row from 1 and column from 0
_LAST_ROW = 2**20
_RECORD_NUMBER = re.compile(r"^[A-Za-z]*\d+_(?=[A-Za-z])")  # as in X118_DE_time, which differs from file to file


def is_path(rows: object) -> bool:
    return isinstance(rows, str | os.PathLike)


def given_paths(source: Any, test: Any = None) -> dict[str, str] | None:
    """The paths of the rows and of any test rows, unless some came from memory."""
    given = {role: rows for role, rows in (("source", source), ("test", test)) if rows is not None}
    return {role: os.fspath(rows) for role, rows in given.items()} if all(map(is_path, given.values())) else None


def read_table(rows: Any, what: str, header: bool | None, decimal: str | None) -> Table:
    """Read a path, a pair (X, y), or anything that pandas makes a frame of. `what` names rows without a path."""
    if is_path(rows):
        name = (path := Path(rows)).name.lower().removesuffix(".gz")
        if path.is_dir():
            raise InputError(f"{path} is a folder: give one table, or --window if it holds recordings of raw samples.")
        try:
            table = _from_content(str(path), read_content(path, MAX_BYTES, FEWER_ROWS), header, decimal, name)
        except MemoryError:
            raise InputError(f"{path} does not fit in this computer's memory: {FEWER_ROWS}.") from None
    elif isinstance(rows, tuple) and len(rows) == 2:
        table = _from_arrays(what, *rows)
    else:
        table = _from_frame(what, rows)
    table.decimal = table.decimal or decimal
    return table


def _from_content(source: str, content: bytes, header: bool | None, decimal: str | None, name: str) -> Table:
    if content.startswith(b"PK\x03\x04"):
        return _read_archive(source, content, header)
    if content.startswith(b"\x93NUMPY"):
        with _damage_named(source):
            return _from_frame(source, np.load(io.BytesIO(content), allow_pickle=False))
    if content.startswith(b"PAR1") and b"\0" in content:
        return _read_parquet(source, content)
    other = next((kind for start, kind in _OTHERS.items() if re.match(start, content, re.S)), None)
    if name.endswith(".mat") and b"\0" in content:  # its version 4 starts with no mark
        other = "a MATLAB file"
    if other == "a MATLAB file":
        raise InputError(
            f"{source} is {other}, which svmgen reads only as raw samples: give --window, or save a table as CSV."
        )
    if other:
        raise InputError(
            f"{source} is {other}, which svmgen does not read: save it as CSV, with a row for each sample."
        )
    text = decode(source, content, "CSV, TSV, LIBSVM, ARFF, NPY, NPZ, Parquet or xlsx")
    check_size(source, text.count("\n"), 1)
    opening = text[:_OPENING]
    if _ARFF.match(opening):
        return _read_arff(source, text)
    if _LIBSVM.match(opening) and not name.endswith((".csv", ".tsv")) and not _has_plain_columns(opening):
        return _read_libsvm(source, text)
    return read_delimited(source, text, header, decimal)


def _has_plain_columns(text: str) -> bool:
    """A clock time such as 10:30 looks like index:value, but then most rows have other cells that do not."""
    rows = [line.split()[1:] for _, line in islice(filled_lines(text), 100)]
    return 2 * sum(any(":" not in cell for cell in cells) for cells in rows) > max(len(rows), 2)


def _read_arff(source: str, text: str) -> Table:
    """SciPy's reader gives no line numbers, passes over extra values, and refuses text beyond ASCII."""
    if not (marker := re.search(r"^[ \t]*@data\b.*\n?", text, re.I | re.M)):
        raise InputError(f"{source} has no @data line.")
    names: list[str] = []
    nominal: dict[int, tuple[str, ...] | None] = {}
    for line, declaration in enumerate(text[: marker.start()].split("\n"), start=1):
        if found := _ATTRIBUTE.match(declaration):
            kind = _without_comments(found[2]).strip()
            if kind.startswith("{"):
                quote = '"' if re.search(r'[{,]\s*"', kind) else "'"
                values = kind[1 : kind.rfind("}")].replace("\t", " ")
                _, declared = next(records(source, values + " ", ",", line, quotechar=quote, escapechar="\\"))
                nominal[len(names)] = tuple(declared)
            elif re.match("string|date", kind, re.I):
                nominal[len(names)] = None
            elif not re.match("numeric|real|integer", kind, re.I):
                raise InputError(f"{source}, line {line}: the attribute type {shown(kind)} is not supported.")
            names.append(found[1].strip("'\""))
    body = text[marker.end() :]
    check_cell_count(source, body, "," if "," in body else " ")
    body = _without_comments(body)
    if body.lstrip().startswith("{"):
        raise InputError(f"{source} is sparse ARFF, which is not supported: save it as plain ARFF or LIBSVM.")
    quote = '"' if re.search(r'(^|,)[ \t]*"', body, re.M) and not re.search(r"(^|,)[ \t]*'", body, re.M) else "'"
    delimiter = "," if "," in body else " "
    first_line = text.count("\n", 0, marker.end()) + 1
    rows = filled_rows(source, records(source, body, delimiter, first_line, quotechar=quote, escapechar="\\"))
    grid, lines = rectangle(source, rows, len(names))
    keel = re.search(r"^[ \t]*@outputs?[ \t](.*)", text[: marker.start()], re.I | re.M)
    declared_outputs = [name.strip(" \t'\"") for name in keel[1].split(",")] if keel else []
    outputs = tuple(index for index, name in enumerate(names) if name in declared_outputs)
    return Table(source, names, list(grid.T), lines, outputs=outputs, nominal=nominal, decimal=".")


def _without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if "%" in text else text


def _read_workbook(source: str, content: bytes, header: bool | None) -> Table:
    """pandas would fill the whole rectangle out to a sheet's farthest cell."""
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
            texts = {place: _cell_text(values[place]) for _, place in zip(range(filled), places, strict=False)}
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


def _read_libsvm(source: str, text: str) -> Table:
    check_size(source, text.count(":") + text.count("\n"), 1)
    matrix, labels, lines = parse_rows(source, filled_lines(text), dense=True)
    first_index = index_range(matrix).start
    check_size(source, matrix.shape[0], matrix.shape[1] - first_index)
    names = [*map(str, range(first_index, matrix.shape[1])), "label"]
    columns = [*matrix.toarray(order="F").T[first_index:], labels]
    return Table(source, names, columns, lines, label=len(names) - 1, sparse=True)


def _read_archive(source: str, content: bytes, header: bool | None) -> Table:
    """Read a zip file, which is either an NPZ file or an xlsx workbook."""
    with _damage_named(source):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_bytes(source, sum(member.file_size for member in members), MAX_BYTES, FEWER_ROWS)
        if any(member.filename.startswith("xl/") for member in members):
            return _read_workbook(source, content, header)
        if members and all(member.filename.endswith(".npy") for member in members):
            return _read_npz(source, content)
    raise InputError(f"{source} is an archive, but neither NPZ nor xlsx: unpack it, or save it as CSV.")


def _read_parquet(source: str, content: bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    with _damage_named(source):
        file = ParquetFile(io.BytesIO(content))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(source, sum(group.total_byte_size for group in groups), MAX_BYTES, FEWER_ROWS)
        return _from_frame(source, file.read().to_pandas())


@contextmanager
def _damage_named(source: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in as many ways as there are libraries under it
        cause = " ".join(str(error).split())
        raise InputError(f"{source} is damaged, or holds more than plain arrays or cells ({cause}).") from None


def _read_npz(source: str, content: bytes) -> Table:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = {name.lower(): archive[name] for name in archive.files}
    for x, y in (("x", "y"), ("data", "target"), ("features", "labels")):
        if x in arrays and y in arrays:
            return _from_arrays(source, arrays[x], arrays[y])
    if len(arrays) == 2:
        labels, features = sorted(arrays.values(), key=lambda array: (array.size, array.ndim))
        return _from_arrays(source, features, labels)
    if len(arrays) == 1:
        return _from_frame(source, *arrays.values())
    raise InputError(f"{source} holds the arrays {listed(list(arrays))}: name the features X and the labels y.")


def read_matlab(path: Path) -> Table:
    """The columns are those of the file's longest variables."""
    from scipy.io import loadmat, whosmat

    source, content = str(path), read_content(path, MAX_BYTES, FEWER_ROWS)
    if content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise InputError(f"{source} is a MATLAB file of version 7.3, which SciPy does not read: save it with -v7.")
    with _damage_named(source), warnings.catch_warnings(action="ignore"):
        check_size(source, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(content))), 1)
        arrays = dict(_variables(loadmat(io.BytesIO(content), simplify_cells=True)))
    if not arrays:
        raise InputError(f"{source} holds no vector or matrix of real numbers.")
    rows = max(map(len, arrays.values()))
    if shorter := [name for name, array in arrays.items() if 2 * len(array) > rows > len(array)]:
        warn("%s: %s has fewer than the %d samples of the rest, and is left out.", source, listed(shorter), rows)
    arrays = {name: array for name, array in arrays.items() if len(array) == rows}
    if len(bare := {_RECORD_NUMBER.sub("", name): array for name, array in arrays.items()}) == len(arrays):
        arrays = bare
    check_size(source, rows, sum(array.shape[1] for array in arrays.values()))
    columns = {
        name + f" {index + 1}" * (array.shape[1] > 1): column
        for name, array in arrays.items()
        for index, column in enumerate(array.T)
    }
    # A lone variable goes by its columns' positions, whatever it is called in the next file.
    return replace(_from_frame(source, pd.DataFrame(columns)), has_header=len(arrays) > 1)


def _variables(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Each vector and matrix, also within structs, with time along its longer side."""
    structs = sum(isinstance(value, Mapping) for value in variables.values())
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _variables(value, prefix + f"{name}." * (structs > 1))
        elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.size > 1:
            is_text = value.dtype.kind in "OU" and all(isinstance(cell, str) for cell in value.flat)
            if is_text or value.dtype.kind in "biuf":
                matrix = value.reshape(len(value), -1)
                yield prefix + name, matrix if len(matrix) >= matrix.shape[1] else matrix.T


def _from_frame(source: str, rows: Any) -> Table:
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
    nominal = {index: () for index, column in enumerate(series) if isinstance(column.dtype, pd.CategoricalDtype)}
    lines = np.arange(1, len(frame) + 1)
    return Table(source, names, list(map(_frame_column, series)), lines, "row", named, nominal=nominal)


def _frame_column(column: pd.Series) -> NDArray[Any]:
    if column.dtype.kind in "iuf":
        values = np.asarray(column.to_numpy(np.float64, na_value=np.nan))
        if column.dtype.kind == "f" or not (np.abs(values) >= 2**53).any():  # larger ids would run together
            return values
    return np.array([_cell_text(cell) for cell in column], object)


def _from_arrays(source: str, x: ArrayLike, y: ArrayLike) -> Table:
    table, labels = _from_frame(source, x), _from_frame(source, y)
    if len(labels.columns) != 1 or len(labels.lines) != len(table.lines):
        shape = f"{len(labels.lines)} × {len(labels.columns)}"
        raise InputError(f"{source} has {len(table.lines)} rows of features, but its labels are {shape}.")
    table.label = len(table.names)
    table.names.append(labels.names[0] if labels.has_header and labels.names[0] != "0" else "label")
    table.columns += labels.columns
    return table


def _cell_text(cell: object) -> str:
    """The text for a value from a worksheet or a data frame."""
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        text = number_text(float(cell))
        return text + "0" if re.search(r"\.\d{3}$", text) else text  # so that 1.234 cannot pass for 1234
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
