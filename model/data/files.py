"""From a path to a table. The content decides the format, since data files often have no extension."""

import re
from pathlib import Path

from svmgen.spec import InputError
from svmgen.spec.text import decode, read_content

from .formats import read_archive, read_arff, read_delimited, read_libsvm
from .table import FEWER_ROWS, MAX_BYTES, Table

_ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+\s*@(?:relation|attribute)", re.I)
# A label, then index:value. Rows before it may be comments, or have no feature that is not zero.
_LIBSVM = re.compile(
    r"(?:[ \t]*(?:#.*|[-+.\d]+[ \t]*)?\n)*+[ \t]*[^\s,;]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[^\s,;:]+(?:\s|$)"
)


def read_table(path: Path, header: bool | None = None, decimal: str | None = None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
    table = _parse(str(path), read_content(path, MAX_BYTES, FEWER_ROWS), header, path.name.lower().removesuffix(".gz"))
    table.decimal = table.decimal or decimal
    return table


def _parse(source: str, content: bytes, header: bool | None, name: str) -> Table:
    if content.startswith(b"PK\x03\x04"):
        return read_archive(source, content, header)
    text = decode(source, content, "CSV, TSV, LIBSVM, ARFF, NPZ or xlsx")
    if _ARFF.match(text):
        return read_arff(source, text)
    if _LIBSVM.match(text) and not name.endswith((".csv", ".tsv")):
        return read_libsvm(source, text)
    return read_delimited(source, text, header)
