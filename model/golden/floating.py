"""SVM-SGD in floating point."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec.design import MAX_DIM, whole_number

from .arrays import Floats, finite, labels, visits, with_bias


class FloatSVM:
    """Equation (4) of the paper, for one run or for many independent runs at once.

    `gamma` and `lambda_` are numbers, or hold one for each run. The methods are shaped as those of `FixedPointSVM`.

    Attributes:
        weights: w with the bias b last, as (D + 1,) or (runs, D + 1).
    """

    def __init__(self, dim: int, gamma: ArrayLike = 2**-5, lambda_: ArrayLike = 1.0, runs: int | None = None) -> None:
        self._dim = whole_number("dim", dim, 1, MAX_DIM)
        self._gamma, self._lambda = finite("gamma", gamma), finite("lambda", lambda_)
        shape = np.broadcast_shapes(self._gamma.shape, self._lambda.shape, () if runs is None else (runs,))
        self.weights: Floats = np.zeros((*shape, dim + 1))

    def score(self, x: ArrayLike) -> Floats:
        """wᵀx + b."""
        return np.asarray(self.weights @ self._samples(x).T)

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """Equation (2), with +1 on a tie."""
        return np.where(self.score(x) >= 0, 1, -1)

    def loss(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The mean of equation (3) over the rows. Equation (4) descends half of its λ term."""
        hinge = np.maximum(0.0, 1.0 - labels(y) * self.score(x)).mean(axis=-1)
        return np.asarray(self._lambda * (self.weights**2).sum(axis=-1) + hinge)

    def fit(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None = None) -> Self:
        """Go on training on rows (n, D), once through or by `order`: row numbers as (steps,) or (steps, runs)."""
        rows, row_labels = self._samples(x), labels(y)
        steps = visits(order, rows, row_labels)
        rows *= row_labels[:, None]
        decay = (1.0 - self._gamma * self._lambda)[..., None]
        for visit in steps:
            signed_sample = rows.take(visit, axis=0)
            step = self._gamma * (np.vecdot(self.weights, signed_sample) <= 1.0)
            self.weights *= decay
            self.weights += step[..., None] * signed_sample
        return self

    def _samples(self, x: ArrayLike) -> Floats:
        return with_bias(finite("Features", x), self._dim, 1.0, np.float64)
