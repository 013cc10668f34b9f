"""The strategy for an imported model: a scaler that changes few predictions, and weights that fill their range."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmgen.model.data import Scaler, Scaling
from svmgen.model.data.dataset import Labels
from svmgen.model.golden.arrays import Floats, float_predictions
from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.imported.matching import match
from svmgen.spec import TargetError

from ..tally import Tally
from ..wording import percent
from .evaluator import Evaluator
from .settings import scalings

SEEN_ROWS = (
    "The imported model may have been trained on the test rows, so its error and the loaded core's may be too low."
)
_WIDE_SCALINGS = [Scaling("standard", 8.0), Scaling("standard", 16.0)]  # for long tails
_CLIPPING_SHARE = 0.25  # of the mismatch


@dataclass(frozen=True, eq=False)
class Imported:
    """The origin of weights that were trained elsewhere.

    Attributes:
        source: The estimator or the file.
        factor: The power of two that its scores were multiplied by.
        error: Its error on the training rows.
        clipping: The share of training rows whose prediction the core's clipping changes.
        on_training, on_test: Its own predictions, as the core's labels.
        vectors: Its support vectors, if it has a kernel.
    """

    source: str
    factor: float
    error: float
    clipping: float
    on_training: Labels
    on_test: Labels
    vectors: int | None = None

    def doubt(self, sgd_error: float) -> str | None:
        """A warning, if the imported model does much worse than training on the data itself."""
        if self.error <= sgd_error + max(0.05, min(sgd_error / 2, 0.1)):
            return None
        return (
            f"The imported model errs on {percent(self.error)} of the training rows, and SGD on {percent(sgd_error)} "
            "in validation. If it was trained on rows that were scaled, as by svm-scale, or had their features in "
            "another order, give the data in that form."
        )


class Importer:
    """Fits a model that was trained elsewhere to the evaluator's data. `error` is its figure on the training rows."""

    def __init__(self, model: ForeignModel, evaluator: Evaluator) -> None:
        self._model = match(model, evaluator.data, evaluator.x, evaluator.y)
        self._x, self._x_test, self._settings = evaluator.x, evaluator.x_test, evaluator.settings
        self._reference = self._model.predict(self._x)
        self.tally = Tally.of(self._reference, evaluator.y, evaluator.classes)
        self.error = evaluator.figure(self.tally)
        if self.error > 1:
            raise TargetError(
                f"The imported model has a sensitivity of {percent(self.tally.recall[1])} on the training rows, and "
                "svmgen does not move its threshold: lower --min-sensitivity, or leave --model out."
            )

    def scalers(self, target: float) -> list[Scaler]:
        """The scalers whose clipping leaves most of the target to the widths, or else the one that clips least."""
        wide = _WIDE_SCALINGS if self._settings.scaling in (None, "standard") else []
        fitted = [self._fitted(scaling) for scaling in scalings(self._settings) + wide]
        losses = [self._clipping(scaler) for scaler in fitted]
        if min(losses) > target:
            raise TargetError(
                f"A mismatch of {target:.3g} cannot be met with this scaling, whose clipping alone changes "
                f"{percent(min(losses))} of the imported model's predictions: leave --scale out."
            )
        most = max(min(losses), target * _CLIPPING_SHARE)
        return [scaler for scaler, loss in zip(fitted, losses, strict=True) if loss <= most]

    def weights(self, scaler: Scaler, int_bits: int) -> tuple[Floats, Imported]:
        """The weights on the scaled features, and their origin."""
        weights, clipping = self._scaled_weights(scaler), self._clipping(scaler)
        # No positive factor changes a prediction, and a power of two changes no digit either.
        factor = 2.0 ** (int_bits - math.frexp(np.abs(weights).max())[1])
        source, on_test = self._model.foreign.source, self._model.predict(self._x_test)
        return factor * weights, Imported(source, factor, self.tally.error, clipping, self._reference, on_test)

    def _fitted(self, scaling: Scaling) -> Scaler:
        """Where the model clips a feature, the core must clip there or sooner."""
        lowest, highest = self._model.limits
        scaler = scaling.fit(np.clip(self._x, lowest, highest))
        if scaling.method != "standard":
            return scaler
        low, high = scaler.offset - _reach(scaler), scaler.offset + _reach(scaler)
        cut = ((low < lowest) | (high > highest)) & (scaler.gain > 0)
        low, high = np.maximum(low, lowest), np.minimum(high, highest)
        gain = np.divide(2.0, high - low, out=scaler.gain.copy(), where=cut)
        return replace(scaler, offset=np.where(cut, (low + high) / 2, scaler.offset), gain=gain)

    def _scaled_weights(self, scaler: Scaler) -> Floats:
        return self._model.weights_around(scaler.offset, _reach(scaler))

    def _clipping(self, scaler: Scaler) -> float:
        predictions = float_predictions(self._scaled_weights(scaler), scaler.transform(self._x))
        return float(np.mean(predictions != self._reference))


def _reach(scaler: Scaler) -> Floats:
    """How far from its offset a feature is scaled to 1. A constant one has no reach."""
    return np.divide(1.0, scaler.gain, out=np.zeros_like(scaler.gain), where=scaler.gain != 0)
