"""The one reference for benches, activity model and test vectors: the golden model, a transaction at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.arrays import decide
from svmgen.spec import Design

from .transactions import Place, Sample, WeightAccess

Weights = NDArray[np.int64]  # by place


class Result(NamedTuple):
    scores: list[int]
    y_hat: int  # as on the port
    learned: bool
    overflow: NDArray[np.int8]  # by place: +1 or -1 where the update was clamped upward or downward, and else 0
    weights: Weights  # after the update


class Reference:
    """It knows nothing of clocks or ports. A core that does not learn only predicts, whatever a sample asks."""

    def __init__(self, design: Design) -> None:
        self.design, self._learns = design, design.learns
        self._shape = (design.classifiers, design.learner_dim + 1)
        self._has_weight, self.centre_map = design.weight_places, design.centre_map
        self.reset()

    def reset(self) -> None:
        self._model = FixedPointSVM(self.design)
        self._model_shape = self._model.weights.shape
        self.weights: Weights = self._model.weights.reshape(self._shape).copy()
        self._first, self._written = self.weights.copy(), False
        self.moved_centres: NDArray[np.int64] | None = None  # all of them, once any coordinate has been written
        self._first_centres = np.array(self._model.centres) if self.centre_map else None

    def restore(self) -> None:
        self.weights, self.moved_centres, self._written = self._first.copy(), None, True

    @property
    def lean(self) -> list[int]:
        """The whole part of the guard's count for each classifier."""
        return list((self._model.lean.ravel() >> max(self.design.class_shifts)).tolist())

    @property
    def centres(self) -> NDArray[np.int64]:
        """Of a core that keeps them in a memory."""
        return np.asarray(self._first_centres if self.moved_centres is None else self.moved_centres)

    @property
    def has_moved_centres(self) -> bool:
        return self.moved_centres is not None and bool((self.moved_centres != self._first_centres).any())

    def coordinate(self, place: Place) -> Place | None:
        """The centre and the feature, if the place names a coordinate. Its class does not count."""
        return self.centre_map.locate(place[1]) if self.centre_map else None

    def exists(self, place: Place) -> bool:
        """Whether a weight stands there. A dropped feature has none."""
        return place[0] < self._shape[0] and place[1] < self._shape[1] and self._has_weight[place[0]][place[1]]

    def read(self, place: Place) -> int:
        if coordinate := self.coordinate(place):
            return int(self.centres[coordinate])
        return int(self.weights[place]) if self.exists(place) else 0

    def write(self, access: WeightAccess) -> None:
        if self.centre_map and (coordinate := self.coordinate(access.place)):
            half = 1 << (self.centre_map.coordinate_bits - 1)
            self.moved_centres, self._written = self.centres.copy(), True
            self.moved_centres[coordinate] = (access.value + half) % (2 * half) - half
        elif self.exists(access.place):
            self.weights[access.place] = access.value
            self._written = True

    def load(self, weights: Sequence[int]) -> None:
        """Write all weights."""
        self.weights, self._written = np.array(weights, np.int64).reshape(self._shape) * self._has_weight, True

    def run(self, sample: Sample) -> Result:
        if self._written:
            self._model.weights = self.weights.reshape(self._model_shape)
            if self.centre_map:
                self._model.centres = self.centres
            self._written = False
        x = np.reshape(sample.x, (-1, self.design.dim)) if self.design.window else sample.x
        if learned := sample.train and self._learns:
            score, _, overflow = self._model.step(x, sample.y, sample.gamma_shift)
            self.weights = self._model.weights.reshape(self._shape).copy()
        else:
            score, overflow = self._model.score(x), np.zeros(self._shape, np.int8)
        y_hat = int(decide(np.reshape(score, self._model_shape[:-1]), self.design.classes))
        return Result(score.ravel().tolist(), y_hat, learned, overflow.reshape(self._shape), self.weights)
