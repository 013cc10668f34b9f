"""Rows that no straight line separates."""

import numpy as np


def rings(count, classes=2, seed=0):
    """Points in a square, labelled by the ring around its middle that they lie in, with a gap between the rings."""
    x = np.random.default_rng(seed).uniform(-1, 1, (4 * count, 2))
    place = np.minimum(np.vecdot(x, x) * classes / 1.2, classes - 0.5)
    kept = np.flatnonzero(np.abs(place - np.rint(place).clip(1, None)) > 0.12)[:count]
    return x[kept], place[kept].astype(int)
