"""Kernel values, a block at a time, each block from one matrix product."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scipy import sparse

from .backend import Array, Backend
from .rows import Matrix, slices

_LEAST_BLOCK_ROWS = 256  # with fewer, a matrix product spends its time packing the centres
KERNELS = ("linear", "poly", "rbf", "sigmoid")  # in the order of LIBSVM's -t


@dataclass(frozen=True)
class Kernel:
    """u·v, (γ u·v + coef0)^degree, exp(-γ‖u - v‖²) or tanh(γ u·v + coef0)."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def is_definite(self) -> bool:
        """Whether every kernel matrix is sure to be positive semidefinite."""
        return self.name != "sigmoid" and (self.name != "poly" or self.coef0 >= 0)


class KernelRows:
    """Augmented rows on the device. Sparse ones stay on the host, and only their products move.

    No temporary block is larger than `block_bytes`.
    """

    def __init__(self, kernel: Kernel, rows: Matrix, backend: Backend, block_bytes: float) -> None:
        self.kernel, self.backend, self.block_bytes = kernel, backend, int(block_bytes)
        self._sparse = sparse.issparse(rows)
        self._rows = rows if self._sparse else backend.array(rows)
        self.count: int = rows.shape[0]
        self.item_bytes: int = rows.dtype.itemsize
        self.row_bytes: float = 12 * rows.nnz / max(self.count, 1) if self._sparse else 8 * rows.shape[1]
        self.dtype = backend.xp.float32 if self.item_bytes == 4 else backend.xp.float64

    def _pick(self, which: slice | Array, dtype: Any) -> Array:
        if self._sparse:
            return self._rows[which if isinstance(which, slice) else self.backend.to_host(which)]
        return self.backend.xp.astype(self._rows[which], dtype, copy=False)

    def centres(self, which: slice | Array, dtype: Any = None) -> Array:
        """The columns that an augmented row multiplies to give the kernel's argument."""
        xp, kernel = self.backend.xp, self.kernel
        rows = self._pick(which, dtype or self.dtype)
        x, squares, ones = rows[:, :-2], rows[:, -2:-1], rows[:, -1:]
        if kernel.name == "rbf":
            parts = [2 * kernel.gamma * x, -kernel.gamma * ones, -kernel.gamma * squares]
        elif kernel.name == "linear":
            parts = [x, 0 * ones, 0 * ones]
        else:
            parts = [kernel.gamma * x, 0 * ones, kernel.coef0 * ones]
        return sparse.hstack(parts).T.tocsr() if self._sparse else xp.concat(parts, axis=1).T

    def block(self, which: slice | Array, centres: Array, out: Array = None) -> Array:
        """The kernel of some rows against centres, in the centres' precision."""
        xp, name = self.backend.xp, self.kernel.name
        rows = self._pick(which, centres.dtype)
        if self._sparse:
            values = self.backend.array((rows @ centres).toarray())
            if out is not None:
                out[...] = values
                values = out
        else:
            values = xp.matmul(rows, centres, out=out)
        if name == "rbf":
            # Nothing below the floor can change a sum, and subnormal numbers would slow every later step.
            # A ceiling at 0 would cut off rounding on the diagonal, and so cost K_JJ its definiteness.
            self.backend.clip_in_place(values, 2 * math.log(xp.finfo(values.dtype).eps), 1.0)
            xp.exp(values, out=values)
        elif name == "sigmoid":
            xp.tanh(values, out=values)
        elif name == "poly":
            values **= self.kernel.degree
        return values

    def blocks(self, centres: Array, count: int | None = None) -> Iterator[slice]:
        """Slices of rows whose kernel values, and whose copy, fit in a block."""
        width = centres.shape[1]
        line_bytes = int(self.row_bytes) + width * (24 if self._sparse else centres.dtype.itemsize) + 1
        preferred = max(self.backend.block_bytes // line_bytes, _LEAST_BLOCK_ROWS)
        return slices(self.count if count is None else count, min(preferred, self.block_bytes // line_bytes))

    def square(self, which: Array, dtype: Any) -> Array:
        """The kernel matrix of some rows."""
        centres = self.centres(which, dtype)
        matrix = self.backend.empty((len(which), len(which)), dtype)
        for part in self.blocks(centres, len(which)):
            self.block(which[part], centres, out=matrix[part])
        return matrix

    def times(self, centres: Array, coefficients: Array) -> Array:
        """Σ_j coefficient_j · k(x, centre_j) for every row, without keeping the kernel."""
        result, narrowed = self.backend.zeros(self.count), self.backend.xp.astype(coefficients, self.dtype)
        for part in self.blocks(centres):
            result[part] = self.block(part, centres) @ narrowed
        return result
