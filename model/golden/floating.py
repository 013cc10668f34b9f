"""SVM-SGD in floating point."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec.design import MAX_CLASSES, MAX_DIM
from svmgen.spec.options import DECAYS
from svmgen.util.errors import one_of, whole_number

from .arrays import Floats, core_labels, decide, finite, row_labels, signs, sized, visits, with_bias


class FloatSVM:
    """Equation (4) of the paper, for one run or for many independent runs at once.

    `gamma` and `lambda_` are numbers, or hold one for each run. The methods are shaped as those of `FixedPointSVM`.
    `class_weights` holds a factor on the step for each class, or a row of them for each run. `decay` is as in `Design`.

    Attributes:
        weights: w with the bias b last, as (D + 1,) or, with three classes or more, (K, D + 1). Runs come first.
    """

    def __init__(
        self,
        dim: int,
        gamma: ArrayLike = 2**-5,
        lambda_: ArrayLike = 1.0,
        runs: int | None = None,
        *,
        classes: int = 2,
        class_weights: ArrayLike | None = None,
        decay: str = "always",
    ) -> None:
        one_of("decay", decay, DECAYS)
        self._always_decays = decay == "always"
        self._dim = whole_number("dim", dim, 1, MAX_DIM)
        self._classes = whole_number("classes", classes, 2, MAX_CLASSES)
        self._gamma, self._lambda = finite("gamma", gamma), finite("lambda", lambda_)
        shape = np.broadcast_shapes(self._gamma.shape, self._lambda.shape, () if runs is None else (runs,))
        self.weights: Floats = np.zeros((*shape, dim + 1) if classes == 2 else (*shape, classes, dim + 1))
        factors = np.ones((*shape, classes + 1))  # the last column is for the labels that name no class
        factors[..., :-1] = 1 if class_weights is None else finite("class_weights", class_weights)
        self._rates = (self._gamma[..., None] * factors).reshape(-1, classes + 1)
        self._decays = np.broadcast_to(1.0 - self._gamma * self._lambda, shape).ravel()

    def score(self, x: ArrayLike) -> Floats:
        """wᵀx + b. Runs come first, then rows, then classes, as far as there are any."""
        if self._classes == 2:
            return np.asarray(self.weights @ self._samples(x).T)
        # One product for all runs is several times faster than one for each.
        return np.moveaxis(np.tensordot(self.weights, self._samples(x), axes=(-1, -1)), self.weights.ndim - 2, -1)

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """Equation (2), with +1 on a tie, or the lowest class of those with the largest score."""
        return np.asarray(core_labels(self.classify(x), self._classes))

    def classify(self, x: ArrayLike) -> NDArray[np.int64]:
        """The class number of each sample."""
        return decide(self.score(x), self._classes)

    def loss(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The mean of equation (3) over the rows and the classifiers. Equation (4) descends half of its λ term."""
        hinge = np.maximum(0.0, 1.0 - signs(y, self._classes) * self.score(x))
        squares = (self.weights**2).sum(axis=-1)
        if self._classes > 2:
            hinge, squares = hinge.mean(axis=-1), squares.mean(axis=-1)
        return np.asarray(self._lambda * squares + hinge.mean(axis=-1))

    def fit(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None = None) -> Self:
        """Go on training on rows (n, D), once through or by `order`: row numbers as (steps,) or (steps, runs)."""
        from ..lanes import from_lanes, lane_count, to_lanes  # which load Numba
        from .rule import descend

        rows, runs = self._samples(x), len(self._decays)
        labels, orders = row_labels(rows, y, self._classes), visits(order, len(rows), runs)
        arrays = np.reshape(self.weights, (runs, -1, self._dim + 1)), self._rates, self._decays
        # A run with an order of its own fills all lanes of a vector.
        copies = 1 if len(orders) == 1 else lane_count(np.float64)
        weights, rates, decays = (to_lanes(each.repeat(copies, axis=0), np.float64) for each in arrays)
        descend(weights, rates, decays, self._always_decays, rows, labels, orders)
        self.weights = from_lanes(weights, np.float64)[: runs * copies : copies].reshape(self.weights.shape)
        return self

    def _samples(self, x: ArrayLike) -> Floats:
        return with_bias(sized(finite("Features", x), self._dim), 1.0, np.float64)
