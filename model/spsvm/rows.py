"""Rows on the host, dense or sparse: merging repeats, and laying them out for the kernel."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .threads import ALONE, Threads

Matrix = Any  # a NumPy matrix or a SciPy CSR array
Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

_PIECE_CELLS = 1 << 16
_MOST_INDEXED_COLUMNS = 1 << 16
LEAST_DENSITY = 0.03  # from here on a dense product is faster, zeros and all


class Augmented(NamedTuple):
    """Rows as the kernel takes them.

    Attributes:
        dense: [x, ‖x‖², 1], where x is all of a dense row, or the columns of a sparse one that are often filled.
        rare: The other columns of sparse rows, or None.
    """

    dense: Any
    rare: Matrix | None = None


def slices(count: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def pieces(x: Matrix, count: int) -> Iterator[slice]:
    """Slices of so many rows, each small enough to copy."""
    return slices(count, _PIECE_CELLS // (x.nnz // max(x.shape[0], 1) + 1 if sparse.issparse(x) else x.shape[1] + 1))


def take_rows(x: Matrix, which: Any) -> Matrix:
    """x[which]. For short rows NumPy's `take` is several times quicker, but it would copy an array in another order."""
    can_take = isinstance(x, np.ndarray) and x.flags.c_contiguous and not isinstance(which, slice)
    return x.take(which, axis=0) if can_take else x[which]


def canonical(x: Matrix) -> Matrix:
    """CSR in doubles, with each entry once. The caller's matrix is not changed."""
    x = sparse.csr_array(x, dtype=np.float64)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


def take_columns(x: Matrix, columns: Indices) -> Matrix:
    """Some sorted columns of a sparse matrix. Those past its last are zero.

    SciPy's own indexing takes memory for every column, used or not.
    """
    if columns.max(initial=0) < x.shape[1] <= _MOST_INDEXED_COLUMNS:
        return x if len(columns) == x.shape[1] else x[:, columns]
    kept = np.isin(x.indices, columns, kind="sort")
    starts = np.append(0, np.cumsum(kept))[x.indptr]
    return sparse.csr_array(
        (x.data[kept], np.searchsorted(columns, x.indices[kept]), starts), (x.shape[0], len(columns))
    )


def common_columns(x: Matrix, most_bytes: float, least_density: float = LEAST_DENSITY) -> Indices:
    """The columns of a sparse matrix that are better held dense, as far as so many bytes hold them in doubles."""
    filled = np.bincount(x.indices, minlength=x.shape[1])
    fullest = np.argsort(-filled, kind="stable")[: int(most_bytes // (8 * max(x.shape[0], 1)))]
    return np.sort(fullest[filled[fullest] >= least_density * x.shape[0]])


def squared_norms(x: Matrix) -> Floats:
    return np.asarray(x.multiply(x).sum(axis=1) if sparse.issparse(x) else np.einsum("ij,ij->i", x, x)).ravel()


def augmented(
    x: Matrix,
    which: Indices,
    origin: Any,
    dtype: Any,
    common: Indices | None = None,
    beyond: Any = 0.0,
    threads: Threads = ALONE,
) -> Augmented:
    """Some rows, with the dense part taken from an origin among them, which keeps digits in a distance.

    Of sparse rows that part is the `common` columns. `beyond` is what columns that were left out add to ‖x‖².
    """
    rare = None
    if common is not None:
        if len(common) < x.shape[1]:
            rare = take_columns(x[which], np.setdiff1d(np.arange(x.shape[1]), common))
            rare, beyond = rare.astype(dtype), beyond + squared_norms(rare)
        x, which = take_columns(x[which], common), np.arange(len(which))
    rows = np.empty((len(which), x.shape[1] + 2), dtype)

    def fill(part: slice) -> None:
        piece = take_rows(x, which[part]) if common is None else x[part].toarray()
        np.subtract(piece, origin, out=rows[part, :-2], casting="same_kind")
        rows[part, -2], rows[part, -1] = squared_norms(rows[part, :-2]), 1

    threads.map(fill, list(slices(len(which), _PIECE_CELLS // rows.shape[1])))
    rows[:, -2] += beyond
    return Augmented(rows, rare)


def distinct_rows(x: Matrix, labels: Indices, weights: Floats, threads: Threads = ALONE) -> tuple[Indices, Floats]:
    """One row for each set of equal rows of a class, with their total weight. Rows without weight are left out.

    They are sorted by a fixed projection, so the order of the rows and the names of the classes change no result.
    """
    direction = np.random.default_rng(0).normal(size=x.shape[1])
    if sparse.issparse(x):
        keys = x @ direction
    else:  # not one matrix product, whose rounding depends on where a row stands
        parts = list(pieces(x, len(x)))
        keys = np.concatenate(
            threads.map(lambda part: np.einsum("ij,j", np.ascontiguousarray(x[part]), direction), parts)
        )
    found, totals = [], []
    for label in np.flatnonzero(np.bincount(labels, weights)):
        rows = np.flatnonzero((labels == label) & (weights > 0))
        order = np.argsort(own := keys[rows])
        rows, repeats = rows[order], np.append(False, np.diff(own[order]) == 0)
        suspects = np.flatnonzero(repeats)
        for part in pieces(x, len(suspects)):
            places = suspects[part]
            repeats[places] = squared_norms(take_rows(x, rows[places]) - take_rows(x, rows[places - 1])) == 0
        found.append(rows[~repeats])
        totals.append(np.add.reduceat(weights[rows], np.flatnonzero(~repeats)))
    rows = np.concatenate(found)
    order = np.argsort(keys[rows], kind="stable")
    return rows[order], np.concatenate(totals)[order]


def moments(x: Matrix, weights: Floats, threads: Threads = ALONE) -> tuple[Floats, Floats]:
    """The weighted mean and variance of each column."""
    shares = weights / weights.sum()
    if sparse.issparse(x):
        mean = shares @ x
        return mean, np.maximum(shares @ x.multiply(x) - mean**2, 0)
    parts = list(pieces(x, len(x)))
    mean = np.asarray(sum(threads.map(lambda part: shares[part] @ x[part], parts)))
    return mean, np.asarray(sum(threads.map(lambda part: shares[part] @ np.square(x[part] - mean), parts)))
