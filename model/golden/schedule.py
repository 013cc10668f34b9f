"""The order in which a core meets rows: shuffled for training, or in time order once it is deployed."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_SAMPLES = 10_000_000


def sample_order(rows: int, samples: int, seed: int = 0) -> NDArray[np.intp]:
    """Row numbers for so many training samples: one fresh shuffle after another."""
    rng = np.random.default_rng(seed)
    epochs = [rng.permutation(rows) for _ in range(samples // rows + 1)]
    return np.concatenate(epochs)[:samples]


@dataclass(frozen=True, eq=False)
class Recording:
    """What a replay feeds a core.

    Attributes:
        x: The features as the core's integers, a row for each sample.
        y: The true labels, as class numbers from 0. Of two classes, -1 may stand for 0.
        labelled: Which rows the core is told the label of.
        parts: Runs of rows that follow one another and cover them all. Each starts from a reset, with the trained
            weights loaded.
    """

    x: NDArray[Any]
    y: NDArray[Any]
    labelled: NDArray[np.bool_]
    parts: tuple[slice, ...]

    @property
    def labels(self) -> NDArray[Any]:
        """`y` as class numbers."""
        return np.asarray(np.maximum(self.y, 0))

    @classmethod
    def of(cls, x: NDArray[Any], y: NDArray[Any], lengths: ArrayLike, labels: float) -> "Recording":
        """Rows in parts of these lengths, with a share `labels` of each part labelled."""
        ends = [0, *np.cumsum(lengths).tolist()]
        labelled = np.concatenate([labelled_rows(length, labels) for length in np.diff(ends)])
        return cls(x, y, labelled, tuple(slice(*pair) for pair in pairwise(ends)))


def labelled_rows(rows: int, share: float) -> NDArray[np.bool_]:
    """The first row, and then evenly spaced ones: at 0.1, rows 0, 10, 20 and so on."""
    # As a fraction, since 0.1 times 30 is not 3 in floating point.
    exact = Fraction(share).limit_denominator(10**9)
    counts = np.arange(-1, rows) * exact.numerator // exact.denominator
    return np.asarray((np.diff(counts) > 0) | (np.arange(rows) == 0))
