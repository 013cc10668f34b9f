"""Reading our own versioned formats, and writing files so that an interruption leaves none half done."""

import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError

PathLike = str | os.PathLike[str]
Content = str | bytes | Path  # a path is a file to copy


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system into one sentence."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action} {path}: {error.strerror or error}.") from None


def read_bytes(path: Path) -> bytes:
    with explained("read", path):
        return path.read_bytes()


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"the key {key!r} stands twice")
        return dict(pairs)

    content = read_bytes(path)
    try:
        return json.loads(content, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None


def check_format(path: Path, document: object, kind: str, newest: int, keys: Iterable[str]) -> dict[str, Any]:
    """Return the document if it is of this kind, in a version that we read, and has all these keys."""
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f'{path} does not give its "format" as "{kind}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f'{path} has no valid "version".')
    if version > newest:
        raise InputError(f"{path} has format version {version}, and this svmgen reads up to {newest}: upgrade svmgen.")
    for key in keys:
        if key not in document:
            raise InputError(f'{path} lacks "{key}".')
    return document


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def make_directory(directory: Path) -> None:
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, and a folder is needed there.")
    with explained("create", directory):
        directory.mkdir(parents=True, exist_ok=True)


def write_files(directory: Path, contents: Mapping[str, Content]) -> None:
    """Write all of the files or none."""
    make_directory(directory)
    drafts = {name: directory / f".{name}.{os.getpid()}.part" for name in contents}

    def publish() -> None:
        for name, draft in drafts.items():
            if draft.exists():
                draft.replace(directory / name)

    with explained("write to", directory):
        try:
            for name, content in contents.items():
                if (directory / name).is_dir():
                    raise InputError(f"{directory / name} is a folder, and a file is needed there.")
                if isinstance(content, Path):
                    shutil.copy(content, drafts[name])
                else:
                    drafts[name].write_bytes(content.encode() if isinstance(content, str) else content)
            try:
                publish()
            except KeyboardInterrupt:
                publish()  # Some are in place already, so going on is the way to a whole set.
                raise
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)


def check_writable(directory: Path) -> None:
    """Refuse a folder that takes no file. It tries one, since permissions say nothing of a full or read-only disk."""
    with explained("write to", directory), tempfile.TemporaryFile(dir=directory, buffering=0) as probe:
        probe.write(b"?")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse now what `write_output` would refuse after a long job, and a path that would destroy an input."""
    with explained("write to", path):
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file is needed there.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write to {path}: its folder does not exist.")
        if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is an input, so it cannot be the output too.")
        if not _is_written_through(path):
            check_writable(path.parent)


def write_output(path: Path, text: str) -> None:
    """One file, whole or not at all. A link, a pipe or a device such as /dev/null is written through."""
    with explained("write to", path):
        if _is_written_through(path):
            path.write_text(text)
        else:
            write_files(path.parent, {path.name: text})


def _is_written_through(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_file())
