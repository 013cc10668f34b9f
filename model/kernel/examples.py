"""The rows that a machine is trained on."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, class_numbers

_SUMMARY_ROWS = 2000


class Examples:
    """Rows with their class numbers. A row is drawn in proportion to its weight, so the loss needs no weights.

    Attributes:
        count: How many rows they are worth. The more there are, the less a machine needs to be regularised.
    """

    def __init__(self, x: Floats, y: NDArray[Any], classes: int, weights: Floats, count: float) -> None:
        self.x, self.y, self.classes, self.weights, self.count = x, y, classes, weights, count
        self._order = np.argsort(class_numbers(y, classes), kind="stable")
        self._ends = np.cumsum(weights[self._order]) / weights.sum()

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Row numbers in a random order. Each equal slice of the weight gives one, so classes keep their shares."""
        places = np.searchsorted(self._ends, (np.arange(count) + rng.random(count)) / count)
        return rng.permutation(self._order[np.minimum(places, len(self._order) - 1)])

    @cached_property
    def summary(self) -> Floats:
        """Enough rows to take means over."""
        return self.x[self.draw(min(_SUMMARY_ROWS, 4 * len(self.x)), np.random.default_rng(0))]

    @cached_property
    def spread(self) -> float:
        """The root of the mean squared distance of a row from the mean row, or 1 if all rows are alike."""
        return float(np.sqrt(self.summary.var(axis=0).sum())) or 1.0
