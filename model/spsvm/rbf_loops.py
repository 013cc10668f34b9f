"""Compiled loops for the RBF kernel. Each value goes from its product to its sum without leaving the registers.

Centres are packed into panels, as [panel][feature][centre], so that a feature of a panel is one vector. A tile is four
rows against one panel. Indices are unsigned, or pass through `max(index, 0)`, where Numba's test for a negative one
would cost time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.lanes import fused, lane_sum, same_bits, store, wide_lanes
from svmgen.util.jit import inner, jit

from .backend import Array

CHUNK_ROWS = 64  # which stay in the processor's cache while the panels pass
_GROUP_BYTES = 24_000  # of panels, which stay in its nearest cache while a chunk passes
TILE_ROWS = 4
# Polynomials for 2^x on ±½, from the highest power down. The first two have the least largest error, of 1e-4 and 1e-7.
ROUGH_TERMS = (0.055008931935, 0.242210959451, 0.693282926925, 1.0)
SINGLE_TERMS = (0.001326472763, 0.009671512646, 0.055507337418, 0.240222420853, 0.693146977600, 1.0)
DOUBLE_TERMS = tuple(math.log(2) ** power / math.factorial(power) for power in range(12, -1, -1))


class RowArrays(NamedTuple):
    """`dense` is [x, ‖x‖², 1]. Further features are in CSR form, numbered on from those, or else `starts` is empty."""

    dense: Array
    values: Array
    starts: Array
    columns: Array
    gamma: float
    terms: tuple[float, ...]


@inner
def _power_of_two(exponent: Any, fraction_bits: int, terms: tuple[float, ...]) -> Any:
    # Nothing under the floor can change a sum. Only rounding passes 0, and a ceiling there would cost definiteness.
    exponent = min(max(exponent, -2 * fraction_bits), 1e-3)
    rounder = 3 << (fraction_bits - 1)  # a sum with it ends in the nearest whole number
    nearest = exponent + rounder
    rest = exponent - (nearest - rounder)
    power = fused(rest, terms[0], terms[1])
    for index in range(2, len(terms)):
        power = fused(power, rest, terms[index])
    return same_bits(same_bits(power) + (same_bits(nearest) << fraction_bits))


@inner
def _finished(rows: RowArrays, row: int, panel: Array, exponent: Any) -> Any:
    """The kernel of a row against a panel, from the dense part of its base-2 logarithm."""
    if len(rows.starts):
        for entry in range(rows.starts[row], rows.starts[row + np.uint64(1)]):
            exponent = fused(panel[rows.columns[entry]], rows.values[entry], exponent)
    return _power_of_two(exponent, np.finfo(rows.dense.dtype).nmant, rows.terms)


@inner
def _four(which: Array, first: int) -> tuple[Any, Any, Any, Any]:
    """The rows of a tile. One that passes the last row repeats it."""
    last = len(which) - 1
    a, b, c, d = min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return np.uint64(which[a]), np.uint64(which[b]), np.uint64(which[c]), np.uint64(which[d])


@inner
def _tile(rows: RowArrays, four: tuple[Any, Any, Any, Any], panel: Array) -> tuple[Any, Any, Any, Any]:
    dense, width, (a, b, c, d) = rows.dense, max(rows.dense.shape[1] - 2, 0), four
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
            four = _four(which, panel * size + first)
            for feature in range(width):
                for lane in range(TILE_ROWS):
                    panels[panel, feature, max(first, 0) + lane] = 2 * gain * dense[four[lane], feature]
        for lane in range(size):
            row = which[min(panel * size + lane, last)]
            panels[panel, width, lane], panels[panel, width + 1, lane] = -gain, -gain * dense[row, width]
            if len(rows.starts):
                for entry in range(rows.starts[row], rows.starts[row + 1]):
                    panels[panel, rows.columns[entry], lane] = 2 * gain * rows.values[entry]


@jit
def kernel_block(rows: RowArrays, which: Array, panels: Array, out: Array, column: int, spare: Array) -> None:
    """out[i, column + j] = k(row i, centre j). `spare` has room for a tile."""
    count, width, vectors, tile = len(which), panels.shape[2], wide_lanes(panels), wide_lanes(spare)
    together = max(_GROUP_BYTES // panels.strides[0], 1)
    for chunk in range(0, count, CHUNK_ROWS):
        for group in range(0, len(panels), together):
            for first in range(chunk, min(chunk + CHUNK_ROWS, count), TILE_ROWS):
                four, end = _four(which, first), min(first + TILE_ROWS, count)
                for panel in range(max(group, 0), min(group + together, len(panels))):
                    p, q, r, s = _tile(rows, four, vectors[panel])
                    start = column + panel * width
                    if end - first == TILE_ROWS and start + width <= out.shape[1]:
                        store(out, first, start, p)
                        store(out, first + 1, start, q)
                        store(out, first + 2, start, r)
                        store(out, first + 3, start, s)
                        continue
                    tile[0], tile[1], tile[2], tile[3] = p, q, r, s
                    for row in range(first, end):
                        if start + width <= out.shape[1]:
                            store(out, row, start, tile[row - first])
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
            for first in range(0, size, TILE_ROWS):
                p, q, r, s = _tile(rows, _four(which, chunk + first), vectors[panel])
                i, factor = max(first, 0), factors[panel]
                totals[i], totals[i + 1] = fused(p, factor, totals[i]), fused(q, factor, totals[i + 1])
                totals[i + 2], totals[i + 3] = fused(r, factor, totals[i + 2]), fused(s, factor, totals[i + 3])
        for i in range(size):
            out[chunk + i], totals[i] = lane_sum(totals[i]), totals[i] * 0
