"""Ways to divide rows: a fifth of each class, whole groups, or cuts in time.

Rows that are equal, or much like their neighbours, stay together. Parting them would test a model on what it has seen.
"""

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Indices, Mask

TEST_SHARE = 0.2
_ATTEMPTS = 50
_SLACK = 0.05  # how far the share of all rows may be from TEST_SHARE, before another draw of groups is tried
_CLASS_SLACK = 0.12  # the same for the share of each class
PARTS = 5
_COMMON = 0.1  # a row that is this much of the data is a state that recurs, such as rest, and new data has it too
_LEAST_PAIRS, _MOST_PAIRS = 30, 4000
# How far apart neighbours are, as a share of how far random rows are: for the features' mean, and their first quartile.
_ALIKE, _VERY_ALIKE = 0.5, 0.3


def groups_by_class(y: Indices, groups: Indices) -> list[Indices]:
    """For each label that occurs, in rising order, the groups that have a row with it."""
    return [np.unique(groups[y == label]) for label in np.unique(y)]


def possible_cuts(rows: int, groups: Indices | None) -> Indices:
    """Each i at which the rows can be divided into those before row i and the rest, with no group on both sides."""
    if groups is None:
        return np.arange(1, rows)
    last_row = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(last_row, groups, np.arange(rows))
    return np.flatnonzero(np.maximum.accumulate(last_row[groups])[:-1] == np.arange(rows - 1)) + 1


def nearest_cut(cuts: Indices, target: float) -> int:
    """The cut that is nearest to a row number, and the earlier of two that are as near."""
    return int(cuts[np.abs(cuts - target).argmin()])


def fifth_of_each_class(y: Indices, rng: np.random.Generator) -> Mask:
    """Mark random test rows, at least one of each class."""
    held_out = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        held_out[rng.permutation(rows)[: max(1, round(TEST_SHARE * len(rows)))]] = True
    return held_out


def whole_groups(y: Indices, groups: Indices, rng: np.random.Generator) -> Mask:
    """The first random draw that is near enough to a fifth of each class, or else the nearest of them all."""
    sizes, having = np.bincount(groups), sorted(groups_by_class(y, groups), key=len)
    classes = np.unique(y, return_inverse=True)[1]
    class_sizes, draws = np.bincount(classes), []
    for _ in range(_ATTEMPTS):
        held_out = _draw_groups(sizes, having, rng)
        shares = np.bincount(classes[held_out[groups]], minlength=len(class_sizes)) / class_sizes
        faults = (
            np.count_nonzero(shares == 0),
            max(0.0, abs(sizes[held_out].sum() / len(y) - TEST_SHARE) - _SLACK),
            max(0.0, np.abs(shares - TEST_SHARE).max() - _CLASS_SLACK),
        )
        draws.append((faults, held_out))
        if not any(faults):
            break
    return np.asarray(min(draws, key=lambda draw: draw[0])[1][groups])


def _draw_groups(sizes: Indices, having: list[Indices], rng: np.random.Generator) -> Mask:
    """Mark random test groups. `having` lists the groups of each class, with the rarest class first."""
    rank = rng.permutation(len(sizes))
    testing, training = np.zeros((2, len(sizes)), bool)
    for unsorted in having:
        own = unsorted[np.argsort(rank[unsorted])]
        if not testing[own].any():
            testing[own[~training[own]][:1]] = True
        # Two of a class's groups train where it has three, because the folds divide the training groups again.
        lacking = max(0, min(2, len(own) - 1) - np.count_nonzero(training[own]))
        others = own[~training[own]]
        chosen = others[np.argsort(testing[others], kind="stable")][:lacking]
        training[chosen], testing[chosen] = True, False
    room = TEST_SHARE * sizes.sum() - sizes[testing].sum()
    free = np.flatnonzero(~testing & ~training & (sizes < 2 * room))
    free = free[np.argsort(rank[free])]
    testing[free[: np.abs(np.cumsum([0, *sizes[free].tolist()]) - room).argmin()]] = True
    return np.asarray(testing)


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
