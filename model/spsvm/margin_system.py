"""Solving (K_II + 1/cost) β + b = y with Σβ = 0, over the rows I inside the margin."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .backend import Array
from .problem import Problem

# A Cholesky factorisation of n rows takes about as long as n / 50 products with a vector.
_ROWS_PER_PRODUCT = 50
_LEAST_ITERATIVE_ROWS = 2000
_LANDMARK_SHARE = 12


class Solved(NamedTuple):
    """`slack` is what the system's own residual adds to the duality gap."""

    coefficients: Array
    bias: float
    largest_kernel: float
    slack: float


def fits(problem: Problem, size: int) -> bool:
    """Whether memory holds a system of this size: its matrix, the preconditioner in doubles, and the centres."""
    entry_bytes = problem.rows.item_bytes + 24 / _LANDMARK_SHARE
    return size**2 * entry_bytes + 3 * size * problem.rows.row_bytes <= problem.free_bytes


def solve_margin_system(problem: Problem, inside: Array, start: Array, allowed_slack: float) -> Solved | None:
    """Solve by conjugate gradients while those are cheaper, and else directly. None if it is singular to rounding."""
    rows, xp = problem.rows, problem.xp
    matrix, index = rows.square(inside, rows.dtype), xp.arange(len(inside), device=rows.backend.device)
    largest_kernel, y, cost = float(xp.max(matrix[index, index])), problem.y[inside], problem.cost[inside]
    matrix[index, index] += xp.astype(1 / cost, rows.dtype)
    if len(inside) >= _LEAST_ITERATIVE_ROWS and (precondition := _preconditioner(problem, matrix, cost)):
        coefficients = start - xp.mean(start)
        misfit = y - matrix @ xp.astype(coefficients, rows.dtype)
        direction, agreement = 0.0, 1.0
        for _ in range(len(inside) // _ROWS_PER_PRODUCT):
            bias = float(cost @ misfit / xp.sum(cost))
            if (slack := float(cost @ (misfit - bias) ** 2) / 2) <= allowed_slack:
                return Solved(coefficients, bias, largest_kernel, slack)
            search = precondition(misfit - bias)
            agreement, earlier_agreement = (misfit - bias) @ search, agreement
            direction = search + agreement / earlier_agreement * direction
            product = xp.astype(matrix @ xp.astype(direction, rows.dtype), xp.float64)
            step = agreement / (direction @ product)
            coefficients, misfit = coefficients + step * direction, misfit - step * product

    solved = rows.backend.solve_in_place(matrix, xp.astype(xp.stack([y, xp.ones_like(y)], axis=1), rows.dtype))
    if solved is None:
        return None
    solved = xp.astype(solved, xp.float64)
    bias = float(xp.sum(solved[:, 0]) / xp.sum(solved[:, 1]))
    return Solved(solved[:, 0] - bias * solved[:, 1], bias, largest_kernel, 0.0) if math.isfinite(bias) else None


def _preconditioner(problem: Problem, matrix: Array, cost: Array) -> Callable[[Array], Array] | None:
    """The inverse of a low-rank part from every few rows plus a diagonal, kept to directions whose sum is zero."""
    xp, backend = problem.xp, problem.rows.backend
    landmarks = xp.astype(matrix[::_LANDMARK_SHARE], xp.float64)
    among = xp.asarray(landmarks[:, ::_LANDMARK_SHARE], copy=True)
    identity = xp.eye(len(among), dtype=xp.float64, device=backend.device)
    if (inverse := backend.solve_in_place(xp.asarray(among, copy=True), identity)) is None:
        return None
    explained = xp.vecdot(inverse @ landmarks, landmarks, axis=0)
    scale = 1 / xp.sqrt(xp.maximum(xp.linalg.diagonal(matrix) - explained, 1 / cost))
    landmarks *= scale
    if (inner := backend.solve_in_place(among + landmarks @ landmarks.T, identity)) is None:
        return None

    def invert(vector: Array) -> Array:  # by Woodbury's identity
        return scale * (scale * vector - (inner @ (landmarks @ (scale * vector))) @ landmarks)

    level = invert(xp.ones_like(cost))

    def precondition(misfit: Array) -> Array:
        free = invert(misfit)
        return free - level * (xp.sum(free) / xp.sum(level))

    return precondition
