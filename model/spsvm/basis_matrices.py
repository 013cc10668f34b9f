"""The matrices over a basis: its kernel against the rows near the margin, and the Hessian from a sample of those."""

import math
from typing import NamedTuple

from svmgen.spec import InputError

from .backend import Array
from .kernels import Centres, KernelRows
from .problem import Problem
from .rows import slices

# The Hessian's diagonal is raised by this share, by the bytes of a kernel value. It hides the kernel's rounding,
# which huge coefficients would otherwise fit, and lets vectors that depend on each other be.
DAMPING = {4: 1e-10, 8: 1e-14}
_KEPT_BLOCKS = 4
_SUMS_AT_ONCE = 128
_GRAM_ROWS = 1024  # enough for a product to outweigh adding it to the Hessian
_STRIP_COLUMNS = 136  # a little over a power of two, so that the bias gets no strip of its own


def regulariser(problem: Problem, basis: Array) -> Array:
    """K_JJ. Where it may be indefinite, the objective has no minimum until its eigenvalues lose their signs."""
    xp, rows = problem.xp, problem.rows
    matrix = rows.against(rows.centres(basis, double=True), basis)
    if not math.isfinite(float(matrix.sum())):
        raise overflow_error()
    if rows.kernel.is_definite:
        return matrix
    values, vectors = xp.linalg.eigh(matrix)
    vectors *= xp.sqrt(xp.abs(values))
    return vectors @ vectors.T


def sampled_hessian(problem: Problem, basis: Array, square: Array, sample: Array, cost: Array) -> Array:
    """The upper triangle, over the bias and the basis, if the sample's rows have this cost. `square` is K_JJ."""
    rows, backend, width = problem.rows, problem.rows.backend, len(basis) + 1
    hessian, centres = backend.zeros((width, width)), rows.centres(basis)
    hessian[1:, 1:] = square
    step = min(max(_GRAM_ROWS, backend.block_bytes // (8 * width)), max(rows.block_bytes // (8 * width), 1))
    buffer, roots = backend.empty((min(step, len(sample)), width), backend.double), backend.xp.sqrt(cost)[:, None]
    strips = list(slices(width, max(_STRIP_COLUMNS, backend.block_bytes >> 14)))
    for part in slices(len(sample), step):
        some, root, piece = sample[part], roots[part], buffer[: part.stop - part.start]
        piece[:, :1] = root

        def fill(lines: slice, some: Array = some, root: Array = root, piece: Array = piece) -> None:
            backend.xp.multiply(rows.block(some[lines], centres), root[lines], out=piece[lines, 1:])

        def add(strip: slice, piece: Array = piece) -> None:
            own = piece[:, strip]  # NumPy sees that its product with itself is symmetric, and does half the work
            hessian[strip, strip] += own.T @ own
            hessian[strip, strip.stop :] += own.T @ piece[:, strip.stop :]

        backend.threads.map(fill, rows.blocks(centres, len(some)))
        backend.threads.map(add, strips)
    return hessian


def overflow_error() -> InputError:
    return InputError("The kernel's values or C are too large to compute with: scale the data.")


class _Block(NamedTuple):
    places: slice
    kept: Array | None


class BasisColumns:
    """K_nJ for the rows `members`, which can be added to. What memory cannot keep is computed again."""

    def __init__(self, rows: KernelRows, centres: Centres, cache_bytes: float) -> None:
        self._rows, self._centres, self._room, self._blocks = rows, centres, cache_bytes, list[_Block]()
        self.members = rows.backend.zeros(0, rows.backend.xp.int64)
        self.kept_rows = 0

    def add(self, which: Array) -> None:
        rows, first = self._rows, len(self.members)
        self.members = rows.backend.xp.concat([self.members, which])
        line_bytes = max(self._centres.size, 1) * rows.item_bytes
        count = int(min(len(which), max(self._room, 0) // line_bytes))
        self._room -= count * line_bytes
        self.kept_rows += count
        kept = rows.against(self._centres, which[:count])
        for part in slices(count, _KEPT_BLOCKS * rows.backend.block_bytes // line_bytes):
            self._blocks.append(_Block(slice(first + part.start, first + part.stop), kept[part]))
        for part in rows.blocks(self._centres, len(which) - count):
            self._blocks.append(_Block(slice(first + count + part.start, first + count + part.stop), None))

    def times(self, coefficients: Array) -> Array:
        """K β."""
        backend = self._rows.backend
        narrowed = backend.xp.astype(coefficients, self._rows.dtype)
        parts = backend.threads.map(lambda block: self._values(block) @ narrowed, self._blocks)
        return backend.xp.astype(backend.xp.concat(parts), backend.double)

    def transposed_times(self, weights: Array) -> Array:
        """Kᵀ w."""
        backend = self._rows.backend
        narrowed, total = backend.xp.astype(weights, self._rows.dtype), backend.zeros(self._centres.size)
        for some in slices(len(self._blocks), _SUMS_AT_ONCE):
            for part in backend.threads.map(
                lambda block: narrowed[block.places] @ self._values(block), self._blocks[some]
            ):
                total += part
        return total

    def _values(self, block: _Block) -> Array:
        return self._rows.block(self.members[block.places], self._centres) if block.kept is None else block.kept
