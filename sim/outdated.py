"""What to say when a check fails on Verilog that an earlier release wrote."""

import re
import shlex

from svmgen.hdl import to_verilog
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import is_edited, is_of_earlier_release, read_verilog
from svmgen.util.errors import warn


def is_outdated(folder: DesignFolder) -> bool:
    """Whether the Verilog is as it was generated, and differs from today's in more than its comments."""
    return not is_edited(folder) and _code(read_verilog(folder).decode()) != _code(to_verilog(folder.design))


def refuse_if_outdated(folder: DesignFolder, failure: str) -> None:
    """The checks follow today's generator, so their failure on such a file need not be the file's fault.

    After an edit the failure may be the edit's too, so then it stands, with a warning.
    """
    command = shlex.join(["svmgen", "upgrade", str(folder.path)])
    if is_outdated(folder):
        raise InputError(f"An earlier svmgen wrote {folder.verilog}, and {failure} as it lies: run `{command}`.")
    if is_edited(folder) and is_of_earlier_release(folder):
        warn(
            f"An earlier svmgen wrote {folder.verilog}, so your edits may not be why {failure}. To find out, move it "
            f"out of the folder, run `{command}`, and make your changes in the new file."
        )


def _code(verilog: str) -> list[str]:
    return re.sub("//.*", "", verilog).split()
