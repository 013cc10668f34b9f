"""A designed core that goes on learning in Python, bit for bit as it does on the chip."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError

from .data.new_rows import encode_labelled_rows, encode_labels, encode_new_rows
from .golden import FixedPointSVM
from .trained import TrainedModel, labels_from, layout_of, lessons_of

__all__ = ["OnlineModel"]


class OnlineModel:
    """The core just after reset, with the trained weights loaded. `TrainedModel.online` makes one.

    Rows, and `header`, are as `TrainedModel.quantise` takes them. The `TrainedModel` itself never changes.
    """

    def __init__(self, model: TrainedModel) -> None:
        if not model.design.learns:
            raise InputError("A frozen core only predicts: to go on learning, design a core without --frozen.")
        self._model, self._core, self._layout = model, FixedPointSVM(model.design), layout_of(model)
        self.restore()

    @property
    def weights(self) -> NDArray[np.int64]:
        """A read-only copy of the core's integers, laid out as `TrainedModel.load_values` is."""
        return self._core.weights

    def predict(self, rows: Any, *, header: bool | None = None) -> list[str]:
        """The labels that the core gives these rows with its present weights. It learns nothing from them."""
        return labels_from(self._model, self._core, encode_new_rows(rows, self._layout, header))

    def partial_fit(self, rows: Any, labels: Any = None, *, gamma_shift: int = 0, header: bool | None = None) -> Self:
        """Learn from each row once, in order. If any row or label is refused, nothing is learned.

        Args:
            rows: Raw rows, or a single one.
            labels: One of the model's `classes` for each row, as text or as a value. By default the rows' label column.
            gamma_shift: The core's input of that name: γ is halved so many times, but `gamma_steps` - 1 at most.
        """
        if labels is None:
            x, y = encode_labelled_rows(rows, self._layout, header)
        else:
            x, y = encode_new_rows(rows, self._layout, header), encode_labels(labels, self._layout)
            if len(x) != len(y):
                raise InputError(f"Each row needs one label, and there are {len(y):,} for {len(x):,}.")
        for lesson in lessons_of(self._model, self._core, x, y):
            self._core.take(lesson, None, True, False, gamma_shift)
        return self

    def restore(self) -> None:
        """Return to the trained weights. As on the chip, stochastic rounding goes on where it was."""
        self._core.weights = self._model.load_values
