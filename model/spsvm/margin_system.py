"""Solving (K_II + 1/cost) β + b = y with Σβ = 0, over the rows I inside the margin."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .backend import Array, Backend
from .kernels import KernelRows
from .problem import Problem
from .rows import slices

_ROWS_PER_PRODUCT = 25  # a Cholesky factorisation of n rows takes about as long as n / 25 products
_LANDMARKS_PER_ROOT = 4  # their cost is that of a few products
_JITTER = 1e-4
_LEAST_WHITENED_ROWS = 1024

Product = Callable[[Array], Array]


class Tiles:
    """The kernel matrix among some rows, whole or as a function that multiplies by it, and the scores of all rows.

    For products only its lower half is kept, in square tiles.
    """

    def __init__(self, rows: KernelRows) -> None:
        backend = rows.backend
        # A product reads each tile twice, and should find it in the processor's cache the second time.
        self._tile_bytes = min(backend.block_bytes / 2, rows.block_bytes / backend.threads.count / 8)
        self._rows, self._side, self._most_tiles = rows, int((self._tile_bytes / rows.item_bytes) ** 0.5), 0
        self._empty_store()

    def allow(self, cache_bytes: float) -> None:
        """Tiles that so much memory cannot hold are computed again for each product."""
        self._most_tiles = int(cache_bytes // self._tile_bytes)
        if len(self._store) > self._most_tiles:
            self._empty_store()

    def _empty_store(self) -> None:
        self._store = self._rows.backend.empty((0, self._side**2), self._rows.dtype)

    def square(self, which: Array) -> Array:
        self._empty_store()  # there is no room for both
        return self._rows.against(self._rows.centres(which), which)

    def product(self, which: Array) -> Product:
        """It holds until the next one is asked for."""
        backend, parts = self._rows.backend, list(slices(len(which), self._side))
        strips = [self._rows.subset(which[part]) for part in parts]
        centres = [strip.centres(slice(None)) for strip in strips]
        wanted = [(line, column) for line in range(len(parts)) for column in range(line + 1)][: self._most_tiles]
        if len(self._store) < len(wanted):  # new memory is slow to touch, so the store is used again
            self._empty_store()
            self._store = backend.empty((min(len(wanted) * 5 // 4, self._most_tiles), self._side**2), self._rows.dtype)

        def keep(index: int) -> Array:
            line, column = wanted[index]
            out = self._store[index, : strips[line].count * strips[column].count].reshape(strips[line].count, -1)
            return strips[line].block(slice(None), centres[column], out=out)

        kept = dict(zip(wanted, backend.threads.map(keep, range(len(wanted))), strict=True))

        def multiply(coefficients: Array) -> Array:
            narrowed, total = backend.array(coefficients, self._rows.dtype), backend.zeros(len(which))

            def sweep(line: int) -> Array:
                result, across = backend.empty((parts[line].stop,), narrowed.dtype), 0
                for column, part in enumerate(parts[: line + 1]):
                    tile = kept.get((line, column))
                    tile = strips[line].block(slice(None), centres[column]) if tile is None else tile
                    across = across + tile @ narrowed[part]
                    result[part] = across if column == line else narrowed[parts[line]] @ tile
                return result

            for result in backend.threads.map(sweep, range(len(parts))[::-1]):
                total[: len(result)] += result
            return total

        return multiply

    def scores(self, which: Array, coefficients: Array, own_scores: Array = None) -> Array:
        """`own_scores` are those of the rows `which`, if they are known."""
        rows, xp = self._rows, self._rows.backend.xp
        if own_scores is None:
            return rows.times(rows.centres(which), coefficients)
        scores, is_other = rows.backend.zeros(rows.count), ~rows.backend.zeros(rows.count, xp.bool)
        scores[which], is_other[which] = own_scores, False
        others = xp.nonzero(is_other)[0]
        scores[others] = rows.times(rows.centres(which), coefficients, others)
        return scores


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
    rows, backend = problem.rows, problem.rows.backend
    fits = len(inside) * (len(inside) * rows.item_bytes + 2 * rows.row_bytes) <= problem.free_bytes
    iterates = len(inside) >= (backend if fits else Backend).least_iterative_rows
    if iterates and (solved := _iterate(problem, tiles, inside, start, allowed_slack)):
        return solved
    if not fits:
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
    at_once = max(
        min(backend.block_bytes, rows.block_bytes) // (rows.item_bytes * len(landmarks)), _LEAST_WHITENED_ROWS
    )
    scale, parts = 1 / problem.cost[inside], list(slices(len(inside), at_once))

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
