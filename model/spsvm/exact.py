"""Newton's method with every row inside the margin in the basis, which ends on the exact optimum.

There the Hessian factors as K_II (K_II + 1/cost), and only the second factor has to be solved. It is far better
conditioned, and cheaper than a basis that nears the size of the margin. With α = y·β, a solution is the optimum if no α
is negative and no other row is inside the margin.
"""

import logging
import math

from .margin_system import Tiles, landmark_count, solve_margin_system
from .primal import BasisModel
from .problem import OUT_OF_STEPS, Problem, Solution

log = logging.getLogger(__name__)

_SLACK_SHARE = 0.002  # of the last step's gap: far from the optimum, a rough solution of the system does as well
_LEAST_KEPT_SHARE = 0.5  # of the tiles


def _tile_bytes(problem: Problem, size: int) -> float:
    """What memory leaves for the tiles of a system of this size, beside its rows and its preconditioner."""
    rows, landmarks = problem.rows, landmark_count(size)
    return problem.free_bytes - size * (3 * rows.row_bytes + 2 * landmarks * rows.item_bytes) - 32 * landmarks**2


def _fits(problem: Problem, size: int) -> bool:
    return _tile_bytes(problem, size) >= _LEAST_KEPT_SHARE * size**2 / 2 * problem.rows.item_bytes


def nanoseconds(problem: Problem, inside: int, hardness: float) -> float:
    """About what it takes with so many rows inside the margin. Infinite if memory is short."""
    rows = problem.rows
    estimate = 6 * rows.count * inside * rows.value_nanoseconds + 0.6 * hardness * inside**2 * rows.item_bytes
    return estimate if _fits(problem, inside) else math.inf


def solve_exactly(problem: Problem, start: BasisModel, tolerance: float, most_steps: int) -> Solution | None:
    """Go on from a model over a smaller basis. None if memory or precision does not suffice."""
    rows, backend, y, tiles = problem.rows, problem.rows.backend, problem.y, Tiles(problem.rows)
    coefficients, bias, residual = backend.zeros(rows.count), float(start.theta[0]), start.residual
    coefficients[start.basis] = start.theta[1:]
    gap, dual, largest_kernel = problem.loss(residual), 0.0, float(rows.diagonal().max())
    for steps in range(1, most_steps + 1):
        if not len(inside := problem.where(residual > 0)):
            inside = problem.where(residual == residual.max())
        if not _fits(problem, len(inside)):
            return None
        tiles.allow(min(problem.cache_bytes, _tile_bytes(problem, len(inside))))
        allowed_slack = max(_SLACK_SHARE * gap, tolerance * dual / 4)
        if not (solved := solve_margin_system(problem, tiles, inside, coefficients[inside], allowed_slack)):
            return None

        # The duality gap, bounded by the rows that changed sides.
        alpha, target_residual = y[inside] * solved.coefficients, 1 - y * solved.scores
        negative, dual = alpha.clip(None, 0), float(alpha.sum()) / 2
        gap = solved.slack + problem.loss(target_residual * (residual <= 0))
        gap += largest_kernel * float(negative @ negative) / 2
        log.debug("%d rows inside the margin, objective about %.6g, gap %.3g", len(inside), dual, gap)
        if gap <= tolerance * dual:
            return Solution(backend.to_host(inside), backend.to_host(solved.coefficients), solved.bias, steps, None)

        direction, fall = -coefficients, residual - target_residual
        direction[inside] += solved.coefficients
        bend = y * fall - (solved.bias - bias)  # K times the direction
        step = problem.line_search(residual, fall, float(coefficients @ bend), float(direction @ bend))
        coefficients, residual = coefficients + step * direction, residual - step * fall
        bias += step * (solved.bias - bias)
    used = problem.where(coefficients != 0)
    return Solution(backend.to_host(used), backend.to_host(coefficients[used]), bias, most_steps, OUT_OF_STEPS)
