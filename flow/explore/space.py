"""Which points are worth trying, and a guess at their energy."""

from dataclasses import dataclass

import numpy as np

from .problem import Point

BASELINE_BITS = 16
_MOST_BW = 24
_MOST_GAMMA_SHIFT = 12
_MOST_LAMBDA_SHIFT = 16
_ROUNDINGS = ("nearest", "nearest", "truncate", "stochastic")
_MOVE_SHARE = 0.3


def rough_energy(point: Point) -> float:
    """One weight's share of a carry-save core in fJ, to about 11%, from a fit to the activity model on 70 points.

    It only ranks points before they are costed.
    """
    _, bx, bf, bw, gamma_shift, lambda_shift, int_bits, rounding, _ = point
    decay_shift = gamma_shift + lambda_shift
    energy = 0.27 * bx * bf + 0.95 * bx + 0.89 * bw + 0.13 * bw * (lambda_shift > int_bits)
    if rounding != "nearest" or bw >= decay_shift:
        energy += 0.39 * bw
    if rounding == "stochastic":
        energy += 1.27 + 0.43 * max(decay_shift, gamma_shift + int_bits + bx - bw)
    return energy


@dataclass(frozen=True)
class Space:
    """The points up to these sizes. A `baseline` space holds only 16/16/16 ripple designs that truncate."""

    scalings: int
    most_bx: int
    most_bf: int
    most_int_bits: int
    baseline: bool = False

    def drawn(self, rng: np.random.Generator) -> Point:
        def between(lowest: int, highest: int) -> int:
            return int(rng.integers(lowest, highest + 1))

        point = Point(
            scaling=between(0, self.scalings - 1),
            bx=between(1, self.most_bx),
            bf=between(1, self.most_bf),
            bw=1,
            gamma_shift=between(1, _MOST_GAMMA_SHIFT - 3),
            lambda_shift=between(0, _MOST_LAMBDA_SHIFT - 4),
            int_bits=between(0, self.most_int_bits),
            rounding=_ROUNDINGS[rng.integers(len(_ROUNDINGS))],
        )
        point = self.nearest_to(point)
        return self.nearest_to(point._replace(bw=point.bw + between(0, 4)))

    def near(self, point: Point, rng: np.random.Generator) -> Point:
        """A neighbour. B_W mostly follows γ and I, so that a step keeps its size in units."""
        steps = (rng.choice([-1, 1], 7) * (rng.random(7) < _MOVE_SHARE)).tolist()
        scaling, bx, bf, bw, gamma_shift, lambda_shift, int_bits = steps
        follows = rng.random() < 0.7
        moved = point._replace(
            scaling=int(rng.integers(self.scalings)) if scaling else point.scaling,
            bx=point.bx + bx,
            bf=point.bf + bf,
            bw=point.bw + bw + follows * (gamma_shift + int_bits),
            gamma_shift=point.gamma_shift + gamma_shift,
            lambda_shift=point.lambda_shift + lambda_shift * int(rng.integers(1, 4)),
            int_bits=point.int_bits + int_bits,
            rounding=_ROUNDINGS[rng.integers(len(_ROUNDINGS))] if rng.random() < 0.15 else point.rounding,
        )
        return self.nearest_to(moved)

    def nearest_to(self, point: Point) -> Point:
        """The point, brought inside."""
        gamma_shift = _within(point.gamma_shift, 1, _MOST_GAMMA_SHIFT)
        lambda_shift = _within(point.lambda_shift, 0, _MOST_LAMBDA_SHIFT)
        int_bits = _within(point.int_bits, 0, self.most_int_bits)
        if self.baseline:
            bits = (BASELINE_BITS,) * 3
            return Point(point.scaling, *bits, gamma_shift, lambda_shift, int_bits, "truncate", "ripple")
        bx, bf = _within(point.bx, 1, self.most_bx), _within(point.bf, 1, self.most_bf)
        int_bits = min(int_bits, bf - 1)
        step_bits = gamma_shift + int_bits
        # Truncation needs about equation (11). To nearest, a step below half a unit is lost. B_F > B_W only pads.
        least_bw = {"truncate": step_bits + max(bx - 2, 1), "nearest": step_bits, "stochastic": 1}[point.rounding]
        bw = _within(point.bw, max(least_bw, bf), _MOST_BW)
        if point.rounding != "stochastic":
            # Of a decay below the last bit of the step and of r, only the sign counts, so all smaller λ learn alike.
            lambda_shift = min(lambda_shift, max(bw + (point.rounding == "nearest"), step_bits + bx) - gamma_shift)
        return Point(point.scaling, bx, bf, bw, gamma_shift, lambda_shift, int_bits, point.rounding)


def _within(value: int, lowest: int, highest: int) -> int:
    return min(max(value, lowest), highest)
