"""Theorem 3.2: how often the fixed-point classifier can disagree with the floating-point one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.golden.arrays import Floats, linear_model, pair_distances
from svmgen.spec.design import MAX_BF, MAX_BX


def widths_by_cost(int_bits: int) -> list[tuple[int, int]]:
    """Every (B_X, B_F), the smallest multiplier first. On a tie the smaller B_X wins, since B_W follows it."""
    pairs = [(bx, bf) for bx in range(1, MAX_BX + 1) for bf in range(int_bits + 1, MAX_BF + 1)]
    return sorted(pairs, key=lambda pair: (pair[0] * pair[1], pair[0]))


class MismatchBound:
    """Bounds on the mismatch p_m over rows x, for weights with the bias last.

    With a row of weights for each of three or more classes, they bound a change of the arg-max: (9) is applied to the
    winner's lead over each rival, and summed over the rivals. docs/methods/widths.md derives it.

    Both forms take rounding errors for independent noise. A weight's error is the same on every row, so a measured
    mismatch can exceed them.
    """

    def __init__(self, weights: ArrayLike, x: ArrayLike, int_bits: int = 0) -> None:
        w, bias, rows = linear_model(weights, x)
        self._int_bits = int_bits
        # For each row and each rival: what the noise of the features and of the weights is scaled by, and the lead.
        self._x_squared_plus_one: Floats = np.vecdot(rows, rows)[:, None] + 1
        if w.ndim == 1:
            self._w_squared = w @ w
            self._score_squared = (rows @ w + bias)[:, None] ** 2
        else:
            scores = rows @ w.T + bias
            winners = scores.argmax(axis=1)[:, None]
            rivals = (winners + np.arange(1, len(w))) % len(w)
            self._w_squared = pair_distances(w)[winners, rivals]
            self._x_squared_plus_one *= 2  # the weights of both classes are rounded
            self._score_squared = (scores.max(axis=1, keepdims=True) - np.take_along_axis(scores, rivals, 1)) ** 2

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
        return ((bx, bf) for bx, bf in widths_by_cost(self._int_bits) if bf >= least_bf[bx])

    def cheapest(self, mismatch: float, capped: bool = True) -> tuple[int, int] | None:
        """The cheapest (B_X, B_F) for a target mismatch, or None."""
        return next(self.widths(mismatch, capped), None)

    def cheapest_for_error(self, error: float, p_fl: float, capped: bool = True) -> tuple[int, int] | None:
        """The cheapest (B_X, B_F) for a target error, by (10) with the floating-point accuracy p_fl, or None."""
        return self.cheapest(error - (1 - p_fl), capped)
