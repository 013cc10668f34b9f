"""From a sensor's readings back to its counts: the step of each channel, and the bits that hold them."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec.window import MAX_SAMPLE_BITS

Counts = NDArray[np.int16]

FREE_BITS = 12  # for readings that lie on no step
_OFF_STEP = 0.1  # how far printing may have moved a reading, in steps


def find_step(readings: Floats) -> tuple[float, int]:
    """What one count of a channel is worth, and the signed bits of its counts."""
    values = pd.unique(readings)
    values = np.sort(values[~np.isnan(values)])
    if not values.any():
        return 1.0, 2
    step: float | None
    if (values == np.rint(values)).all() and np.abs(values).max() < 2**53:
        step = 1.0 if _bits(values, 1) <= MAX_SAMPLE_BITS else float(np.gcd.reduce(values.astype(np.int64)))
        while _bits(values, step) > MAX_SAMPLE_BITS:
            step *= 2
    elif (step := _fixed_step(values)) is None:
        peak = float(np.abs(values).max())
        bits = FREE_BITS if 4 * np.ptp(values) > peak else MAX_SAMPLE_BITS  # as for air pressure, far from zero
        least = max(peak / (2 ** (bits - 1) - 1), 1e-300)
        step = float(f"{least * 1.005:.3g}")  # three digits, and never rounded down
    return step, _bits(values, step)


def to_counts(readings: Floats, steps: Floats, bits: int) -> Counts:
    """The nearest counts, saturated. A missing reading gives zero."""
    top = 1 << (bits - 1)
    with np.errstate(over="ignore"):
        return np.asarray(np.nan_to_num(np.clip(np.rint(readings / steps), -top, top - 1)), np.int16)


def _bits(values: Floats, step: float) -> int:
    return max(2, max(round(values[-1] / step), -round(values[0] / step) - 1, 0).bit_length() + 1)


def _fixed_step(values: Floats) -> float | None:
    """The step of which all these sorted values are multiples, if there is one that needs few enough bits."""
    peak = float(np.abs(values).max())
    finest = peak / 2 ** (MAX_SAMPLE_BITS - 1)
    spaces = np.diff(values)
    spaces = spaces[spaces > finest / 2]  # nearer values are one, printed in two ways
    if not len(spaces) or len(values) > 2 ** (MAX_SAMPLE_BITS + 1) or finest < 1e-100:
        return None

    def error(step: float) -> float:
        return float(np.abs(values / step - np.rint(values / step)).max())

    step = float(spaces[spaces < 1.5 * spaces.min()].mean())
    for reach in 4.0 ** np.arange(2, 10):  # the small values settle the step well enough to count the larger ones
        near = values[np.abs(values) < reach * step]
        if (counts := np.rint(near / step)).any():
            step = float(counts @ near / (counts @ counts))
    # With few values, any step fits loosely by chance.
    allowed = min(_OFF_STEP if len(values) >= 20 else 1e-3, 1.5 * error(step) + 0.005)
    fitting = [each for digits in range(1, 13) if error(each := float(f"{step:.{digits}g}")) <= allowed]
    # Values that are far apart may still be printed to a few decimals.
    fitting += [each for power in range(0, math.floor(math.log10(finest)), -1) if error(each := 10.0**power) < 1e-6]
    return next((each for each in fitting if _bits(values, each) <= MAX_SAMPLE_BITS), None)
