"""From labelled rows to a machine: one problem for each pair of classes."""

import logging
import math
import warnings
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from svmgen.spec import InputError

from .backend import Backend, backend_for
from .growth import grow
from .kernels import Kernel, KernelRows
from .machine import DEFAULT_BYTES, KernelMachine, pairs
from .probability import fit_sigmoid
from .problem import Problem, Solution
from .rows import Floats, Indices, Matrix, augmented, canonical, distinct_rows, is_better_dense, moments, take_columns
from .unscaled import warn_if_unscaled

log = logging.getLogger(__name__)

MEGABYTE = 2**20
DEFAULT_STEPS = 1000
_BYTES_PER_ROW = 200  # labels, weights, residuals and the line search's temporaries
_LEAST_WORKING_BYTES = 2 * MEGABYTE
_PLATT_FOLDS = 5
# Single precision is twice as fast. It is used where that matters, and where its rounding cannot.
_SINGLE_LEAST_ROWS = 2000
_SINGLE_MOST_EXPONENT = 50
_SINGLE_MOST_C = 128


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to train: the parameters of `SPSVC`, with memory in bytes. A rule for γ overrides the kernel's own."""

    kernel: Kernel
    gamma_rule: Literal["scale", "auto"] | None = None
    c: float = 1.0
    tolerance: float = 1e-3
    most_steps: int = DEFAULT_STEPS
    budget: int | None = None
    memory: float | None = None
    cache: float = math.inf
    probability: bool = False
    device: str = "cpu"
    seed: int = 0


class Trained(NamedTuple):
    machine: KernelMachine
    support: Indices
    steps: Indices


def train(x: Matrix, labels: Indices, weights: Floats, class_weights: Floats, options: Options) -> Trained:
    """Labels index `class_weights`, and `weights` has one for each row."""
    x = canonical(x) if sparse.issparse(x) else x
    backend = backend_for(options.device)
    # An overflow shows as a value that is not finite, which is refused.
    with np.errstate(all="ignore"), backend.training():
        trainer = _PairTrainer(x, weights, options, backend)
        rows, totals = distinct_rows(trainer.x, labels, weights)
        warn_if_unscaled(trainer.kernel, *trainer.moments, lambda: trainer.kernel_rows(rows))
        row_labels = labels[rows]
        solutions, sigmoids = [], []
        for first, second in pairs(len(class_weights)):
            members = np.flatnonzero((row_labels == first) | (row_labels == second))
            y = np.where(row_labels[members] == first, 1.0, -1.0)
            cost = options.c * totals[members] * class_weights[row_labels[members]]
            solutions.append(trainer.solve(rows[members], y, cost))
            log.debug("Classes %d and %d: %d vectors", first, second, len(solutions[-1].basis))
            if options.probability:
                # Platt's targets count rows, so weights that are shares must not make them seem fewer.
                counts = totals[members] / min(weights[weights > 0].mean(), 1)
                sigmoids.append(fit_sigmoid(trainer.unseen_scores(rows[members], y, cost), y, counts))
    for shortfall in {solution.shortfall for solution in solutions} - {None}:
        warnings.warn(f"SP-SVM did not converge: {shortfall}.", ConvergenceWarning, stacklevel=3)

    support = np.unique(np.concatenate([np.zeros(0, np.intp), *(solution.basis for solution in solutions)]))
    coefficients = np.zeros((len(class_weights) - 1, len(support)))
    for (first, second), solution in zip(pairs(len(class_weights)), solutions, strict=True):
        against = np.where(labels[solution.basis] == first, second - 1, first)
        coefficients[against, np.searchsorted(support, solution.basis)] = solution.coefficients
    by_class = np.argsort(labels[support], kind="stable")
    machine = KernelMachine(
        trainer.kernel,
        x[support[by_class]].astype(np.float64),
        np.bincount(labels[support], minlength=len(class_weights)),
        coefficients[:, by_class],
        np.array([solution.bias for solution in solutions]),
        np.reshape(sigmoids, (-1, 2)) if options.probability else None,
    )
    return Trained(machine, support[by_class], np.array([solution.steps for solution in solutions], np.intp))


class _PairTrainer:
    """What all pairs share: the rows in their best form, the kernel, the precision and the memory."""

    def __init__(self, x: Matrix, weights: Floats, options: Options, backend: Backend) -> None:
        self._options, self._backend = options, backend
        count, features = x.shape
        held = count * _BYTES_PER_ROW
        if sparse.issparse(x):
            x = take_columns(x, np.unique(x.indices))
            if is_better_dense(x, (options.memory or DEFAULT_BYTES) / 4):
                x = x.toarray()
            held += 60 * x.nnz if sparse.issparse(x) else x.nbytes
        self.x = x

        mean, variance = self.moments = moments(x, weights)
        overall_mean = mean.sum() / features
        overall = (variance + (mean - overall_mean) ** 2).sum() + (features - len(mean)) * overall_mean**2
        gamma = {None: options.kernel.gamma, "auto": 1 / features, "scale": 1 / overall if overall > 0 else 1.0}
        self.kernel = replace(options.kernel, gamma=float(gamma[options.gamma_rule]))

        centred = self.kernel.name == "rbf" and not sparse.issparse(x)
        self._origin = mean if centred else 0.0
        single = centred and count >= _SINGLE_LEAST_ROWS and options.c * weights.mean() <= _SINGLE_MOST_C
        single = (
            single and self.kernel.gamma * variance.sum() <= _SINGLE_MOST_EXPONENT and 1e-12 < variance.sum() < 1e12
        )
        self._dtype = np.dtype(np.float32 if single else np.float64)
        held += 0 if sparse.issparse(x) else count * (x.shape[1] + 2) * self._dtype.itemsize
        self._working = DEFAULT_BYTES if options.memory is None else options.memory - held
        if self._working < _LEAST_WORKING_BYTES:
            needed = math.ceil((held + _LEAST_WORKING_BYTES) / MEGABYTE)
            raise InputError(f"Training on these {count:,} rows needs a memory limit of at least {needed:,} MB.")

    def kernel_rows(self, which: Indices) -> KernelRows:
        rows = augmented(self.x, which, self._origin, self._dtype)
        return KernelRows(self.kernel, rows, self._backend, self._working / 16)

    def solve(self, which: Indices, y: Floats, cost: Floats) -> Solution:
        """Train one pair of classes. The solution gives its basis as rows of x."""
        options, backend = self._options, self._backend
        which, y, cost = which[cost > 0], y[cost > 0], cost[cost > 0]
        if not (y.min(initial=1) < 0 < y.max(initial=-1)):
            return Solution(which[:0], cost[:0], float(y[:1].sum()), 1, None)
        problem = Problem(
            self.kernel_rows(which), backend.array(y), backend.array(cost), self._working * 3 / 4, options.cache
        )
        rng = np.random.default_rng(options.seed)
        solution = grow(problem, options.budget, options.tolerance, options.most_steps, rng)
        return solution._replace(basis=which[solution.basis])

    def unseen_scores(self, which: Indices, y: Floats, cost: Floats) -> Floats:
        """Each row's score from a model that was trained without its fifth of each class."""
        fold = np.where(y > 0, np.cumsum(y > 0), np.cumsum(y < 0)) % _PLATT_FOLDS
        scores = np.empty(len(y))
        for held_out in (fold == each for each in np.unique(fold)):
            solution = self.solve(which[~held_out], y[~held_out], cost[~held_out])
            centres = self.kernel_rows(solution.basis).centres(slice(None))
            sums = self.kernel_rows(which[held_out]).times(centres, self._backend.array(solution.coefficients))
            scores[held_out] = self._backend.to_host(sums) + solution.bias
        return scores
