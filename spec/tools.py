"""Finding and running the outside programs."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from .errors import ToolError


def search_path() -> str:
    """The programs beside this Python come first, so an environment works without being activated."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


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
    with subprocess.Popen(
        [program, *command[1:]],
        cwd=cwd,
        env={**inherited, "PATH": search_path(), **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # the compilers that it started too
            if isinstance(error, subprocess.TimeoutExpired):
                raise ToolError(f"{command[0]} was stopped after {seconds:.0f} s without a result.") from None
            raise
    return process.returncode, output


def version(program: str, flag: str) -> str | None:
    """A program's version number, or None if it is not there."""
    if find(program) is None:
        return None
    found = re.search(r"\d+\.\d+", run([program, flag])[1])
    return found[0] if found else None
