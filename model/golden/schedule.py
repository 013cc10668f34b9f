"""The order in which training sees the rows."""

import numpy as np
from numpy.typing import NDArray

MAX_SAMPLES = 10_000_000


def sample_order(rows: int, samples: int, seed: int = 0) -> NDArray[np.intp]:
    """Row numbers for so many training samples: one fresh shuffle after another."""
    rng = np.random.default_rng(seed)
    epochs = [rng.permutation(rows) for _ in range(samples // rows + 1)]
    return np.concatenate(epochs)[:samples]
