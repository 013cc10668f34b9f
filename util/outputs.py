"""Output folders. One rule holds in all: a file is svmgen's only if svmgen recorded writing exactly those bytes.

Any other file is kept as a numbered copy before it is replaced or removed, and a job's inputs are never touched.
"""

import hashlib
import itertools
import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from .errors import InputError
from .files import Content, PathLike, check_writable, explained, json_text, make_directory, write_files

log = logging.getLogger(__name__)

RECORD = ".svmgen-files.json"
_FORMAT = {"format": "svmgen-files", "version": 1}

# A job calls others that claim the same folder, and they share its locks and its inputs.
_locked: ContextVar[frozenset[Path]] = ContextVar("locked", default=frozenset())
_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


@contextmanager
def claim(
    directory: PathLike, names: Iterable[str] = (), *, inputs: Iterable[object] = (), alone: bool = False
) -> Iterator[Path]:
    """Make and lock an output folder, and refuse now what would fail after a long job.

    Args:
        names: Files that the job will write there.
        inputs: What the job reads. Those that are paths are protected, in any folder, until the claim ends.
        alone: The job replaces a core, so no other may work there meanwhile. Jobs that only add results can share.
    """
    path = Path(directory)
    given = (Path(each) for each in inputs if isinstance(each, str | os.PathLike))
    with ExitStack() as stack:
        stack.callback(_inputs.reset, _inputs.set((*_inputs.get(), *given)))
        with explained("write to", path):
            missing = list(itertools.takewhile(lambda each: not each.exists(), (path, *path.parents)))
            stack.callback(_remove_if_empty, missing)
            make_directory(path)
            stack.enter_context(lock(path, alone))
            check_writable(path)
            for file in (path / name for name in names):
                if is_input(file):
                    raise InputError(f"{file} is an input, and a result has that name: rename it, or give another -o.")
                if file.is_dir():
                    raise InputError(f"{file} is a folder, and a file is needed there.")
        yield path


@contextmanager
def lock(directory: Path, alone: bool = False) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file behind, and ends with the process however that ends."""
    with ExitStack() as stack:
        if (resolved := directory.resolve()) not in _locked.get():
            with explained("read", directory):
                handle = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, handle)
            if not _try_lock(handle, alone, wait=False):
                raise InputError(f"Another svmgen run is working in {directory}: wait for it, or use another folder.")
            stack.callback(_locked.reset, _locked.set(_locked.get() | {resolved}))
        yield


def is_input(path: Path) -> bool:
    """Whether the running job reads this file, under any name."""
    return path.is_file() and any(each.is_file() and path.samefile(each) for each in _inputs.get())


def save_results(
    directory: PathLike, contents: Mapping[str, Content], remove: Iterable[str] = (), known: Collection[str] = ()
) -> None:
    """Write all of these files or none, and then remove those named.

    `known` holds the digests of files that svmgen recorded in another place, which is design.json.
    """
    with claim(directory) as path, explained("write to", path), _record(path) as record:

        def keep_if_foreign(name: str, coming: str | None = None) -> None:
            if (file := path / name).is_file() and digest(file) not in (record.get(name), coming, *known):
                _keep_copy(file)

        digests = {name: digest(content) for name, content in contents.items()}
        for name in [name for name in contents if is_input(path / name)]:
            if digests.pop(name) != digest(path / name):
                log.warning("%s is an input, so it is left as it is, and not written anew.", path / name)
        for name, coming in digests.items():
            keep_if_foreign(name, coming)
        write_files(path, {name: contents[name] for name in digests})
        record |= digests
        for name in remove:
            file = path / name
            # Where file names ignore case, an earlier name can be one of the new files.
            if file.is_file() and not is_input(file) and not any(file.samefile(path / new) for new in contents):
                keep_if_foreign(name)
                file.unlink()
                record.pop(name, None)


def digest(content: Content) -> str:
    """The SHA-256 of text, bytes or a file, in hexadecimal."""
    if isinstance(content, Path):
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


@contextmanager
def _record(directory: Path) -> Iterator[dict[str, str]]:
    """The digest of each file that svmgen wrote there, which one job at a time may change.

    It is rewritten in place, because it carries that lock. A record that is damaged costs only some needless copies.
    """
    path = directory / RECORD
    with path.open("a+b") as file:
        _try_lock(file.fileno(), alone=True, wait=True)
        file.seek(0)
        files: dict[str, str] = {}
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            files = dict(json.load(file)["sha256"])
        try:
            yield files
        finally:
            file.truncate(0)
            file.write(json_text(_FORMAT | {"sha256": files}).encode())


def _try_lock(handle: int, alone: bool, wait: bool) -> bool:
    """False if another job holds the lock. A file system that has no locks must still be usable."""
    import fcntl  # which Windows lacks, where SP-SVM must still import

    try:
        fcntl.flock(handle, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _keep_copy(path: Path) -> None:
    candidates = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    copy = next(candidate for candidate in candidates if not os.path.lexists(candidate))
    shutil.copy2(path, copy)
    log.warning("svmgen has no record of writing %s as it is, so a copy is kept as %s.", path, copy.name)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    """Remove the folders that were made for a job that then wrote nothing."""
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
