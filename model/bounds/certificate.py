"""A worst-case guarantee for each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden import quantise_weights, real_weights
from svmgen.model.golden.arrays import Floats, class_count, class_indices, labels, linear_model, row_slices
from svmgen.spec import Design, InputError


def certified_rows(
    design: Design | Sequence[Design], weights: ArrayLike, x: ArrayLike, y: ArrayLike
) -> NDArray[np.bool_]:
    """Which rows the core is sure to label y, with these real weights loaded, however each feature's rounding falls.

    The weights are quantised as for loading, saturation included, so only the features' errors are unknown.
    Of three or more classes, y must beat every other. Several designs with the same B_X give a row of answers each.
    """
    designs = [design] if isinstance(design, Design) else design
    w, _, rows = linear_model(weights, x)
    classes, dim = class_count(w), rows.shape[1]
    if {(each.dim, each.classes, each.bx) for each in designs} != {(dim, classes, designs[0].bx)}:
        raise InputError(f"The designs must have {dim} features and {classes} classes, and agree in bx.")
    loaded = np.array([real_weights(each, quantise_weights(each, weights)) for each in designs])
    if classes == 2:
        sure = _stays_positive(loaded, rows, labels(y), designs[0].bx)
    else:
        sure, wanted = np.zeros((len(designs), len(rows)), bool), np.broadcast_to(class_indices(y), len(rows))
        for own in range(classes):
            # Quantised weights have 32 bits at most, so their differences are exact.
            leads = (loaded[:, [own]] - np.delete(loaded, own, axis=1)).reshape(-1, dim + 1)
            its_rows = np.flatnonzero(wanted == own)
            for part in row_slices(len(its_rows), len(leads) + dim):
                ahead = _stays_positive(leads, rows[its_rows[part]], 1, designs[0].bx)
                sure[:, its_rows[part]] = ahead.reshape(len(designs), classes - 1, -1).all(axis=1)
    return sure[0] if isinstance(design, Design) else sure


def _stays_positive(weights: Floats, rows: Floats, sign: NDArray[np.int8] | int, bx: int) -> NDArray[np.bool_]:
    w, bias = weights[:, :-1], weights[:, -1:]
    step = 2.0 ** (1 - bx)
    # A feature is off by half a step at most, unless it saturates, as +1 always does.
    errors = np.maximum(np.maximum(rows - (1 - step), -1 - rows), step / 2)
    # The sums below are rounded themselves, and a guarantee must allow for that too.
    rounding = 2 * (rows.shape[1] + 2) * np.finfo(float).eps
    errors += rounding * (np.abs(rows) + errors)
    return np.asarray(sign * (w @ rows.T + bias) > np.abs(w) @ errors.T + rounding * np.abs(bias))
