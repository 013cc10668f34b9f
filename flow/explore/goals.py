"""Which points look best so far, by their validation error and their rough energy."""

import itertools
import math
from typing import NamedTuple

from .problem import Point
from .space import rough_energy

Errors = dict[Point, float]

# The recommended design is the cheapest whose validation error is at most this far above the baseline's.
TOLERANCE = 0.0025


class _Goal(NamedTuple):
    """The cheapest point within a gap of the baseline's error. Past it, `trade` of error weighs as twice the energy."""

    gap: float
    trade: float = 1e-9
    rounding: str | None = None


# Errors are noisy, so a near miss at far less energy is worth following too.
_GOALS = (
    _Goal(TOLERANCE),
    _Goal(TOLERANCE, 0.003),
    _Goal(0.0),
    _Goal(TOLERANCE, rounding="truncate"),
    _Goal(-1.0),
    _Goal(0.01),
    _Goal(0.0, 0.002),
    _Goal(TOLERANCE, rounding="nearest"),
    _Goal(-1.0, 0.002),
    _Goal(0.02),
    _Goal(0.0, 0.003, "nearest"),
    _Goal(TOLERANCE, rounding="stochastic"),
)


def promising(errors: Errors, reference: float, count: int, allowance: float) -> list[Point]:
    """Each goal in turn takes the best point that is left. `reference` is the baseline's error."""
    # Points of one size with the very same error nearly always learn the very same weights.
    distinct = {(point[:4], error): point for point, error in sorted(errors.items(), reverse=True)}
    energies = {point: math.log2(rough_energy(point)) for point in distinct.values()}

    def ranked(goal: _Goal) -> list[Point]:
        def loss(point: Point) -> float:
            return energies[point] + max((errors[point] - reference) / allowance - goal.gap, 0) / goal.trade

        return sorted((point for point in energies if goal.rounding in (None, point.rounding)), key=loss)

    taken: dict[Point, None] = {}
    for queue in itertools.cycle([iter(ranked(goal)) for goal in _GOALS]):
        if len(taken) >= min(count, len(energies)):
            break
        if point := next((each for each in queue if each not in taken), None):
            taken[point] = None
    return list(taken)
