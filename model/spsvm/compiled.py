"""The RBF kernel through compiled loops. Importing this loads Numba, which small problems do not repay."""

import copy
import math
from typing import Any, Self

import numpy as np

from svmgen.model.lanes import VECTOR_BYTES, WIDE_BYTES

from . import dual_loops, rbf_loops
from .backend import Array, Backend
from .kernels import MOST_PACKED_COLUMNS, Centres, Kernel, KernelRows
from .rows import Augmented, Floats, Indices, slices

_PRODUCTS_AT_ONCE = 1 << 25  # a thread's share, which takes about half a millisecond
_EXP_PRODUCTS = 20  # the exponential takes as long as so many products
_MANY_PRODUCTS = 64
_LEAST_ROWS_AT_ONCE = 64
_NO_INDICES = np.zeros(0, np.uint64)


class CompiledRows(KernelRows):
    """Rows on the host, with the RBF kernel."""

    is_compiled = True

    def __init__(self, kernel: Kernel, rows: Augmented, backend: Backend, block_bytes: float) -> None:
        super().__init__(kernel, rows, backend, block_bytes)
        dense, rare, self.panel_rows = np.ascontiguousarray(self._dense), rows.rare, WIDE_BYTES // self.item_bytes
        self._features = dense.shape[1] + (0 if rare is None else rare.shape[1])
        self.packs = rare is None or rare.shape[1] <= MOST_PACKED_COLUMNS
        entries = dense[:0, 0].ravel(), _NO_INDICES, _NO_INDICES
        if self.packs and rare is not None:
            self.row_bytes += 8 * rare.shape[1]
            # Numba would test a signed index for being negative.
            entries = rare.data, rare.indptr.astype(np.uint64), (rare.indices + dense.shape[1]).astype(np.uint64)
        terms = rbf_loops.SINGLE_TERMS if self.item_bytes == 4 else rbf_loops.DOUBLE_TERMS
        self._arrays = rbf_loops.RowArrays(dense, *entries, float(kernel.gamma), terms)
        self._own = np.arange(self.count, dtype=np.int64)

    def subset(self, which: slice | Array) -> Self:
        """The loops take rows by their index, so none is copied."""
        if not self.packs:
            return super().subset(which)
        some = copy.copy(self)
        some._own = self._indices(which)
        some.count = len(some._own)
        return some

    def _pick(self, which: slice | Array, dtype: Any) -> Augmented:
        return super()._pick(self._indices(which) if self.packs else which, dtype)

    def diagonal(self) -> Array:
        return np.ones(self.count, self.dtype)

    @property
    def value_nanoseconds(self) -> float:
        if not self.packs:
            return super().value_nanoseconds
        return 0.003 * (self.products + _EXP_PRODUCTS) * self.item_bytes

    def centres(self, which: slice | Array, double: bool = False) -> Centres:
        if double or not self.packs:
            return super().centres(which, double)
        which = self._indices(which)
        panels = self._vectors(-(-len(which) // self.panel_rows), self._features)
        rbf_loops.pack(self._arrays, which, panels)
        return Centres(len(which), panels, is_packed=True)

    def block(self, which: slice | Array, centres: Centres, out: Array = None) -> Array:
        if not centres.is_packed:
            return super().block(which, centres, out)
        which = self._indices(which)
        out = np.empty((len(which), centres.size), self.dtype) if out is None else out
        if not out.flags.c_contiguous or (out.shape, out.dtype) != ((len(which), centres.size), self.dtype):
            raise ValueError("The array does not fit the block.")  # the loop would write past it
        rbf_loops.kernel_block(self._arrays, which, centres.dense, out, 0, self._vectors(rbf_loops.TILE_ROWS))
        return out

    def blocks(self, centres: Centres, count: int | None = None) -> list[slice]:
        if not centres.is_packed:
            return super().blocks(centres, count)
        line_bytes = max(centres.size, 1) * self.item_bytes
        most = self.block_bytes // self.backend.threads.count // line_bytes
        preferred = max(self.backend.block_bytes // line_bytes, _LEAST_ROWS_AT_ONCE)
        return list(slices(self.count if count is None else count, min(preferred, most)))

    def times(self, centres: Centres, coefficients: Array, which: Array = None, rough: bool = False) -> Array:
        """A `rough` sum is quicker, and its kernel values may be off by a share of 1e-4."""
        if not centres.is_packed:
            return super().times(centres, coefficients, which)
        arrays = self._arrays._replace(terms=rbf_loops.ROUGH_TERMS) if rough and self.item_bytes == 4 else self._arrays
        which = self._indices(slice(None) if which is None else which)
        result, padded = np.empty(len(which)), self._vectors(len(centres.dense))
        padded[-1:], padded.reshape(-1)[: centres.size] = 0, coefficients

        def fill(part: slice) -> None:
            (totals := self._vectors(rbf_loops.CHUNK_ROWS)).fill(0)
            rbf_loops.kernel_sums(arrays, which[part], centres.dense, padded, result[part], totals)

        at_once = int(_PRODUCTS_AT_ONCE / (self.products + _EXP_PRODUCTS) / max(padded.size, 1))
        self.backend.threads.map(fill, list(slices(len(which), max(at_once, _LEAST_ROWS_AT_ONCE))))
        return result

    def working_set(self, state: Floats, bias: float, shares: Floats, size: int) -> tuple[Indices, float]:
        """About so many rows that are far from optimal, and the gap. Each row's claim is scaled by its share."""
        (y, _, beta, gradient), shape = state, (2, size // 2 + 1)
        claims, chosen, is_chosen = np.full(shape, -np.inf), np.zeros(shape, np.int64), np.zeros(self.count, bool)
        gap = dual_loops.choose(y, beta, gradient, bias, shares, claims, chosen)
        is_chosen[chosen] = True
        return is_chosen.nonzero()[0], gap

    def descend(self, which: slice | Indices, state: Floats, gap: float, most_steps: int) -> int:
        """Solve the dual over some rows, whose y, cost, β and gradient `state` holds. Returns the number of steps."""
        centres, count = self.centres(which), state.shape[1]
        room = self._vectors(dual_loops.STATE_LINES + count, -(-count // self.panel_rows))
        if not centres.is_packed:
            lines = room[dual_loops.STATE_LINES :].reshape(count, -1)
            lines[:, :count], lines[:, count:] = self.against(centres, self._indices(which)), 0
        panels = centres.dense if centres.is_packed else room[:0], room[:0]
        return dual_loops.descend(
            self._arrays, self._indices(which), panels, state, room, self._batch(), gap, most_steps
        )

    def descend_packed(self, which: Indices, panels: tuple[Array, Array], state: Floats, gap: float, most: int) -> int:
        """The same for rows that are packed already, in two parts that fill their panels."""
        room = self._vectors(dual_loops.STATE_LINES + len(which), len(which) // self.panel_rows)
        return dual_loops.descend(self._arrays, self._indices(which), panels, state, room, self._batch(), gap, most)

    def _batch(self) -> Indices:
        """A larger one reads the panels less often, and computes more lines in vain."""
        return np.empty(rbf_loops.TILE_ROWS * (1 if self.products < _MANY_PRODUCTS else 3), np.int64)

    def _indices(self, which: slice | Array) -> Indices:
        return np.ascontiguousarray(self._own[which])

    def _vectors(self, *shape: int) -> Array:
        """Empty vectors, of which no part lies across two cache lines."""
        memory = np.empty(math.prod(shape) * WIDE_BYTES + VECTOR_BYTES, np.uint8)
        return np.ndarray((*shape, self.panel_rows), self.dtype, memory, -memory.ctypes.data % VECTOR_BYTES)
