"""From labelled rows to a machine: one problem for each pair of classes."""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .backend import Backend, backend_for
from .growth import grow
from .machine import KernelMachine, pairs
from .options import Options
from .packed_classes import PackedClasses
from .preparing import Prepared, prepare
from .probability import fit_sigmoid
from .problem import Problem, Solution
from .rows import Floats, Indices, Matrix, canonical, take_rows

log = logging.getLogger(__name__)

_PLATT_FOLDS = 5
_LEAST_THREADED_NANOSECONDS = 5e6  # for a pair's kernel matrix. Smaller pairs would only contend for the interpreter
_MOST_BYTES_PER_VALUE = 32  # of a pair's kernel matrix: K_JJ, the Hessian and the columns


class Trained(NamedTuple):
    machine: KernelMachine
    support: Indices
    steps: Indices


def train(x: Matrix, labels: Indices, weights: Floats, class_weights: Floats, options: Options) -> Trained:
    """Labels index `class_weights`, and `weights` has one for each row."""
    x = canonical(x) if sparse.issparse(x) else x
    backend, class_pairs = _quicker_backend(labels, options.device), pairs(len(class_weights))
    # An overflow shows as a value that is not finite, which is refused.
    with np.errstate(all="ignore"), backend.training():
        with backend.host_threads() as threads:
            prepared = prepare(x, labels, weights, options, backend, threads)
        trainer, row_labels = _PairTrainer(prepared, options), labels[prepared.sources]
        costs = options.c * prepared.weights * class_weights[row_labels]
        # Platt's targets count rows, so weights that are shares must not make them seem fewer.
        least_count = min(weights[weights > 0].mean(), 1)

        by_class = [np.flatnonzero((row_labels == each) & (costs > 0)) for each in range(len(class_weights))]

        size = int(np.sort(np.bincount(row_labels))[-2:].sum())
        packed = PackedClasses(prepared, by_class, costs, options)
        small = [pair for pair in class_pairs if packed.holds(pair)]
        found = backend.threads.map(packed.solve, small, trainer.pairs_at_once(size, 2 * prepared.rows.item_bytes))
        tried = dict(zip(small, found, strict=True))

        def labelled(pair: tuple[int, int]) -> tuple[Indices, Floats, Floats]:
            members = np.sort(np.concatenate([by_class[pair[0]], by_class[pair[1]]]))
            return members, np.where(row_labels[members] == pair[0], 1.0, -1.0), costs[members]

        def train_pair(pair: tuple[int, int]) -> tuple[Solution, Any]:
            solution, sigmoid = tried.get(pair) or trainer.solve(*labelled(pair), dual_gave_up=pair in tried), None
            log.debug("Classes %d and %d: %d vectors", *pair, len(solution.basis))
            if options.probability:
                members, y, cost = labelled(pair)
                counts = prepared.weights[members] / least_count
                sigmoid = fit_sigmoid(trainer.unseen_scores(members, y, cost), y, counts)
            return solution, sigmoid

        results = backend.threads.map(train_pair, class_pairs, trainer.pairs_at_once(size, _MOST_BYTES_PER_VALUE))
    solutions, sigmoids = [solution for solution, _ in results], [sigmoid for _, sigmoid in results]
    for shortfall in {solution.shortfall for solution in solutions} - {None}:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(f"SP-SVM did not converge: {shortfall}.", ConvergenceWarning, stacklevel=3)

    basis = prepared.sources[np.concatenate([np.zeros(0, np.intp), *(solution.basis for solution in solutions)])]
    support = np.flatnonzero(np.bincount(basis) > 0)
    support = support[np.argsort(labels[support], kind="stable")]
    place, coefficients = np.empty(len(labels), np.intp), np.zeros((len(class_weights) - 1, len(support)))
    place[support] = np.arange(len(support))
    first, second = (
        np.reshape(class_pairs, (-1, 2)).astype(int).repeat([len(each.basis) for each in solutions], axis=0).T
    )
    against = np.where(labels[basis] == first, second - 1, first)
    coefficients[against, place[basis]] = np.concatenate([[], *(solution.coefficients for solution in solutions)])
    machine = KernelMachine(
        prepared.rows.kernel,
        take_rows(x, support).astype(np.float64, copy=False),
        np.bincount(labels[support], minlength=len(class_weights)),
        coefficients,
        np.array([solution.bias for solution in solutions]),
        np.reshape(sigmoids, (-1, 2)) if options.probability else None,
    )
    return Trained(machine, support, np.array([solution.steps for solution in solutions], np.intp))


def _quicker_backend(labels: Indices, device: str) -> Backend:
    """That of the device, unless the pairs of classes are on average too small to keep it busy."""
    backend = backend_for(device)
    if 2 * len(labels) / (labels.max() + 1) >= backend.least_pair_rows:
        return backend
    log.info("The classes have so few rows that the CPU trains sooner, so the GPU is not used")
    return Backend()


class _PairTrainer:
    """Trains on some of the prepared rows, which `which` names, with labels y of ±1."""

    def __init__(self, prepared: Prepared, options: Options) -> None:
        self._rows, self._free_bytes, self._options = prepared.rows, prepared.free_bytes, options
        self._backend = prepared.rows.backend

    def pairs_at_once(self, size: int, value_bytes: int) -> float:
        """How many pairs of so many rows memory holds, at so many bytes for each value of their kernel matrix."""
        if size**2 * self._rows.value_nanoseconds < _LEAST_THREADED_NANOSECONDS:
            return 1
        return max(self._free_bytes // (size * value_bytes * (size + self._rows.row_bytes / 4)), 1)

    def solve(self, which: Indices, y: Floats, cost: Floats, dual_gave_up: bool = False) -> Solution:
        """The solution gives its basis as prepared rows."""
        options, backend = self._options, self._backend
        if abs(y.sum()) == len(y):
            return Solution(which[:0], cost[:0], float(y[:1].sum()), 1, None)
        rows = self._rows if len(which) == self._rows.count else self._rows.subset(backend.array(which))
        problem = Problem(rows, backend.array(y), backend.array(cost), self._free_bytes, options.cache)
        rng = np.random.default_rng(options.seed)
        solution = grow(problem, options.budget, options.tolerance, options.most_steps, rng, dual_gave_up)
        return solution._replace(basis=which[solution.basis])

    def unseen_scores(self, which: Indices, y: Floats, cost: Floats) -> Floats:
        """Each row's score from a model that was trained without its fifth of each class."""
        fold = np.where(y > 0, np.cumsum(y > 0), np.cumsum(y < 0)) % _PLATT_FOLDS
        scores, rows, backend = np.empty(len(y)), self._rows, self._backend
        for held_out in (fold == each for each in np.unique(fold)):
            solution = self.solve(which[~held_out], y[~held_out], cost[~held_out])
            centres = rows.centres(backend.array(solution.basis))
            sums = rows.times(centres, backend.array(solution.coefficients), backend.array(which[held_out]))
            scores[held_out] = backend.to_host(sums) + solution.bias
        return scores
