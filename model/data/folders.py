"""The recordings in a folder: their tables, and the label and group that `--names` takes from each one's path."""

import contextvars
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.spec import InputError
from svmgen.util import errors
from svmgen.util.errors import warn
from svmgen.util.files import explained

from . import grid
from .formats import is_path, read_matlab, read_table
from .layout import ReadOptions
from .table import Table, listed, shown

MAX_FILES = 20_000
MAX_FOLDER_BYTES = 2**30
_MOST_PLACES = 6  # each `{}` multiplies the time that a failing match takes
_LONGEST_NOTE = 1 << 16  # bytes
_ROW = re.compile(rb"^\W*\d[\d.eE+-]*\W*$|\d[^\w.]+\d|[,;\t:=] ?\W?\d")  # a number that stands as a cell does
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|__pycache__$")
_NO_TABLE = re.compile(r"\.(json|xml|ini|cfg|zip|7z|rar|tar|tgz|tar\.gz|wav|bin|ucf|h)$", re.I)
_NO_RECORDING = re.compile(
    r"(read[ _]?me|licen[cs]e|copying|changelog)(\.\w+)?|thumbs\.db|desktop\.ini"
    r"|.*(~|\.(md|rst|pdf|docx?|rtf|html?|png|jpe?g|gif|svg|mp4|py|ipynb|m|sh|ya?ml|toml|bak))",
    re.I | re.S,
)


class LogFile(NamedTuple):
    """A file or a frame, its path below DATA, and what the pattern found in that."""

    rows: Any
    name: str
    label: str | None = None
    group: str | None = None


class NoMatchError(InputError):
    """The pattern fits no file."""


def compile_names(pattern: str) -> re.Pattern[str]:
    """A label or group is as short as it can be. Where it touches another place, it is all digits or has none."""
    parts = re.split(r"(\{[^{}]*\})", unicodedata.normalize("NFC", pattern).replace("\\", "/").removeprefix("./"))
    texts, places = parts[::2], parts[1::2]
    fields = [place for place in places if place != "{}"]
    is_known = set(fields) <= {"{label}", "{group}"} and not re.search("[{}]", "".join(texts))
    if not is_known or len(set(fields)) < len(fields) or len(places) > _MOST_PLACES:
        raise InputError(
            f"--names takes {{label}} and {{group}} once each, and {{}} for anything else, in up to {_MOST_PLACES} "
            f"places, as in '{{label}}/{{}}.csv', and not {shown(pattern)}."
        )
    expression = "(?:.*?/)??"
    for index, place in enumerate(places):
        before, after = index > 0 and not texts[index], index + 1 < len(places) and not texts[index + 1]
        field = r"\d+|[^/\d]+" if before or after else "[^/]+?"
        expression += re.escape(texts[index]) + (f"(?P<{place[1:-1]}>{field})" if place != "{}" else ".*" + "?" * after)
    stem, dot, suffix = texts[-1].partition(".")
    return re.compile(f"{expression}{re.escape(stem)}(?i:{re.escape(dot + suffix)})", re.S)


def find_sources(rows: Any, names: str | None, what: str) -> list[LogFile]:
    """A frame, a file, or the files below a folder in natural order. `what` names rows that have no path."""
    if not is_path(rows):
        if names is not None:
            raise NoMatchError(f"--names reads the paths of files, and {what} has none: give it a column of labels.")
        return [LogFile(rows, what)]
    with explained("read", root := Path(rows)):
        if root.is_dir():
            paths = {path.relative_to(root).as_posix(): path for path in _files_below(root)}
        else:
            root.stat()
            paths = {"/".join(root.absolute().parts[-1 - (names or "").count("/") :]): root}
    if not paths:
        raise InputError(f"{root} holds no recordings.")
    sources = [LogFile(paths[name], name) for name in sorted(paths, key=_natural)]
    if names is not None:
        sources = _matching(root, sources, names)
    if sum(each.rows.stat().st_size for each in sources) > MAX_FOLDER_BYTES:
        raise InputError(f"{root} holds more than the limit of {MAX_FOLDER_BYTES >> 20:,} MiB: use fewer recordings.")
    return sources


def _files_below(root: Path) -> Iterator[Path]:
    folders, seen, count = [root], set(), 0
    while folders:
        if (real := (folder := folders.pop()).resolve()) in seen:  # links may lead in a circle
            continue
        seen.add(real)
        for path in sorted(folder.iterdir()):
            if _HIDDEN.match(path.name):
                continue
            if (count := count + 1) > MAX_FILES:
                raise InputError(f"{root} holds more than the limit of {MAX_FILES:,} files: use fewer recordings.")
            if path.is_dir():
                folders.append(path)
            elif path.is_file() and not _NO_RECORDING.fullmatch(path.name):
                yield path


def _natural(name: str) -> tuple[list[Any], str]:
    """So that run2 comes before run10, and walk.csv before walk 2.csv."""
    parts = re.split(r"(\d+)", str(Path(name).with_suffix("")).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _matching(root: Path, sources: list[LogFile], names: str) -> list[LogFile]:
    pattern, found, others = compile_names(names), [], []
    for source in sources:
        if match := pattern.fullmatch(unicodedata.normalize("NFC", source.name)):
            fields = {key: text.rstrip(" _-.(").lstrip(" _") or text for key, text in match.groupdict().items()}
            found.append(LogFile(source.rows, source.name, **fields))
        else:
            others.append(source.name)
    if not found:
        advice = ": in place of *, write {label} for the class, and {} for anything else" * ("*" in names)
        first = f"whose first is {others[0]!r} from there"
        raise NoMatchError(f"--names {names!r} matches no file of {root}, {first}{advice}.")
    if others:
        warn("%s: %d file(s) do not match --names and are passed over: %s.", root, len(others), listed(others))
    labels = {source.label or "" for source in found}
    for label in sorted(labels):
        if (stem := re.sub(r"[ _(-]*\d+\)?$", "", label)) and stem != label and stem in labels:
            message = "%s: %s and %s are two classes. To make them one, give --names %r."
            warn(message, root, shown(stem), shown(label), names.replace("{label}", "{label}{}"))
            break
    return found


def read_tables(sources: Sequence[LogFile], options: ReadOptions) -> Iterator[tuple[LogFile, Table]]:
    """Each recording's table. Stray files are passed over, and a remark that fits many files is made once.

    Files that are far smaller than the rest come last, since the first must show what each column holds.
    """
    if len(sources) == 1:
        yield sources[0], _read(sources[0], options)
        return
    sizes = {source.name: source.rows.stat().st_size for source in sources}
    small = sorted(sizes.values())[len(sizes) // 2] / 10 if sizes else 0
    remarks: dict[str, dict[str, logging.LogRecord]] = {}
    has_tables = not all(_NO_TABLE.search(name) for name in sizes)
    strays = []
    for source in sorted(sources, key=lambda each: sizes[each.name] < small):
        if (has_tables and _NO_TABLE.search(source.name)) or _is_prose(source.rows):
            strays.append(source.name)
            continue
        table, records = contextvars.Context().run(_read_quietly, source, options)  # which no `gathered` hears
        for record in records:
            gist = re.sub(r"\d+", "", record.getMessage().replace(str(source.rows), ""))
            remarks.setdefault(gist, {}).setdefault(source.name, record)
        yield source, table
    if strays and len(strays) == len(sources):
        raise InputError(f"{sources[0].rows} holds no rows of numbers, and nor do the files beside it.")
    if strays:
        warn("%d file(s) hold no table of samples and are passed over: %s.", len(strays), listed(strays))
    for first, *others in map(dict.values, remarks.values()):
        text = first.getMessage() + f" The same goes for {len(others):,} more file(s)." * bool(others)
        (warn if first.levelno >= logging.WARNING else grid.log.info)("%s", text)


def _read(source: LogFile, options: ReadOptions) -> Table:
    if isinstance(source.rows, Path) and source.name.lower().removesuffix(".gz").endswith(".mat"):
        return read_matlab(source.rows)
    return read_table(source.rows, source.name, options.header, options.decimal)


def _read_quietly(source: LogFile, options: ReadOptions) -> tuple[Table, list[logging.LogRecord]]:
    records: list[logging.LogRecord] = []
    hold: Any = records.append  # as a filter, its None keeps each record back
    for logger in (errors.log, grid.log):
        logger.addFilter(hold)
    try:
        return _read(source, options), records
    finally:
        for logger in (errors.log, grid.log):
            logger.removeFilter(hold)


def _is_prose(path: Path) -> bool:
    """Whether a short text file has too few digits to be samples, as notes, settings and logs without a row have."""
    with explained("read", path), path.open("rb") as file:
        content = file.read(_LONGEST_NOTE)
    if len(content) == _LONGEST_NOTE or b"\0" in content:
        return False
    lines = [line for line in content.splitlines() if line.strip()]
    return 2 * sum(bool(_ROW.search(line)) for line in lines) <= len(lines)
