"""The optimum over all rows, by descent in the dual: minimise ½ βᵀ(K + 1/cost)β - yᵀβ, with Σβ = 0 and y·β ≥ 0.

Each round solves for a working set of rows that are far from optimal, and then updates every row's gradient. A few
updates for each vector are usually enough. With a large C on noisy data they are not, and the solver gives up.
"""

import logging
import math
from typing import TYPE_CHECKING, cast

import numpy as np

from .kernels import KernelRows
from .problem import Problem, Solution
from .rows import Floats, Indices, slices

if TYPE_CHECKING:
    from .compiled import CompiledRows

log = logging.getLogger(__name__)

_LEAST_TOLERANCE = 1e-5  # Newton's method reaches a lower one sooner
MOST_UPDATES = 40  # for each vector
# The gap is how far two rows disagree about the bias. At the end it is so many times the root of the tolerance, in
# proportion to the rows: a row's error averages out among many, and precision costs little among few.
_GAP_PER_ROW, _LEAST_GAP, _MOST_GAP = 0.003, 0.3, 6
_ROUND_SHARE, _LAST_SHARE = 0.3, 0.8  # of the present gap and of the wanted one: how far a working set is solved
# A working set's moves are longer than its own optimum by this share, times the share of their effect that spills over
# to the other rows, which will give way.
_OVERSHOOT = 0.25
# The worst rows are neighbours, which one step mends together. So each row's claim to a place in the working set is
# scaled by a random share to this power.
_SCATTER = 6
_SET_BYTES = 2**19  # of packed rows, which should stay in the processor's cache
_LEAST_SET, _AMPLE_SET, _MOST_SET = 128, 1024, 2048
_ROWS_PER_PLACE = 6  # in a working set that is more than ample
# Where lines would be kept anyway, all rows are one working set up to so many of them, and so many bytes.
_MOST_WHOLE_ROWS, _MOST_WHOLE_BYTES = 5000, 2**24
_ROUGH_ERROR = 4e-4  # four times that of a rough kernel value. The errors of a gradient's terms add up as squares
_READ_NANOSECONDS = 0.7  # for a kept kernel value, with its share of touching new memory


def suits(rows: KernelRows, budget: int | None, tolerance: float) -> bool:
    return rows.is_compiled and budget is None and tolerance >= _LEAST_TOLERANCE


def nanoseconds(rows: KernelRows, vectors: int, updates: float) -> float:
    """About what so many updates of each vector take."""
    value = rows.value_nanoseconds
    return vectors * rows.count * min(updates * value, value + updates * _READ_NANOSECONDS)


def solve_dual(problem: Problem, tolerance: float, most_sweeps: int, rng: np.random.Generator) -> Solution | None:
    """None if it gives up. A sweep is as many updates as there are rows, and the solution counts it as a step."""
    rows = cast("CompiledRows", problem.rows)
    gap, most_updates = limits(rows.count, tolerance, most_sweeps)
    state = np.array([problem.y, problem.cost, np.zeros(rows.count), -problem.y])
    size = set_size(rows, rows.count, problem.free_bytes, problem.cache_bytes)
    if size >= rows.count:
        updates = rows.descend(slice(None), state, gap, most_updates)
        converged = updates < most_updates
    else:
        converged, updates = _in_rounds(problem, state, size, gap, most_updates, rng)
    return outcome(state, converged, updates, rows.count)


def limits(count: int, tolerance: float, most_sweeps: int) -> tuple[float, int]:
    """The gap at which so many rows are solved, and the most updates."""
    gap = math.sqrt(tolerance) * min(max(_GAP_PER_ROW * count, _LEAST_GAP), _MOST_GAP)
    return gap, min(most_sweeps, MOST_UPDATES) * count


def outcome(state: Floats, converged: bool, updates: int, count: int) -> Solution | None:
    log.debug("The dual %s after %d updates", "converged" if converged else "gave up", updates)
    (used,) = (state[2] != 0).nonzero()
    if not (converged and len(used)):
        return None
    _, cost, beta, gradient = state.take(used, axis=1)
    # At the optimum the gradient is minus the bias wherever β is not zero.
    bias = -float(gradient @ cost / cost.sum())
    return Solution(used, beta, bias, math.ceil(updates / count), None) if math.isfinite(bias) else None


def set_size(rows: "CompiledRows", count: int, free_bytes: float, cache_bytes: float) -> int:
    """The working set for so many of these rows."""
    row_bytes = rows.item_bytes * rows.products
    room = min(math.sqrt(free_bytes / 8 / rows.item_bytes), free_bytes / 8 / rows.row_bytes)
    size = min(max(_SET_BYTES / row_bytes, _LEAST_SET), _MOST_SET, room)
    whole = min(_MOST_WHOLE_ROWS, _MOST_WHOLE_BYTES / row_bytes, math.sqrt(cache_bytes / rows.item_bytes), room)
    whole = whole if rows.packs else min(whole, 3 * size)  # since then no line is left out
    if count <= max(1.25 * size, whole if _keeps_lines(rows) else 0):
        return count
    return max(int(min(size, max(count / _ROWS_PER_PLACE, _AMPLE_SET))), 2)


def _keeps_lines(rows: KernelRows) -> bool:
    return rows.value_nanoseconds > _READ_NANOSECONDS


def _in_rounds(
    problem: Problem, state: Floats, size: int, wanted_gap: float, most_updates: int, rng: np.random.Generator
) -> tuple[bool, int]:
    """Whether it converged, and after how many updates. `state` is y, the cost, β and the gradient."""
    rows, (_, cost, beta, gradient) = cast("CompiledRows", problem.rows), state
    lines, shares = _Lines(problem, rows), rng.random(2 * rows.count) ** _SCATTER + 1e-30
    bias, reach, updates = 0.0, 1.0, 0
    while updates < min(most_updates, MOST_UPDATES * max(int(np.count_nonzero(beta != 0)), size)):
        which, gap = rows.working_set(state, bias, shares[rng.integers(rows.count) :], size)
        if gap <= wanted_gap:
            return True, updates
        own = state.take(which, axis=1)
        own[3] *= reach
        rows.descend(which, own, reach * max(_ROUND_SHARE * gap, _LAST_SHARE * wanted_gap), 2 * size)
        moves, beta[which] = own[2] - beta[which], own[2]
        if not len(moved := which[moves != 0]):
            break  # what is left is rounding
        moves = moves[moves != 0]
        change = lines.times(moved, moves, rough=_ROUGH_ERROR * math.sqrt(beta @ beta) < wanted_gap)
        change[moved] += moves / cost[moved]
        gradient += change
        change -= change.mean()
        reach = 1 + _OVERSHOOT * (1 - change[moved] @ change[moved] / (change @ change + 1e-300))
        bias = -float(gradient[moved].mean())
        updates += max(len(moved), _LEAST_SET // 4)  # which choosing the set costs at least
    return False, updates


class _Lines:
    """Multiplies by some lines of the kernel matrix. Those of a costly kernel are kept while there is room."""

    def __init__(self, problem: Problem, rows: "CompiledRows") -> None:
        room = min(problem.cache_bytes, problem.free_bytes / 2 - rows.count * rows.row_bytes)
        most = min(room // (rows.count * rows.item_bytes), rows.count)
        most = int(most) if most > 0 and _keeps_lines(rows) else 0
        self._rows, self._centres = rows, rows.centres(slice(None)) if most else None
        self._kept, self._used = np.empty((most, rows.count), rows.dtype), 0
        self._place = np.full(rows.count, -1)

    def times(self, which: Indices, coefficients: Floats, rough: bool) -> Floats:
        rows = self._rows
        if self._centres is None:
            return np.asarray(rows.times(rows.centres(which), coefficients, rough=rough))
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
