"""Array types, and checks on the arrays that callers hand in."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import InputError

Floats = NDArray[np.float64]
# int32 or int64 where that is exact, else Python integers in an object array.
Integers = NDArray[Any]

_VALUES_AT_ONCE = 1 << 22


def finite(what: str, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite numbers.")
    return array


def signed_integers(what: str, values: ArrayLike, bits: int) -> NDArray[np.int64]:
    """Return values as int64, if they are integers that fit in so many bits."""
    array = np.asarray(values)
    if not (array.dtype.kind in "iu" or all(isinstance(value, Integral) for value in array.flat)):
        raise InputError(f"{what} must be integers: quantise real numbers first.")
    if array.size and not -(1 << (bits - 1)) <= int(array.min()) <= int(array.max()) < 1 << (bits - 1):
        raise InputError(f"{what} must fit in {bits} signed bits.")
    return array.astype(np.int64, copy=False)


def labels(values: ArrayLike) -> NDArray[np.int8]:
    array = np.asarray(values)
    if not ((array == 1) | (array == 0) | (array == -1)).all():
        raise InputError("Of two classes, labels must be +1 or -1, or the class numbers 1 and 0.")
    return np.where(array == 1, np.int8(1), np.int8(-1))


def class_indices(values: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0):
        raise InputError("With three classes or more, labels must be class numbers, from 0.")
    return array.astype(np.int64, copy=False)


def signs(values: ArrayLike, classes: int) -> NDArray[np.int8]:
    """y for each classifier. With more than two classes, they are a new last axis."""
    if classes == 2:
        return labels(values)
    return np.where(class_indices(values)[..., None] == np.arange(classes), np.int8(1), np.int8(-1))


def checked_labels(values: ArrayLike, classes: int) -> NDArray[np.int64]:
    """The `class_numbers` of labels that a core can take."""
    return class_numbers(labels(values) if classes == 2 else class_indices(values), classes)


def class_numbers(values: ArrayLike, classes: int) -> NDArray[np.int64]:
    """Each label as a class from 0. Of two classes -1 is the first, and all labels that name no class become K."""
    return np.asarray(np.minimum(np.maximum(values, 0), classes), np.int64)


def decide(scores: NDArray[Any], classes: int) -> NDArray[np.int64]:
    """The sign, with +1 on a tie. With more than two classes, the lowest class of those with the largest score."""
    return np.where(scores >= 0, 1, -1) if classes == 2 else np.asarray(scores.argmax(axis=-1), np.int64)


def class_count(weights: NDArray[Any]) -> int:
    """K, for the weights of one run."""
    return 2 if weights.ndim == 1 else len(weights)


def float_predictions(weights: Floats, x: Floats) -> NDArray[np.int64]:
    """The labels that real weights, bias last, give the rows."""
    return decide(x @ weights[..., :-1].T + weights[..., -1], class_count(weights))


def row_slices(rows: int, width: int) -> list[slice]:
    """Parts that keep an array with so many values for each row small."""
    step = _VALUES_AT_ONCE // width + 1
    return [slice(start, start + step) for start in range(0, rows, step)]


def row_scores(weights: NDArray[Any], samples: NDArray[Any], classes: int) -> NDArray[Any]:
    """Runs come first, then rows, then classes, as far as there are any."""
    if classes == 2:
        return np.asarray(weights @ samples.T)
    # One product for all runs is several times faster than one for each.
    scores = np.tensordot(weights, samples, axes=(-1, -1))
    return np.moveaxis(scores, weights.ndim - 2, -1)


def with_bias(features: NDArray[Any], dim: int, one: ArrayLike, dtype: Any) -> NDArray[Any]:
    """Append the bias's constant feature."""
    if features.shape[-1:] != (dim,):
        raise InputError(f"A sample must have {dim} features, but the array's shape is {features.shape}.")
    extended = np.empty((*features.shape[:-1], dim + 1), dtype)
    extended[..., :-1] = features
    extended[..., -1] = one
    return extended


def visits(order: ArrayLike | None, rows: NDArray[Any], row_labels: ArrayLike) -> NDArray[np.intp]:
    """The row numbers that training goes through."""
    if rows.ndim != 2 or np.shape(row_labels) != rows.shape[:1]:
        raise InputError("Training needs a matrix of rows, and one label for each row.")
    if order is None:
        return np.arange(len(rows))
    numbers = np.asarray(order, dtype=np.intp)
    if numbers.size and not -len(rows) <= numbers.min() <= numbers.max() < len(rows):  # compiled code does not check
        raise IndexError(f"The order names a row that is not among the {len(rows):,}.")
    return numbers


def linear_model(weights: ArrayLike, x: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """w, b and a matrix of rows, from weights as (D + 1,) or (K, D + 1) with the bias last, and one row or many."""
    given, rows = finite("Weights", weights), np.atleast_2d(finite("Features", x))
    if rows.ndim != 2 or not rows.size or given.shape[-1:] != (rows.shape[1] + 1,):
        raise InputError(f"Rows of shape {rows.shape} need one weight for each feature, and the bias last.")
    if given.ndim > 1 and (given.ndim > 2 or len(given) < 3):
        raise InputError("Weights must be one vector for two classes, or one row for each of three or more.")
    return given[..., :-1], given[..., -1], rows


def pair_distances(w: Floats) -> Floats:
    """‖w_j - w_k‖² for each two classes, as (K, K)."""
    return np.array([((w - own) ** 2).sum(axis=1) for own in w])
