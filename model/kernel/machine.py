"""A kernel classifier whose classes share a few centres, its training rows, and the one that training starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, class_count, class_numbers, decide, pairwise_distances, row_slices, signs
from svmgen.model.spsvm.backend import DEFAULT_BYTES, Backend
from svmgen.model.spsvm.growth import grow
from svmgen.model.spsvm.kernels import Kernel, KernelRows
from svmgen.model.spsvm.problem import Problem
from svmgen.model.spsvm.rows import augmented

_SUMMARY_ROWS = 2000
_LEAST_POOL = 1000
_NEWTON_STEPS = 40
_ROUGH = 0.01  # the centres will move, so the basis need not be solved well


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

    def classify(self, x: Floats) -> NDArray[np.int64]:
        """The class number of each row."""
        return decide(self.scores(x), self.classes)


class Examples:
    """Rows with their class numbers. A row is drawn in proportion to its weight, so the loss needs no weights.

    Attributes:
        count: How many rows they are worth. The more there are, the less a machine needs to be regularised.
    """

    def __init__(self, x: Floats, y: NDArray[Any], classes: int, weights: Floats, count: float) -> None:
        self.x, self.y, self.classes, self.weights, self.count = x, y, classes, weights, count
        self._order = np.argsort(class_numbers(y, classes), kind="stable")
        self._ends = np.cumsum(weights[self._order]) / weights.sum()

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Row numbers in a random order. Each equal slice of the weight gives one, so classes keep their shares."""
        places = np.searchsorted(self._ends, (np.arange(count) + rng.random(count)) / count)
        return rng.permutation(self._order[np.minimum(places, len(self._order) - 1)])

    @cached_property
    def summary(self) -> Floats:
        """Enough rows to take means over."""
        return self.x[self.draw(min(_SUMMARY_ROWS, 4 * len(self.x)), np.random.default_rng(0))]

    @cached_property
    def spread(self) -> float:
        """The root of the mean squared distance of a row from the mean row, or 1 if all rows are alike."""
        return float(np.sqrt(self.summary.var(axis=0).sum())) or 1.0


def first_machine(examples: Examples, vectors: int, seed: int) -> RbfMachine:
    """Its centres are the drawn rows that SP-SVM takes into its basis, a share for each class. The weights are zero."""
    rng = np.random.default_rng(seed)
    pool, repeats = np.unique(examples.draw(max(_LEAST_POOL, 3 * vectors), rng), return_counts=True)
    gamma, origin = 1 / examples.spread**2, examples.summary.mean(axis=0)
    sides = signs(examples.y[pool], examples.classes).reshape(len(pool), -1).astype(float)
    free, chosen = np.ones(len(pool), bool), list[int]()
    for done, side in enumerate(sides.T):
        share, left = (vectors - len(chosen)) // (sides.shape[1] - done), np.flatnonzero(free)
        if share and len(np.unique(side[left])) == 2:
            rows = augmented(examples.x, pool[left], origin, float)
            kernel_rows = KernelRows(Kernel("rbf", gamma), rows, Backend(), DEFAULT_BYTES / 16)
            problem = Problem(kernel_rows, side[left], repeats[left] / repeats.mean(), DEFAULT_BYTES, DEFAULT_BYTES)
            basis = left[grow(problem, share, _ROUGH, _NEWTON_STEPS, rng).basis]
            free[basis] = False
            chosen += basis.tolist()
    # SP-SVM stops short where few rows are inside the margin.
    spare = np.concatenate([rng.permutation(pool[free]), examples.draw(vectors, rng)])
    centres = examples.x[np.concatenate([pool[chosen], spare])[:vectors]]
    shape = (vectors + 1,) if examples.classes == 2 else (examples.classes, vectors + 1)
    return RbfMachine(centres, gamma, np.zeros(shape))
