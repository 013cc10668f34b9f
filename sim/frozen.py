"""Stimulus and scoreboard for a frozen core, whose corners lie in its features alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design

from .reference import Result
from .scoreboard import Expected, result_outputs
from .stimulus import IDLE, RESET, Cycle, label_bits, sample, signed_range


def extreme_samples(design: Design) -> list[tuple[list[int], list[int]]]:
    """For each classifier, the features that give its smallest score, and its largest."""
    lowest, highest = signed_range(design.bx)
    negative = np.reshape([weight < 0 for weight in design.reset_weights or ()], (design.classifiers, -1))[:, :-1]
    return [(np.where(row, highest, lowest).tolist(), np.where(row, lowest, highest).tolist()) for row in negative]


def frozen_corners(design: Design) -> Iterator[Cycle]:
    """The ends of each score, a reset against samples in flight, and each bit of x alone, high and then low."""
    yield RESET
    for smallest, largest in extreme_samples(design):
        first, second = sample(smallest, train=False), sample(largest, train=False)
        yield from (first, second, IDLE, first, replace(second, rst=True), IDLE)
    for others in (0, -1):
        for index in range(design.dim):
            for bit in (*(1 << place for place in range(design.bx - 1)), signed_range(design.bx)[0]):
                x = [others] * design.dim
                x[index] ^= bit
                yield sample(x, train=False)
    yield IDLE


class FrozenScoreboard:
    """As `Scoreboard`. It ignores the labels and loads of a cycle, for which the core has no ports."""

    def __init__(self, design: Design) -> None:
        self._design, self._model = design, FixedPointSVM(design)
        self._ends = [[self._scores(x)[row] for x in pair] for row, pair in enumerate(extreme_samples(design))]
        self._latched: Cycle | None = None
        self.hits: Counter[str] = Counter()
        self.result: Result | None = None

    def expected(self) -> Expected:
        return result_outputs(self.result)

    def edge(self, cycle: Cycle) -> None:
        latched, self._latched = self._latched, cycle if cycle.in_valid and not cycle.rst else None
        self.result = None
        if latched is None or latched.x is None:
            return
        if cycle.rst:
            self.hits["reset_between_samples"] += cycle.in_valid
            return
        scores = self._scores(list(latched.x))
        self.result = Result(
            scores, label_bits(self._design, int(self._model.predict(latched.x))), np.zeros(0, np.int8)
        )
        self.hits["consecutive_samples" if cycle.in_valid else "gap"] += 1
        for score, (smallest, largest) in zip(scores, self._ends, strict=True):
            self.hits["smallest_score"] += score == smallest
            self.hits["largest_score"] += score == largest

    def _scores(self, x: list[int]) -> list[int]:
        scores: list[int] = np.ravel(self._model.score(x)).tolist()
        return scores
