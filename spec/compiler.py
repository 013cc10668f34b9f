"""Compiles svmgen's few C files when they are first needed, and loads them."""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from . import tools
from .errors import ToolError
from .scratch import scratch_folder


def find_compiler() -> list[str]:
    conda = f"{platform.machine()}-conda-linux-gnu-cc"
    for command in (shlex.split(os.environ.get("CC", "")), ["cc"], ["gcc"], ["clang"], [conda]):
        if command and tools.find(command[0]):
            return command
    raise ToolError("The activity model needs a C compiler: install gcc or clang, or name one in CC.")


@functools.cache
def load_c(source: Path, title: str, *flags: str) -> ctypes.CDLL:
    """The file as a shared library. `title` is what a message calls it."""
    with _compiled(source, title, flags) as library:
        return _load(library, title)


@functools.cache
def load_kept_c(source: Path, title: str, *flags: str) -> ctypes.CDLL:
    """As `load_c`, but the library stays in the user's cache folder, so the flags must name what it needs to run."""
    key = hashlib.sha256(repr((source.read_bytes(), flags, platform.machine(), platform.libc_ver())).encode())
    kept = user_cache_path("svmgen") / f"{key.hexdigest()[:32]}.so"
    with suppress(OSError):
        return ctypes.CDLL(str(kept))
    with _compiled(source, title, flags) as library:
        with suppress(OSError):  # without a cache, each process compiles
            kept.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=kept.parent) as beside:
                Path(shutil.copy(library, beside)).replace(kept)
        return _load(library, title)


@contextmanager
def _compiled(source: Path, title: str, flags: tuple[str, ...]) -> Iterator[Path]:
    with scratch_folder() as scratch:
        shutil.copy(source, scratch)
        command = [*find_compiler(), "-std=c99", "-O3", *flags, "-shared", "-fPIC", "-o", "library.so", source.name]
        status, printed = tools.run(command, scratch)
        if status:
            reason = next((line for line in printed.splitlines() if "error" in line), f"exit status {status}")
            raise ToolError(f"{command[0]} could not compile {title}: {reason}.")
        yield scratch / "library.so"


def _load(library: Path, title: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise ToolError(f"{title.capitalize()} cannot be loaded, so try another TMPDIR: {error}.") from None
