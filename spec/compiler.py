"""Compiles svmgen's few C files when they are first needed, and loads them."""

import ctypes
import functools
import os
import platform
import shlex
import shutil
from pathlib import Path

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
    with scratch_folder() as scratch:
        shutil.copy(source, scratch)
        command = [*find_compiler(), "-std=c99", "-O3", *flags, "-shared", "-fPIC", "-o", "library.so", source.name]
        status, printed = tools.run(command, scratch)
        if status:
            reason = next((line for line in printed.splitlines() if "error" in line), f"exit status {status}")
            raise ToolError(f"{command[0]} could not compile {title}: {reason}.")
        try:
            return ctypes.CDLL(str(scratch / "library.so"))
        except OSError as error:
            raise ToolError(f"{title.capitalize()} cannot be loaded, so try another TMPDIR: {error}.") from None
