"""A logistic model of the training rows. It says how likely each label was, and which features can go first."""

import itertools
import warnings
from typing import Any

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats
from svmgen.model.golden.quantise import quantise

from .evaluator import Chances, Evaluator
from .metric import Rows

_LEAST_ROWS, _MOST_ROWS = 1000, 5000
_WORK = 2_000_000  # the rows of a fit, times its weights
_COSTS = [4.0**power for power in range(-2, 5)]
_HALF_TRUST_ROWS = 1500  # with so many training rows, the model's chances count as much as the labels
_LEAST_TRUST = 0.05
_GRID = 256  # chances are multiples of its inverse, so that their sums are exact on every machine


class LogisticModel:
    """Fits the model, with the scaling and regularisation that predicts validation rows best."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, folds = evaluator, evaluator.folds()
        affordable = np.clip(_WORK // (evaluator.classes * evaluator.data.dim), _LEAST_ROWS, _MOST_ROWS)
        rows = self._rows = folds.rows[:: len(folds.rows) // affordable + 1]
        held_out = [np.isin(rows, each) for each in folds.validation]

        def surprise(scaler: Scaler, cost: float) -> float:
            return sum(self._surprise(scaler, cost, rows[~each], rows[each]) for each in held_out)

        import sklearn.linear_model  # noqa: F401 (the limit below must find its BLAS)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # these fits are so small that more threads would only wait for one another
            self._scaler, cost = min(itertools.product(evaluator.scalers, _COSTS), key=lambda each: surprise(*each))
            self._model = self._fitted(self._scaler, cost, rows)

    def chances(self) -> Chances | None:
        """None where the rows are so many that their labels alone are sure enough."""
        evaluator = self._evaluator
        trust = 1 / (1 + (len(evaluator.y) / _HALF_TRUST_ROWS) ** 2)
        if trust < _LEAST_TRUST or self._model is None:
            return None
        labels = np.eye(evaluator.classes)[evaluator.y]
        mixed = (1 - trust) * labels + trust * self._probabilities(self._scaler, self._model, np.arange(len(labels)))
        return Chances(np.round(mixed * _GRID) / _GRID)

    def features(self, scaler: Scaler) -> "FeatureOrder":
        """How the features rank when they are scaled in this way."""
        rows = self._rows
        x, chances = scaler.transform(self._evaluator.x[rows]), self._probabilities(self._scaler, self._model, rows)
        scores = np.log(np.maximum(chances, 1e-30))
        # Only rows whose class is in doubt can change their prediction.
        doubt = (chances * (1 - chances)).sum(axis=1) * self._evaluator.metric.row_weights(
            self._evaluator.y[rows], chances.shape[1]
        )
        return FeatureOrder(x, scores - scores.mean(axis=1, keepdims=True), doubt + 0.01 * doubt.mean() + 1e-12)

    def _fitted(self, scaler: Scaler, cost: float, rows: Rows) -> Any:
        from sklearn.linear_model import LogisticRegression

        y = self._evaluator.y[rows]
        if len(np.unique(y)) < 2:
            return None
        with warnings.catch_warnings(action="ignore"):  # it need not converge to rank features
            return LogisticRegression(C=cost, max_iter=200).fit(scaler.transform(self._evaluator.x[rows]), y)

    def _probabilities(self, scaler: Scaler, model: Any, rows: Rows) -> Floats:
        classes = self._evaluator.classes
        if model is None or not len(rows):
            return np.full((len(rows), classes), 1 / classes)
        chances = np.zeros((len(rows), classes))
        chances[:, model.classes_] = model.predict_proba(scaler.transform(self._evaluator.x[rows]))
        return chances

    def _surprise(self, scaler: Scaler, cost: float, fitting: Rows, judged: Rows) -> float:
        chances, y = self._probabilities(scaler, self._fitted(scaler, cost, fitting), judged), self._evaluator.y[judged]
        return float(-np.log(chances[np.arange(len(y)), y] + 1e-9).sum())


class FeatureOrder:
    """Drops features one by one: each time the one whose part of the scores the others can best take over."""

    def __init__(self, x: Floats, scores: Floats, row_weights: Floats) -> None:
        shares = row_weights / row_weights.sum()
        self._x, self._shares, centred = x, shares, x - shares @ x
        gram = (centred.T * shares) @ centred
        # The ridge keeps features that nearly repeat one another from taking huge weights of opposite sign.
        inverse = np.linalg.inv(gram + (0.01 * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram)))
        weights, left = inverse @ (centred.T * shares) @ scores, np.ones(len(gram), bool)
        self._sizes: dict[int, Floats] = {}
        for count in range(len(gram), 0, -1):
            self._sizes[count] = np.where(left, (weights**2).sum(axis=1), -1)
            drop = int(np.where(left, self._sizes[count] / np.maximum(np.diag(inverse), 1e-30), np.inf).argmin())
            column = inverse[:, drop] / inverse[drop, drop]
            weights, left[drop] = weights - np.outer(column, weights[drop]), False
            inverse -= np.outer(column, inverse[drop])
        self._noise: dict[int, Floats] = {}

    def bits(self, kept: int, bx: int, slack: float) -> tuple[int, ...]:
        """The fewest bits at which no kept feature adds more than `slack` times the noise of the noisiest at B_X."""
        sizes = self._sizes[kept]
        noise = self._lost(bx) * np.maximum(sizes, 0)
        enough = noise <= np.maximum(slack * noise[-1].max(), noise[-1]) * (1 + 1e-6) + 1e-12
        return tuple(np.where(sizes < 0, 0, enough.argmax(axis=0) + 1).tolist())

    def _lost(self, bx: int) -> Floats:
        """By bits from 1 and by feature, the variance that its top bits do not explain. Few values need few bits."""
        if bx not in self._noise:
            whole, shares = quantise(self._x, bx), self._shares
            x, lost = self._x - shares @ self._x, []
            for bits in range(1, bx + 1):
                top = (whole >> (bx - bits)) - shares @ (whole >> (bx - bits))
                lost.append(shares @ x**2 - (shares @ (x * top)) ** 2 / np.maximum(shares @ top**2, 1e-30))
            self._noise[bx] = np.maximum(lost, 0)
        return self._noise[bx]
