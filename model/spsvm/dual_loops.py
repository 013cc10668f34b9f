"""Compiled loops for descent in the dual: choosing a working set, and solving over it."""

import numpy as np

from svmgen.model.lanes import first_true, fused, lane_max, where, wide_lanes
from svmgen.util.jit import inner, jit

from .backend import Array
from .rbf_loops import TILE_ROWS, RowArrays, kernel_block

# The solver's state has these lines, with a number for each row, and then room for a tile.
_GRADIENT, _DIAGONAL, _RISE_BAR, _FALL_BAR, _SLOT, _TILE = range(6)
STATE_LINES = _TILE + TILE_ROWS
_UNKNOWN_SHARE = 0.4  # of its gain, for a row whose line would have to be computed
_BARRED = -1e30
_LINES_PER_TILE = 256  # a batch grows by a tile after so many lines, since by then guesses are good


@inner
def _bars(y: float, beta: float) -> tuple[float, float]:
    """A bar is 0 where y·β ≥ 0 lets the coefficient rise, or fall, and far below where it does not, or y is 0."""
    return _BARRED * ((y <= 0) & (beta >= 0)), _BARRED * ((y >= 0) & (beta <= 0))


@jit
def choose(y: Array, beta: Array, gradient: Array, bias: float, shares: Array, claims: Array, chosen: Array) -> float:
    """Deal the rows into groups, and choose in each the best claim to rise and the best to fall. Returns the gap.

    `claims` and `chosen` are (2, groups + 1). Their last place takes the two rows that make the gap.
    """
    groups, most_rise, most_fall = claims.shape[1] - 1, -np.inf, -np.inf
    for start in range(0, len(y), groups):
        for group in range(min(groups, len(y) - start)):
            row = max(start + group, 0)
            rise_bar, fall_bar = _bars(y[row], beta[row])
            rise, fall = rise_bar - gradient[row] - bias, fall_bar + gradient[row] + bias
            if rise > most_rise:
                most_rise, chosen[0, groups] = rise, row
            if fall > most_fall:
                most_fall, chosen[1, groups] = fall, row
            rise, fall = min(rise, rise * shares[row]), min(fall, fall * shares[row])
            chosen[0, group] = max(chosen[0, group], row * (rise > claims[0, group]))
            chosen[1, group] = max(chosen[1, group], row * (fall > claims[1, group]))
            claims[0, group], claims[1, group] = max(rise, claims[0, group]), max(fall, claims[1, group])
    return most_rise + most_fall


@jit
def descend(
    rows: RowArrays,
    which: Array,
    panels: tuple[Array, Array],
    problem: Array,
    room: Array,
    batch: Array,
    gap: float,
    most_steps: int,
) -> int:
    """Move weight between two coefficients at a time, until no two gradients differ by `gap` in an open direction.

    It raises the one with the lowest gradient, and lowers the one with which that gains most (Fan, Chen and Lin, 2005).
    `problem` is y, the cost, β and the gradient of the rows `which`, and the last two are updated. `room` holds the
    state and then the kernel matrix, as [line][panel][centre]. `panels` has the same rows in two parts, or is empty
    if the matrix is given. A line is computed when it is first needed, in a `batch` with those that may be needed next.
    Returns the number of steps.
    """
    y, cost, beta, gradient = problem[0], problem[1], problem[2], problem[3]
    count, (_, vectors, width) = len(which), room.shape
    wide, each, tile = wide_lanes(room), room.reshape((len(room), vectors * width)), room[_TILE:].reshape((-1, width))
    for k in range(count):
        each[_GRADIENT, k], each[_DIAGONAL, k] = gradient[k], 1 + 1 / cost[k]
        each[_RISE_BAR, k], each[_FALL_BAR, k] = _bars(y[k], beta[k])
        each[_SLOT, k] = 0 if len(panels[0]) else STATE_LINES + k
    for k in range(count, vectors * width):
        each[_GRADIENT, k] = each[_DIAGONAL, k] = each[_SLOT, k] = 1
        each[_RISE_BAR, k] = each[_FALL_BAR, k] = _BARRED
    least_curvature, zero = 4 * np.finfo(room.dtype).eps, wide[_SLOT, 0] * 0
    i = rising = falling = steps = 0
    step, level, is_rising, used = 0.0, 0.0, True, STATE_LINES
    while steps < most_steps:
        best, place = zero + _BARRED, zero  # in each lane, the largest value and the vector that it came from
        if is_rising:
            for v in range(vectors):
                wide[_GRADIENT, v] = moved = fused(wide[rising, v] - wide[falling, v], step, wide[_GRADIENT, v])
                value = wide[_RISE_BAR, v] - moved
                best, place = max(value, best), where(value > best, v, place)
        else:
            lowest, diagonal, steepest = each[_GRADIENT, i], each[_DIAGONAL, i], zero
            for v in range(vectors):
                slope = max(wide[_GRADIENT, v] - lowest + wide[_FALL_BAR, v], 0)
                value = slope * slope / max(fused(wide[rising, v], -2, wide[_DIAGONAL, v] + diagonal), least_curvature)
                value = where(wide[_SLOT, v] == 0, value * _UNKNOWN_SHARE, value)
                best, place, steepest = max(value, best), where(value > best, v, place), max(slope, steepest)
            if not steepest > gap:
                break
        wide[_TILE, 0], lane = place, first_true(best == lane_max(best)) % width
        k = min(int(each[_TILE, lane]) * width + lane, count - 1)

        if not each[_SLOT, k]:
            each[_SLOT, k], batch[0], size, best = used, which[k], 1, zero
            for v in range(vectors):
                above = wide[_GRADIENT, v] - level
                value = where(wide[_SLOT, v] == 0, max(wide[_RISE_BAR, v] - above, wide[_FALL_BAR, v] + above), 0)
                best, place = max(value, best), where(value > best, v, place)
            wide[_TILE, 0] = place
            while size < min(len(batch), TILE_ROWS * (1 + used // _LINES_PER_TILE)):
                if not best > gap / 2:
                    break
                is_best = best == lane_max(best)
                lane, best = first_true(is_best), where(is_best, 0, best)
                other = int(each[_TILE, lane]) * width + lane
                each[_SLOT, other], batch[size], size = used + size, which[other], size + 1
            for side in range(2):
                kernel_block(rows, batch[:size], panels[side], each[used:], side * len(panels[0]) * width, tile)
            used += size
        line = int(each[_SLOT, k])
        each[line, k] = each[_DIAGONAL, k]

        if is_rising:
            i, rising = k, line
        else:
            curvature = each[_DIAGONAL, i] + each[_DIAGONAL, k] - 2 * each[rising, k]
            step = (each[_GRADIENT, k] - each[_GRADIENT, i]) / max(curvature, least_curvature)
            step = min(step, -beta[i] if y[i] < 0 else np.inf, beta[k] if y[k] > 0 else np.inf)
            beta[i], beta[k], falling, steps = beta[i] + step, beta[k] - step, line, steps + 1
            level = (each[_GRADIENT, i] + each[_GRADIENT, k]) / 2
            each[_RISE_BAR, i], each[_FALL_BAR, i] = _bars(y[i], beta[i])
            each[_RISE_BAR, k], each[_FALL_BAR, k] = _bars(y[k], beta[k])
        is_rising = not is_rising
    for k in range(count):
        gradient[k] = each[_GRADIENT, k]
    return steps
