"""The transistors' threshold voltage, which a technology file does not state."""

import numpy as np

from .file import Technology


def threshold_voltage(technology: Technology) -> float:
    """The voltage at which log(I_ON) rises half as steeply as it does far below the threshold.

    That is the usual definition by the ratio of transconductance to current. If the table ends before the slope has
    halved, all of it counts as below the threshold, and this is its highest voltage.
    """
    vdd = np.array(technology.vdd_v)
    slopes = np.diff(np.log10(technology.i_on_a)) / np.diff(vdd)
    steepest = max(slopes.max(), 1 / technology.s_v_per_decade)
    # A slope stands for the middle of its step, and the lowest voltage is taken to have the steepest.
    places, slopes = np.append(vdd[0], (vdd[1:] + vdd[:-1]) / 2), np.append(steepest, slopes)
    last = int(np.flatnonzero(slopes > steepest / 2)[-1])
    if last == len(slopes) - 1:
        return float(vdd[-1])
    return round(float(np.interp(steepest / 2, slopes[[last + 1, last]], places[[last + 1, last]])), 3)
