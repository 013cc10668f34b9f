"""The optimum over all rows, by descent in the dual: minimise ½ βᵀ(K + 1/cost)β - yᵀβ, with Σβ = 0 and y·β ≥ 0.

Each round solves for a working set of rows that are far from optimal, and then updates every row's gradient. A few
updates for each vector are usually enough. With a large C on noisy data they are not, and the solver gives up.
"""

import logging
import math

import numpy as np

from .compiled import CompiledRows
from .problem import Problem, Solution
from .rows import Floats, Indices, slices

log = logging.getLogger(__name__)

LEAST_TOLERANCE = 1e-5  # Newton's method reaches a lower one sooner
MOST_UPDATES = 40  # for each vector
# The gap is how far two rows disagree about the bias. At the end it is so many times the root of the tolerance, in
# proportion to the rows: a row's error averages out among many, and precision costs little among few.
_GAP_PER_ROW, _LEAST_GAP, _MOST_GAP = 0.003, 0.3, 6
_ROUND_SHARE, _LAST_SHARE = 0.1, 0.7  # of the present gap and of the wanted one: how far a working set is solved
# The worst rows are neighbours, which one step mends together. So each row's claim to a place in the working set is
# scaled by a random share to this power.
_SCATTER = 12
_SET_BYTES = 2**19  # of packed rows, which should stay in the processor's cache
_LEAST_SET, _MOST_SET = 128, 2048
_READ_NANOSECONDS = 0.7  # for a kept kernel value, with its share of touching new memory


def nanoseconds(rows: CompiledRows, vectors: int, updates: float) -> float:
    """About what so many updates of each vector take."""
    value = rows.value_nanoseconds
    return vectors * rows.count * min(updates * value, value + updates * _READ_NANOSECONDS)


def solve_dual(
    problem: Problem, rows: CompiledRows, tolerance: float, most_sweeps: int, rng: np.random.Generator
) -> Solution | None:
    """None if it gives up. A sweep is as many updates as there are rows, and the solution counts it as a step."""
    gap = math.sqrt(tolerance) * min(max(_GAP_PER_ROW * rows.count, _LEAST_GAP), _MOST_GAP)
    size = min(max(_SET_BYTES / rows.item_bytes / rows.products, _LEAST_SET), _MOST_SET)
    size = min(size, math.sqrt(problem.free_bytes / 8 / rows.item_bytes), problem.free_bytes / 8 / rows.row_bytes)
    descent, most_updates = _Descent(problem, rows), min(most_sweeps, MOST_UPDATES) * rows.count
    if rows.count <= 1.25 * size:
        converged = descent.at_once(gap, most_updates)
    else:
        converged = descent.in_rounds(max(int(size), 2), gap, most_updates, rng)
    used = np.flatnonzero(descent.beta)
    log.debug("The dual %s after %d updates", "converged" if converged else "gave up", descent.updates)
    if not (converged and len(used)):
        return None
    bias = -float(descent.gradient[used] @ problem.cost[used] / problem.cost[used].sum())
    return Solution(used, descent.beta[used], bias, math.ceil(descent.updates / rows.count), None)


class _Descent:
    """β and the gradient, from zero. At the optimum the gradient is minus the bias wherever β is not zero."""

    def __init__(self, problem: Problem, rows: CompiledRows) -> None:
        self._problem, self._rows = problem, rows
        self.beta, self.gradient, self.updates = np.zeros(rows.count), -problem.y, 0

    def at_once(self, gap: float, most_updates: int) -> bool:
        """With all rows as the working set. It leaves a true gradient only where β is not zero."""
        problem, rows, beta = self._problem, self._rows, self.beta
        self.updates = rows.descend(problem, np.arange(rows.count), self.gradient, beta, gap, most_updates)
        used = np.flatnonzero(beta)
        self.gradient[used] += rows.times(rows.centres(used), beta[used], used) + beta[used] / problem.cost[used]
        return self.updates < most_updates

    def in_rounds(self, size: int, wanted_gap: float, most_updates: int, rng: np.random.Generator) -> bool:
        problem, rows, beta, gradient = self._problem, self._rows, self.beta, self.gradient
        lines, y, half, bias = _Lines(problem, rows), problem.y, size // 2, 0.0
        # A bar is 0 where a coefficient may rise, or fall, and -∞ where it may not.
        rise_bar, fall_bar = np.where(y > 0, 0, -np.inf), np.where(y < 0, 0, -np.inf)
        shares = rng.random(2 * rows.count) ** _SCATTER + 1e-30
        while self.updates < min(most_updates, MOST_UPDATES * max(int(np.count_nonzero(beta)), size)):
            rise, fall = rise_bar - gradient, fall_bar + gradient
            if (gap := rise.max() + fall.max()) <= wanted_gap:
                return True
            scatter, is_chosen = shares[rng.integers(rows.count) :][: rows.count], np.zeros(rows.count, bool)
            for claims in (rise - bias, fall + bias):
                is_chosen[np.argpartition(claims * scatter, -half)[-half:]] = is_chosen[claims.argmax()] = True
            which, round_gap = np.flatnonzero(is_chosen), max(_ROUND_SHARE * gap, _LAST_SHARE * wanted_gap)
            before = beta[which]
            rows.descend(problem, which, gradient, beta, round_gap, 2 * size)
            moves = beta[which] - before
            if not len(moved := which[moves != 0]):
                return False  # what is left is rounding
            moves, is_used = moves[moves != 0], beta[moved] != 0
            gradient += lines.times(moved, moves)
            gradient[moved] += moves / problem.cost[moved]
            rise_bar[moved] = np.where(is_used | (y[moved] > 0), 0, -np.inf)
            fall_bar[moved] = np.where(is_used | (y[moved] < 0), 0, -np.inf)
            bias = -float(gradient[moved].mean())
            self.updates += max(len(moved), _LEAST_SET // 4)  # which choosing the set costs at least
        return False


class _Lines:
    """Multiplies by some lines of the kernel matrix. Those of a costly kernel are kept while there is room."""

    def __init__(self, problem: Problem, rows: CompiledRows) -> None:
        room = min(problem.cache_bytes, problem.free_bytes / 2 - rows.count * rows.row_bytes)
        most = min(room // (rows.count * rows.item_bytes), rows.count)
        most = int(most) if most > 0 and rows.value_nanoseconds > _READ_NANOSECONDS else 0
        self._rows, self._centres = rows, rows.centres(slice(None)) if most else None
        self._kept, self._used = np.empty((most, rows.count), rows.dtype), 0
        self._place = np.full(rows.count, -1)

    def times(self, which: Indices, coefficients: Floats) -> Floats:
        rows = self._rows
        if self._centres is None:
            return np.asarray(rows.times(rows.centres(which), coefficients))
        new = which[self._place[which] < 0][: len(self._kept) - self._used]
        self._place[new] = np.arange(self._used, self._used + len(new))
        rows.against(self._centres, new, out=self._kept[self._used : self._used + len(new)])
        self._used += len(new)
        is_kept = self._place[which] >= 0
        places, factors = self._place[which[is_kept]], coefficients[is_kept].astype(rows.dtype)
        total = np.empty(rows.count)

        def fill(part: slice) -> None:
            total[part] = factors @ self._kept[places, part]

        piece_bytes = min(rows.backend.block_bytes / 2, rows.block_bytes / rows.backend.threads.count)
        rows.backend.threads.map(fill, list(slices(rows.count, int(piece_bytes / max(factors.nbytes, 1)))))
        if not is_kept.all():
            total += rows.times(rows.centres(which[~is_kept]), coefficients[~is_kept])
        return total
