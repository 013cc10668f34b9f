"""Scales and quantises many rows in one pass, a part at a time, so that they stay in the processor's cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import Design
from svmgen.util.jit import inner, jit

from .arrays import Floats
from .fixed import FixedPointSVM, Lesson
from .quantise import nearest, rounded_bits

_VALUES_AT_ONCE = 1 << 17
_nearest = inner(nearest)


def lessons(
    core: FixedPointSVM, design: Design, x: Floats, offset: Floats, gain: Floats, labels: NDArray[np.int64]
) -> Iterator[Lesson]:
    """Finite rows as `Scaler.transform` and `quantise_features` give them. Each part overwrites the one before."""
    bits, step = rounded_bits(design), _VALUES_AT_ONCE // design.dim + 1
    steps = np.tile([offset, gain, 2.0 ** (bits - 1), 2.0 ** (design.bx - bits) * (bits > 0)], 512 // design.dim + 1)
    rows = np.full((min(step, len(x)), design.dim + 1), 1 << (design.bx - 1))
    for start in range(0, len(x), step):
        part = np.require(x[start : start + step], np.float64, ["C", "W"])
        _quantise(part, steps, whole := rows[: len(part)])
        yield Lesson(core.lesson(whole[:, :-1]).rows if design.kernel else whole, labels[start : start + step])


@jit
def _quantise(x: Any, steps: Any, rows: Any) -> None:
    """`steps` repeats for several rows, since the loop over a single one is too short for vector instructions."""
    values, whole, dim = x.reshape(-1), np.empty(steps.shape[1], np.int64), x.shape[1]
    offset, gain, half_range, worth = steps[0], steps[1], steps[2], steps[3]
    for first in range(0, len(x), len(whole) // dim):
        some = values[first * dim : first * dim + len(whole)]
        for i in range(len(some)):
            whole[i] = _nearest((some[i] - offset[i]) * gain[i], 1.0, half_range[i]) * worth[i]
        for row in range(len(some) // dim):
            for i in range(dim):
                rows[np.uint64(first + row), i] = whole[np.uint64(row * dim + i)]
