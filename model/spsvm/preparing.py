"""What all pairs of classes share: the distinct rows in their best form, the kernel, the precision and the memory."""

import math
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmgen.spec import InputError

from .backend import DEFAULT_BYTES, Backend
from .kernels import MOST_PACKED_COLUMNS, Kernel, KernelRows
from .options import MEGABYTE, Options
from .rows import Floats, Indices, Matrix, augmented, common_columns, distinct_rows, moments, take_columns
from .threads import Threads

_PROBES = 32  # rows whose neighbours are looked for, to notice unscaled data
_BYTES_PER_ROW = 200  # labels, weights, residuals and the line search's temporaries
_BYTES_PER_ENTRY = 60  # of sparse rows, which are copied as they are laid out
_LEAST_WORKING_BYTES = 2 * MEGABYTE
# Single precision is twice as fast. It is used where that matters, and where its rounding cannot.
_SINGLE_LEAST_ROWS = 2000
_SINGLE_MOST_EXPONENT = 50
_SINGLE_MOST_C = 128
# Compiled code is used where it repays loading Numba, and where no distance can overflow or lose all its digits.
COMPILED_LEAST_ROWS = 1000
_COMPILED_MOST_EXPONENT = 1e6
_COMPILED_LEAST_DENSITY = 0.25  # of a column that is held dense, since compiled sparse products are quick


class Prepared(NamedTuple):
    """Equal rows of a class, merged.

    Attributes:
        rows: One for each set of equal rows.
        sources: For each of them, a row of the caller's that it stands for.
        weights: The total sample weight of each.
        free_bytes: The memory that is left for solving.
    """

    rows: KernelRows
    sources: Indices
    weights: Floats
    free_bytes: float


def prepare(
    x: Matrix, labels: Indices, weights: Floats, options: Options, backend: Backend, threads: Threads
) -> Prepared:
    count, features = x.shape
    if sparse.issparse(x):
        x = take_columns(x, np.unique(x.indices))
    mean, variance = moments(x, weights, threads)
    kernel = _with_gamma(options, mean, variance, features)

    is_rbf, spread = kernel.name == "rbf", variance.sum()
    single = is_rbf and count >= _SINGLE_LEAST_ROWS and options.c * weights.mean() <= _SINGLE_MOST_C
    single = single and kernel.gamma * spread <= _SINGLE_MOST_EXPONENT and 1e-12 < spread < 1e12
    dtype = np.dtype(np.float32 if single else np.float64)
    compiled = is_rbf and count >= COMPILED_LEAST_ROWS and kernel.gamma * spread <= _COMPILED_MOST_EXPONENT
    compiled = compiled and backend.xp is np

    held, common = count * _BYTES_PER_ROW, None
    if sparse.issparse(x):
        is_packed = compiled and x.shape[1] <= MOST_PACKED_COLUMNS
        density = _COMPILED_LEAST_DENSITY if is_packed else backend.least_density
        common = common_columns(x, (options.memory or DEFAULT_BYTES) / 4, density)
        if len(common) == x.shape[1]:
            x, common = x.toarray(), None
        held += _BYTES_PER_ENTRY * x.nnz if sparse.issparse(x) else x.nbytes
    origin = mean if common is None else mean[common]
    # A pair's rows are copied, unless they are all the rows.
    copied = np.sort(np.bincount(labels))[-2:].sum() if labels.max() > 1 or options.probability else 0
    working = _working_bytes(options, backend, held + (count + copied) * (len(origin) + 2) * dtype.itemsize, count)

    sources, totals = distinct_rows(x, labels, weights, threads)
    laid_out = augmented(x, sources, origin if is_rbf else 0.0, dtype, common, threads=threads)
    if compiled:
        from .compiled import CompiledRows
    rows = (CompiledRows if compiled else KernelRows)(kernel, laid_out, backend, working / 16)
    warn_if_unscaled(rows, mean, variance)
    return Prepared(rows, sources, totals, working * 3 / 4)


def _with_gamma(options: Options, mean: Floats, variance: Floats, features: int) -> Kernel:
    """The moments leave out columns that are all zero, and `features` counts them."""
    overall_mean = mean.sum() / features
    overall = (variance + (mean - overall_mean) ** 2).sum() + (features - len(mean)) * overall_mean**2
    gamma = {None: options.kernel.gamma, "auto": 1 / features, "scale": 1 / overall if overall > 0 else 1.0}
    return replace(options.kernel, gamma=float(gamma[options.gamma_rule]))


def _working_bytes(options: Options, backend: Backend, held: float, count: int) -> float:
    working = backend.default_bytes if options.memory is None else options.memory - held
    if working < _LEAST_WORKING_BYTES:
        needed = math.ceil((held + _LEAST_WORKING_BYTES) / MEGABYTE)
        raise InputError(f"Training on these {count:,} rows needs a memory limit of at least {needed:,} MB.")
    return working


class UnscaledDataWarning(UserWarning):
    """The features' sizes will keep the kernel from working well."""


def warn_if_unscaled(rows: KernelRows, mean: Floats, variance: Floats) -> None:
    kernel, spreads = rows.kernel, np.sqrt(variance[variance > 0])
    if not len(spreads):
        return
    if kernel.name == "rbf" and kernel.gamma * variance.sum() > 10 and _are_isolated(rows):
        cause = f"at gamma = {kernel.gamma:.3g} the kernel is near zero between most rows and their nearest neighbours"
    elif spreads.max() > max(100 * np.median(spreads), 2):
        cause = f"one feature varies {spreads.max() / np.median(spreads):,.0f} times more than most, and drowns them"
    elif kernel.name != "rbf" and (mean**2 + variance).max() * (1 if kernel.name == "linear" else kernel.gamma) > 1e4:
        cause = "the features are so large that the kernel loses its precision"
    else:
        return
    warnings.warn(f"The data looks unscaled: {cause}. Scale each feature first.", UnscaledDataWarning, stacklevel=5)


def _are_isolated(rows: KernelRows) -> bool:
    """A narrow kernel is right for dense rows with a fine pattern, so its width alone proves nothing."""
    xp, centres = rows.backend.xp, rows.centres(slice(None, None, rows.count // _PROBES + 1))
    near = sum(xp.count_nonzero(rows.block(part, centres) > 0.01, axis=0) for part in rows.blocks(centres))
    return bool(np.median(rows.backend.to_host(near)) <= 1)
