"""What a classifier is judged by: its confusion matrix, and the figure that every choice minimises."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden.arrays import Floats, Labels

Rows = NDArray[np.intp]
Weights = tuple[int, ...]  # one for each class
METRICS = ("auto", "error", "balanced")


@dataclass(frozen=True)
class Tally:
    """How some rows were classified.

    Attributes:
        confusion: How many rows of each true class (a row of the matrix) got each prediction (a column).
    """

    confusion: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, predictions: Labels, y: Labels, classes: int) -> "Tally":
        """Count predictions against the true labels."""
        counts = np.bincount(y * classes + predictions, minlength=classes**2).reshape(classes, classes)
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
    def class_errors(self) -> Floats:
        """The share of each class's rows that got another, or NaN without rows."""
        return errors_by_class(np.array(self.wrong), np.array(self.rows))

    @property
    def balanced_error(self) -> float:
        """The mean of the errors of those classes that have rows."""
        return fmean(1 - share for share in self.recall if share is not None)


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

    def row_weights(self, y: Labels, classes: int) -> Floats:
        """How much each of these rows counts."""
        if self.is_plain:
            return np.ones(len(y))
        return np.asarray(len(y) / classes / class_sizes(y, classes)[y])

    def guess(self, rows: ArrayLike) -> tuple[float, str]:
        """The best figure that ignoring the features gives, for so many rows of each class, and how that is done."""
        sizes = np.asarray(rows)
        if self.min_sensitivity is not None:
            return self.min_sensitivity, "raising alarms at random"
        figure = self.figure(np.where(np.arange(len(sizes)) == sizes.argmax(), 0, sizes), sizes)
        return float(figure), "always giving the commonest label"


def hidden_class(errors: Floats, shares: Floats) -> int | None:
    """Of the classes with under an even share of the rows, the most missed one whose error the overall error hides."""
    hidden = errors > min(max(0.2, 4 * float(errors @ shares)), 2 / 3)
    missed = np.where(hidden & (shares < 1 / len(shares)), errors, 0)
    return int(missed.argmax()) if missed.any() else None


def class_sizes(y: Labels, classes: int) -> NDArray[np.int64]:
    return np.bincount(y, minlength=classes)


def errors_by_class(wrong: Floats, sizes: NDArray[Any]) -> Floats:
    """Wrong rows as shares of each class's rows, on the last axis. A class without rows has NaN."""
    return np.asarray(wrong / np.where(sizes, sizes, np.nan))


def sums_by_class(values: NDArray[Any], y: Labels, classes: int) -> Floats:
    """Sums over the rows, which are the last axis, with a place on it for each class."""
    is_of = y[:, None] == np.arange(classes)
    # Counts of up to 16 a row are exact in floats of half the size, whatever the order of their sum.
    kind = np.float32 if values.itemsize == 1 and len(y) <= 1 << 20 else np.float64
    return np.asarray(values.astype(kind, copy=False) @ is_of.astype(kind), np.float64)


def leads(scores: Floats, is_own: NDArray[np.bool_]) -> Floats:
    """How far each row's own class is ahead of the best other. A lone score counts for one class and against one."""
    by_class = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.asarray((by_class * is_own).sum(axis=1) - np.where(is_own, -np.inf, by_class).max(axis=1))


def alarm_score(scores: NDArray[Any], sensitivity: float) -> Any:
    """The highest score that this share of the alarms' scores reach."""
    return np.sort(scores)[-math.ceil(sensitivity * len(scores) - 1e-9)]


def rows_by_group(groups: NDArray[Any]) -> dict[int, Rows]:
    """The numbers of each group's rows, in their order. The groups stand as they first appear."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return {int(groups[rows[0]]): rows for rows in sorted(parts, key=lambda rows: rows[0])}


def percent(share: float | None) -> str:
    if share is None:
        return "not measured"
    if share > 1:  # only a bound can be
        return "over 100%"
    return f"{100 * share:.2f}%" if share == 0 or share >= 5e-5 else "under 0.01%"
