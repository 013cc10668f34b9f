"""Array types, labels and scores, and checks on the arrays that callers hand in."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import InputError

Floats = NDArray[np.float64]
# int32 or int64 where that is exact, else Python integers in an object array.
Integers = NDArray[Any]
Labels = NDArray[np.int64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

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


def sized(samples: NDArray[Any], dim: int) -> NDArray[Any]:
    """Return one sample or many, if each has so many features."""
    if samples.shape[-1:] != (dim,):
        raise InputError(f"A sample must have {dim} features, but the array's shape is {samples.shape}.")
    return samples


def checked_labels(values: ArrayLike, classes: int) -> Labels:
    """The `class_numbers` of labels that a core can take."""
    array = np.asarray(values)
    if classes == 2 and not ((array == 1) | (array == 0) | (array == -1)).all():
        raise InputError("Of two classes, labels must be +1 or -1, or the class numbers 1 and 0.")
    if classes > 2 and array.size and (array.dtype.kind not in "iu" or array.min() < 0):
        raise InputError("With three classes or more, labels must be class numbers, from 0.")
    return class_numbers(array.astype(np.int64, copy=False), classes)


def class_numbers(values: ArrayLike, classes: int) -> Labels:
    """Each label as a class from 0. Of two classes -1 is the first, and all labels that name no class become K."""
    return np.asarray(np.minimum(np.maximum(values, 0), classes), np.int64)


def core_labels(numbers: NDArray[Any], classes: int) -> NDArray[Any]:
    """Class numbers as the paper has them, which is +1 and -1 of two classes."""
    return 2 * numbers - 1 if classes == 2 else numbers


def signs(values: ArrayLike, classes: int) -> NDArray[np.int8]:
    """y for each classifier. With more than two classes, they are a new last axis."""
    numbers = checked_labels(values, classes)
    return np.where(numbers == 1 if classes == 2 else numbers[..., None] == np.arange(classes), np.int8(1), np.int8(-1))


def decide(scores: NDArray[Any], classes: int) -> Labels:
    """The lowest class of those with the largest score. Of two classes, the second unless the score is negative."""
    return np.asarray(scores >= 0 if classes == 2 else scores.argmax(axis=-1), np.int64)


def class_count(weights: NDArray[Any]) -> int:
    """K, for the weights of one run: a row for each classifier, or the one classifier's alone."""
    return max(len(np.atleast_2d(weights)), 2)


def class_rows(weights: Floats) -> Floats:
    """A row for each class, so that the largest score wins. Of two, the first has the negative of the second's."""
    rows = np.atleast_2d(weights)
    return rows if len(rows) > 1 else np.vstack([-rows, rows])


def float_predictions(weights: Floats, x: Floats) -> Labels:
    """The class numbers that real weights, bias last, give the rows."""
    weights = weights.ravel() if (classes := class_count(weights)) == 2 else weights
    return decide(x @ weights[..., :-1].T + weights[..., -1], classes)


def pairwise_distances(rows: Floats, centres: Floats) -> Floats:
    """‖row - centre‖², with the centres on the last axis."""
    return np.asarray(np.vecdot(rows, rows)[..., None] - 2 * rows @ centres.T + np.vecdot(centres, centres))


def row_slices(rows: int, width: int) -> list[slice]:
    """Parts that keep an array with so many values for each row small."""
    step = _VALUES_AT_ONCE // width + 1
    return [slice(start, start + step) for start in range(0, rows, step)]


def with_bias(features: NDArray[Any], one: ArrayLike, dtype: Any) -> NDArray[Any]:
    """Append the bias's constant feature."""
    extended = np.empty((*features.shape[:-1], features.shape[-1] + 1), dtype)
    extended[..., :-1] = features
    extended[..., -1] = one
    return extended


def row_labels(rows: NDArray[Any], values: ArrayLike, classes: int) -> Labels:
    """The `checked_labels` of a matrix of rows."""
    if rows.ndim != 2 or np.shape(values) != rows.shape[:1]:
        raise InputError("Training needs a matrix of rows, and one label for each row.")
    return checked_labels(values, classes)


def visits(order: ArrayLike | None, rows: int, runs: int) -> NDArray[np.intp]:
    """The row numbers that training goes through, as (runs, steps), or as (1, steps) if all runs share them."""
    if order is None:
        return np.arange(rows)[None]
    numbers = np.array(np.atleast_2d(np.asarray(order, dtype=np.intp).T), order="C")
    if numbers.size and not -rows <= numbers.min() <= numbers.max() < rows:  # compiled code does not check
        raise IndexError(f"The order names a row that is not among the {rows:,}.")
    if len(numbers) not in (1, runs):
        raise InputError(f"The order has {len(numbers)} columns for {runs} runs.")
    return numbers
