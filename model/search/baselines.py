"""What software reaches on a design's split: the best linear SVM, and SP-SVM. Both are tuned on validation rows."""

import functools
import itertools
import logging
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.golden.arrays import Floats, Labels

from .choice import Choice
from .metric import leads

log = logging.getLogger(__name__)

BASIS_SIZES = (4, 16, 64, 256)
# The plain hinge is solved in the dual, which hardly converges at a large C.
_LINEAR_COSTS = {
    "squared_hinge": [4.0**power for power in range(-5, 5)],
    "hinge": [4.0**power for power in range(-4, 2)],
}
_KERNEL_COSTS = [4.0**power for power in range(-1, 5)]
_GAMMA_FACTORS = [4.0**power for power in range(-2, 4)]  # times 1 over the features' total variance
_TUNING_ROWS = 4000
_LEAST_TUNING_ROWS = 1000
_TUNING_WORK = 8_000_000  # of many classes: rows times weights
_GROWING_WORK = 50_000_000  # of many classes: the cells that all pairs read, past which no basis is grown in full
_PATIENCE = 2
_CACHE_MB = 256
_Merit = tuple[float, float]


class Baseline(NamedTuple):
    """A tuned software model and its predictions for the test rows. `vectors` is None for a linear model."""

    settings: dict[str, Any]
    vectors: int | None
    predictions: Labels
    validation_error: float  # at the size that was tuned


class _View(NamedTuple):
    scaling: str
    x: Floats
    x_test: Floats


class Baselines:
    """Tunes and trains software models on the evaluator's folds and the choice's split."""

    def __init__(self, choice: Choice) -> None:
        self.evaluator = evaluator = choice.evaluator.factory
        self._class_weight = None if evaluator.metric.is_plain else "balanced"
        self._y, self._seed, self._folds, split = evaluator.y, evaluator.seed, evaluator.folds(), choice.split
        self._is_cheap = choice.design.classifiers == 1  # else each fit is many, and tuning has to be thrifty
        affordable = min(max(_TUNING_WORK // choice.design.weight_count, _LEAST_TUNING_ROWS), _TUNING_ROWS)
        self._tuning_rows = _TUNING_ROWS if self._is_cheap else affordable
        self._views = [_View(str(split.scaler.scaling), split.x_train, split.x_test)]
        if choice.settings.scaling is None:  # software need not clip its features, as the core does
            x, x_test = evaluator.x, evaluator.x_test
            mean, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
            self._views.append(_View("z-scores, not clipped", (x - mean) / spread, (x_test - mean) / spread))

    def linear(self) -> Baseline:
        from sklearn.svm import LinearSVC

        log.info("Tuning a linear SVM for comparison")

        def make(loss: str, c: float) -> Any:
            return LinearSVC(
                loss=loss, C=c, dual=loss == "hinge", class_weight=self._class_weight, random_state=self._seed
            )

        def rising_costs(view: _View, loss: str) -> Iterator[tuple[_Merit, _View, str, float]]:
            merits = []
            for c in _LINEAR_COSTS[loss]:
                merits.append(self._validated(make(loss, c), view))
                yield merits[-1], view, loss, c
                # A large C takes the longest, and that once for each class.
                if not self._is_cheap and merits.index(min(merits)) < len(merits) - _PATIENCE:
                    return

        tried = (each for view in self._views for loss in _LINEAR_COSTS for each in rising_costs(view, loss))
        merit, view, loss, c = min(tried, key=lambda each: each[0])
        model = _fitted(make(loss, c), view.x, self._y)
        return Baseline({"scaling": view.scaling, "loss": loss, "C": c}, None, model.predict(view.x_test), merit[0])

    def kernel(self) -> list[Baseline]:
        """SP-SVM at each size of basis below the one that it chooses itself, and last at that one."""
        from svmgen.model.spsvm import SPSVC

        log.info("Tuning a kernel SVM for comparison")
        make: Callable[..., Any] = functools.partial(
            SPSVC, cache_size=_CACHE_MB, class_weight=self._class_weight, random_state=self._seed
        )
        units = [1 / (float(view.x.var(axis=0).sum()) or 1) for view in self._views]

        @functools.cache
        def merit(index: int, factor: float, c: float) -> _Merit:
            return self._validated(make(C=c, gamma=factor * units[index]), self._views[index])

        # One parameter at a time, which takes a third of the fits of the whole grid.
        c = _KERNEL_COSTS[2]
        starts = [(index, factor) for index in range(len(self._views)) for factor in _GAMMA_FACTORS]
        index, factor = min(starts, key=lambda each: merit(*each, c))
        c = min(_KERNEL_COSTS, key=lambda each: merit(index, factor, each))
        factor = min(_GAMMA_FACTORS, key=lambda each: merit(index, each, c))
        view, gamma = self._views[index], factor * units[index]

        def trained(size: int | None) -> Baseline:
            model = _fitted(make(C=c, gamma=gamma, n_basis=size), view.x, self._y)
            settings = {"scaling": view.scaling, "C": c, "gamma": gamma}
            return Baseline(settings, len(model.support_), model.predict(view.x_test), merit(index, factor, c)[0])

        log.info("Training SP-SVM at several sizes")
        work = view.x.size * (self.evaluator.classes - 1)
        limit = None if self._is_cheap or work <= _GROWING_WORK else BASIS_SIZES[-1]
        full = trained(limit)
        # A size counts for each pair of classes, and pairs share vectors, so it is known only after training.
        most = full.vectors or 0
        smaller = (trained(size) for size in BASIS_SIZES if size < min(most, limit or most))
        return [*itertools.takewhile(lambda each: (each.vectors or 0) < most, smaller), full]

    def _validated(self, model: Any, view: _View) -> _Merit:
        """The share of rows that are wrong, as the metric counts them, and the hinge loss to break a tie."""
        margins, y = np.zeros(0), np.zeros(0, int)
        folds = list(zip(self._folds.fitting, self._folds.validation, strict=True))
        folds = folds[::-1] if self.evaluator.data.ordered else folds  # so that the one with most rows comes first
        for fitting, held_out in folds[: 1 if len(self._folds.rows) > self._tuning_rows else None]:
            # Each class is thinned alike, but a rare one keeps a row.
            step, labels = len(fitting) // (self._tuning_rows + 1) + 1, self._y[fitting]
            if len(classes := [fitting[labels == label][::step] for label in np.unique(labels)]) > 1:
                rows = np.concatenate(classes)
                judged = held_out[:: 1 if self._is_cheap else len(held_out) // _TUNING_ROWS + 1]
                scores = _fitted(model, view.x[rows], self._y[rows]).decision_function(view.x[judged])
                is_own = model.classes_ == self._y[judged, None]  # a class that the fit lacked has no lead
                ahead = np.where(is_own.any(axis=1), leads(scores, is_own), 0.0) / (2 if self._is_cheap else 1)
                margins, y = np.append(margins, ahead), np.append(y, self._y[judged])
        counts = self.evaluator.metric.row_weights(y, self.evaluator.classes) / max(len(y), 1)
        return round(float(counts @ (margins <= 0)), 12), float(counts @ np.maximum(0, 1 - margins))


def _fitted(model: Any, x: Floats, y: Labels) -> Any:
    # A search is meant to pass through poor settings, and every model is judged by its measured error.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(x, y)
