"""SVM-SGD in floating point."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec.design import MAX_CLASSES, MAX_DIM, one_of, whole_number
from svmgen.spec.options import DECAYS

from .arrays import Floats, class_numbers, decide, finite, row_scores, signs, visits, with_bias
from .blocks import LEAST_DECAY, fit_in_blocks

_LEAST_SHARED_WEIGHTS = 2000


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
        self._class_weights = None
        if class_weights is not None and ((given := finite("class_weights", class_weights)) != 1).any():
            # The last column is for the labels that name no class.
            self._class_weights = np.ones((*shape, classes + 1))
            self._class_weights[..., :-1] = given

    def score(self, x: ArrayLike) -> Floats:
        """wᵀx + b."""
        return row_scores(self.weights, self._samples(x), self._classes)

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """Equation (2), with +1 on a tie, or the lowest class of those with the largest score."""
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
        rows, row_signs = self._samples(x), signs(y, self._classes).astype(np.float64)
        steps, numbers = visits(order, rows, y), class_numbers(y, self._classes)
        rates, decay = self._gamma, (1.0 - self._gamma * self._lambda)[..., None]
        plain = self._always_decays and self._class_weights is None
        if self._classes > 2:
            if plain and decay.min() >= LEAST_DECAY and self._fit_in_blocks(rows, row_signs, steps):
                return self
            rows, decay = rows[:, None], decay[..., None]
        runs = tuple(np.indices(self.weights.shape[: -1 - (self._classes > 2)]))
        for visit in steps:
            sample, sign = rows.take(visit, axis=0), row_signs.take(visit, axis=0)
            if self._class_weights is not None:
                rates = self._gamma * self._class_weights[*runs, numbers[visit]]
            inside_margin = sign * np.vecdot(self.weights, sample) <= 1.0
            step = (rates[..., None] if self._classes > 2 else rates) * sign * inside_margin
            self.weights *= decay if self._always_decays else np.where(inside_margin[..., None], decay, 1.0)
            self.weights += step[..., None] * sample
        return self

    def _fit_in_blocks(self, rows: Floats, row_signs: Floats, steps: NDArray[np.intp]) -> bool:
        """Train the runs that share an order together, unless they are too few for that to pay."""
        shape = self.weights.shape[:-2]
        if len(shape) != 1 or steps.shape[1:] not in ((), shape):
            return False
        orders = steps.T if steps.ndim == 2 else np.broadcast_to(steps, (*shape, len(steps)))
        groups: dict[bytes, list[int]] = {}
        for run, order in enumerate(orders):
            groups.setdefault(order.tobytes(), []).append(run)
        if self.weights.size < _LEAST_SHARED_WEIGHTS * len(groups):
            return False
        gamma, decay = (np.broadcast_to(each, shape) for each in (self._gamma, 1.0 - self._gamma * self._lambda))
        for runs in groups.values():
            order = orders[runs[0]]
            self.weights[runs] = fit_in_blocks(self.weights[runs], gamma[runs], decay[runs], rows, row_signs, order)
        return True

    def _samples(self, x: ArrayLike) -> Floats:
        return with_bias(finite("Features", x), self._dim, 1.0, np.float64)
