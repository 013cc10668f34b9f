"""Finding and running the outside programs, and the temporary folders in which they work."""

import errno
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import ToolError

_WAKE_SECONDS = 0.5


def search_path() -> str:
    """The programs beside this Python come first, so an environment works without being activated."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def processors() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def find(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def run(
    command: Sequence[str], cwd: Path | None = None, environment: Mapping[str, str] = {}, seconds: float | None = None
) -> tuple[int, str]:
    """The exit status, and all that the program printed. It is stopped after so many seconds."""
    if (program := find(command[0])) is None:
        raise ToolError(f"The program {command[0]} is missing, or may not be run.")
    # Our own `make` may be the caller, and its flags and variables are not meant for Verilator's makefiles.
    inherited = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    with (
        process_group() as group,
        subprocess.Popen(
            [program, *command[1:]],
            cwd=cwd,
            env={**inherited, "PATH": search_path(), **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=group,
        ) as process,
    ):
        try:
            output = _output_of(process, math.inf if seconds is None else seconds)
        except BaseException as error:
            os.killpg(group, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise ToolError(f"{command[0]} was stopped after {seconds:.0f} s without a result.") from None
            raise
    if process.returncode and cwd and (reason := says_no_room(output)):
        raise no_room(cwd.parent, reason)
    return process.returncode, output


def _output_of(process: "subprocess.Popen[str]", seconds: float) -> str:
    """All that a process prints. In one long read, a signal that came just before it would wait until the end."""
    end = time.monotonic() + seconds
    while True:
        try:
            return process.communicate(timeout=min(_WAKE_SECONDS, seconds))[0]
        except subprocess.TimeoutExpired:
            if time.monotonic() > end:
                raise


@contextmanager
def process_group() -> Iterator[int]:
    """A group for tools to join. They and their children are killed when the block ends, or when this process dies.

    Its leader is a shell that waits for a pipe to close, which happens even if this process gets SIGKILL.
    """
    with subprocess.Popen(["/bin/sh", "-c", "read line; kill -9 0"], stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):  # a group that is dead gives either
                os.killpg(leader.pid, signal.SIGKILL)


def version(program: str, flag: str) -> str | None:
    """A program's version number, or None if it is not there."""
    if find(program) is None:
        return None
    found = re.search(r"\d+\.\d+", run([program, flag])[1])
    return found[0] if found else None


_NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


def says_no_room(message: str) -> str | None:
    """The system's words for a full disk, if they stand in a message."""
    return next((words for words in _NO_ROOM if words in message), None)


def no_room(place: Path, reason: str) -> ToolError:
    return ToolError(f"There is no room for temporary files in {place} ({reason}): free some, or set TMPDIR.")


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    try:
        made = tempfile.TemporaryDirectory(prefix="svmgen-", dir=parent)
    except OSError as error:
        raise ToolError(f"Cannot make a temporary folder ({error.strerror}): free some room, or set TMPDIR.") from None
    with made as name:
        path = Path(name)
        try:
            yield path
        except Exception as error:
            _check_room(path)
            if isinstance(error, OSError) and (reason := says_no_room(str(error))):
                raise no_room(path.parent, reason) from None
            raise
        _check_room(path)


def _check_room(path: Path) -> None:
    """Some tools cut their output short on a full disk and report success, so nothing that they wrote there counts."""
    if shutil.disk_usage(path).free == 0:
        try:
            (path / ".room").write_bytes(bytes(4096))  # the superuser can write on, and some disks give no size
        except OSError as error:
            raise no_room(path.parent, str(error.strerror)) from None
