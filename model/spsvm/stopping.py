"""Whether another doubling of the basis would pay, judged on the training rows alone."""

import math

from .backend import Array
from .newton import BasisModel
from .problem import Problem

# A doubling is worth another if it gained this share of the constant classifier's objective, or of what is left.
_SHARE_OF_START = 0.005
_SHARE_OF_REST = 0.15
_NEGLIGIBLE = 1e-4
_UNEXPLAINED = 0.9  # above this share of the start, a model has learned next to nothing, and gets a closer look
_PROBES, _PROBES_IF_UNEXPLAINED = 192, 4096
_SIGNIFICANT = 3.5  # standard deviations


class StoppingRule:
    def __init__(self, problem: Problem, model: BasisModel) -> None:
        self._problem, self._model = problem, model
        self._start = self._objective = model.objective
        self._rate, self._pattern_seen = 0.0, False

    def is_worth_more(self, added: int) -> bool:
        problem, model = self._problem, self._model
        gain, earlier_rate = self._objective - model.objective, self._rate
        self._objective, self._rate = model.objective, gain / added
        loss, inside = problem.loss(model.residual), problem.where(model.residual > 0)
        if added == len(model.basis) or not len(inside):
            return bool(len(inside))
        # A vector that only fits noise gains about the loss of one row inside the margin.
        noise = added * loss / len(inside)
        wanted = max(min(_SHARE_OF_START * self._start, _SHARE_OF_REST * model.objective), _NEGLIGIBLE * self._start)
        # Under a narrow kernel each vector gains little, but a later one gains as much as an earlier.
        if gain > wanted + min(noise, wanted) or (self._rate > earlier_rate / 2 and gain > 3 * noise):
            return True

        # A pattern that is too fine for the basis so far gives no gain yet, but it shows in the residuals.
        unexplained = model.objective > _UNEXPLAINED * self._start
        if not (unexplained and self._pattern_seen):
            probes = _PROBES_IF_UNEXPLAINED if unexplained else _PROBES
            deviations, correlation = _pattern_in_residuals(problem, model, inside, probes)
            self._pattern_seen = abs(deviations) > _SIGNIFICANT and (unexplained or correlation**2 * loss > wanted)
        return self._pattern_seen


def _pattern_in_residuals(problem: Problem, model: BasisModel, inside: Array, count: int) -> tuple[float, float]:
    """How well the other rows' residuals foretell a row's own, through the part of the kernel that the basis misses.

    Returns the agreement in standard deviations, which is near 0 for noise, and as a correlation.
    """
    rows, xp = problem.rows, problem.xp
    count = min(count, max(int(rows.block_bytes // (rows.row_bytes + 8 * len(model.basis))), 1))
    probes = inside[:: len(inside) // count + 1]
    pull, centres = problem.cost * problem.y * model.residual, rows.centres(probes)
    # At the optimum over the basis, the part of this sum that the basis spans is the model's own score.
    foretold = model.theta[0] - (problem.y * (1 - model.residual))[probes]
    for part in rows.blocks(centres, len(inside)):
        foretold += xp.astype(pull[inside[part]], rows.dtype) @ rows.block(inside[part], centres)
    foretold -= pull[probes] * model.missed_diagonal(probes)
    terms, cost = pull[probes] * foretold, problem.cost[probes]
    spread = math.sqrt(float(terms @ terms) * (1 + len(probes) / len(inside)))  # a pair of probes counts twice
    size = math.sqrt(float(cost @ foretold**2) * float(cost @ model.residual[probes] ** 2))
    return (float(xp.sum(terms)) / spread, float(xp.sum(terms)) / size) if spread * size > 0 else (0.0, 0.0)
