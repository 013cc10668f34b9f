"""The golden model of the window front end of docs/core/window.md."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.spec.window import KINDS, LOG_BITS, WindowFeature, WindowFrontEnd
from svmgen.util.jit import inner, jit

from .arrays import Integers

_CODES = {kind: code for code, kind in enumerate(KINDS)}
_SUM, _MINIMUM, _MAXIMUM, _DEVIATION, _PEAK, _BAND, _CROSSINGS, _BELOW = map(
    _CODES.__getitem__, ("sum", "minimum", "maximum", "deviation", "peak", "band", "crossings", "below")
)


def totals(windows: NDArray[Any], features: Sequence[WindowFeature]) -> Integers:
    """For windows (n, N, C) of raw samples, what each feature has gathered at the end of each."""
    wanted = np.array([(_CODES[each.kind], each.channel, each.scale) for each in features], np.int64)
    found = np.empty((len(windows), len(features)), np.int64)
    _gather(np.require(windows, np.int16, ["C", "W"]), wanted, found)
    return found


def measured(windows: NDArray[Any], features: Sequence[WindowFeature]) -> Integers:
    """The same, with a logarithm in place of each magnitude."""
    found, magnitudes = totals(windows, features), [KINDS[each.kind].is_magnitude for each in features]
    found[:, magnitudes] = logarithm(found[:, magnitudes])
    return found


def logarithm(values: Integers) -> Integers:
    """The place of the leading one, and the bits just below it. Small values are kept whole."""
    lost = np.maximum(np.frexp(values)[1] - 1 - LOG_BITS, 0).astype(np.int64)
    return np.asarray((lost << LOG_BITS) + (values >> lost))


def scaled(window: WindowFrontEnd, values: Integers) -> Integers:
    """The outputs for measured values."""
    offsets, shifts = np.array([(each.offset, each.shift) for each in window.features]).T
    half = 1 << (window.output_bits - 1)
    return np.asarray(np.clip(((values - offsets) << np.maximum(-shifts, 0)) >> np.maximum(shifts, 0), -half, half - 1))


@jit
def _gather(windows: Any, wanted: Any, found: Any) -> None:
    x = np.empty(windows.shape[1], np.int64)
    for row in range(len(windows)):
        channel = -1
        for place in range(len(wanted)):
            if channel != wanted[place, 1]:
                channel = wanted[place, 1]
                for n in range(len(x)):
                    x[n] = windows[row, n, channel]
            found[row, place] = _total(x, wanted[place, 0], wanted[place, 2])


@inner
def _total(x: Any, kind: int, k: int) -> Any:
    total = 0
    if kind == _SUM:
        for value in x:
            total += value
    elif kind in (_MINIMUM, _MAXIMUM):
        total = x[0]
        for value in x:
            total = min(total, value) if kind == _MINIMUM else max(total, value)
    elif kind == _BAND:
        fast, slow = x[0] << k, x[0] << (k + 1)
        for value in x:
            total += abs((fast >> k) - (slow >> (k + 1)))
            fast, slow = fast + value - (fast >> k), slow + value - (slow >> (k + 1))
    elif kind in (_DEVIATION, _PEAK, _CROSSINGS, _BELOW):
        state, was_below = x[0] << k, False
        for value in x:
            distance = value - (state >> k)
            if kind == _DEVIATION:
                total += abs(distance)
            elif kind == _PEAK:
                total = max(total, abs(distance))
            else:
                total += (distance < 0) != (was_below and kind == _CROSSINGS)
            state, was_below = state + distance, distance < 0
    else:
        half = 1 << (k - 1)
        for start in range(0, len(x), 2 * half):
            difference = 0
            for n in range(start, start + half):
                difference += x[n] - x[n + half]
            total += abs(difference)
    return total
