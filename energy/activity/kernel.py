"""Compiles kernel.c when it is first needed, and mirrors its structures."""

import ctypes
import functools
import os
import platform
import shlex
import shutil
from pathlib import Path

import numpy as np

from svmgen.energy.netlist.cells import MAX_INPUTS, MAX_OUTPUTS
from svmgen.energy.technology.register_file import Traffic
from svmgen.spec import ToolError, tools
from svmgen.spec.scratch import scratch_folder

CELL = np.dtype(
    [
        ("inputs", np.int32, MAX_INPUTS),
        ("outputs", np.int32, MAX_OUTPUTS),
        ("truth", np.int32, MAX_OUTPUTS),
        ("delay", np.float32, (MAX_OUTPUTS, MAX_INPUTS)),
        ("shortest_pulse", np.float32, MAX_OUTPUTS),
    ]
)
NET = np.dtype(
    [("toggles", np.int64), ("changes", np.int64), ("first", np.int64), ("count", np.int32), ("value", np.int32)]
)
MEMORY = np.dtype(
    [
        *((name, np.uintp) for name in ("nets", "bits")),
        *((name, np.int64) for name in ("words", "width", "address_bits")),
        ("traffic", np.int64, len(Traffic._fields)),
    ]
)


def _all(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class CircuitStructure(ctypes.Structure):
    _fields_ = (
        *_all(ctypes.c_void_p, "flip_flops cells input_nets output_nets memories nets stored"),
        *_all(ctypes.c_int64, "flip_flop_count cell_count input_count output_count memory_count"),
        ("input_delay", ctypes.c_double),
    )


class RunStructure(ctypes.Structure):
    _fields_ = (
        *_all(ctypes.c_void_p, "inputs ready outputs"),
        *_all(ctypes.c_int64, "valid input_rows output_rows most_clocks rows_taken rows_given clocks"),
    )


def find_compiler() -> list[str]:
    conda = f"{platform.machine()}-conda-linux-gnu-cc"
    for command in (shlex.split(os.environ.get("CC", "")), ["cc"], ["gcc"], ["clang"], [conda]):
        if command and tools.find(command[0]):
            return command
    raise ToolError("The activity model needs a C compiler: install gcc or clang, or name one in CC.")


@functools.cache
def library() -> ctypes.CDLL:
    with scratch_folder() as scratch:
        shutil.copy(Path(__file__).with_suffix(".c"), scratch)
        command = [*find_compiler(), "-std=c99", "-O3", "-shared", "-fPIC", "-o", "kernel.so", "kernel.c"]
        status, printed = tools.run(command, scratch)
        if status:
            reason = next((line for line in printed.splitlines() if "error" in line), f"exit status {status}")
            raise ToolError(f"{command[0]} could not compile the activity model's simulator: {reason}.")
        try:
            loaded = ctypes.CDLL(str(scratch / "kernel.so"))
        except OSError as error:
            raise ToolError(
                f"The activity model's simulator cannot be loaded, so try another TMPDIR: {error}."
            ) from None
    loaded.simulate.argtypes = (ctypes.POINTER(CircuitStructure), ctypes.POINTER(RunStructure))
    return loaded
