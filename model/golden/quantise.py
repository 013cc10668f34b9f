"""Between real numbers and the core's integers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design, InputError

from .arrays import Floats, finite


def quantise(values: ArrayLike, bits: int, int_bits: int = 0) -> NDArray[np.int64]:
    """Round to nearest, ties upward, then saturate. Exact up to 53 bits."""
    limit = 2.0**int_bits
    units = np.clip(finite("Values to quantise", values), -limit, limit) * 2.0 ** (bits - 1 - int_bits)
    whole = np.floor(units)
    # floor(units + 0.5) would round the sum, and so take the float just below a tie upward.
    nearest = whole.astype(np.int64) + (units >= whole + 0.5)
    return np.asarray(np.minimum(nearest, (1 << (bits - 1)) - 1))


def quantise_features(design: Design, x: ArrayLike) -> NDArray[np.int64]:
    """The integers X for features that are scaled to [-1, 1].

    For a frozen core each is rounded to its `feature_bits`. A core that learns gets all bits, and drops the low ones.
    """
    if design.feature_bits is None or design.learns:
        return quantise(x, design.bx)
    values, kept = finite("Values to quantise", x), np.array(design.feature_bits)
    if values.shape[-1:] != kept.shape:
        raise InputError(f"A sample must have {design.dim} features, but the array's shape is {values.shape}.")
    features = np.zeros(values.shape, np.int64)
    for bits in set(design.feature_bits) - {0}:
        features[..., kept == bits] = quantise(values[..., kept == bits], bits) << (design.bx - bits)
    return features


def quantise_weights(design: Design, weights: ArrayLike) -> NDArray[np.int64]:
    """The integers W to load for real weights, rounded so that the classifier's truncation adds no error.

    With a guard, the bits that the classifier does not see start half-way, so that no small step changes what it sees.
    """
    unseen = design.bw - design.classifier_bits
    stored = quantise(weights, design.classifier_bits, design.int_bits) << unseen
    if design.guard:
        stored += (1 << unseen) >> 1
    return stored if design.feature_bits is None else stored * np.array(design.has_weight)


def real_weights(design: Design, weights: ArrayLike) -> Floats:
    """What stored weights are worth."""
    return np.asarray(np.asarray(weights, dtype=np.float64) * 2.0 ** (design.int_bits + 1 - design.bw))
