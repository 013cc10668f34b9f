"""What front ends share: their learner sees only what some sample makes, so corners come from chosen samples."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.front_end import learner_features
from svmgen.spec import Design


class Landmarks(ABC):
    """Samples at a core's ports that are worth running."""

    def __init__(self, design: Design) -> None:
        self.design = design

    @cached_property
    @abstractmethod
    def landmarks(self) -> list[list[int]]:
        """The samples."""

    @cached_property
    def landmark_values(self) -> NDArray[np.int64]:
        """What the weights multiply for each: with tables, those of one classifier after another."""
        rows = np.array(self.landmarks, np.int64).reshape(-1, self.design.dim)
        return np.asarray(learner_features(self.design, rows), np.int64)

    def any_without(self, rng: random.Random, index: int) -> list[int] | None:
        """One that gives the weights at this index a zero to multiply."""
        found = np.flatnonzero(~self.landmark_values[:, index :: self.design.learner_dim].any(axis=1)).tolist()
        return self.landmarks[rng.choice(found)] if found else None

    def most_like(self, values: Sequence[int]) -> list[int]:
        """The landmark for which those are nearest to these."""
        return self.landmarks[int(np.abs(self.landmark_values - values).sum(axis=1).argmin())]
