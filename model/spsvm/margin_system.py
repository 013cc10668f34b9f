"""Solving (K_II + 1/cost) β + b = y with Σβ = 0, over the rows I inside the margin."""

import math
from typing import NamedTuple

from .backend import Array
from .problem import Problem
from .rows import slices
from .tiles import Product, Tiles

_LEAST_ITERATIVE_ROWS = 700
_ROWS_PER_PRODUCT = 25  # a Cholesky factorisation of n rows takes about as long as n / 25 products
_LANDMARKS_PER_ROOT = 4  # their cost is that of a few products
_JITTER = 1e-4
_WHITENED_ROWS = 1024


class Solved(NamedTuple):
    """`scores` is K β + b for all rows, and `slack` what an inexact solution adds to the duality gap."""

    coefficients: Array
    bias: float
    scores: Array
    slack: float = 0.0


def landmark_count(size: int) -> int:
    return int(_LANDMARKS_PER_ROOT * size**0.5)


def solve_margin_system(
    problem: Problem, tiles: Tiles, inside: Array, start: Array, allowed_slack: float
) -> Solved | None:
    """By conjugate gradients while those are cheaper, and else directly. None if it is singular to rounding."""
    if len(inside) >= _LEAST_ITERATIVE_ROWS and (solved := _iterate(problem, tiles, inside, start, allowed_slack)):
        return solved
    backend = problem.rows.backend
    if len(inside) * (len(inside) * problem.rows.item_bytes + 2 * problem.rows.row_bytes) > problem.free_bytes:
        return None
    square = tiles.square(inside)
    backend.add_to_diagonal(square, 1 / problem.cost[inside])
    if (factor := backend.factor_in_place(square)) is None:
        return None
    sides = backend.empty((2, len(inside)), square.dtype)
    sides[0], sides[1] = problem.y[inside], 1
    for_labels, for_ones = backend.array(backend.solve(factor, sides.T).T, backend.double)
    if not math.isfinite(bias := float(for_labels.sum() / for_ones.sum())):
        return None
    coefficients = for_labels - bias * for_ones
    return Solved(coefficients, bias, tiles.scores(inside, coefficients) + bias)


def _iterate(problem: Problem, tiles: Tiles, inside: Array, start: Array, allowed_slack: float) -> Solved | None:
    if not (invert := _approximate_inverse(problem, inside)):
        return None
    y, cost, multiply = problem.y[inside], problem.cost[inside], tiles.product(inside)
    level = invert(problem.xp.ones_like(y))
    level /= level.sum()
    coefficients = start - level * start.sum()
    scores = multiply(coefficients) if start.any() else 0 * y
    direction, agreement = 0.0, 1.0
    for count in range(len(inside) // _ROWS_PER_PRODUCT):
        misfit = y - scores - coefficients / cost
        bias = float(cost @ misfit / cost.sum())
        misfit -= bias
        if count and (slack := float(cost @ (misfit * misfit)) / 2) <= allowed_slack:
            return Solved(coefficients, bias, tiles.scores(inside, coefficients, scores) + bias, slack)
        search = invert(misfit)
        search -= level * search.sum()  # which keeps Σβ at zero
        agreement, earlier_agreement = misfit @ search, agreement
        direction = search + agreement / earlier_agreement * direction
        product = multiply(direction)
        step = (misfit @ direction) / (direction @ (product + direction / cost))
        coefficients, scores = coefficients + step * direction, scores + step * product
    return None


def _approximate_inverse(problem: Problem, inside: Array) -> Product | None:
    """The inverse of Z Zᵀ plus a diagonal, where Z Zᵀ is Nyström's approximation of K_II from every few rows."""
    rows, backend, xp = problem.rows, problem.rows.backend, problem.xp
    landmarks = inside[:: len(inside) // landmark_count(len(inside)) + 1]
    among = rows.against(rows.centres(landmarks, double=True), landmarks)
    backend.add_to_diagonal(among, _JITTER * among.diagonal())
    whitening = backend.array(backend.inverse_root(among).T, rows.dtype)
    z, diagonal = rows.against(rows.centres(landmarks), inside), rows.diagonal()[inside]
    scale, parts = 1 / problem.cost[inside], list(slices(len(inside), _WHITENED_ROWS))

    def whiten(part: slice) -> Array:
        piece = z[part] @ whitening
        scale[part] = (scale[part] + (diagonal[part] - xp.vecdot(piece, piece)).clip(0, None)) ** -0.5
        piece = xp.multiply(piece, backend.array(scale[part, None], rows.dtype), out=z[part])
        return piece.T @ piece

    identity = xp.eye(len(landmarks), dtype=backend.double, device=backend.device)
    if (factor := backend.factor_in_place(sum(backend.threads.map(whiten, parts), identity))) is None:
        return None

    def invert(vector: Array) -> Array:  # by Woodbury's identity
        scaled = scale * vector
        explained = backend.solve(factor, backend.array(backend.array(scaled, rows.dtype) @ z, backend.double))
        return scale * (scaled - z @ backend.array(explained, rows.dtype))

    return invert
