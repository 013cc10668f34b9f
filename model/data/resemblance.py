"""Rows that are equal, or much like their neighbours. A split that parts them tests a model on what it has seen."""

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices

PARTS = 5
_COMMON = 0.1  # a row that is this much of the data is a state that recurs, such as rest, and new data has it too
_LEAST_PAIRS, _MOST_PAIRS = 30, 4000
# How far apart neighbours are, as a share of how far random rows are: for the features' mean, and their first quartile.
_ALIKE, _VERY_ALIKE = 0.5, 0.3


def fifths(x: Floats, y: Indices, in_blocks: bool, rng: np.random.Generator) -> Indices:
    """Each row's part, of five that have like shares of each class. Equal rows are in one part.

    `in_blocks`, each part is an unbroken run of a class's rows, and part 0 is the last.
    """
    first, (labels, sizes) = first_copies(x), np.unique(y, return_counts=True)
    for label in labels:
        if len(np.unique(first[rows := np.flatnonzero(y == label)])) == 1:  # it could not be both learned and tested
            first[rows] = len(y) + rows
    part = np.full(2 * len(y), -1)
    for label in labels[np.argsort(sizes, kind="stable")]:  # equal rows with several labels go with the rarest
        own, counts = np.unique(first[(y == label) & (part[first] < 0)], return_counts=True)
        order = np.arange(len(own))[::-1] if in_blocks else rng.permutation(len(own))
        middles = np.cumsum(counts[order]) - counts[order] / 2
        part[own[order]] = np.unique(PARTS * middles // counts.sum(), return_inverse=True)[1]
    return part[first]


def first_copies(x: Floats) -> Indices:
    """For each row, the first that equals it. Rows that are very common count as different."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(x + 0.0), index=False)  # the sum makes -0 equal 0
    _, first, which, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    return np.where(counts[which] > _COMMON * len(x), np.arange(len(x)), first[which])


def neighbours_are_alike(x: Floats, y: Indices, rows: Indices) -> bool:
    """By von Neumann's ratio within each class, on ranks so that a few wild values do not decide."""
    near, far, pairs = np.zeros(x.shape[1]), np.zeros(x.shape[1]), 0
    for label in np.unique(y[rows]):
        own = rows[y[rows] == label]
        starts = np.arange(0, len(own) - 1, len(rows) // _MOST_PAIRS + 1)
        if len(starts) > 1:
            ranks = pd.DataFrame(x[own[np.concatenate([starts, starts + 1])]]).rank().to_numpy() / len(starts)
            near += np.square(ranks[: len(starts)] - ranks[len(starts) :]).sum(axis=0)
            far += 2 * len(starts) * ranks.var(axis=0)
            pairs += len(starts)
    if pairs < _LEAST_PAIRS or not (varies := far > 1e-9).any():
        return False
    quartile = np.quantile(near[varies] / far[varies], 0.25, method="lower")
    return bool(near.sum() < _ALIKE * far.sum() or quartile < _VERY_ALIKE)
