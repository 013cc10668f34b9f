"""An imported classifier, in its own order of features and labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats
from svmgen.spec import InputError

ONE_AGAINST_ONE = "lets each pair of its {} classes vote, which an arg-max of one score for each class cannot express"


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignModel:
    """The scores are weights · clip(x, lowest, highest) + biases, on features that are not scaled.

    Attributes:
        source: What it is, for messages.
        weights: A row for each label. Two labels share one, whose score is positive for the second.
        lowest, highest: Where a scaler of the model clips, and else infinite.
        names: Those of the features, if it knows them.
        first_index: For a model file, the LIBSVM index of the first feature.
        takes_index_zero: Whether its program reads rows that have such an index.
        choose: The place in `labels` that the model itself gives each row, with its own rule for ties.
    """

    source: str
    labels: tuple[object, ...]
    weights: Floats
    biases: Floats
    lowest: Floats | float = -np.inf
    highest: Floats | float = np.inf
    names: tuple[str, ...] | None = None
    first_index: int | None = None
    takes_index_zero: bool = False
    choose: Callable[[Floats], NDArray[np.intp]]

    def __post_init__(self) -> None:
        if not (np.isfinite(self.weights).all() and np.isfinite(self.biases).all()):
            raise InputError(f"In {self.source}, a weight is infinite or not a number.")
        if not self.weights.any():
            raise InputError(f"In {self.source}, every weight is zero, so it gives all rows the same label.")

    @property
    def dim(self) -> int:
        return int(self.weights.shape[1])

    def scores(self, x: Floats) -> Floats:
        return np.asarray(np.clip(x, self.lowest, self.highest) @ self.weights.T + self.biases)
