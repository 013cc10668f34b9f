"""Newton's method over a basis that can grow."""

import numpy as np

from svmgen.spec import InputError

from .backend import Array
from .columns import BasisColumns
from .problem import Problem
from .rows import slices

# The Hessian's diagonal is raised by this share, by the bytes of a kernel value. It hides the kernel's rounding,
# which huge coefficients would otherwise fit, and lets vectors that depend on each other be.
DAMPING = {4: 1e-10, 8: 1e-14}


def matrix_bytes(problem: Problem, size: int) -> float:
    """K_JJ, the Hessian and one more, with the centres. An indefinite K_JJ needs room for its eigenvectors too."""
    return (3 if problem.rows.kernel.is_definite else 5) * 8 * (size + 1) ** 2 + 4 * size * problem.rows.row_bytes


class BasisModel:
    """The coefficients θ = (b, β), with the Hessian and the residuals that belong to them."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        xp, backend = problem.xp, problem.rows.backend
        self.columns = BasisColumns(problem.rows)
        self.basis = backend.zeros(0, xp.int64)
        self.theta = backend.zeros(1) + xp.sum(problem.cost * problem.y) / xp.sum(problem.cost)
        self.residual = 1 - problem.y * self.theta[0]
        self.objective = problem.loss(self.residual)
        self.steps = 0
        self._damping = DAMPING[problem.rows.item_bytes]
        self._regulariser: Array = None
        self._hessian: Array = None
        self._right_side: Array = None
        self._inside: Array = None

    def extend(self, which: Array) -> None:
        """Add rows to the basis, with coefficients of zero."""
        problem, xp, backend = self._problem, self._problem.xp, self._problem.rows.backend
        self._regulariser = self._hessian = None  # freed before the larger ones are made
        self.basis = xp.concat([self.basis, which])
        self.theta = xp.concat([self.theta, backend.zeros(len(which))])
        self.columns.extend(
            which, min(problem.cache_bytes, problem.free_bytes - matrix_bytes(problem, len(self.basis)))
        )
        self._regulariser = regulariser(problem, self.basis)
        self._hessian = backend.zeros((self.columns.width, self.columns.width))
        self._hessian[1:, 1:] = self._regulariser
        self._right_side = backend.zeros(self.columns.width)
        self._inside = backend.zeros(problem.rows.count, xp.bool)

    def release(self) -> None:
        """Free the large arrays. `extend` makes again those that it needs."""
        self._regulariser = self._hessian = None
        self.columns.shrink_cache(0)

    def optimise(self, tolerance: float, most_steps: int) -> bool:
        """Whether the objective came within this share of its minimum."""
        problem, xp = self._problem, self._problem.xp
        for _ in range(most_steps):
            self._follow_margin()
            descent = self._right_side - self._hessian @ self.theta
            solution, self._damping = self._solve(self._hessian, descent[:, None], self._damping)
            direction = solution[:, 0]
            if float(descent @ direction) / 2 <= tolerance * self.objective:
                return True
            fall = problem.y * self.columns.times(direction)
            bend = self._regulariser @ direction[1:]
            step = problem.line_search(self.residual, fall, float(self.theta[1:] @ bend), float(direction[1:] @ bend))
            theta, residual = self.theta + step * direction, self.residual - step * fall
            objective = float(theta[1:] @ (self._regulariser @ theta[1:])) / 2 + problem.loss(residual)
            self.steps += 1
            settled = bool(xp.all((residual > 0) == self._inside))
            gained = self.objective - objective
            self.theta, self.residual, self.objective = theta, residual, objective
            if settled and gained <= tolerance * objective:
                return True  # what the gradient still promises is rounding
        return False

    def missed_diagonal(self, which: Array) -> Array:
        """k(x, x) - k_xJ K_JJ⁻¹ k_Jx for some rows: what the basis cannot give of each."""
        rows, xp = self._problem.rows, self._problem.xp
        columns = rows.block(self.basis, rows.centres(which, xp.float64))
        own = [xp.linalg.diagonal(rows.square(which[part], xp.float64)) for part in slices(len(which), 64)]
        return xp.concat(own) - xp.sum(columns * self._solve(self._regulariser, columns, 1e-10)[0], axis=0)

    def _follow_margin(self) -> None:
        """Update the Hessian for the rows that entered or left the margin."""
        problem, inside = self._problem, self.residual > 0
        entered, left = problem.where(inside & ~self._inside), problem.where(self._inside & ~inside)
        if len(left) > int(problem.xp.count_nonzero(inside & self._inside)):  # starting afresh is cheaper
            self._hessian[...], self._right_side[...] = 0, 0
            self._hessian[1:, 1:] = self._regulariser
            entered, left = problem.where(inside), left[:0]
        for which, sign in ((entered, 1), (left, -1)):
            for rows, piece in self.columns.pieces(which):
                root = problem.xp.sqrt(problem.cost[rows])
                piece *= root[:, None]
                self._right_side += (sign * root * problem.y[rows]) @ piece
                if sign > 0:
                    self._hessian += piece.T @ piece
                else:
                    self._hessian -= piece.T @ piece
        self._inside = inside

    def _solve(self, matrix: Array, right_sides: Array, damping: float) -> tuple[Array, float]:
        """The solution, and the least damping from the one given upward that gave one."""
        xp, backend = self._problem.xp, self._problem.rows.backend
        index = xp.arange(len(matrix), device=backend.device)
        diagonal = xp.abs(matrix[index, index])
        diagonal = diagonal + (diagonal == 0)
        damped = xp.empty_like(matrix)
        while damping < 1:
            damped[...] = matrix
            damped[index, index] += damping * diagonal
            solution = backend.solve_in_place(damped, right_sides)
            if solution is not None and bool(xp.all(xp.isfinite(solution))):
                return solution, damping
            damping *= 100
        raise overflow_error()


def regulariser(problem: Problem, basis: Array) -> Array:
    """K_JJ. Where it may be indefinite, the objective has no minimum until its eigenvalues lose their signs."""
    xp = problem.xp
    matrix = problem.rows.square(basis, xp.float64)
    if not np.isfinite(float(xp.sum(matrix))):
        raise overflow_error()
    if problem.rows.kernel.is_definite:
        return matrix
    values, vectors = xp.linalg.eigh(matrix)
    vectors *= xp.sqrt(xp.abs(values))
    return vectors @ vectors.T


def overflow_error() -> InputError:
    return InputError("The kernel's values or C are too large to compute with: scale the data.")
