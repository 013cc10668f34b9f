"""Checks on what users hand to the estimators."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from svmgen.spec import InputError

from .rows import Floats, Indices


class WeightedLabels(NamedTuple):
    """`labels` index `classes`, which leave out any class whose rows all have a sample weight of zero."""

    classes: NDArray[Any]
    labels: Indices
    sample_weights: Floats
    class_weights: Floats


def checked_number(name: str, value: Any, above: float = 0, kind: Any = Real) -> Any:
    if not (isinstance(value, kind) and above < value < math.inf):
        wanted = "a whole number" if kind is Integral else "a finite number"
        raise InputError(f"{name} must be {wanted}{f' above {above}' * math.isfinite(above)}, not {value!r}.")
    return int(value) if kind is Integral else float(value)


def weighted_labels(given: ArrayLike, sample_weight: ArrayLike | None, class_weight: Any) -> WeightedLabels:
    y = np.asarray(given)
    if y.dtype.kind not in "biu" or 2 * len(_distinct(y)) > len(y):  # else it has nothing to refuse or warn of
        check_classification_targets(given)
    weights = np.ones(len(y)) if sample_weight is None else _sample_weights(sample_weight, len(y))
    used = weights > 0
    classes = _distinct(y[used])
    if len(classes) < 2:
        raise InputError("Training needs rows of two classes, and these have only one class.")
    class_weights = np.ones(len(classes))
    if class_weight is not None:
        class_weights = compute_class_weight(class_weight, classes=classes, y=y[used], sample_weight=weights[used])
        if not (np.isfinite(class_weights).all() and class_weights.min() >= 0):
            raise InputError("Class weights must be finite, and none may be negative.")
    return WeightedLabels(classes, np.searchsorted(classes, y).clip(max=len(classes) - 1), weights, class_weights)


def _distinct(y: NDArray[Any]) -> NDArray[Any]:
    """`np.unique`, which takes several times as long for many rows of few numbers."""
    if y.dtype.kind not in "biuf":
        return np.unique(y)
    ordered = np.sort(y)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _sample_weights(given: ArrayLike, rows: int) -> Floats:
    if isinstance(given, Real):
        given = np.full(rows, given)
    weights: Floats = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have the shape ({rows},), not {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise InputError("No sample weight may be negative, and not all weights may be zero.")
    return weights
