"""A worst-case guarantee for each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden import quantise_weights, real_weights
from svmgen.model.golden.arrays import labels, linear_model
from svmgen.spec import Design, InputError


def certified_rows(
    design: Design | Sequence[Design], weights: ArrayLike, x: ArrayLike, y: ArrayLike
) -> NDArray[np.bool_]:
    """Which rows the core is sure to label y, with these real weights loaded, however each feature's rounding falls.

    The weights are quantised as for loading, saturation included, so only the features' errors are unknown.
    Several designs with the same B_X give one row of answers each.
    """
    designs = [design] if isinstance(design, Design) else design
    rows = linear_model(weights, x)[2]
    if len({(each.dim, each.bx) for each in designs}) != 1 or designs[0].dim != rows.shape[1]:
        raise InputError(f"The designs must have {rows.shape[1]} features, as the rows do, and agree in bx.")
    loaded = np.array([real_weights(each, quantise_weights(each, weights)) for each in designs])
    w, bias = loaded[:, :-1], loaded[:, -1:]
    step = 2.0 ** (1 - designs[0].bx)
    # A feature is off by half a step at most, unless it saturates, as +1 always does.
    errors = np.maximum(np.maximum(rows - (1 - step), -1 - rows), step / 2)
    # The sums below are rounded themselves, and a guarantee must allow for that too.
    rounding = 2 * (rows.shape[1] + 2) * np.finfo(float).eps
    errors += rounding * (np.abs(rows) + errors)
    sure: NDArray[np.bool_] = labels(y) * (w @ rows.T + bias) > np.abs(w) @ errors.T + rounding * np.abs(bias)
    return sure[0] if isinstance(design, Design) else sure
