"""Equation (4) for many classifiers that see the same samples, as matrix products.

Within a block of samples, with d = 1 - γλ, the weights before step t are d^t · (w + Σ a_j·x_j) over j < t, where
a_j = γ·u_j·y_j / d^(j+1). So a score needs only w·x_t and the products x_j·x_t, and w is rewritten once for each block.
"""

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats

LEAST_DECAY = 0.5  # so that its powers stay far inside the range of a double
_BLOCK = 64


def fit_in_blocks(
    weights: Floats, gamma: Floats, decay: Floats, rows: Floats, signs: Floats, order: NDArray[np.intp]
) -> Floats:
    """The new weights. They are (runs, K, D + 1), `gamma` and `decay` are (runs,), and `signs` is (rows, K)."""
    runs, classes, width = weights.shape
    flat = weights.reshape(-1, width).copy()
    powers = np.repeat(decay, classes) ** np.arange(_BLOCK + 1)[:, None]
    rates = np.repeat(gamma, classes) / powers[1:]
    for start in range(0, len(order), _BLOCK):
        visits = order[start : start + _BLOCK]
        x, y, count = rows[visits], np.tile(signs[visits], runs), len(visits)
        scores, products = x @ flat.T, x @ x.T
        to_margin, steps = y * powers[:count], y * rates[:count]
        for t in range(count):
            steps[t] *= (scores[t] + products[t, :t] @ steps[:t]) * to_margin[t] <= 1.0
        flat += steps.T @ x
        flat *= powers[count][:, None]
    return flat.reshape(weights.shape)
