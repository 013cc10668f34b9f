"""The RBF kernel through compiled.c, which takes each value from its product to its sum without storing it."""

import ctypes
import functools
import logging
import platform
from pathlib import Path
from typing import Any, cast

import numpy as np

from svmgen.spec import ToolError
from svmgen.spec.compiler import load_kept_c

from .backend import Array, Backend
from .kernels import Centres, Kernel, KernelRows
from .problem import Problem
from .rows import Augmented, Floats, Indices, slices

log = logging.getLogger(__name__)

MOST_PACKED_COLUMNS = 1024  # of sparse rows, since a packed centre has a place for every column
_ALIGNMENT = 64
_PRODUCTS_AT_ONCE = 1 << 25  # a thread's share, which takes about half a millisecond
_EXP_PRODUCTS = 20  # the exponential takes as long as so many products
_LEAST_ROWS_AT_ONCE = 64
# By the names that NumPy's versions give to what the processor can run.
_INSTRUCTIONS = {
    ("X86_V4", "AVX512_SKX"): ("-mavx512f", "-mavx512dq", "-mfma"),
    ("X86_V3", "AVX2"): ("-mavx2", "-mfma"),
}


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class _Rows(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_void_p, "dense values starts columns"),
        *_fields(ctypes.c_int64, "dense_features features"),
        ("gamma", ctypes.c_double),
    )


class _WorkingSet(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_void_p, "rows which panels lines y cost gradient beta"),
        *_fields(ctypes.c_int64, "count most_steps"),
        ("gap", ctypes.c_double),
    )


def instruction_flags() -> tuple[str, ...]:
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    present = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    suitable = (flags for names, flags in _INSTRUCTIONS.items() if present.intersection(names))
    return next(suitable, ()) if platform.machine() == "x86_64" else ()


@functools.cache
def library(item_bytes: int) -> ctypes.CDLL | None:
    """For numbers of this size. None where it cannot be compiled."""
    flags = f"-DSINGLE={int(item_bytes == 4)}", "-ffp-contract=fast", *instruction_flags()
    try:
        loaded = load_kept_c(Path(__file__).with_suffix(".c"), "SP-SVM's inner loops", *flags)
    except ToolError as error:
        log.debug("Training in NumPy, which is slower: %s", error)
        return None
    address, number = ctypes.c_void_p, ctypes.c_int64
    loaded.pack.argtypes = address, address, number, address
    loaded.kernel_block.argtypes = address, address, number, address, number, address
    loaded.kernel_sums.argtypes = address, address, number, address, number, address, address
    loaded.descend.argtypes, loaded.descend.restype = (address,), number
    return loaded


class CompiledRows(KernelRows):
    """Rows on the host, with the RBF kernel. `library` must have been loaded for their precision."""

    def __init__(self, kernel: Kernel, rows: Augmented, backend: Backend, block_bytes: float) -> None:
        super().__init__(kernel, rows, backend, block_bytes)
        self._library = cast(ctypes.CDLL, library(self.item_bytes))
        self._panel: int = self._library.panel_size()
        self._features = features = self._dense.shape[1] + (0 if rows.rare is None else rows.rare.shape[1])
        self._packs = rows.rare is None or rows.rare.shape[1] <= MOST_PACKED_COLUMNS
        self._structure = _Rows(self._dense.ctypes.data, None, None, None, self._dense.shape[1], features, kernel.gamma)
        self._address = ctypes.addressof(self._structure)
        if self._packs and rows.rare is not None:
            self.row_bytes += 8 * rows.rare.shape[1]
            self._entries = rows.rare.data, rows.rare.indptr.astype(np.int64), rows.rare.indices.astype(np.int64)
            structure = self._structure
            structure.values, structure.starts, structure.columns = (each.ctypes.data for each in self._entries)

    @property
    def value_nanoseconds(self) -> float:
        if not self._packs:
            return super().value_nanoseconds
        return 0.003 * (self.products + _EXP_PRODUCTS) * self.item_bytes

    def centres(self, which: slice | Array, double: bool = False) -> Centres:
        if double or not self._packs:
            return super().centres(which, double)
        which = self._indices(which)
        panels = self._aligned(self._padded(len(which)) * self._features)
        panels[:] = 0
        self._library.pack(self._address, which.ctypes.data, len(which), panels.ctypes.data)
        return Centres(len(which), panels, is_packed=True)

    def block(self, which: slice | Array, centres: Centres, out: Array = None) -> Array:
        if not centres.is_packed:
            return super().block(which, centres, out)
        which = self._indices(which)
        out = np.empty((len(which), centres.size), self.dtype) if out is None else out
        if not out.flags.c_contiguous or (out.shape, out.dtype) != ((len(which), centres.size), self.dtype):
            raise ValueError("The array does not fit the block.")  # C would write past it
        self._library.kernel_block(*self._operands(which, centres), out.ctypes.data)
        return out

    def blocks(self, centres: Centres, count: int | None = None) -> list[slice]:
        if not centres.is_packed:
            return super().blocks(centres, count)
        line_bytes = max(centres.size, 1) * self.item_bytes
        most = self.block_bytes // self.backend.threads.count // line_bytes
        preferred = max(self.backend.block_bytes // line_bytes, _LEAST_ROWS_AT_ONCE)
        return list(slices(self.count if count is None else count, min(preferred, most)))

    def times(self, centres: Centres, coefficients: Array, which: Array = None) -> Array:
        if not centres.is_packed:
            return super().times(centres, coefficients, which)
        which = self._indices(slice(None) if which is None else which)
        result, padded = np.empty(len(which)), self._aligned(self._padded(centres.size))
        padded[: centres.size], padded[centres.size :] = coefficients, 0

        def fill(part: slice) -> None:
            self._library.kernel_sums(
                *self._operands(which[part], centres), padded.ctypes.data, result[part].ctypes.data
            )

        at_once = int(_PRODUCTS_AT_ONCE / (self.products + _EXP_PRODUCTS) / max(len(padded), 1))
        self.backend.threads.map(fill, list(slices(len(which), max(at_once, _LEAST_ROWS_AT_ONCE))))
        return result

    def descend(self, problem: Problem, which: Indices, gradient: Floats, beta: Floats, gap: float, most: int) -> int:
        """Solve the dual over the rows `which` to this gap, in `beta` itself. Returns the steps that it took."""
        which = self._indices(which)
        centres, lines = self.centres(which), self._aligned(len(which) * self._padded(len(which)))
        if not centres.is_packed:
            lines[:] = 0
            lines.reshape(len(which), -1)[:, : len(which)] = self.against(centres, which)
        panels = centres.dense.ctypes.data if centres.is_packed else None
        y, cost = np.ascontiguousarray(problem.y, float), np.ascontiguousarray(problem.cost, float)
        arrays = (each.ctypes.data for each in (lines, y, cost, gradient, beta))
        working_set = _WorkingSet(self._address, which.ctypes.data, panels, *arrays, len(which), most, gap)
        return int(self._library.descend(ctypes.addressof(working_set)))

    def _operands(self, which: Indices, centres: Centres) -> tuple[int, ...]:
        return self._address, which.ctypes.data, len(which), centres.dense.ctypes.data, centres.size

    def _indices(self, which: slice | Array) -> Indices:
        if isinstance(which, slice):
            return np.arange(*which.indices(self.count), dtype=np.int64)
        return np.ascontiguousarray(which, np.int64)

    def _padded(self, count: int) -> int:
        return -(-count // self._panel) * self._panel

    def _aligned(self, count: int) -> Array:
        roomy = np.empty(count + _ALIGNMENT // self.item_bytes, self.dtype)
        return roomy[-roomy.ctypes.data % _ALIGNMENT // self.item_bytes :][:count]
