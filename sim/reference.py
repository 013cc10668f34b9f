"""The golden model as the benches use it: one sample or one weight at a time, with the coverage of its arithmetic."""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.arrays import decide
from svmgen.spec import Design

from .stimulus import label_bits, signed_range

Place = tuple[int, int]  # a weight's classifier and index

_MARGIN_POINTS = {-1: "below", 0: "exactly", 1: "above"}
_SOME = 64


class Result(NamedTuple):
    scores: list[int]
    y_hat: int  # as on the port
    overflow: NDArray[np.int8]  # by place


class Reference:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.hits: Counter[str] = Counter()
        self._shape = (design.classifiers, design.dim + 1)
        self._score_unit = 1 << design.bf - design.classifier_bits
        self.reset()

    def reset(self) -> None:
        self._model = FixedPointSVM(self.design)
        self.weights = self._model.weights.reshape(self._shape).copy()
        self._written = False

    def places(self) -> list[Place]:
        return [divmod(place, self._shape[1]) for place in range(self.design.weight_count)]

    def some_places(self, rng: random.Random) -> list[Place]:
        """All weights of a small core, and a draw from a large one's, in any order."""
        count = self.design.weight_count
        return [divmod(place, self._shape[1]) for place in rng.sample(range(count), min(count, _SOME))]

    def touched(self, x: Sequence[int], y: int) -> list[Place]:
        """The weights that a directed sample is about: a few that its features reach, in a few classifiers."""
        indices = [index for index, feature in enumerate(x) if feature]
        rows = {0, max(y, 0) % self._shape[0], self._shape[0] - 1}
        return list(itertools.product(sorted(rows), sorted({*indices[:2], *indices[-1:], self.design.dim})))

    def exists(self, row: int, index: int) -> bool:
        return row < self._shape[0] and index < self._shape[1]

    def read(self, row: int, index: int) -> int:
        return int(self.weights[row, index]) if self.exists(row, index) else 0

    def write(self, row: int, index: int, value: int) -> None:
        self.hits["load_out_of_range"] += index > self.design.dim
        self.hits["load_class_out_of_range"] += row >= self.design.classifiers
        if self.exists(row, index):
            self.weights[row, index] = value
            self._written = True
            self.hits["load_bias"] += index == self.design.dim

    def run(self, x: Sequence[int], y: int, train: bool) -> Result:
        if self._written:
            self._model.weights = self.weights if self.design.classes > 2 else self.weights[0]
            self._written = False
        if max(x) == signed_range(self.design.bx)[0]:
            lowest = signed_range(self.design.bw)[0]
            self.hits["most_negative_operands"] += bool((self.weights[:, :-1] == lowest).all())
        if train:
            score, _, overflow = self._model.step(x, y)
            self.weights = self._model.weights.reshape(self._shape).copy()
        else:
            score, overflow = self._model.score(x), np.zeros(self._shape, np.int8)
        y_hat = label_bits(self.design, int(decide(np.asarray(score), self.design.classes)))
        result = Result(np.ravel(score).tolist(), y_hat, overflow.reshape(self._shape))
        self._cover_sample(x, y, train, result)
        return result

    def cover_clamps(self, overflow: NDArray[np.int8]) -> None:
        self.hits["saturate_high"] += 1 in overflow
        self.hits["saturate_low"] += -1 in overflow

    def _cover_sample(self, x: Sequence[int], y: int, train: bool, result: Result) -> None:
        design, hits = self.design, self.hits
        if design.classes > 2:
            hits["tie_for_best"] += result.scores.count(max(result.scores)) > 1
            hits["last_class_wins"] += result.y_hat == design.classes - 1
            hits["label_out_of_range"] += train and y >= design.classes
        for row, score in enumerate(result.scores):
            sign = y if design.classes == 2 else 1 if y == row else -1
            hits["score_zero"] += score == 0
            hits["score_just_negative"] += score == -self._score_unit
            excess = (sign * score - (1 << design.score_fraction_bits)) // self._score_unit
            if not train:
                hits["predict_only"] += excess <= 0
                continue
            if excess in _MARGIN_POINTS:
                hits[f"margin_{_MARGIN_POINTS[excess]}_one_{'positive' if sign > 0 else 'negative'}"] += 1
            if excess <= 0 and sign < 0:
                hits["most_negative_feature_negated"] += signed_range(design.bx)[0] in x
