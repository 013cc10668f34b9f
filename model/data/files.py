"""From a path to a table. The content decides the format, since data files often have no extension."""

import gzip
import re
import zlib
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from svmgen.spec import InputError
from svmgen.spec.files import explained

from .formats import read_archive, read_arff, read_delimited, read_libsvm
from .table import MAX_BYTES, Table, check_bytes

_PIECE = 1 << 20
_ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*+\s*@(?:relation|attribute)", re.I)
# A label, then index:value. Rows before it may be comments, or have no feature that is not zero.
_LIBSVM = re.compile(
    r"(?:[ \t]*(?:#.*|[-+.\d]+[ \t]*)?\n)*+[ \t]*[^\s,;]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[^\s,;:]+(?:\s|$)"
)


def read_table(path: Path, header: bool | None = None, decimal: str | None = None) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
    table = _parse(str(path), _read_content(path, MAX_BYTES), header, path.name.lower().removesuffix(".gz"))
    table.decimal = table.decimal or decimal
    return table


def _parse(source: str, content: bytes, header: bool | None, name: str) -> Table:
    if content.startswith(b"PK\x03\x04"):
        return read_archive(source, content, header)
    text = _decode(source, content, "CSV, TSV, LIBSVM, ARFF, NPZ or xlsx")
    if _ARFF.match(text):
        return read_arff(source, text)
    if _LIBSVM.match(text) and not name.endswith((".csv", ".tsv")):
        return read_libsvm(source, text)
    return read_delimited(source, text, header)


def read_text(path: Path, wanted: str, most_bytes: int) -> str:
    """A text file, plain or gzipped, with every line ending in a line feed."""
    return _decode(str(path), _read_content(path, most_bytes), wanted)


def _decode(source: str, content: bytes, wanted: str) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{source} is not {wanted}, plain or gzipped.")
    return text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").removesuffix("\x1a")


def _read_content(path: Path, most_bytes: int) -> bytes:
    with explained("read", path), path.open("rb") as file:
        check_bytes(str(path), path.stat().st_size, most_bytes)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            # In pieces, because one read up to the limit would reserve that much for the smallest file.
            content = b"".join(islice(iter(lambda: stream.read(_PIECE), b""), most_bytes // _PIECE + 1))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{path} is a damaged or incomplete gzip file.") from None
    check_bytes(str(path), len(content), most_bytes)
    return content
