"""Class weights: from the labels that a user names, or from how common each class is."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.data import Dataset
from svmgen.model.data.layout import find_class
from svmgen.model.data.table import listed
from svmgen.spec import InputError
from svmgen.spec.design import MAX_CLASS_SHIFT

from .metric import Metric

Weights = tuple[int, ...]


def named_weights(given: Mapping[str, int], data: Dataset) -> Weights:
    """A weight for each class, from those of some labels."""
    found: dict[str, int] = {}
    for label, weight in given.items():
        if (name := find_class(label, data.classes, data.read_options.get("case") == "keep")) is None:
            raise InputError(f"--class-weight names {label!r}, which is not among the labels {listed(data.classes)}.")
        if found.setdefault(name, weight) != weight:
            raise InputError(f"--class-weight gives the label {name!r} two weights: keep one.")
    return tuple(found.get(name, 1) for name in data.classes)


def balanced_weights(sizes: ArrayLike, power: float = 1.0) -> Weights:
    """The powers of two that come nearest to making all classes count alike. `power` goes less far, or further."""
    rows = np.maximum(sizes, 1)
    shifts = np.round(power * np.log2(rows.max() / rows)).clip(0, MAX_CLASS_SHIFT)
    return tuple(1 << int(shift) for shift in shifts)


def leaning(shift: int) -> Weights:
    """Of two classes, the weights by which +1 counts 2^shift times as much as -1."""
    return 1 << max(-shift, 0), 1 << max(shift, 0)


def weightings(sizes: ArrayLike, metric: Metric, adapts: bool) -> list[Weights]:
    """The class weights that a search tries in a guarded core, from those that favour a rare class least."""
    if metric.min_sensitivity is not None:
        return list(map(leaning, range(-2, MAX_CLASS_SHIFT + 1)))
    if metric.is_plain:
        powers = [0.0, 0.5] if adapts else [0.0]
    else:
        powers = [0.25, 0.5, 0.8, 1.0] if adapts else [0.5, 0.8, 1.0, 1.25]
    return list(dict.fromkeys(balanced_weights(sizes, power) for power in powers))
