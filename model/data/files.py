"""From a path to a table. The content decides the format, since data files often have no extension."""

import re
from itertools import islice
from pathlib import Path

from svmgen.spec import InputError
from svmgen.util.text import decode, read_content

from .arff import read_arff
from .delimited import read_delimited
from .formats import read_archive, read_array, read_libsvm, read_parquet
from .libsvm import filled_lines
from .table import FEWER_ROWS, MAX_BYTES, Table, check_size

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


def read_table(path: Path, header: bool | None, decimal: str | None) -> Table:
    name = path.name.lower().removesuffix(".gz")
    try:
        return _parse(str(path), read_content(path, MAX_BYTES, FEWER_ROWS), header, decimal, name)
    except MemoryError:
        raise InputError(f"{path} does not fit in this computer's memory: {FEWER_ROWS}.") from None


def _parse(source: str, content: bytes, header: bool | None, decimal: str | None, name: str) -> Table:
    if content.startswith(b"PK\x03\x04"):
        return read_archive(source, content, header)
    if content.startswith(b"\x93NUMPY"):
        return read_array(source, content)
    if content.startswith(b"PAR1") and b"\0" in content:
        return read_parquet(source, content)
    other = next((kind for start, kind in _OTHERS.items() if re.match(start, content, re.S)), None)
    if name.endswith(".mat") and b"\0" in content:  # its version 4 starts with no mark
        other = "a MATLAB file"
    if other:
        raise InputError(
            f"{source} is {other}, which svmgen does not read: save it as CSV, with a row for each sample."
        )
    text = decode(source, content, "CSV, TSV, LIBSVM, ARFF, NPY, NPZ, Parquet or xlsx")
    check_size(source, text.count("\n"), 1)
    opening = text[:_OPENING]
    if _ARFF.match(opening):
        return read_arff(source, text)
    if _LIBSVM.match(opening) and not name.endswith((".csv", ".tsv")) and not _has_plain_columns(opening):
        return read_libsvm(source, text)
    return read_delimited(source, text, header, decimal)


def _has_plain_columns(text: str) -> bool:
    """A clock time such as 10:30 looks like index:value, but then most rows have other cells that do not."""
    rows = [line.split()[1:] for _, line in islice(filled_lines(text), 100)]
    return 2 * sum(any(":" not in cell for cell in cells) for cells in rows) > max(len(rows), 2)
