"""Scales and quantises many rows in one pass, a part at a time, so that they stay in the processor's cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from svmgen.spec import Design
from svmgen.util.jit import inner, jit

from .data.scaling import Scaler, affine
from .golden.arrays import Floats, Labels
from .golden.fixed import FixedPointSVM, Lesson
from .golden.quantise import feature_grid, nearest

_VALUES_AT_ONCE = 1 << 17
_affine, _nearest = inner(affine), inner(nearest)


def lessons(core: FixedPointSVM, design: Design, scaler: Scaler, x: Floats, labels: Labels) -> Iterator[Lesson]:
    """Finite rows as `Scaler.transform` and `quantise_features` give them. Each part overwrites the one before."""
    step = (_VALUES_AT_ONCE // (design.dim * design.inputs_per_result) + 1) * design.inputs_per_result
    steps = np.tile([scaler.offset, scaler.gain, *feature_grid(design)], 512 // design.dim + 1)
    rows = np.full((min(step, len(x)), design.dim + 1), 1 << (design.bx - 1))
    for start in range(0, len(x), step):
        part = np.require(x[start : start + step], np.float64, ["C", "W"])
        _quantise(part, steps, whole := rows[: len(part)])
        y = labels[start : start + step]
        yield core.lesson(whole[:, :-1], y) if design.front_ends else Lesson(whole, y)


@jit
def _quantise(x: Any, steps: Any, rows: Any) -> None:
    """`steps` repeats for several rows, since the loop over a single one is too short for vector instructions."""
    values, whole, dim = x.reshape(-1), np.empty(steps.shape[1], np.int64), x.shape[1]
    offset, gain, half_range, worth = steps[0], steps[1], steps[2], steps[3]
    for first in range(0, len(x), len(whole) // dim):
        some = values[first * dim : first * dim + len(whole)]
        for i in range(len(some)):
            whole[i] = _nearest(_affine(some[i], offset[i], gain[i]), 1.0, half_range[i]) * worth[i]
        for row in range(len(some) // dim):
            for i in range(dim):
                rows[np.uint64(first + row), i] = whole[np.uint64(row * dim + i)]
