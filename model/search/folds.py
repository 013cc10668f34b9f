"""Dividing the training rows for cross-validation: at random, by whole groups, or in time order."""

import heapq

import numpy as np

from svmgen.model.data import Dataset
from svmgen.model.data.splitting import PARTS, groups_by_class, nearest_cut, possible_cuts
from svmgen.model.data.table import shown
from svmgen.model.golden import sample_order
from svmgen.model.golden.arrays import Labels
from svmgen.spec import InputError

from .metric import Rows

MAX_ROWS = 50_000  # more would cost time and change no choice


class Folds:
    """Fifths of the training rows. Small sets validate on all five, and large ones on two, unless `all_parts`.

    The fifths are stratified by class, or as `dealt` numbers them, or made of whole `groups`. If `ordered`, they are
    blocks in time, the latest first, and each fold fits on the rows before its block. With groups or order, there may
    be fewer than five, all rows stand in file order, and further parts are validated on until every class has been.

    Attributes:
        rows: The numbers of the training rows that take part, sorted by class.
        count: The number of folds.
        fitting, validation, orders: For each fold, the rows that it trains on, those that judge it, and the row of
            each training sample.
        later: For each fold, the rows that a replay may run through after training, in file order. If `ordered`,
            those are all that follow the fitting ones, and otherwise the validation rows.
    """

    def __init__(
        self,
        y: Labels,
        samples: int,
        seed: int,
        groups: Labels | None = None,
        ordered: bool = False,
        all_parts: bool = False,
        dealt: Labels | None = None,
    ) -> None:
        rng = np.random.default_rng([seed, 1])
        count = PARTS if all_parts or len(y) < 1000 else 3 if len(y) < 10_000 else 2
        if groups is None and not ordered:
            rows = rng.permutation(len(y))[:MAX_ROWS]
            rows = rows[np.argsort(y[rows], kind="stable")]
            parts = [rows[first::PARTS] for first in range(PARTS)]
            if dealt is not None:
                parts = [rows[dealt[rows] == part] for part in np.unique(dealt[rows])]
        else:
            rows, parts = _time_parts(y, groups) if ordered or groups is None else _group_parts(y, groups, rng)
            if len(parts) < (1 if ordered else 2):
                raise InputError("The training rows cannot be divided for validation: give more groups or more rows.")
            while count < len(parts) and not np.isin(y[rows], y[np.concatenate(parts[:count])]).all():
                count += 1
        self.rows: Rows = rows[np.argsort(y[rows], kind="stable")]
        self.validation = parts[:count]
        self.count = len(self.validation)
        self.fitting = [rows[rows < part[0] if ordered else ~np.isin(rows, part)] for part in self.validation]
        self.later = [rows[rows >= part[0]] if ordered else np.sort(part) for part in self.validation]
        self.orders = [each[sample_order(len(each), samples, int(rng.integers(2**31)))] for each in self.fitting]


def check_divisible(data: Dataset, y: Labels, groups: Labels | None) -> None:
    """Refuse training rows that cannot be divided again, by group or in time as the data asks."""
    needed = "two groups" if data.x_test is not None else "three groups, or two and a --test file"
    if groups is not None:
        if (groups == groups[0]).all():
            raise InputError(
                f"{data.source} has only the group {shown(data.group_names[groups[0]])} to train on, and choosing a "
                f"design needs another to validate on: give rows of at least {needed}."
            )
        for label, having in zip(np.unique(y), groups_by_class(y, groups), strict=True):
            if len(having) == 1:
                more = "more of the earlier groups" if data.ordered else f"at least {needed}"
                raise InputError(
                    f"{data.source}: of the training groups, only {shown(data.group_names[having[0]])} has the class "
                    f"{shown(data.classes[label])}, so it cannot be both learned and validated: "
                    f"give rows of that class from {more}."
                )
    if not data.ordered:
        return
    if not (starts := _block_starts(len(y), groups)):
        raise InputError(
            f"{data.source}: the training groups are interleaved, so none is later than the rest, to validate on: "
            "give only --group to judge on new groups, or only --ordered to judge on later rows."
        )
    if len(absent := np.setdiff1d(y, y[: starts[0]])):
        raise InputError(
            f"{data.source}: --ordered validates after at most {starts[0]:,} rows, and none of them has the class "
            f"{shown(data.classes[absent[0]])}: add earlier rows of it, or leave out --ordered if the rows are not "
            "in time order."
        )


def _group_parts(y: Labels, groups: Labels, rng: np.random.Generator) -> tuple[Rows, list[Rows]]:
    """The rows that take part, and up to five parts of them that are each made of whole groups. All are sorted."""
    rows = np.arange(len(y)) if len(y) <= MAX_ROWS else _some_groups(y, groups, rng)
    part = _deal(y[rows], groups[rows], rng)[groups[rows]]
    return rows, [rows[part == each] for each in np.unique(part)]


def _time_parts(y: Labels, groups: Labels | None) -> tuple[Rows, list[Rows]]:
    """The rows that take part, and up to five blocks of them, the latest first. Every class occurs before each."""
    all_classes_from = np.unique(y, return_index=True)[1].max() + 1
    starts = [start for start in _block_starts(len(y), groups) if start >= all_classes_from]
    rows = np.arange(len(y))
    if len(y) > MAX_ROWS and starts:
        earlier, later = np.split(rows, starts[-1:])
        later = thinned(later, y[later], 9 * MAX_ROWS // 10)  # which only very large groups need
        rows = np.concatenate([thinned(earlier, y[earlier], MAX_ROWS - len(later)), later])
    blocks = np.split(rows, np.searchsorted(rows, starts[::-1]))[:0:-1]
    return rows, [block for block in blocks if len(block)]


def _block_starts(rows: int, groups: Labels | None) -> list[int]:
    """Where the last five of six equal blocks start, the latest first, as nearly as the groups allow."""
    cuts, length, starts = possible_cuts(rows, groups), min(rows, MAX_ROWS) / (PARTS + 1), list[int]()
    while len(cuts) and len(starts) < PARTS:
        starts.append(nearest_cut(cuts, rows - (len(starts) + 1) * length))
        cuts = cuts[cuts < starts[-1]]
    return starts


def _deal(y: Labels, groups: Labels, rng: np.random.Generator) -> Labels:
    """Each group's part. From the rarest class on, a group goes to the part that has the fewest rows of its class."""
    sizes = np.bincount(groups)
    part, labels = np.full(len(sizes), -1), np.unique(y)
    for label, having in sorted(zip(labels, groups_by_class(y, groups), strict=True), key=lambda pair: len(pair[1])):
        own, dealt = np.bincount(groups[y == label], minlength=len(sizes)), part >= 0
        of_class, in_all = (np.bincount(part[dealt], each[dealt], PARTS).tolist() for each in (own, sizes))
        loads = sorted(zip(of_class, in_all, range(PARTS), strict=True))
        for group in rng.permutation(having[~dealt[having]]).tolist():
            class_rows, all_rows, part[group] = loads[0]
            heapq.heapreplace(loads, (class_rows + int(own[group]), all_rows + int(sizes[group]), loads[0][2]))
    return part


def _some_groups(y: Labels, groups: Labels, rng: np.random.Generator) -> Rows:
    """As many random groups as fit the limit. Five of each class are kept even if their rows must then be thinned."""
    sizes = np.bincount(groups)
    rank = rng.permutation(len(sizes))
    kept = np.zeros(len(sizes), bool)
    for having in groups_by_class(y, groups):
        kept[having[np.argsort(rank[having])[:PARTS]]] = True
    order = np.lexsort((rank, ~kept))
    kept[order[np.cumsum(sizes[order]) <= MAX_ROWS]] = True
    rows = np.flatnonzero(kept[groups])
    return thinned(rows, groups[rows] * (y.max() + 2) + y[rows], MAX_ROWS)


def thinned(rows: Rows, kinds: Labels, limit: int, least: int = 0) -> Rows:
    """Evenly spaced rows of each kind, in their order: about `limit` in all, and `least` of a kind that has them."""
    if len(rows) <= limit:
        return rows
    order, counts = np.argsort(kinds, kind="stable"), np.unique(kinds, return_counts=True)[1]
    place = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    wanted = max(limit - len(counts), 1)
    sizes = np.repeat(counts, counts)
    kept = np.where(
        least * len(rows) > sizes * wanted, place * least % sizes < least, place * wanted % len(rows) < wanted
    )
    return rows[np.sort(order[kept])]
