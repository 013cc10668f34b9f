"""Which rows join the basis."""

import numpy as np

from .backend import Array
from .basis_matrices import DAMPING, regulariser
from .primal import BasisModel
from .problem import Problem

_LEAST_POOL = 128
_SCORING_ROWS = 10_000


def draw(model: BasisModel, count: int, rng: np.random.Generator) -> Array:
    """Rows outside the basis, drawn in proportion to their pull on the model. Fewer if fewer are inside the margin."""
    problem = model.problem
    pull = problem.cost * model.residual
    pull[model.basis] = 0
    candidates = problem.where(pull > 0)
    # Every row gets a number, so that one that rounding moves over the margin does not change the others' draws.
    waits = problem.rows.backend.array(rng.standard_exponential(len(pull)))[candidates] / pull[candidates]
    early = problem.where(waits * pull[candidates].sum() < 2 * count)  # which saves sorting them all
    if len(early) >= count:
        candidates, waits = candidates[early], waits[early]
    return candidates[problem.xp.argsort(waits, stable=False)[:count]]


def pool_size(count: int) -> int:
    return max(_LEAST_POOL, 4 * count)


def choose_carefully(model: BasisModel, count: int, rng: np.random.Generator) -> Array:
    """From a drawn pool, the rows that lower the objective most once the basis and each other are projected out."""
    problem, pool = model.problem, draw(model, pool_size(count), rng)
    if len(pool) <= count:
        return pool
    xp, backend, known = problem.xp, problem.rows.backend, len(model.basis) + 1
    hessian, descent = _quadratic_model(problem, model, xp.concat([model.basis, pool]))
    index = xp.arange(len(descent), device=backend.device)
    floor = 100 * DAMPING[problem.rows.item_bytes] * hessian[index, index] + 1e-300
    hessian[index, index] += floor
    coupling = hessian[:known, known:]
    if (among_known := backend.factor_in_place(xp.asarray(hessian[:known, :known], copy=True))) is None:
        return pool[:count]
    projection = backend.solve(among_known, coupling)
    remainder = hessian[known:, known:] - coupling.T @ projection
    descent = descent[known:] - descent[:known] @ projection

    # A Cholesky factorisation that pivots on the gain.
    pivots, floor = xp.asarray(xp.linalg.diagonal(remainder), copy=True), floor[known:]
    factor, chosen = backend.zeros((count, len(pool))), list[int]()
    for step in range(count):
        gains = descent * descent / xp.maximum(pivots, floor)
        gains[chosen] = -1
        best = int(xp.argmax(gains))
        root = xp.sqrt(xp.maximum(pivots[best], floor[best]))
        factor[step] = (remainder[best] - factor[:step, best] @ factor[:step]) / root
        descent = descent - factor[step] * (descent[best] / root)
        pivots -= factor[step] * factor[step]
        chosen.append(best)
    return pool[chosen]


def _quadratic_model(problem: Problem, model: BasisModel, vectors: Array) -> tuple[Array, Array]:
    """The Hessian and the negative gradient over the bias and these vectors, from a sample of the rows inside."""
    rows, xp = problem.rows, problem.xp
    inside = problem.where(model.residual > 0)
    sample = inside[:: len(inside) // _SCORING_ROWS + 1]
    hessian = rows.backend.zeros((len(vectors) + 1, len(vectors) + 1))
    hessian[1:, 1:] = regulariser(problem, vectors)
    descent = -hessian[:, : len(model.theta)] @ model.theta
    centres = rows.centres(vectors)
    for part in rows.blocks(centres, len(sample)):
        some = sample[part]
        root = xp.sqrt(problem.cost[some] * (len(inside) / len(sample)))[:, None]
        piece = xp.concat([root, root * rows.block(some, centres)], axis=1)
        hessian += piece.T @ piece
        descent += (root[:, 0] * problem.y[some] * model.residual[some]) @ piece
    return hessian, descent
