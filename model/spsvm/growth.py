"""Growing the basis, round by round."""

import bisect
import logging

import numpy as np

from .exact import solve_exactly
from .margin_system import fits
from .newton import BasisModel, matrix_bytes
from .problem import OUT_OF_MEMORY, OUT_OF_STEPS, Problem, Solution
from .selection import choose_carefully, draw, pool_size
from .stopping import StoppingRule

log = logging.getLogger(__name__)

CAREFUL_BUDGET = 256
_FIRST_SIZE = 32
_FIRST_CAREFUL_SIZE = 4
_ROUND_TOLERANCE = 2e-3
_LOOSEST_TOLERANCE = 0.01  # scripts pass LIBSVM as much as 1, which as a share would stop before the first step
_ROUND_STEPS = 25
# Once the basis is this share of the rows inside the margin, taking them all costs less than doubling twice more.
_EXACT_SHARE = 1 / 6


def grow(problem: Problem, budget: int | None, tolerance: float, most_steps: int, rng: np.random.Generator) -> Solution:
    """Solve over at most `budget` vectors or, without one, over as many as pay their way."""
    model, rows, tolerance = BasisModel(problem), problem.rows, min(tolerance, _LOOSEST_TOLERANCE)
    most = rows.count if budget is None else min(budget, rows.count)
    room = bisect.bisect(range(1, most + 1), problem.free_bytes, key=lambda size: matrix_bytes(problem, size))
    may_be_exact = most == rows.count and rows.kernel.is_definite
    careful = most <= CAREFUL_BUDGET and most < rows.count
    careful &= matrix_bytes(problem, most + pool_size(most // 2)) <= problem.free_bytes / 2
    stopping, shortfall = StoppingRule(problem, model), None

    while (size := len(model.basis)) < most and model.steps < most_steps:
        inside = int(problem.xp.count_nonzero(model.residual > 0))
        if may_be_exact and size and (size >= _EXACT_SHARE * inside or size == room) and fits(problem, inside):
            model.release()
            solution = solve_exactly(
                problem, model.basis, model.theta, model.residual, tolerance, most_steps - model.steps
            )
            if solution is not None:
                return solution._replace(steps=solution.steps + model.steps)
            may_be_exact = False
            model.extend(model.basis[:0])
        if size == room:
            shortfall = OUT_OF_MEMORY
            break
        if careful:
            added = choose_carefully(problem, model, min(max(size // 2, _FIRST_CAREFUL_SIZE), room - size), rng)
        else:
            added = draw(problem, model, min(max(size, _FIRST_SIZE), room - size), rng)
        if not len(added):
            break
        model.extend(added)
        # The last rows to join are known only once the others have settled.
        round_tolerance = max(tolerance, _ROUND_TOLERANCE) if len(added) >= size // 2 else tolerance
        model.optimise(round_tolerance, min(_ROUND_STEPS, most_steps - model.steps))
        log.debug("%d vectors, objective %.6g after %d steps", len(model.basis), model.objective, model.steps)
        if budget is None and not stopping.is_worth_more(len(added)):
            break

    if len(model.basis) and not model.optimise(tolerance, most_steps - model.steps):
        shortfall = OUT_OF_STEPS
    theta = rows.backend.to_host(model.theta)
    return Solution(rows.backend.to_host(model.basis), theta[1:], float(theta[0]), max(model.steps, 1), shortfall)
