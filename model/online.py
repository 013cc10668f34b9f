"""A designed core that goes on learning in Python, bit for bit as it does on the chip."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError

from .data.dataset import core_labels
from .data.new_rows import encode_labelled_rows, encode_labels
from .golden import FixedPointSVM, quantise_features
from .trained import TrainedModel, layout_of

__all__ = ["OnlineModel"]


class OnlineModel:
    """The core just after reset, with the trained weights loaded. `TrainedModel.online` makes one.

    Rows, and `header`, are as `TrainedModel.quantise` takes them. The `TrainedModel` itself never changes.
    """

    def __init__(self, model: TrainedModel) -> None:
        if not model.design.learns:
            raise InputError("A frozen core only predicts: to go on learning, design a core without --frozen.")
        self._model, self._core = model, FixedPointSVM(model.design)
        self.restore()

    @property
    def weights(self) -> NDArray[np.int64]:
        """A read-only copy of the core's integers, laid out as `TrainedModel.load_values` is."""
        return self._core.weights

    def predict(self, rows: Any, *, header: bool | None = None) -> list[str]:
        """The labels that the core gives these rows with its present weights. It learns nothing from them."""
        predicted = self._core.predict(self._model.quantise(rows, header=header))
        return [self._model.classes[index] for index in np.maximum(predicted, 0)]  # -1 is the first of two classes

    def partial_fit(self, rows: Any, labels: Any = None, *, gamma_shift: int = 0, header: bool | None = None) -> Self:
        """Learn from each row once, in order. If any row or label is refused, nothing is learned.

        Args:
            rows: Raw rows, or a single one.
            labels: One of the model's `classes` for each row, as text or as a value. By default the rows' label column.
            gamma_shift: The core's input of that name: γ is halved so many times, but `gamma_steps` - 1 at most.
        """
        model, layout = self._model, layout_of(self._model)
        if labels is None:
            encoded, y = encode_labelled_rows(rows, layout, header)
            x = quantise_features(model.design, model.scaler.transform(encoded))
        else:
            x, y = model.quantise(rows, header=header), encode_labels(labels, layout)
            if len(x) != len(y):
                raise InputError(f"Each row needs one label, and there are {len(y):,} for {len(x):,}.")
        self._core.fit(x, core_labels(y, len(model.classes)), gamma_shift=gamma_shift)
        return self

    def restore(self) -> None:
        """Return to the trained weights. As on the chip, stochastic rounding goes on where it was."""
        self._core.weights = self._model.load_values
