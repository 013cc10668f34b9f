"""A kernel classifier in floating point whose classes share a few centres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, class_count, decide, pairwise_distances, row_slices


@dataclass(frozen=True, eq=False)
class RbfMachine:
    """Scores are Σ_j weight_j · exp(-γ‖x - centre_j‖²) + bias, for each class against the rest.

    Attributes:
        centres: (J, D).
        gamma: γ. The larger it is, the narrower the kernel.
        weights: (J + 1,) for two classes, or (K, J + 1), with the bias last.
    """

    centres: Floats
    gamma: float
    weights: Floats

    @property
    def classes(self) -> int:
        return class_count(self.weights)

    def kernel_values(self, x: Floats) -> Floats:
        """(rows, J), from 0 to 1."""
        origin = self.centres.mean(axis=0)  # distances from a point among the rows keep their digits
        distances = pairwise_distances(x - origin, self.centres - origin)
        return np.asarray(np.exp(-self.gamma * np.maximum(distances, 0)))

    def scores(self, x: Floats) -> Floats:
        """(rows,) for two classes, or (rows, K)."""
        scores = np.empty((len(x), *self.weights.shape[:-1]))
        for part in row_slices(len(x), sum(self.centres.shape)):
            scores[part] = self.kernel_values(x[part]) @ self.weights[..., :-1].T + self.weights[..., -1]
        return scores

    def predict(self, x: Floats) -> NDArray[np.int64]:
        """The labels as the golden model has them: ±1 of two classes, and else class numbers."""
        return decide(self.scores(x), self.classes)
