"""The objective's Hessian over a basis, estimated from a sample of the rows inside the margin."""

import math

from svmgen.spec import InputError

from .backend import Array
from .problem import Problem
from .rows import slices

# The Hessian's diagonal is raised by this share, by the bytes of a kernel value. It hides the kernel's rounding,
# which huge coefficients would otherwise fit, and lets vectors that depend on each other be.
DAMPING = {4: 1e-10, 8: 1e-14}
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
