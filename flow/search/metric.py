"""The figure that every choice minimises."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden.arrays import Floats, class_numbers

METRICS = ("auto", "error", "balanced")


class Metric(NamedTuple):
    """The error, the mean of the classes' errors, or the false alarms of a design that meets a sensitivity."""

    balanced: bool = False
    min_sensitivity: float | None = None

    @property
    def is_plain(self) -> bool:
        """Whether every row counts alike, whatever its class."""
        return not self.balanced and self.min_sensitivity is None

    @property
    def key(self) -> str:
        """Its name in JSON."""
        return "error" if self.is_plain else "balanced" if self.min_sensitivity is None else "false_alarms"

    @property
    def overall(self) -> "Metric":
        """The error or the balanced error, by which models with different thresholds can be compared."""
        return Metric(balanced=not self.is_plain)

    def __str__(self) -> str:
        return {"error": "error", "balanced": "balanced error", "false_alarms": "false-alarm rate"}[self.key]

    def share(self, counts: ArrayLike, rows: ArrayLike) -> Any:
        """Counts by class, on the last axis, as a share of the rows. Unless it is plain, the classes count alike."""
        counted, sizes = np.asarray(counts), np.asarray(rows)
        if self.is_plain:
            return counted.sum(axis=-1) / sizes.sum()
        return (counted[..., sizes > 0] / sizes[sizes > 0]).mean(axis=-1)

    def figure(self, wrong: ArrayLike, rows: ArrayLike) -> Any:
        """For so many wrong rows of each class. Short of the sensitivity, it is 1 plus the shortfall."""
        if self.min_sensitivity is None:
            return self.share(wrong, rows)
        rates = np.asarray(wrong) / np.maximum(rows, 1)
        shortfall = self.min_sensitivity + rates[..., 1] - 1
        return np.where(shortfall > 1e-12, 1 + shortfall, rates[..., 0])

    def row_weights(self, y: NDArray[Any], classes: int) -> Floats:
        """How much each of these rows counts."""
        if self.is_plain:
            return np.ones(len(y))
        return np.asarray(len(y) / classes / class_sizes(y, classes)[class_numbers(y, classes)])

    def guess(self, rows: ArrayLike) -> tuple[float, str]:
        """The best figure that ignoring the features gives, for so many rows of each class, and how that is done."""
        sizes = np.asarray(rows)
        if self.min_sensitivity is not None:
            return self.min_sensitivity, "raising alarms at random"
        figure = self.figure(np.where(np.arange(len(sizes)) == sizes.argmax(), 0, sizes), sizes)
        return float(figure), f"always giving the {'commoner' if len(sizes) == 2 else 'commonest'} label"


def hidden_class(errors: Floats, shares: Floats) -> int | None:
    """Of the classes with under an even share of the rows, the most missed one whose error the overall error hides."""
    hidden = errors > min(max(0.2, 4 * float(errors @ shares)), 2 / 3)
    missed = np.where(hidden & (shares < 1 / len(shares)), errors, 0)
    return int(missed.argmax()) if missed.any() else None


def class_sizes(y: NDArray[Any], classes: int) -> NDArray[np.int64]:
    return np.bincount(class_numbers(y, classes), minlength=classes)


def errors_by_class(wrong: Floats, sizes: NDArray[Any]) -> Floats:
    """Wrong rows as shares of each class's rows, on the last axis. A class without rows has NaN."""
    return np.asarray(wrong / np.where(sizes, sizes, np.nan))


def sums_by_class(values: NDArray[Any], y: NDArray[Any], classes: int) -> Floats:
    """Sums over the rows, which are the last axis, with a place on it for each class."""
    is_of = class_numbers(y, classes)[:, None] == np.arange(classes)
    # Counts are exact in floats of half the size, whatever the order of their sum.
    kind = np.float32 if values.dtype == bool and len(y) < 1 << 24 else np.float64
    return np.asarray(values.astype(kind, copy=False) @ is_of.astype(kind), np.float64)
