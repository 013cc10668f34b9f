"""The minimum over a basis that can grow, by conjugate gradients with a sampled Hessian as the preconditioner.

With n rows and J vectors a move costs n·J, where the whole Hessian would cost n·J². If the moves are slow to converge,
the Hessian is made again from a larger sample, so in the end they are Newton's steps.
"""

import math
from dataclasses import replace

from .backend import Array
from .basis_matrices import DAMPING, BasisColumns, overflow_error, regulariser, sampled_hessian
from .problem import Problem

_NEAR = -0.3  # a row with a lower residual is left out of the moves, and checked after them
_WATCHED_SHARE = 16  # but one in so many stays, so that the model does not stray where no row is near
# A move over kept kernel values takes as long for each as this many operations of a product in doubles.
_MOVE_OPERATIONS = 30
_FIRST_HESSIAN_MOVES = 3
_MOST_KEPT_SHARE = 0.5  # of the memory, for columns: computing one again costs little more than reading it
_SAMPLING_OPERATIONS = 1000  # for each row inside the margin
_LEAST_SAMPLE, _AMPLE_SAMPLE = 2.5, 24  # rows for each vector


def matrix_bytes(problem: Problem, size: int) -> float:
    """K_JJ and the Hessian, with the centres. An indefinite K_JJ needs room for its eigenvectors too."""
    return (2.2 if problem.rows.kernel.is_definite else 5) * 8 * (size + 1) ** 2 + 4 * size * problem.rows.row_bytes


def round_nanoseconds(problem: Problem, size: float) -> float:
    """About what it takes to optimise a basis of this size."""
    rows = problem.rows
    return rows.count * size * (rows.value_nanoseconds + 0.8 * rows.item_bytes) + 0.06 * size**3 + 2e6


class BasisModel:
    """The coefficients θ = (b, β), with the residuals 1 - y·f and the objective that belong to them.

    `steps` counts Newton steps. Each is one Hessian, with the moves along conjugate directions that it guides.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, backend = problem, problem.rows.backend
        self.basis = backend.zeros(0, problem.xp.int64)
        self.theta = backend.zeros(1) + (problem.cost @ problem.y) / problem.cost.sum()
        self.residual = 1 - problem.y * self.theta[0]
        self.objective = problem.loss(self.residual)
        self.steps = 0
        self._damping = DAMPING[problem.rows.item_bytes]
        self.release()

    def extend(self, which: Array) -> None:
        """Add rows to the basis, with coefficients of zero."""
        self.release()
        self.basis = self.problem.xp.concat([self.basis, which])
        self.theta = self.problem.xp.concat([self.theta, self.problem.rows.backend.zeros(len(which))])

    def release(self) -> None:
        """Free the large arrays. `optimise` makes them again."""
        self._columns: BasisColumns | None = None
        self._regulariser: Array = None
        self._factor: Array = None
        self._sample_size = self._moves_left = 0

    def optimise(self, tolerance: float, most_steps: int, far_tolerance: float = 0) -> bool:
        """Whether the objective came within a share of its minimum. Rows left out may add `far_tolerance` more."""
        problem, rows, last_step = self.problem, self.problem.rows, self.steps + most_steps
        columns = self._columns or self._start_columns()
        while True:
            converged = self._descend(columns, tolerance, last_step)
            is_far = problem.xp.ones_like(self.residual, dtype=problem.xp.bool)
            is_far[columns.members] = False
            if not len(far := problem.where(is_far)):
                return converged
            scores = rows.times(rows.centres(self.basis), self.theta[1:], far) + self.theta[0]
            self.residual[far] = 1 - problem.y[far] * scores
            missed = problem.loss(self.residual * is_far)
            self.objective += missed
            if not converged or missed <= max(tolerance, far_tolerance) * self.objective:
                return converged
            columns.add(far[self.residual[far] > _NEAR])

    def _start_columns(self) -> BasisColumns:
        problem, rows = self.problem, self.problem.rows
        self._regulariser = regulariser(problem, self.basis)
        room = problem.free_bytes - matrix_bytes(problem, len(self.basis))
        room = min(room, problem.cache_bytes, _MOST_KEPT_SHARE * problem.free_bytes)
        self._columns = BasisColumns(rows, rows.centres(self.basis), room)
        near = self.residual > _NEAR
        near[::_WATCHED_SHARE] = True
        self._columns.add(problem.where(near))
        return self._columns

    def _descend(self, columns: BasisColumns, tolerance: float, last_step: int) -> bool:
        """Minimise over the rows that have columns, by Polak and Ribière's directions."""
        backend, xp, near = self.problem.rows.backend, self.problem.xp, columns.members
        problem = replace(self.problem, y=self.problem.y[near], cost=self.problem.cost[near])
        signed_cost, residual = problem.cost * problem.y, self.residual[near]
        pressure = self._regulariser @ self.theta[1:]
        self.objective = float(self.theta[1:] @ pressure) / 2 + problem.loss(residual)
        direction = earlier = 0 * self.theta
        earlier_promise, converged = 1.0, False
        while not converged:
            pull = signed_cost * residual.clip(0, None)
            descent = xp.concat([pull.sum().reshape(1), columns.transposed_times(pull) - pressure])
            if is_fresh := self._moves_left <= 0:
                if self.steps >= last_step:
                    break
                self.steps += 1
                self._precondition(columns, near[problem.cost * residual > 0])
            search = backend.solve(self._factor, descent)
            if not math.isfinite(promise := float(descent @ search)):
                raise overflow_error()
            if converged := promise / 2 <= tolerance * self.objective:
                break
            carried = 0 if is_fresh else max(promise - float(earlier @ search), 0) / earlier_promise
            direction, earlier, earlier_promise = search + carried * direction, descent, promise
            fall, bend = problem.y * (columns.times(direction[1:]) + direction[0]), self._regulariser @ direction[1:]
            step = problem.line_search(residual, fall, float(self.theta[1:] @ bend), float(direction[1:] @ bend))
            self.theta, pressure = self.theta + step * direction, pressure + step * bend
            residual = residual - step * fall
            gained = self.objective - (objective := float(self.theta[1:] @ pressure) / 2 + problem.loss(residual))
            self.objective, self._moves_left = objective, self._moves_left - 1
            # What the gradient still promises then is rounding.
            converged = is_fresh and gained <= tolerance * objective / 100
        self.residual[near] = residual
        return converged

    def _precondition(self, columns: BasisColumns, inside: Array) -> None:
        """Factor a new Hessian, and keep it until the moves have cost as much as the next one will."""
        problem, backend, size = self.problem, self.problem.rows.backend, len(self.basis) + 1
        move_cost = _MOVE_OPERATIONS * (5 * len(columns.members) - 4 * columns.kept_rows + 2 * size)
        affordable = min(max(_FIRST_HESSIAN_MOVES * move_cost / size, _LEAST_SAMPLE * size), _AMPLE_SAMPLE * size)
        self._sample_size = min(max(int(affordable), 2 * self._sample_size), problem.rows.count)
        sample, cost = _weighted_sample(problem, inside, self.basis, self._sample_size)
        self._factor = None
        while self._factor is None:
            if self._damping >= 1:
                raise overflow_error()
            hessian = sampled_hessian(problem, self.basis, self._regulariser, sample, cost)
            diagonal = abs(hessian.diagonal())
            backend.add_to_diagonal(hessian, self._damping * diagonal + (diagonal == 0))
            self._factor = backend.factor_in_place(hessian)
            self._damping *= 100 if self._factor is None else 1
            del hessian
        next_cost = (size + 200) * (min(2 * len(sample), len(inside)) + size / 2)
        next_cost += _SAMPLING_OPERATIONS * len(inside) / size
        self._moves_left = math.ceil(next_cost / move_cost)


def _weighted_sample(problem: Problem, inside: Array, basis: Array, size: int) -> tuple[Array, Array]:
    """About so many of the rows inside, with costs that make them stand for all.

    A row's chance grows with its cost. The basis's own rows are always taken, so that no vector is without one near it.
    """
    cost = problem.cost[inside]
    if len(inside) <= 1.25 * size:
        return inside, cost
    xp, backend = problem.xp, problem.rows.backend
    in_basis = backend.zeros(problem.rows.count, xp.bool)
    in_basis[basis] = True
    chance = cost * ((size - len(basis)) / cost.sum())
    chance[in_basis[inside] | (chance > 1)] = 1
    passed = xp.cumulative_sum(chance, axis=0)
    marks = xp.arange(0.5, float(passed[-1]), dtype=backend.double, device=backend.device)
    taken = xp.searchsorted(passed, marks)
    return inside[taken], cost[taken] / chance[taken]
