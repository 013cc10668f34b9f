"""Theorems 3.1, 3.3 and 3.4 and Corollary 3.1.1 of the paper. Weights have the bias last."""

import math

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.golden.arrays import linear_model, pair_distances, row_slices
from svmgen.spec.design import check_gamma


def geometric_bound(weights: ArrayLike, x: ArrayLike, bf: int, int_bits: int = 0) -> float:
    """What B_X must exceed for rows outside the margin to stay correct: (7) for one row, and (8) for many.

    It is infinite when B_F is too small for any B_X. As printed, it assumes rounding to nearest and leaves out the
    product of the two errors, so it is no guarantee for a real core: `certified_rows` is.

    Of three or more classes, it keeps the arg-max of each row whose best score leads by more than 2, as it does on a
    row outside every margin. Half the largest distance between two classes' weights then stands for ‖w‖.
    """
    w, _, rows = linear_model(weights, x)
    root_d = math.sqrt(w.shape[-1])
    norm = np.linalg.norm(w) if w.ndim == 1 else math.sqrt(pair_distances(w).max()) / 2
    longest = max(np.linalg.norm(rows[part], axis=1).max() for part in row_slices(*rows.shape))
    denominator = 1 - (1 + root_d * longest) * 2.0 ** (int_bits - bf)
    if denominator <= 0:
        return math.inf
    return math.log2(root_d * norm / denominator) if norm else -math.inf


def least_bx(weights: ArrayLike, x: ArrayLike, bf: int, int_bits: int = 0) -> int | None:
    """The least B_X that `geometric_bound` allows, or None."""
    bound = geometric_bound(weights, x, bf, int_bits)
    return None if bound == math.inf else math.floor(max(bound, 0)) + 1


def error_bound(p_fl: float, p_m: float) -> float:
    """Equation (10) as printed, from the floating-point accuracy p_fl and the true mismatch p_m."""
    return 1 + min(p_fl, p_m) - max(p_fl, p_m)


def monotone_error_bound(p_fl: float, p_m: float) -> float:
    """The form of (10) for a bound on p_m. As printed, (10) falls again once p_m passes p_fl."""
    return min(1.0, 1 - p_fl + p_m)


def least_bw(bx: int, gamma: float, int_bits: int = 0) -> int:
    """Equation (11), with integer bits. It keeps the step exact but ignores the decay, so it is often too few."""
    return bx - round(math.log2(check_gamma(gamma))) + int_bits
