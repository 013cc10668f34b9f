"""Reading a user's file, plain or gzipped, up to a limit."""

import gzip
import re
import zlib
from itertools import islice
from pathlib import Path

from .errors import InputError, warn
from .files import explained

_PIECE = 1 << 20
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f]")


def read_text(path: Path, wanted: str, most_bytes: int) -> str:
    """A file's text, with every line ending in a line feed."""
    return decode(str(path), read_content(path, most_bytes), wanted)


def decode(source: str, content: bytes, wanted: str) -> str:
    # The library takes an empty result for a failure, and says so.
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if text is not None:
        text = text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").removesuffix("\x1a")
        before, nul, after = text.partition("\0")
        if not nul:
            return text
        if "\n" in text and not _CONTROL.search(before + after.lstrip("\0")[:_PIECE]):
            return _without_padding(source, before, after)
    raise InputError(f"{source} is not {wanted}, plain or gzipped.")


def _without_padding(source: str, before: str, after: str) -> str:
    """A logger that reserves space or loses power leaves NUL bytes. Only those after the last whole line are safe."""
    line = before.count("\n") + 1
    if not before.endswith("\n") or after.strip("\0\n \x1a"):
        raise InputError(
            f"{source}, line {line}: it holds NUL bytes, as when writing was cut off or UTF-16 has no byte-order mark, "
            "so mend the line or save the file as UTF-8."
        )
    warn("%s, line %d: the file ends in NUL bytes, which are passed over as padding.", source, line)
    return before


def read_content(path: Path, most_bytes: int, advice: str = "") -> bytes:
    with explained("read", path), path.open("rb") as file:
        check_bytes(str(path), path.stat().st_size, most_bytes, advice)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            # In pieces, because one read up to the limit would reserve that much for the smallest file.
            content = b"".join(islice(iter(lambda: stream.read(_PIECE), b""), most_bytes // _PIECE + 1))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{path} is a damaged or incomplete gzip file.") from None
    check_bytes(str(path), len(content), most_bytes, advice)
    return content


def check_bytes(source: str, size: int, most: int, advice: str = "") -> None:
    if size > most:
        raise InputError(f"{source} unpacks to more than the limit of {most >> 20} MiB{advice and ': '}{advice}.")
