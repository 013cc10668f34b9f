"""The machine that training starts from: its centres are the training rows that SP-SVM takes into its basis."""

import numpy as np

from svmgen.model.golden.arrays import signs
from svmgen.model.spsvm.backend import DEFAULT_BYTES, Backend
from svmgen.model.spsvm.growth import grow
from svmgen.model.spsvm.kernels import Kernel, KernelRows
from svmgen.model.spsvm.problem import Problem
from svmgen.model.spsvm.rows import augmented

from .examples import Examples
from .machine import RbfMachine

_LEAST_POOL = 1000
_NEWTON_STEPS = 40
_ROUGH = 0.01  # the centres will move, so the basis need not be solved well


def first_machine(examples: Examples, vectors: int, seed: int) -> RbfMachine:
    """Each class against the rest adds its share of the centres, from a pool of drawn rows. The weights are zero."""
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
