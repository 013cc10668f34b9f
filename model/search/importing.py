"""The strategy for an imported model: a scaler that changes few predictions, and weights that fill their range."""

import math
from dataclasses import replace

import numpy as np

from svmgen.model.data import Scaler, Scaling
from svmgen.model.golden.arrays import Floats, float_predictions
from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.imported.matching import MatchedModel, match
from svmgen.spec import TargetError

from .candidate import Imported
from .evaluator import Evaluator
from .metric import Tally, percent

_WIDE_SCALINGS = [Scaling("standard", 8.0), Scaling("standard", 16.0)]  # for long tails
_CLIPPING_SHARE = 0.25  # of the mismatch


def matched(model: ForeignModel, evaluator: Evaluator) -> MatchedModel:
    """The model, with its features and classes paired with the data's."""
    return match(model, evaluator.data, evaluator.x, evaluator.y)


def origin_of(model: MatchedModel, evaluator: Evaluator) -> Imported:
    """What is known of the model before any core holds it."""
    on_training, on_test = (model.classify(x) for x in (evaluator.x, evaluator.x_test))
    error, vectors = float(np.mean(on_training != evaluator.y)), getattr(model.foreign, "vectors", None)
    return Imported(model.foreign.source, 1.0, error, 0.0, on_training, on_test, vectors)


class Importer:
    """Fits a model that was trained elsewhere to the evaluator's data. `error` is its figure on the training rows."""

    def __init__(self, model: ForeignModel, evaluator: Evaluator) -> None:
        self._model = matched(model, evaluator)
        self._x, self._settings, self._origin = evaluator.x, evaluator.settings, origin_of(self._model, evaluator)
        tally = Tally.of(self._origin.on_training, evaluator.y, evaluator.classes)
        self.error = evaluator.figure(tally)
        if self.error > 1:
            raise TargetError(
                f"The imported model has a sensitivity of {percent(tally.recall[1])} on the training rows, and "
                "svmgen does not move its threshold: lower --min-sensitivity, or leave --model out."
            )

    def scalers(self, target: float) -> list[Scaler]:
        """The scalers whose clipping leaves most of the target to the widths, or else the one that clips least."""
        wide = _WIDE_SCALINGS if self._settings.scaling in (None, "standard") else []
        fitted = [self._fitted(scaling) for scaling in self._settings.scalings + wide]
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
        return factor * weights, replace(self._origin, factor=factor, clipping=clipping)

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
        return float(np.mean(predictions != self._origin.on_training))


def _reach(scaler: Scaler) -> Floats:
    """How far from its offset a feature is scaled to 1. A constant one has no reach."""
    return np.divide(1.0, scaler.gain, out=np.zeros_like(scaler.gain), where=scaler.gain != 0)
