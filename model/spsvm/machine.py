"""A trained classifier in LIBSVM's layout, and prediction in blocks. It lives on the host, wherever it was trained."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .backend import DEFAULT_BYTES, Backend
from .kernels import Kernel, KernelRows
from .probability import couple
from .rows import Floats, Indices, Matrix, augmented, canonical, common_columns, slices, squared_norms, take_columns

_MOST_BATCH_BYTES = 2**24


def pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


class _VectorLayout:
    """A machine's vectors as centres, and the kernel of other rows against them."""

    def __init__(self, kernel: Kernel, vectors: Matrix, memory: float) -> None:
        self._columns = self._common = None
        if sparse.issparse(vectors):
            self._columns = np.unique(vectors.indices)
            vectors = take_columns(vectors, self._columns)
            self._common = common_columns(vectors, memory / 8)
        count, self._origin = vectors.shape[0], np.zeros(1)
        if count and kernel.name == "rbf":
            self._origin = vectors.mean(axis=0)[slice(None) if self._common is None else self._common]
        vectors = augmented(vectors, np.arange(count), self._origin, float, self._common)
        known = KernelRows(kernel, vectors, Backend(), memory / 16)
        self._centres, self.row_bytes = known.centres(slice(None)), known.row_bytes
        self._like = known.subset(np.arange(0))
        self._by_vector = None if self._centres.rare is None else self._centres.rare.T

    def blocks(self, x: Matrix) -> Iterator[tuple[slice, Floats]]:
        beyond, like = np.zeros(1), self._like
        if self._columns is not None:
            if x.shape[0] == 1 and len(self._columns):
                yield slice(1), self._sparse_line(x, self._columns)
                return
            whole = canonical(x)
            x = take_columns(whole, self._columns)
            beyond = np.maximum(squared_norms(whole) - squared_norms(x), 0)
        elif sparse.issparse(x):
            x = x.toarray()
        laid_out = augmented(x, np.arange(x.shape[0]), self._origin, float, self._common, beyond)
        rows = KernelRows(like.kernel, laid_out, like.backend, like.block_bytes)
        for part in rows.blocks(self._centres):
            yield part, rows.block(part, self._centres)

    def _sparse_line(self, x: Matrix, columns: Indices) -> Floats:
        """The block of one row. It makes no sparse matrix, since each takes longer than all the arithmetic."""
        if sparse.issparse(x):
            x = x if x.has_canonical_format else canonical(x)
            indices, values = x.indices, x.data.astype(float)
        else:
            indices, values = (filled := np.flatnonzero(x)), x[0, filled].astype(float)
        places, row = np.minimum(columns.searchsorted(indices), len(columns) - 1), np.zeros(len(columns))
        is_known = columns[places] == indices
        row[places[is_known]], is_rare = values[is_known], np.ones(len(columns), bool)
        is_rare[self._common] = False
        dense, rare, beyond = row[self._common] - self._origin, row[is_rare], values[~is_known]
        argument = np.concatenate([dense, [dense @ dense + rare @ rare + beyond @ beyond, 1]]) @ self._centres.dense
        argument += 0 if self._by_vector is None else self._by_vector @ rare
        return np.asarray(self._like.finished(argument[None]))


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
        table, (first, second) = np.zeros((len(for_first), len(self.counts), len(self.counts))), self._pairs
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

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # without what prediction keeps

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices]:
        first, second = np.triu_indices(len(self.counts), 1)
        return first, second

    @cached_property
    def _owners(self) -> list[tuple[slice, Floats]]:
        """Each class's vectors, and their coefficients."""
        parts = (slice(*ends) for ends in pairwise([0, *np.cumsum(self.counts).tolist()]))
        return [(own, self.coefficients[:, own].T) for own in parts]

    @cached_property
    def _layouts(self) -> dict[float, _VectorLayout]:
        """By the memory limit. Laying the vectors out takes far longer than predicting a row."""
        return {}

    def _score_batches(self, x: Matrix, memory: float) -> Iterator[Floats]:
        if not (layout := self._layouts.get(memory)):
            layout = self._layouts[memory] = _VectorLayout(self.kernel, self.vectors, memory)
        classes, (first, second) = len(self.counts), self._pairs
        row_bytes = layout.row_bytes + 8 * x.shape[1] * (not sparse.issparse(x)) + 32 * classes**2
        for batch in slices(x.shape[0], int(min(memory / 8, _MOST_BATCH_BYTES) // row_bytes)):
            sums = np.empty((classes, count := batch.stop - batch.start, classes - 1))
            for part, block in layout.blocks(x if count == x.shape[0] else x[batch]):
                for owner, (own, coefficients) in enumerate(self._owners):
                    np.matmul(block[:, own], coefficients, out=sums[owner, part])
            yield (sums[first, :, second - 1] + sums[second, :, first]).T + self.biases
