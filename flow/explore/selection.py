"""From thousands of points to a short front. Nothing here sees a test row."""

import itertools
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmgen.energy import Technology
from svmgen.model.data.dataset import unscaled_split

from ..choosing.folds import Folds, default_samples
from . import hardware, learning
from .goals import TOLERANCE, Errors, promising
from .problem import Point, Search
from .space import BASELINE_BITS, Space
from .workers import Workers

log = logging.getLogger(__name__)

# The front holds the cheapest within each of these, as far as it has room. The second gives the most accurate.
_FRONT_GAPS = (TOLERANCE, -math.inf, 0.01, 0.02, 0.0, 0.005)
_ROUNDS = 10
_CHILDREN = 10
_SHORTLIST = 15  # one candidate in so many is judged again
_COSTED = 125  # and one in so many is costed
_BASELINE = 8  # the baseline gets one for so many, in a space that is thousands of times smaller
_RIPPLE_TWINS = 2


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`errors` are those on the fresh folds, and `costs` are energy and Vdd. Both hold each point that was costed."""

    samples: int
    tried: int
    tolerance: float
    errors: Errors
    costs: dict[Point, list[float]]
    baseline: Point
    bound: Point | None

    def cheapest(self, points: Iterable[Point], gap: float) -> Point:
        """Of those within a gap of the baseline's error, or else the most accurate."""
        limit = self.errors[self.baseline] + gap
        return min(points, key=lambda point: (max(self.errors[point], limit), self.costs[point], self.errors[point]))

    @property
    def recommended(self) -> Point:
        return self.cheapest(self.costs, self.tolerance)

    def front(self, size: int) -> list[Point]:
        picks = (self.cheapest(self.costs, gap * self.tolerance / TOLERANCE) for gap in _FRONT_GAPS)
        return sorted(list(dict.fromkeys(picks))[:size], key=self.costs.__getitem__)


class Selector:
    def __init__(self, workers: Workers, search: Search, technology: Technology) -> None:
        self._workers, self._search, self._technology = workers, search, technology
        self._problem = problem = workers.problem
        y = unscaled_split(problem.data, search.seed)[1]
        self._samples = problem.settings.samples or default_samples(len(y))
        folds = Folds(y, 1, search.seed, len(problem.data.classes))
        self._folds, self._allowance = folds.count, folds.allowance
        self._fresh = range(1, 1 + (5 if len(y) < 1000 else 3 if len(y) < 10_000 else 2))
        self._rng = np.random.default_rng([search.seed, 2])

    def select(self) -> Selection:
        count = self._search.candidates
        log.info("Choosing a design by the bounds")
        [chosen] = self._workers.map(learning.bound_choice, [()])
        bound = Point(*chosen) if chosen else None
        marked = [bound] if bound else []
        space = self._space(bound)

        log.info("Tuning the 16-bit baseline")
        wide = self._evolve(replace(space, baseline=True), marked, count // _BASELINE, None)
        shortlist = sorted(wide, key=wide.__getitem__)[: len(wide) // _SHORTLIST + 1]
        wide_errors = self._validate(shortlist, self._fresh)
        baseline = min(wide_errors, key=wide_errors.__getitem__)

        log.info("Trying %s designs in the golden model", f"{count:,}")
        starts = [
            each._replace(rounding=rounding) for each in (*marked, baseline) for rounding in ("truncate", "nearest")
        ]
        screened = self._evolve(space, starts, count, wide[baseline])
        shortlist = promising(screened, wide[baseline], count // _SHORTLIST + 1, self._allowance)
        log.info("Judging the best %d again, on fresh folds and orders", len(shortlist))
        errors = self._validate([*shortlist, *marked], self._fresh)

        judged = {each: errors[each] for each in shortlist}
        affordable = max(count // _COSTED + 1, 2 * self._search.front)
        survivors = promising(judged, wide_errors[baseline], affordable, self._allowance)
        log.info("Costing the best %d from their netlists, with the baseline and their ripple twins", len(survivors))
        selection = Selection(
            samples=self._samples,
            tried=len(wide) + len(screened),
            tolerance=TOLERANCE * self._allowance,
            errors=errors | wide_errors,
            costs=self._cost([baseline, *marked, *survivors]),
            baseline=baseline,
            bound=bound,
        )
        return self._with_other_arithmetic(selection)

    def _space(self, bound: Point | None) -> Space:
        """The bound's widths keep the predictions of floating point, so more than one further bit cannot pay."""
        bx, bf, int_bits = (bound.bx, bound.bf, bound.int_bits) if bound else (BASELINE_BITS, BASELINE_BITS, 3)
        sizes = (min(bx + 1, BASELINE_BITS), min(bf + 1, BASELINE_BITS), min(int_bits + 2, BASELINE_BITS // 2))
        return Space(len(self._problem.scalings), *sizes)

    def _evolve(self, space: Space, starts: Sequence[Point], count: int, reference: float | None) -> Errors:
        """A quarter of the points at random, and the rest in rounds, beside the most promising so far."""
        errors: Errors = {}
        drawn = (space.drawn(self._rng) for _ in range(count))
        fresh = _new(itertools.chain(map(space.nearest_to, starts), drawn), errors, max(count // 4, len(starts)))
        for left in reversed(range(_ROUNDS + 1)):
            errors |= self._validate(fresh, range(1))
            wanted = left and -(-(count - len(errors)) // left)
            parents = sorted(errors, key=errors.__getitem__)[: wanted // _CHILDREN + 1]
            if reference is not None:
                parents = promising(errors, reference, len(parents), self._allowance)
            children = (space.near(parent, self._rng) for _ in range(10 * _CHILDREN) for parent in parents)
            fresh = _new(children, errors, wanted)
        return errors

    def _validate(self, points: Sequence[Point], repeats: range) -> Errors:
        batches = learning.batches(self._problem, points, self._folds * len(repeats))
        results = self._workers.map(learning.validation_errors, [(batch, self._samples, repeats) for batch in batches])
        found = dict(zip(itertools.chain(*batches), itertools.chain(*results), strict=True))
        return {point: found[point] for point in points}

    def _cost(self, points: Sequence[Point]) -> dict[Point, list[float]]:
        points = list(dict.fromkeys(points))
        costs = self._workers.map(hardware.cost, [(point, self._samples, self._technology) for point in points])
        return {point: cost for point, cost in zip(points, costs, strict=True) if cost}

    def _with_other_arithmetic(self, selection: Selection) -> Selection:
        """Carry-save is nearly always cheaper, so only the best points get a ripple twin."""
        twins: dict[Point, Point] = {}
        narrow = {point for point in selection.costs if point.arith == "carry-save"}
        for points in (narrow, {point for point in narrow if point.rounding == "truncate"}):
            for _ in range(min(_RIPPLE_TWINS, len(points))):
                best = selection.cheapest(sorted(points - set(twins.values()) or points), selection.tolerance)
                twins[best._replace(arith="ripple")] = best
        for point in selection.front(self._search.front):
            if point.arith == "ripple":
                twins[point._replace(arith="carry-save")] = point
        costs = selection.costs | self._cost([twin for twin in twins if twin not in selection.costs])
        errors = {point: selection.errors[twins.get(point, point)] for point in costs}
        return replace(selection, errors=errors, costs=costs)


def _new(points: Iterable[Point], known: Mapping[Point, float], count: int) -> list[Point]:
    found: dict[Point, None] = {}
    for point in points:
        if len(found) >= count:
            break
        if point not in known:
            found[point] = None
    return list(found)
