"""One two-class problem: minimise ½ βᵀ K_JJ β + ½ Σ cost_i · max(0, 1 - y_i (βᵀ k_Ji + b))²."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .backend import Array
from .kernels import KernelRows

OUT_OF_STEPS = "it ran out of Newton steps, so scale the data, lower C, or allow more iterations"
OUT_OF_MEMORY = "the memory limit stopped the basis from growing, so raise that or give a basis size"
_LINE_SEARCH_STEPS = 60
_LINE_SEARCH_TOLERANCE = 1e-3


class Solution(NamedTuple):
    """On the host. `shortfall` says why it is not the optimum that was asked for, if it is not."""

    basis: NDArray[np.intp]
    coefficients: NDArray[np.float64]
    bias: float
    steps: int
    shortfall: str | None


@dataclass(frozen=True, eq=False)
class Problem:
    """A two-class training problem. y is ±1, and `cost` is C times each row's weights.

    `free_bytes` is the memory for the matrices and the cache together, and `cache_bytes` the most for the cache.
    """

    rows: KernelRows
    y: Array
    cost: Array
    free_bytes: float
    cache_bytes: float

    @property
    def xp(self) -> Any:
        return self.rows.backend.xp

    def where(self, mask: Array) -> Array:
        return self.xp.nonzero(mask)[0]

    def loss(self, residual: Array) -> float:
        """The objective's squared hinge term, from the residuals 1 - y·f."""
        hinge = residual.clip(0, None)
        return float(self.cost @ (hinge * hinge)) / 2

    def line_search(self, residual: Array, fall: Array, slope: float, curvature: float) -> float:
        """The step t that minimises slope·t + ½ curvature·t² + loss(residual - t·fall).

        The derivative is piecewise linear and rising, so Newton's method within a bracket finds its root.
        """
        weighted = self.cost * fall
        low, high, step = 0.0, np.inf, 1.0
        for _ in range(_LINE_SEARCH_STEPS):
            inside = weighted * (residual > step * fall)
            if (stiffness := float(inside @ fall) + curvature) <= 0:
                break
            root = (float(inside @ residual) - slope) / stiffness
            if abs(root - step) <= _LINE_SEARCH_TOLERANCE * step:
                return root
            low, high = (step, high) if root > step else (low, step)
            step = root if low < root < high else (low + high) / 2
        return step
