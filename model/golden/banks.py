"""Lays out the arrays of many runs for the rule, in the narrowest integers that are exact."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..lanes import from_lanes, lane_count, lane_zeros, to_lanes
from .arrays import Integers
from .constants import Tables
from .rule import one_by_one, rule, side_by_side

_FEWEST_IN_LANES = 3  # fewer runs are faster one by one


class State(NamedTuple):
    """What learning changes, with the runs first."""

    weights: Integers  # by classifier and place
    lean: Integers  # the guard's count, by classifier
    steps_taken: Integers
    generator: Integers


class Stream(NamedTuple):
    """What the runs are given."""

    rows: NDArray[np.int64]  # by classifier or once for all, with the bias's constant feature (rule 3)
    labels: NDArray[np.int64]  # as `class_numbers` gives them
    orders: NDArray[np.intp]  # the row of each sample, by run or once for all
    learns: NDArray[np.bool_]  # by sample
    shown: NDArray[np.bool_]  # the samples whose results are wanted
    gamma_shift: int


class Seen(NamedTuple):
    """What the runs answer, with the runs first. The rule leaves out `scores` and `clamps` if they are empty."""

    predictions: Integers  # the class number of each sample that is shown
    scores: Integers  # likewise, and by classifier
    inside_margins: Integers  # of the last training sample, by classifier
    clamps: Integers  # by weight, +1 or -1 where it saturated upward or downward


class Bank:
    """Those `runs` whose numbers are of one type. In lanes, the arrays hold the runs on their first and last axes."""

    def __init__(self, runs: NDArray[np.intp], tables: Sequence[Tables], state: State, in_lanes: bool) -> None:
        word = tables[0].word
        self.runs, self.in_lanes = runs, in_lanes and word is not object and len(runs) >= _FEWEST_IN_LANES
        self._word = word if self.in_lanes or word is object else np.int64
        self.design = tuple(self.packed(np.array(each)) for each in list(zip(*tables, strict=True))[:4])
        self.state = State(*(self.packed(each[runs]) for each in state))

    def __copy__(self) -> "Bank":
        twin = object.__new__(Bank)
        copies = (self.packed(self.unpacked(each, self._word)) for each in self.state)
        vars(twin).update(vars(self), state=State(*copies))
        return twin

    def packed(self, values: Integers) -> Integers:
        """An array with the bank's runs first, as the rule takes it."""
        return to_lanes(values, self._word) if self.in_lanes else np.array(values, self._word, order="C")

    def unpacked(self, packed: Integers, dtype: Any) -> Integers:
        return from_lanes(packed, dtype)[: len(self.runs)] if self.in_lanes else packed.astype(dtype)

    def advance(self, samples: Stream, shapes: Sequence[tuple[int, ...]]) -> Seen:
        """`shapes` has one run's part of each array that is seen."""
        seen = Seen(*map(self._zeros, shapes))
        if len(samples.orders) > 1:
            samples = samples._replace(orders=samples.orders[self.runs])
        if self._word is object:
            samples = samples._replace(rows=samples.rows.astype(object), labels=samples.labels.astype(object))
        function = side_by_side if self.in_lanes else rule if self._word is object else one_by_one
        function(self.design, tuple(self.state), tuple(samples), tuple(seen))
        return seen

    def _zeros(self, shape: tuple[int, ...]) -> Integers:
        if self.in_lanes:
            return lane_zeros((-(-len(self.runs) // lane_count(self._word)), *shape), self._word)
        return np.zeros((len(self.runs), *shape), self._word)


def banks_of(tables: Sequence[Tables], state: State, in_lanes: bool) -> list[Bank]:
    """Runs can be `in_lanes` only if they all see the rows in one order."""
    by_word: dict[Any, list[int]] = {}
    for run, each in enumerate(tables):
        by_word.setdefault(each.word, []).append(run)
    return [Bank(np.array(runs), [tables[run] for run in runs], state, in_lanes) for runs in by_word.values()]
