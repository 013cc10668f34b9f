"""What to say when a check fails on Verilog that an earlier release wrote, and nobody has edited."""

import re
import shlex

from svmgen.hdl import to_verilog
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import is_edited, read_verilog


def is_outdated(folder: DesignFolder) -> bool:
    """Whether the Verilog is as it was generated, and differs from today's in more than its comments."""
    return not is_edited(folder) and _code(read_verilog(folder).decode()) != _code(to_verilog(folder.design))


def refuse_if_outdated(folder: DesignFolder, failure: str) -> None:
    """The checks follow today's generator, so their failure on such a file need not be the file's fault."""
    if is_outdated(folder):
        command = shlex.join(["svmgen", "upgrade", str(folder.path)])
        raise InputError(f"An earlier svmgen wrote {folder.verilog}, and {failure} as it lies: run `{command}`.")


def _code(verilog: str) -> list[str]:
    return re.sub("//.*", "", verilog).split()
