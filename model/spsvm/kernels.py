"""Kernel values, a block at a time, each block from one matrix product."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from .backend import Array, Backend
from .rows import Augmented, Matrix, slices, take_rows

_AMPLE_BLOCK_ROWS = 256  # with fewer, a product of many features spends its time packing the centres
# By the bytes of a number. Nothing lower can change a sum, and subnormal numbers would slow every later step.
_LOWEST_EXPONENT = {4: 2 * math.log(2**-23), 8: 2 * math.log(2**-52)}
MOST_PACKED_COLUMNS = 1024  # of sparse rows, since a packed centre has a place for every column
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


class Centres(NamedTuple):
    """Rows in the form that other rows multiply to give the kernel's argument. Packed ones are for compiled code."""

    size: int
    dense: Array
    rare: Matrix | None = None
    is_packed: bool = False


class KernelRows:
    """Augmented rows on the device. Their rare columns stay on the host, and only the products of those move.

    The temporary blocks of all threads together take no more than `block_bytes`.
    """

    is_compiled = False

    def __init__(self, kernel: Kernel, rows: Augmented, backend: Backend, block_bytes: float) -> None:
        self.kernel, self.backend, self.block_bytes = kernel, backend, int(block_bytes)
        self._dense, self._rare = backend.array(rows.dense), rows.rare
        self.count, self.dtype = len(self._dense), self._dense.dtype
        self.item_bytes: int = self.dtype.itemsize
        filled = 0 if rows.rare is None else rows.rare.nnz / max(self.count, 1)
        self.row_bytes: float = 8 * self._dense.shape[1] + 12 * filled
        self.products: float = self._dense.shape[1] + 2 * filled  # for one kernel value, with a sparse one as two

    @property
    def value_nanoseconds(self) -> float:
        """About what a kernel value takes. Such times only choose between methods, so only their ratios matter."""
        return (0.9 + 0.012 * self.products) * self.item_bytes / 4 + (0 if self._rare is None else 5)

    def _pick(self, which: slice | Array, dtype: Any) -> Augmented:
        dense = take_rows(self._dense, which)
        dense = dense if dtype == self.dtype else self.backend.xp.astype(dense, dtype)
        if self._rare is None:
            return Augmented(dense)
        rare = self._rare[which if isinstance(which, slice) else self.backend.to_host(which)]
        return Augmented(dense, rare.astype(f"f{dtype.itemsize}", copy=False))

    def subset(self, which: slice | Array) -> Self:
        return type(self)(self.kernel, self._pick(which, self.dtype), self.backend, self.block_bytes)

    def centres(self, which: slice | Array, double: bool = False) -> Centres:
        kernel, (rows, rare) = self.kernel, self._pick(which, self.backend.double if double else self.dtype)
        gain = {"rbf": 2 * kernel.gamma, "linear": 1.0}.get(kernel.name, kernel.gamma)
        dense = gain * rows
        if kernel.name == "rbf":
            dense[:, -2], dense[:, -1] = -kernel.gamma, -kernel.gamma * rows[:, -2]
        else:
            dense[:, -2], dense[:, -1] = 0, kernel.coef0 * (kernel.name != "linear")
        return Centres(len(dense), dense.T, None if rare is None else (gain * rare).T.tocsr())

    def block(self, which: slice | Array, centres: Centres, out: Array = None) -> Array:
        """The kernel of some rows against centres, in the centres' precision."""
        rows = self._pick(which, centres.dense.dtype)
        values = self.backend.xp.matmul(rows.dense, centres.dense, out=out)
        if rows.rare is not None:
            self.backend.add_sparse(values, rows.rare @ centres.rare)
        return self.finished(values)

    def diagonal(self) -> Array:
        """k(x, x) for each row."""
        kernel, squares = self.kernel, self._dense[:, -2]
        if kernel.name in ("rbf", "linear"):
            return self.finished(squares * (kernel.name == "linear"))
        return self.finished(kernel.gamma * squares + kernel.coef0)

    def finished(self, values: Array) -> Array:
        """The kernel from its argument, in place."""
        xp, name = self.backend.xp, self.kernel.name
        if name == "rbf":
            # A ceiling at 0 would cut off rounding on the diagonal, and so cost K_JJ its definiteness.
            self.backend.clip_in_place(values, _LOWEST_EXPONENT[values.dtype.itemsize], 1.0)
            xp.exp(values, out=values)
        elif name == "sigmoid":
            xp.tanh(values, out=values)
        elif name == "poly":
            values **= self.kernel.degree
        return values

    def blocks(self, centres: Centres, count: int | None = None) -> list[slice]:
        """Slices of rows whose kernel values, and whose copy, fit in a block."""
        features, width = self._dense.shape[1], centres.size
        line_bytes = int(self.row_bytes) + width * (centres.dense.dtype.itemsize if self._rare is None else 32)
        preferred = max(self.backend.block_bytes // line_bytes, min(max(2 * features, 32), _AMPLE_BLOCK_ROWS))
        most = self.block_bytes // self.backend.threads.count // line_bytes
        return list(slices(self.count if count is None else count, min(preferred, most)))

    def against(self, centres: Centres, which: Array = None, out: Array = None) -> Array:
        """The kernel of all rows, or of some, against centres."""
        count = self.count if which is None else len(which)
        matrix = self.backend.empty((count, centres.size), centres.dense.dtype) if out is None else out
        self.backend.threads.map(
            lambda part: self.block(part if which is None else which[part], centres, out=matrix[part]),
            self.blocks(centres, count),
        )
        return matrix

    def times(self, centres: Centres, coefficients: Array, which: Array = None) -> Array:
        """Σ_j coefficient_j · k(x, centre_j) for all rows or for some, without keeping the kernel."""
        count = self.count if which is None else len(which)
        result, narrowed = self.backend.zeros(count), self.backend.xp.astype(coefficients, self.dtype)

        def fill(part: slice) -> None:
            result[part] = self.block(part if which is None else which[part], centres) @ narrowed

        self.backend.threads.map(fill, self.blocks(centres, count))
        return result
