"""A trained classifier in LIBSVM's layout, and prediction in blocks. It lives on the host, wherever it was trained."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .backend import Backend
from .kernels import Kernel, KernelRows
from .probability import couple
from .rows import Floats, Indices, Matrix, augmented, canonical, common_columns, slices, squared_norms, take_columns

DEFAULT_BYTES = 2048 * 2**20
_MOST_BATCH_BYTES = 2**24


def pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One against one. A pair's score is positive for its first class.

    Attributes:
        vectors: The vectors of all pairs, class by class.
        counts: How many each class has.
        coefficients: (classes - 1, vectors). A vector's column has one entry for each other class, in their order.
        biases: One for each pair.
        sigmoids: Platt's A and B for each pair, or None.
    """

    kernel: Kernel
    vectors: Matrix
    counts: Indices
    coefficients: Floats
    biases: Floats
    sigmoids: Floats | None

    def scores(self, x: Matrix, memory: float = DEFAULT_BYTES) -> Floats:
        """The score of each row for each pair of classes, as (rows, pairs)."""
        return self.apply(lambda scores: scores, x, memory)

    def predict(self, x: Matrix, memory: float = DEFAULT_BYTES) -> Indices:
        """The class with the most votes, and the first of them on a tie."""
        return self.apply(lambda scores: self.tally(scores > 0, scores <= 0).argmax(axis=1), x, memory)

    def probabilities(self, x: Matrix, memory: float = DEFAULT_BYTES) -> Floats:
        """The probability of each class for each row, as (rows, classes)."""
        if (sigmoids := self.sigmoids) is None:
            raise ValueError("This model was trained without probabilities.")
        return self.apply(lambda scores: couple(scores, sigmoids, len(self.counts)), x, memory)

    def tally(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> Floats:
        """Each class's total over its pairs."""
        table = np.zeros((len(for_first), len(self.counts), len(self.counts)))
        first, second = np.triu_indices(len(self.counts), 1)
        table[:, first, second], table[:, second, first] = for_first, for_second
        return np.asarray(table.sum(axis=2))

    def apply(self, reduce: Callable[[Floats], NDArray[Any]], x: Matrix, memory: float) -> NDArray[Any]:
        """What `reduce` makes of the scores, which are never all held at once."""
        results = (reduce(scores) for scores in self._score_batches(x, memory))
        first = next(results)
        result, done = np.empty((x.shape[0], *first.shape[1:]), first.dtype), len(first)
        result[:done] = first
        for batch in results:
            result[done : (done := done + len(batch))] = batch
        return result

    def _score_batches(self, x: Matrix, memory: float) -> Iterator[Floats]:
        vectors, columns, common, backend, classes = self.vectors, None, None, Backend(), len(self.counts)
        if sparse.issparse(vectors):
            columns = np.unique(vectors.indices)
            vectors = take_columns(vectors, columns)
            common = common_columns(vectors, memory / 8)
        count, origin = vectors.shape[0], np.zeros(1)
        if count and self.kernel.name == "rbf":
            origin = vectors.mean(axis=0)[slice(None) if common is None else common]
        vectors = augmented(vectors, np.arange(count), origin, float, common)
        known = KernelRows(self.kernel, vectors, backend, memory / 16)
        centres, row_bytes = known.centres(slice(None)), known.row_bytes + 8 * x.shape[1] * (not sparse.issparse(x))
        del vectors, known
        owners = [slice(*ends) for ends in pairwise([0, *np.cumsum(self.counts)])]
        first, second = np.triu_indices(classes, 1)

        for batch in slices(x.shape[0], int(min(memory / 8, _MOST_BATCH_BYTES) // (row_bytes + 32 * classes**2))):
            some, beyond = x[batch], np.zeros(1)
            if columns is not None:
                whole = canonical(some)
                some = take_columns(whole, columns)
                beyond = np.maximum(squared_norms(whole) - squared_norms(some), 0)
            elif sparse.issparse(some):
                some = some.toarray()
            laid_out = augmented(some, np.arange(some.shape[0]), origin, float, common, beyond)
            rows = KernelRows(self.kernel, laid_out, backend, memory / 16)
            sums = np.empty((rows.count, classes, classes - 1))
            for part in rows.blocks(centres):
                block = rows.block(part, centres)
                for owner, own in enumerate(owners):
                    sums[part, owner] = block[:, own] @ self.coefficients[:, own].T
            yield sums[:, first, second - 1] + sums[:, second, first] + self.biases
