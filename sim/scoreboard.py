"""The core's timing around the golden model: what each output must be after each edge."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design

from .stimulus import Cycle, signed_range

_MARGIN_POINTS = {-1: "below", 0: "exactly", 1: "above"}


class Scoreboard:
    """Expected outputs, where `score` is None while it means nothing, and the coverage points hit so far."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._score_unit = 1 << design.bf - design.classifier_bits
        self.hits: Counter[str] = Counter()
        self._reset()

    def _reset(self) -> None:
        self._model = FixedPointSVM(self._design)
        self._latched: Cycle | None = None
        self.score: int | None = None
        self.saturated = False

    @property
    def weights(self) -> list[int]:
        return list(self._model.weights.tolist())

    def edge(self, cycle: Cycle) -> None:
        latched = self._latched
        if cycle.rst:
            self.hits["reset_in_flight"] += latched is not None and cycle.in_valid and cycle.load
            self._reset()
            return
        self._latched = cycle if cycle.in_valid else None
        self.score = None
        overflow = np.zeros(self._design.dim + 1, np.int8)
        if latched is not None and latched.x is not None:
            self._cover_operands(latched.x)
            if latched.train:
                step = self._model.step(latched.x, latched.y)
                self.score, overflow = int(step.score), step.overflow
            else:
                self.score = int(self._model.score(latched.x))
            self._cover_sample(latched, latched.x, self.score)
            self.hits["back_to_back"] += latched.train and cycle.in_valid
            self.hits["gap"] += not cycle.in_valid

        if cycle.load and cycle.load_index > self._design.dim:
            self.hits["load_out_of_range"] += 1
        elif cycle.load:
            weights = self.weights
            overrides = latched is not None and latched.train and weights[cycle.load_index] != cycle.load_value
            hides = bool(overflow[cycle.load_index]) and not self.saturated
            weights[cycle.load_index], overflow[cycle.load_index] = cycle.load_value, 0
            self._model.weights = weights
            self.hits["load_meets_update"] += overrides
            self.hits["load_hides_saturation"] += hides and not overflow.any()
            self.hits["load_with_sample"] += cycle.in_valid
            self.hits["load_bias"] += cycle.load_index == self._design.dim

        if overflow.any():
            self.saturated = True
            self.hits["saturate_high"] += 1 in overflow
            self.hits["saturate_low"] += -1 in overflow

    def _cover_operands(self, x: Sequence[int]) -> None:
        if max(x) == signed_range(self._design.bx)[0]:
            self.hits["most_negative_operands"] += max(self.weights[:-1]) == signed_range(self._design.bw)[0]

    def _cover_sample(self, sample: Cycle, x: Sequence[int], score: int) -> None:
        self.hits["score_zero"] += score == 0
        self.hits["score_just_negative"] += score == -self._score_unit
        excess = (sample.y * score - (1 << self._design.score_fraction_bits)) // self._score_unit
        if not sample.train:
            self.hits["predict_only"] += excess <= 0
            return
        if excess in _MARGIN_POINTS:
            self.hits[f"margin_{_MARGIN_POINTS[excess]}_one_{'positive' if sample.y > 0 else 'negative'}"] += 1
        if excess <= 0 and sample.y < 0:
            self.hits["most_negative_feature_negated"] += signed_range(self._design.bx)[0] in x
