"""The kernel front end of docs/core/kernel.md."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design, InputError

from .arrays import Floats, row_slices, signed_integers
from .quantise import quantise_features


def trained_centres(design: Design) -> NDArray[np.int64]:
    """The centres after reset, as (J, D). A linear core has none."""
    return np.array(design.kernel.centres if design.kernel else (), np.int64).reshape(-1, design.dim)


def squared_distances(design: Design, x: ArrayLike, centres: ArrayLike | None = None) -> NDArray[np.int64]:
    """d for one sample (D,) or for rows (n, D), with the centres on the last axis."""
    features = signed_integers("Features", x, design.bx)
    if not design.kernel or features.shape[-1:] != (design.dim,):
        raise InputError(f"A sample must have {design.dim} features, but the array's shape is {features.shape}.")
    given = trained_centres(design) if centres is None else np.asarray(centres, np.int64)
    # Doubles hold these sums exactly, and are multiplied far faster than integers.
    rows, placed = features.astype(np.float64), (given << (design.bx - design.kernel.centre_bits)).astype(np.float64)
    return np.asarray(np.vecdot(rows, rows)[..., None] - 2 * rows @ placed.T + np.vecdot(placed, placed), np.int64)


def learner_features(design: Design, x: ArrayLike, centres: ArrayLike | None = None) -> NDArray[np.int64]:
    """The integers that the weights multiply: the kernel values, or in a linear core the features themselves."""
    features = signed_integers("Features", x, design.bx)
    if not (kernel := design.kernel):
        return features
    table = np.array(kernel.table, np.int64)

    def values(rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return table.take(squared_distances(design, rows, centres) >> kernel.shift, mode="clip")

    if features.ndim < 2 or not len(features):
        return values(features)
    return np.concatenate([values(features[part]) for part in row_slices(len(features), kernel.vectors + design.dim)])


def real_learner_features(design: Design, scaled: Floats) -> Floats:
    """The same as real numbers in [-1, 1], from scaled features. A linear core's are not rounded."""
    if not design.kernel:
        return scaled
    return np.asarray(learner_features(design, quantise_features(design, scaled)) / 2 ** (design.learner_bx - 1))
