"""Compiles kernel.c when it is first needed, and mirrors its structures."""

import ctypes
from pathlib import Path

import numpy as np

from svmgen.energy.netlist.cells import MAX_INPUTS, MAX_OUTPUTS
from svmgen.energy.technology.register_file import Traffic
from svmgen.spec.compiler import load_c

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
CLOCK = np.dtype([(name, np.int64) for name in ("parent", "enable", "rises", "pulses")])
MEMORY = np.dtype(
    [
        *((name, np.uintp) for name in ("nets", "bits")),
        *((name, np.int64) for name in ("words", "width", "address_bits", "write_clock", "read_clock")),
        ("traffic", np.int64, len(Traffic._fields)),
    ]
)


def _all(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class CircuitStructure(ctypes.Structure):
    _fields_ = (
        *_all(ctypes.c_void_p, "flip_flops cells input_nets output_nets memories clocks nets stored"),
        *_all(ctypes.c_int64, "flip_flop_count cell_count input_count output_count memory_count clock_count"),
        ("input_delay", ctypes.c_double),
    )


class RunStructure(ctypes.Structure):
    _fields_ = (
        *_all(ctypes.c_void_p, "inputs ready outputs"),
        *_all(ctypes.c_int64, "valid input_rows output_rows most_clocks rows_taken rows_given clocks"),
    )


def library() -> ctypes.CDLL:
    loaded = load_c(Path(__file__).with_suffix(".c"), "the activity model's simulator")
    loaded.simulate.argtypes = (ctypes.POINTER(CircuitStructure), ctypes.POINTER(RunStructure))
    return loaded
