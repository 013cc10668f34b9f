"""Growing the basis, round by round, until that is enough or the optimum over all rows is the quicker way."""

import bisect
import logging
import math

import numpy as np

from . import dual, exact
from .primal import BasisModel, matrix_bytes, round_nanoseconds
from .problem import OUT_OF_MEMORY, OUT_OF_STEPS, Problem, Solution
from .selection import choose_carefully, draw, pool_size
from .stopping import StoppingRule

log = logging.getLogger(__name__)

CAREFUL_BUDGET = 256
FEW_ROWS = 5000  # held-back rows tell too little here, and the dual takes about as long as a few rounds
_LEAST_ROWS_TO_HOLD_BACK = 600
_FIRST_SIZE = 32
_FIRST_CAREFUL_SIZE = 4
_ROUND_TOLERANCE = 3e-3
_FAR_TOLERANCE = 0.03
LOOSEST_TOLERANCE = 0.01  # scripts pass LIBSVM as much as 1, which as a share would stop before the first step
_ROUND_STEPS = 6
_CAUTION, _NEAR_GROWTH, _FAR_LARGER = 1.5, 5, 6
_CHEAP_SHARE, _LAST_ROUND_SHARE = 0.2, 1.5  # of the time for the optimum


def grow(
    problem: Problem,
    budget: int | None,
    tolerance: float,
    most_steps: int,
    rng: np.random.Generator,
    dual_gave_up: bool = False,
) -> Solution:
    """Solve over at most `budget` vectors or, without one, over as many as pay their way."""
    rows, tolerance = problem.rows, min(tolerance, LOOSEST_TOLERANCE)
    most = rows.count if budget is None else min(budget, rows.count)
    whole = _WholeProblem(problem, budget, tolerance, rng)
    whole.may_try_dual &= not dual_gave_up
    if rows.count <= FEW_ROWS and (solution := whole.by_dual(most_steps)):
        return solution

    room = bisect.bisect(range(1, most + 1), problem.free_bytes, key=lambda size: matrix_bytes(problem, size))
    careful = most <= CAREFUL_BUDGET and most < rows.count
    careful &= matrix_bytes(problem, most + pool_size(most // 2)) <= problem.free_bytes / 2
    stopping = StoppingRule(problem) if budget is None and rows.count >= _LEAST_ROWS_TO_HOLD_BACK else None
    model, shortfall, growth = BasisModel(stopping.training if stopping else problem), None, 2.0

    while growth > 1 and (size := len(model.basis)) < most:
        if model.steps >= most_steps:
            shortfall = OUT_OF_STEPS
            break
        rival = math.inf if size * growth > room < most else growth
        if size and (solution := whole.if_quicker(rival, model, most_steps - model.steps)):
            return solution._replace(steps=solution.steps + model.steps)
        if size == room:
            shortfall = OUT_OF_MEMORY
            break
        if careful:
            added = choose_carefully(model, min(max(size // 2, _FIRST_CAREFUL_SIZE), room - size), rng)
        else:
            added = draw(model, min(max(size, _FIRST_SIZE), room - size), rng)
        if not len(added):
            break
        model.extend(added)
        # The last rows to join are known only once the others have settled.
        round_tolerance = max(tolerance, _ROUND_TOLERANCE) if len(added) >= size // 2 else tolerance
        model.optimise(round_tolerance, min(_ROUND_STEPS, most_steps - model.steps), _FAR_TOLERANCE)
        log.debug("%d vectors, objective %.6g after %d steps", len(model.basis), model.objective, model.steps)
        if stopping:
            growth = stopping.expected_growth(model, len(added))

    model.problem = problem
    if len(model.basis) and not model.optimise(tolerance, most_steps - model.steps):
        shortfall = OUT_OF_STEPS
    theta = rows.backend.to_host(model.theta)
    return Solution(rows.backend.to_host(model.basis), theta[1:], float(theta[0]), max(model.steps, 1), shortfall)


class _WholeProblem:
    """The two solvers for the optimum over all rows. Either may give up, so each is tried once."""

    def __init__(self, problem: Problem, budget: int | None, tolerance: float, rng: np.random.Generator) -> None:
        rows = problem.rows
        self._problem, self._tolerance, self._rng = problem, tolerance, rng
        self._may_try_newton = rows.kernel.is_definite and (budget is None or budget >= rows.count)
        self.may_try_dual = dual.suits(rows, budget, tolerance)

    def by_dual(self, most_steps: int) -> Solution | None:
        may_try, self.may_try_dual = self.may_try_dual, False
        return dual.solve_dual(self._problem, self._tolerance, most_steps, self._rng) if may_try else None

    def if_quicker(self, growth: float, model: BasisModel, most_steps: int) -> Solution | None:
        """The optimum, if it should take less time than growing the basis by this factor.

        The model foretells the rows inside the margin.
        """
        problem, inside = self._problem, self._problem.where(model.residual > 0)
        if not len(inside):
            return None

        def beats_basis(nanoseconds: float) -> bool:
            # The forecast varies with the seed, and the optimum may have ten times the vectors. So it is taken with
            # caution while one more round, which will tell more, is cheap, or is affordable and may be the last.
            size = len(model.basis)
            patience = (_LAST_ROUND_SHARE if growth < _NEAR_GROWTH else _CHEAP_SHARE) * nanoseconds
            waits = len(inside) > _FAR_LARGER * size and round_nanoseconds(problem, 2 * size) < patience
            return nanoseconds < round_nanoseconds(problem, size * growth / (_CAUTION if waits else 1))

        # Both solvers slow down with C and with noise. The dual takes about so many updates for each vector.
        hardness = 2 + math.sqrt(2 * problem.loss(model.residual) / len(inside))
        if self.may_try_dual and hardness < dual.MOST_UPDATES:
            if not beats_basis(dual.nanoseconds(problem.rows, len(inside), hardness)):
                return None
            model.release()
            if solution := self.by_dual(most_steps):
                return solution
        if self._may_try_newton and beats_basis(exact.nanoseconds(problem, len(inside), hardness)):
            self._may_try_newton = False
            model.release()
            return exact.solve_exactly(problem, model, self._tolerance, most_steps)
        return None
