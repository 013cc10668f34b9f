"""The paper's bounds on precision, sharper ones, and the confidence of a measured rate.

Weights have the bias last, and a row for each classifier. The one row of two classes may be given on its own. That is
the paper's case, and with more classes each bound is applied to the lead of one class over each rival.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden import quantise_weights, real_weights
from svmgen.model.golden.arrays import Floats, checked_labels, class_count, class_rows, finite, row_slices, signs
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_BF, MAX_BX, check_gamma

__all__ = [
    "MismatchBound",
    "certified_rows",
    "confidence_interval",
    "error_bound",
    "geometric_bound",
    "least_bw",
    "least_bx",
    "monotone_error_bound",
]


def geometric_bound(weights: ArrayLike, x: ArrayLike, bf: int, int_bits: int = 0) -> float:
    """What B_X must exceed for rows outside the margin to stay correct: (7) for one row, and (8) for many.

    That is Theorem 3.1. It is infinite when B_F is too small for any B_X. As printed, it assumes rounding to nearest
    and leaves out the product of the two errors, so it is no guarantee for a real core: `certified_rows` is.

    Of three or more classes, it keeps the arg-max of each row whose best score leads by more than 2, as it does on a
    row outside every margin. Half the largest distance between two classes' weights then stands for ‖w‖.
    """
    w, _, rows = _linear_model(weights, x)
    root_d = math.sqrt(w.shape[1])
    norm = np.linalg.norm(w) if len(w) == 1 else math.sqrt(_pair_distances(w).max()) / 2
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


class MismatchBound:
    """Theorem 3.2: bounds on the mismatch p_m over rows x, which is how often rounding changes a label.

    With a row of weights for each of three or more classes, they bound a change of the arg-max: (9) is applied to the
    winner's lead over each rival, and summed over the rivals. docs/methods/widths.md derives it.

    Both forms take rounding errors for independent noise. A weight's error is the same on every row, so a measured
    mismatch can exceed them.
    """

    def __init__(self, weights: ArrayLike, x: ArrayLike, int_bits: int = 0) -> None:
        w, bias, rows = _linear_model(weights, x)
        self._int_bits, scores = int_bits, rows @ w.T + bias
        # For each row and each rival: what the noise of the features and of the weights is scaled by, and the lead.
        self._x_squared_plus_one: Floats = np.vecdot(rows, rows)[:, None] + 1
        if len(w) == 1:
            self._w_squared, self._score_squared = w[0] @ w[0], scores**2
        else:
            winners, rivals, leads = _leads(scores)
            self._w_squared, self._score_squared = _pair_distances(w)[winners, rivals], leads**2
            self._x_squared_plus_one *= 2  # the weights of both classes are rounded

    def _terms(self, bx: int, bf: int) -> Floats:
        delta_x, delta_f = 2.0 ** (1 - bx), 2.0 ** (1 + self._int_bits - bf)
        noise = delta_x**2 * self._w_squared + delta_f**2 * self._x_squared_plus_one
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(noise / (24 * self._score_squared))

    def eq9(self, bx: int, bf: int) -> float:
        """Equation (9) as printed. One row near the boundary ruins it, and one on it makes it infinite."""
        return float(self._terms(bx, bf).sum(axis=1).mean())

    def per_sample(self, bx: int, bf: int) -> float:
        """Equation (9) with each term capped at 1/2, which symmetric noise cannot exceed, and each row's sum at 1."""
        return float(np.minimum(np.minimum(self._terms(bx, bf), 0.5).sum(axis=1), 1.0).mean())

    def widths(self, mismatch: float, capped: bool = True) -> Iterator[tuple[int, int]]:
        """Each (B_X, B_F) whose bound is at most `mismatch`, the cheapest first."""
        bound = self.per_sample if capped else self.eq9
        # The bound falls with either width, so one walk along its staircase finds the least B_F for every B_X.
        least_bf, bf = {}, MAX_BF + 1
        for bx in range(1, MAX_BX + 1):
            while bf > self._int_bits + 1 and bound(bx, bf - 1) <= mismatch:
                bf -= 1
            least_bf[bx] = bf
        return ((bx, bf) for bx, bf in _widths_by_cost(self._int_bits) if bf >= least_bf[bx])

    def cheapest(self, mismatch: float, capped: bool = True) -> tuple[int, int] | None:
        """The cheapest (B_X, B_F) for a target mismatch, or None."""
        return next(self.widths(mismatch, capped), None)

    def cheapest_for_error(self, error: float, p_fl: float, capped: bool = True) -> tuple[int, int] | None:
        """The cheapest (B_X, B_F) for a target error, by (10) with the floating-point accuracy p_fl, or None."""
        return self.cheapest(error - (1 - p_fl), capped)


def _widths_by_cost(int_bits: int) -> list[tuple[int, int]]:
    """Every (B_X, B_F), the smallest multiplier first. On a tie the smaller B_X wins, since B_W follows it."""
    pairs = [(bx, bf) for bx in range(1, MAX_BX + 1) for bf in range(int_bits + 1, MAX_BF + 1)]
    return sorted(pairs, key=lambda pair: (pair[0] * pair[1], pair[0]))


def table_mismatch_bound(weights: Floats, values: Floats, noise: Floats) -> float:
    """Theorem 3.2 for a table: a bound on the share of rows whose label changes when kernel values come from one.

    `values` are the exact kernel values, as (rows, J), and `noise` the variance of each one's error. As in
    `MismatchBound.per_sample`, the errors count as independent and symmetric, Chebyshev's inequality is applied to the
    winner's lead over each rival, and the terms are capped. docs/methods/kernels.md derives it.
    """
    w, bias = (by_class := class_rows(weights))[:, :-1], by_class[:, -1]
    (winners, rivals, leads), total = _leads(values @ w.T + bias), 0.0
    for winner in np.unique(winners):
        own = winners[:, 0] == winner
        variances, leads_squared = noise[own] @ np.square(w[winner] - w[rivals[own][0]]).T, np.square(leads[own])
        ratios = np.divide(variances, leads_squared, out=np.ones_like(variances), where=variances < leads_squared)
        total += np.minimum(ratios.sum(axis=1) / 2, 1).sum()
    return float(total / len(values))


def certified_rows(
    design: Design | Sequence[Design], weights: ArrayLike, x: ArrayLike, y: ArrayLike
) -> NDArray[np.bool_]:
    """Which rows the core is sure to label y, with these real weights loaded, however each feature's rounding falls.

    The weights are quantised as for loading, saturation included, so only the features' errors are unknown.
    Of three or more classes, y must beat every other. Several designs with the same B_X give a row of answers each.
    """
    designs = [design] if isinstance(design, Design) else design
    w, _, rows = _linear_model(weights, x)
    classes, dim = class_count(w), rows.shape[1]
    if {(each.dim, each.classes, each.bx) for each in designs} != {(dim, classes, designs[0].bx)}:
        raise InputError(f"The designs must have {dim} features and {classes} classes, and agree in bx.")
    loaded = np.array([real_weights(each, quantise_weights(each, weights)) for each in designs])
    if len(w) == 1:
        sure = _stays_positive(loaded.reshape(-1, dim + 1), rows, signs(y, classes), designs[0].bx)
    else:
        sure, wanted = np.zeros((len(designs), len(rows)), bool), np.broadcast_to(checked_labels(y, classes), len(rows))
        for own in range(classes):
            # Quantised weights have 32 bits at most, so their differences are exact.
            leads = (loaded[:, [own]] - np.delete(loaded, own, axis=1)).reshape(-1, dim + 1)
            its_rows = np.flatnonzero(wanted == own)
            for part in row_slices(len(its_rows), len(leads) + dim):
                ahead = _stays_positive(leads, rows[its_rows[part]], 1, designs[0].bx)
                sure[:, its_rows[part]] = ahead.reshape(len(designs), classes - 1, -1).all(axis=1)
    return sure[0] if isinstance(design, Design) else sure


def _stays_positive(weights: Floats, rows: Floats, sign: NDArray[np.int8] | int, bx: int) -> NDArray[np.bool_]:
    w, bias = weights[:, :-1], weights[:, -1:]
    step = 2.0 ** (1 - bx)
    # A feature is off by half a step at most, unless it saturates, as +1 always does.
    errors = np.maximum(np.maximum(rows - (1 - step), -1 - rows), step / 2)
    # The sums below are rounded themselves, and a guarantee must allow for that too.
    rounding = 2 * (rows.shape[1] + 2) * np.finfo(float).eps
    errors += rounding * (np.abs(rows) + errors)
    return np.asarray(sign * (w @ rows.T + bias) > np.abs(w) @ errors.T + rounding * np.abs(bias))


def confidence_interval(events: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """The Clopper-Pearson interval, which holds for few or no events too."""
    from scipy.special import betaincinv

    if not 0 <= events <= trials or trials < 1:
        raise InputError(f"There cannot be {events} events in {trials} trials.")
    tail = (1 - level) / 2
    low = betaincinv(events, trials - events + 1, tail) if events else 0.0
    high = betaincinv(events + 1, trials - events, 1 - tail) if events < trials else 1.0
    return float(low), float(high)


def _linear_model(weights: ArrayLike, x: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """w and b of each classifier, and one row of features or many as a matrix."""
    given, rows = np.atleast_2d(finite("Weights", weights)), np.atleast_2d(finite("Features", x))
    if rows.ndim != 2 or not rows.size or given.shape[-1:] != (rows.shape[1] + 1,):
        raise InputError(f"Rows of shape {rows.shape} need one weight for each feature, and the bias last.")
    if given.ndim > 2 or len(given) in (0, 2):
        raise InputError("Weights must be one vector for two classes, or one row for each of three or more.")
    return given[:, :-1], given[:, -1], rows


def _leads(scores: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Each row's winner as (rows, 1), and as (rows, K - 1) its rivals and its lead over each."""
    winners, classes = scores.argmax(axis=1)[:, None], scores.shape[1]
    rivals = (winners + np.arange(1, classes)) % classes
    return winners, rivals, np.take_along_axis(scores, winners, 1) - np.take_along_axis(scores, rivals, 1)


def _pair_distances(w: Floats) -> Floats:
    """‖w_j - w_k‖² for each two classes, as (K, K)."""
    return np.array([((w - own) ** 2).sum(axis=1) for own in w])
