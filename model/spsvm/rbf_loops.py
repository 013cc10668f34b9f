"""Compiled loops for the RBF kernel. Each value goes from its product to its sum without leaving the registers.

Centres are packed into panels, as [panel][feature][centre], so that a feature of a panel is one vector. A tile is four
rows against one panel.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.lanes import fused, lane_sum, same_bits, wide_lanes
from svmgen.spec.jit import inner, jit

from .backend import Array

CHUNK_ROWS = 64  # which stay in the processor's cache while the panels pass
TILE_ROWS = 4
# 2^x on ±½, from the highest power down. In singles the least largest error, of 1e-7, and in doubles Taylor's series.
_SINGLE_TERMS = (0.001326472763, 0.009671512646, 0.055507337418, 0.240222420853, 0.693146977600, 1.0)
_DOUBLE_TERMS = tuple(math.log(2) ** power / math.factorial(power) for power in range(12, -1, -1))


class RowArrays(NamedTuple):
    """`dense` is [x, ‖x‖², 1]. Further features are in CSR form, numbered on from those, or else `starts` is empty."""

    dense: Array
    values: Array
    starts: Array
    columns: Array
    gamma: float


@inner
def _power_of_two(exponent: Any, fraction_bits: int) -> Any:
    # Nothing under the floor can change a sum. Only rounding passes 0, and a ceiling there would cost definiteness.
    exponent = min(max(exponent, -2 * fraction_bits), 1e-3)
    rounder = 3 << (fraction_bits - 1)  # a sum with it ends in the nearest whole number
    nearest = exponent + rounder
    rest = exponent - (nearest - rounder)
    power = _polynomial(rest, _SINGLE_TERMS) if fraction_bits < 32 else _polynomial(rest, _DOUBLE_TERMS)
    return same_bits(same_bits(power) + (same_bits(nearest) << fraction_bits))


@inner
def _polynomial(x: Any, terms: tuple[float, ...]) -> Any:
    value = fused(x, terms[0], terms[1])
    for index in range(2, len(terms)):
        value = fused(value, x, terms[index])
    return value


@inner
def _finished(rows: RowArrays, row: int, panel: Array, exponent: Any) -> Any:
    """The kernel of a row against a panel, from the dense part of its base-2 logarithm."""
    if len(rows.starts):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            exponent = fused(panel[rows.columns[entry]], rows.values[entry], exponent)
    return _power_of_two(exponent, np.finfo(rows.dense.dtype).nmant)


@inner
def _four(which: Array, first: int) -> tuple[int, int, int, int]:
    """The rows of a tile. One that passes the last row repeats it."""
    last = len(which) - 1
    a, b, c, d = min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return which[a], which[b], which[c], which[d]


@inner
def _tile(rows: RowArrays, which: Array, first: int, panel: Array) -> tuple[Any, Any, Any, Any]:
    dense, width, (a, b, c, d) = rows.dense, rows.dense.shape[1] - 2, _four(which, first)
    gain, own = panel[width], panel[width + 1]
    p, q = fused(gain, dense[a, width], own), fused(gain, dense[b, width], own)
    r, s = fused(gain, dense[c, width], own), fused(gain, dense[d, width], own)
    for feature in range(width):
        centres = panel[feature]
        p, q = fused(centres, dense[a, feature], p), fused(centres, dense[b, feature], q)
        r, s = fused(centres, dense[c, feature], r), fused(centres, dense[d, feature], s)
    p, q = _finished(rows, a, panel, p), _finished(rows, b, panel, q)
    return p, q, _finished(rows, c, panel, r), _finished(rows, d, panel, s)


@jit
def pack(rows: RowArrays, which: Array, panels: Array) -> None:
    """Write some rows into panels. The last panel is filled up with the last row."""
    dense, width, gain = rows.dense, rows.dense.shape[1] - 2, rows.gamma / math.log(2)
    size, last = panels.shape[2], len(which) - 1
    for panel in range(len(panels)):
        for feature in range(width + 2, panels.shape[1]):
            for lane in range(size):
                panels[panel, feature, lane] = 0
        for first in range(0, size, TILE_ROWS):
            a, b, c, d = _four(which, panel * size + first)
            for feature in range(width):
                line = panels[panel, feature]
                line[first], line[first + 1] = 2 * gain * dense[a, feature], 2 * gain * dense[b, feature]
                line[first + 2], line[first + 3] = 2 * gain * dense[c, feature], 2 * gain * dense[d, feature]
        for lane in range(size):
            row = which[min(panel * size + lane, last)]
            panels[panel, width, lane], panels[panel, width + 1, lane] = -gain, -gain * dense[row, width]
            if len(rows.starts):
                for entry in range(rows.starts[row], rows.starts[row + 1]):
                    panels[panel, rows.columns[entry], lane] = 2 * gain * rows.values[entry]


@jit
def kernel_block(rows: RowArrays, which: Array, panels: Array, out: Array, spare: Array) -> None:
    """out[i, j] = k(row i, centre j). `spare` has room for a tile."""
    count, width, vectors, tile = len(which), panels.shape[2], wide_lanes(panels), wide_lanes(spare)
    for chunk in range(0, count, CHUNK_ROWS):
        for panel in range(len(panels)):
            start = panel * width
            for first in range(chunk, min(chunk + CHUNK_ROWS, count), TILE_ROWS):
                tile[0], tile[1], tile[2], tile[3] = _tile(rows, which, first, vectors[panel])
                for row in range(first, min(first + TILE_ROWS, count)):
                    if start + width <= out.shape[1]:
                        wide_lanes(out[row, start:])[()] = tile[row - first]
                    else:
                        for lane in range(out.shape[1] - start):
                            out[row, start + lane] = spare[row - first, lane]


@jit
def kernel_sums(rows: RowArrays, which: Array, panels: Array, coefficients: Array, out: Array, spare: Array) -> None:
    """out[i] = Σ_j k(row i, centre j) · coefficient j, as [panel][centre]. `spare` holds zeros for a chunk."""
    count, vectors, factors, totals = len(which), wide_lanes(panels), wide_lanes(coefficients), wide_lanes(spare)
    for chunk in range(0, count, CHUNK_ROWS):
        size = min(CHUNK_ROWS, count - chunk)
        for panel in range(len(panels)):
            for i in range(0, size, TILE_ROWS):
                p, q, r, s = _tile(rows, which, chunk + i, vectors[panel])
                factor = factors[panel]
                totals[i], totals[i + 1] = fused(p, factor, totals[i]), fused(q, factor, totals[i + 1])
                totals[i + 2], totals[i + 3] = fused(r, factor, totals[i + 2]), fused(s, factor, totals[i + 3])
        for i in range(size):
            out[chunk + i], totals[i] = lane_sum(totals[i]), totals[i] * 0
