"""Between real numbers and the core's integers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design

from .arrays import Floats, finite, sized


def nearest(values: Any, limit: Any, half_range: Any) -> Any:
    """Whole numbers, for which `half_range` stands for `limit`: round to nearest, ties upward, then saturate."""
    units = np.minimum(np.maximum(values, -limit), limit) * (half_range / limit)
    whole = np.floor(units)
    # floor(units + 0.5) would round the sum, and so take the float just below a tie upward.
    return np.minimum(whole + (units >= whole + 0.5), half_range - 1)


def quantise(values: ArrayLike, bits: int, int_bits: int = 0) -> NDArray[np.int64]:
    """Exact up to 53 bits."""
    return np.asarray(nearest(finite("Values to quantise", values), 2.0**int_bits, 2.0 ** (bits - 1)), np.int64)


def _rounds_each(design: Design) -> bool:
    return design.feature_bits is not None and not design.learns and not design.window


def feature_grid(design: Design) -> tuple[Floats, Floats]:
    """For each feature, the `half_range` that it is rounded to, and what one unit of that is worth in X.

    A frozen core's features are rounded to their `feature_bits`. One that learns gets all bits, and drops the low.
    """
    bits = np.array(design.feature_bits if _rounds_each(design) else (design.bx,) * design.dim)
    return 2.0 ** (bits - 1), 2.0 ** (design.bx - bits) * (bits > 0)


def quantise_features(design: Design, x: ArrayLike) -> NDArray[np.int64]:
    """The integers X for features that are scaled to [-1, 1]. A frozen core's are rounded to their `feature_bits`."""
    if not _rounds_each(design):
        return quantise(x, design.bx)
    values, (half_range, worth) = finite("Values to quantise", x), feature_grid(design)
    return np.asarray(nearest(sized(values, design.dim), 1.0, half_range) * worth, np.int64)


def quantise_weights(design: Design, weights: ArrayLike) -> NDArray[np.int64]:
    """The integers W to load for real weights, rounded so that the classifier's truncation adds no error.

    With a guard, the bits that the classifier does not see start half-way, so that no small step changes what it sees.
    """
    unseen = design.bw - design.classifier_bits
    stored = quantise(weights, design.classifier_bits, design.int_bits) << unseen
    if design.guard:
        stored += (1 << unseen) >> 1
    if design.tables:
        return np.where(np.squeeze(design.weight_places), stored, 0)
    return stored if design.feature_bits is None else stored * np.array(design.has_weight)


def real_weights(design: Design, weights: ArrayLike) -> Floats:
    """What stored weights are worth."""
    return np.asarray(np.asarray(weights, dtype=np.float64) * 2.0 ** (design.int_bits + 1 - design.bw))
