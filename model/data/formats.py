"""Tables from LIBSVM's rows, from binary files, and from arrays and data frames."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import InputError
from svmgen.util.text import check_bytes

from .libsvm import filled_lines, index_range, parse_rows
from .numbers import cell_text
from .table import FEWER_ROWS, MAX_BYTES, Table, check_size, listed, positions
from .workbook import read_workbook


def read_libsvm(source: str, text: str) -> Table:
    check_size(source, text.count(":") + text.count("\n"), 1)
    matrix, labels, lines = parse_rows(source, filled_lines(text), dense=True)
    first_index = index_range(matrix).start
    check_size(source, matrix.shape[0], matrix.shape[1] - first_index)
    names = [*map(str, range(first_index, matrix.shape[1])), "label"]
    columns = [*matrix.toarray(order="F").T[first_index:], labels]
    return Table(source, names, columns, lines, label=len(names) - 1, sparse=True)


def read_archive(source: str, content: bytes, header: bool | None) -> Table:
    """Read a zip file, which is either an NPZ file or an xlsx workbook."""
    with _damage_named(source):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_bytes(source, sum(member.file_size for member in members), MAX_BYTES, FEWER_ROWS)
        if any(member.filename.startswith("xl/") for member in members):
            return read_workbook(source, content, header)
        if members and all(member.filename.endswith(".npy") for member in members):
            return _read_npz(source, content)
    raise InputError(f"{source} is an archive, but neither NPZ nor xlsx: unpack it, or save it as CSV.")


def read_array(source: str, content: bytes) -> Table:
    with _damage_named(source):
        return from_frame(source, np.load(io.BytesIO(content), allow_pickle=False))


def read_parquet(source: str, content: bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    with _damage_named(source):
        file = ParquetFile(io.BytesIO(content))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(source, sum(group.total_byte_size for group in groups), MAX_BYTES, FEWER_ROWS)
        return from_frame(source, file.read().to_pandas())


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
    nominal = {index: () for index, column in enumerate(series) if isinstance(column.dtype, pd.CategoricalDtype)}
    lines = np.arange(1, len(frame) + 1)
    return Table(source, names, list(map(_frame_column, series)), lines, "row", named, nominal=nominal)


def _frame_column(column: pd.Series) -> NDArray[Any]:
    if column.dtype.kind in "iuf":
        values = np.asarray(column.to_numpy(np.float64, na_value=np.nan))
        if column.dtype.kind == "f" or not (np.abs(values) >= 2**53).any():  # larger ids would run together
            return values
    return np.array([cell_text(cell) for cell in column], object)


def from_arrays(source: str, x: ArrayLike, y: ArrayLike) -> Table:
    table, labels = from_frame(source, x), from_frame(source, y)
    if len(labels.columns) != 1 or len(labels.lines) != len(table.lines):
        shape = f"{len(labels.lines)} × {len(labels.columns)}"
        raise InputError(f"{source} has {len(table.lines)} rows of features, but its labels are {shape}.")
    table.label = len(table.names)
    table.names.append(labels.names[0] if labels.has_header and labels.names[0] != "0" else "label")
    table.columns += labels.columns
    return table
