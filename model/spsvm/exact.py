"""Newton's method with every row inside the margin in the basis, which ends on the exact optimum.

There the Hessian factors as K_II (K_II + 1/cost), and only the second factor has to be solved. It is far better
conditioned, and cheaper than a basis that nears the size of the margin.
"""

import logging

from .backend import Array
from .margin_system import fits, solve_margin_system
from .problem import OUT_OF_STEPS, Problem, Solution

log = logging.getLogger(__name__)


def solve_exactly(
    problem: Problem, basis: Array, theta: Array, residual: Array, tolerance: float, most_steps: int
) -> Solution | None:
    """Go on from a model over a smaller basis. None if memory or precision does not suffice."""
    rows, xp, backend, y = problem.rows, problem.xp, problem.rows.backend, problem.y
    coefficients, bias = backend.zeros(rows.count), float(theta[0])
    coefficients[basis] = theta[1:]
    gap, dual = problem.loss(residual), 0.0
    for steps in range(1, most_steps + 1):
        inside = problem.where(residual > 0)
        if not len(inside):
            inside = problem.where(residual == xp.max(residual))
        # Far from the optimum a rough solution does as well.
        allowed = max(gap / 1000, tolerance * dual / 4)
        if not fits(problem, len(inside)) or not (
            solved := solve_margin_system(problem, inside, coefficients[inside], allowed)
        ):
            return None
        target, target_bias, largest_kernel, slack = solved
        target_residual = 1 - y * (rows.times(rows.centres(inside), target) + target_bias)

        # The duality gap, bounded by the rows that changed sides.
        alpha = y[inside] * target
        gap = slack + problem.loss(target_residual * (residual <= 0))
        gap += largest_kernel * float(xp.sum(alpha * alpha * (alpha < 0))) / 2
        dual = float(xp.sum(alpha)) / 2
        log.debug("%d rows inside the margin, objective about %.6g, gap %.3g", len(inside), dual, gap)
        if gap <= tolerance * dual:
            return Solution(backend.to_host(inside), backend.to_host(target), target_bias, steps, None)

        direction, fall = -coefficients, residual - target_residual
        direction[inside] += target
        bend = y * fall - (target_bias - bias)  # K times the direction
        step = problem.line_search(residual, fall, float(coefficients @ bend), float(direction @ bend))
        coefficients, residual = coefficients + step * direction, residual - step * fall
        bias += step * (target_bias - bias)
    used = problem.where(coefficients != 0)
    return Solution(backend.to_host(used), backend.to_host(coefficients[used]), bias, most_steps, OUT_OF_STEPS)
