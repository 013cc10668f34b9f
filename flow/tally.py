"""The figures that a classifier is judged by, which all follow from its confusion matrix."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import class_numbers


@dataclass(frozen=True)
class Tally:
    """How some rows were classified.

    Attributes:
        confusion: How many rows of each true class (a row of the matrix) got each prediction (a column). Of two
            classes, -1 comes first.
    """

    confusion: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, predictions: NDArray[Any], y: NDArray[Any], classes: int) -> "Tally":
        """Count predictions against the true labels, both as the golden model takes them."""
        cells = class_numbers(y, classes) * classes + class_numbers(predictions, classes)
        counts = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
        return cls(tuple(map(tuple, counts.tolist())))

    @property
    def rows(self) -> list[int]:
        """How many rows each class has."""
        return list(map(sum, self.confusion))

    @property
    def wrong(self) -> list[int]:
        """How many rows of each class got another."""
        return [sum(row) - row[index] for index, row in enumerate(self.confusion)]

    @property
    def error(self) -> float:
        """The share of all rows that got the wrong class."""
        return sum(self.wrong) / sum(self.rows)

    @property
    def recall(self) -> list[float | None]:
        """The share of each class's rows that got it, or None without rows. Of two: specificity, and sensitivity."""
        return [row[index] / sum(row) if any(row) else None for index, row in enumerate(self.confusion)]

    @property
    def balanced_error(self) -> float:
        """The mean of the errors of those classes that have rows."""
        return fmean(1 - share for share in self.recall if share is not None)


def rows_by_group(groups: NDArray[Any]) -> dict[int, NDArray[np.intp]]:
    """The numbers of each group's rows, in their order. The groups stand as they first appear."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return {int(groups[rows[0]]): rows for rows in sorted(parts, key=lambda rows: rows[0])}
