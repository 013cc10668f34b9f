"""The evolutionary strategy: it mutates the candidates that look best by their error and their rough energy."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .candidate import Candidate
from .space import Genes, Space

Errors = dict[Candidate, float]

_GENERATIONS = 10
_CHILDREN = 10
# The recommended design is the cheapest whose validation error is at most this far above the baseline's.
TOLERANCE = 0.0025


class _Goal(NamedTuple):
    """The least energy within a gap of the baseline's error. Past it, `trade` of error weighs as twice the energy."""

    gap: float
    trade: float = 1e-9
    rounding: str | None = None


# Errors are noisy, so a near miss at far less energy is worth following too.
_GOALS = (
    _Goal(TOLERANCE),
    _Goal(TOLERANCE, 0.003),
    _Goal(0.0),
    _Goal(TOLERANCE, 0.001),
    _Goal(-1.0),
    _Goal(0.01),
    _Goal(0.0, 0.002),
    _Goal(TOLERANCE, rounding="truncate"),
    _Goal(-1.0, 0.002),
    _Goal(0.02),
    _Goal(0.0, 0.003),
    _Goal(TOLERANCE, rounding="stochastic"),
)


class Evolution(NamedTuple):
    """`validate` gives a generation's errors, and `energy` then guesses for each. `allowance` is the evaluator's."""

    validate: Callable[[Sequence[Candidate]], Errors]
    energy: Callable[[Candidate], float]
    rng: np.random.Generator
    allowance: float

    def run(self, space: Space, starts: Sequence[Genes], count: int, reference: float | None) -> Errors:
        """Try so many candidates, a quarter of them at random. Without the baseline's error, energy does not count."""
        errors: Errors = {}
        drawn = (space.drawn(self.rng) for _ in range(count))
        generation = _new(itertools.chain(map(space.nearest_to, starts), drawn), errors, max(count // 4, len(starts)))
        for left in reversed(range(_GENERATIONS + 1)):
            errors |= self.validate(generation)
            wanted = left and -(-(count - len(errors)) // left)
            parents = sorted(errors, key=errors.__getitem__)[: wanted // _CHILDREN + 1]
            if reference is not None:
                parents = promising(errors, self.energy, reference, len(parents), self.allowance)
            children = (space.near(parent, self.rng) for _ in range(10 * _CHILDREN) for parent in parents)
            generation = _new(children, errors, wanted)
        return errors


def _new(candidates: Iterable[Candidate], known: Errors, count: int) -> list[Candidate]:
    found: dict[Candidate, None] = {}
    for candidate in candidates:
        if len(found) >= count:
            break
        if candidate not in known:
            found[candidate] = None
    return list(found)


def sort_key(candidate: Candidate) -> tuple[Any, ...]:
    """A fixed order of candidates, which breaks ties. The scaling and the three widths come first."""
    design, scaling = candidate.design, candidate.scaler.scaling
    optional = design.guard or 0, design.class_weights or (), design.feature_bits or ()
    return (scaling.method, scaling.divisor), *Genes.of(design, 0)[1:8], *optional


def promising(
    errors: Errors, energy: Callable[[Candidate], float], reference: float, count: int, allowance: float
) -> list[Candidate]:
    """Each goal in turn takes the best candidate that is left. `reference` is the baseline's error."""
    # Candidates of one size with the very same error nearly always learn the very same weights.
    backwards = sorted(errors, key=sort_key, reverse=True)
    distinct = {(*sort_key(each)[:4], each.design.feature_bits, errors[each]): each for each in backwards}
    rated = [(each, math.log2(energy(each)), errors[each] - reference) for each in distinct.values()]

    def ranked(goal: _Goal) -> list[Candidate]:
        eligible = (row for row in rated if goal.rounding in (None, row[0].design.rounding))
        best_first = sorted(eligible, key=lambda row: row[1] + max(row[2] / allowance - goal.gap, 0) / goal.trade)
        return [row[0] for row in best_first]

    taken: dict[Candidate, None] = {}
    for queue in itertools.cycle([iter(ranked(goal)) for goal in _GOALS]):
        if len(taken) >= min(count, len(rated)):
            break
        if candidate := next((each for each in queue if each not in taken), None):
            taken[candidate] = None
    return list(taken)
