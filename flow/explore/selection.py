"""From thousands of candidates to a short front. Nothing here sees a test row."""

import itertools
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmgen.energy import Technology
from svmgen.spec import Design
from svmgen.spec.architectures import architecture_of

from ..search.candidate import Candidate
from ..search.evolution import TOLERANCE, Errors, Evolution, promising, sort_key
from ..search.settings import Search, narrowest_design
from ..search.space import BASELINE_BITS, Space, genes
from . import tasks
from .outcome import ExploredDesign
from .workers import Workers

log = logging.getLogger(__name__)

Costed = dict[Candidate, ExploredDesign]

# The front holds the cheapest within each of these, as far as it has room. The second gives the most accurate.
_FRONT_GAPS = (TOLERANCE, -math.inf, 0.01, 0.02, 0.0, 0.005)
_SHORTLIST = 15  # one candidate in so many is validated again
_COSTED = 125  # one candidate in so many is costed
_BASELINE = 8  # for so many candidates the baseline gets one, since its space is thousands of times smaller
_RIPPLE_TWINS = 2
_WEIGHTS_AT_ONCE = 30_000  # these stay in a processor's cache


@dataclass(frozen=True)
class Selection:
    """The candidates that were costed, with their figures. `tolerance` is the gap in error that is recommended."""

    tried: int
    tolerance: float
    costed: Costed
    baseline: Candidate
    bound: Candidate | None

    def cheapest(self, among: Iterable[Candidate], gap: float) -> Candidate:
        """The cheapest candidate within a gap of the baseline's error, or else the most accurate."""
        limit = self.costed[self.baseline].validation_error + gap

        def rank(candidate: Candidate) -> tuple[float, ...]:
            found = self.costed[candidate]
            return max(found.validation_error, limit), found.energy_j, found.vdd, found.validation_error

        return min(among, key=rank)

    @property
    def recommended(self) -> Candidate:
        return self.cheapest(self.costed, self.tolerance)

    def front(self, size: int) -> list[Candidate]:
        picks = (self.cheapest(self.costed, gap * self.tolerance / TOLERANCE) for gap in _FRONT_GAPS)
        return sorted(list(dict.fromkeys(picks))[:size], key=lambda each: self.costed[each].energy_j)


def select(workers: Workers, search: Search, technology: Technology) -> Selection:
    """Evolve the baseline and then all others, validate the best again, and cost the best of those."""
    evaluator, count, allowance = workers.evaluator, search.candidates, workers.evaluator.allowance
    log.info("Choosing a design by the bounds")
    [chosen] = workers.map(tasks.bound_choice, [()])
    marked = [Candidate(Design(**chosen[0]), evaluator.scalers[chosen[1]])] if chosen else []
    # The bound's widths keep the predictions of floating point, so more than one further bit cannot pay.
    bx, bf, *_, int_bits = genes(marked[0].design) if marked else (BASELINE_BITS, BASELINE_BITS, 3)
    sizes = min(bx + 1, BASELINE_BITS), min(bf + 1, BASELINE_BITS), min(int_bits + 2, BASELINE_BITS // 2)
    space = Space(narrowest_design(evaluator.settings, evaluator.data), evaluator.scalers, *sizes)
    evolution = Evolution(lambda each: _validate(workers, each), np.random.default_rng([search.seed, 2]), allowance)

    log.info("Tuning the 16-bit baseline")
    wide = evolution.run(replace(space, baseline=True), marked, count // _BASELINE, None)
    wide_errors = _validate(workers, sorted(wide, key=wide.__getitem__)[: len(wide) // _SHORTLIST + 1], afresh=True)
    baseline = min(wide_errors, key=wide_errors.__getitem__)

    log.info("Trying %s designs in the golden model", f"{count:,}")
    starts = [each.changed(rounding=rounding) for each in (*marked, baseline) for rounding in ("truncate", "nearest")]
    screened = evolution.run(space, starts, count, wide[baseline])
    shortlist = promising(screened, wide[baseline], count // _SHORTLIST + 1, allowance)
    log.info("Judging the best %d again, on fresh folds and orders", len(shortlist))
    errors = _validate(workers, [*shortlist, *marked], afresh=True)

    affordable = max(count // _COSTED + 1, 2 * search.front)
    survivors = promising({each: errors[each] for each in shortlist}, wide_errors[baseline], affordable, allowance)
    log.info("Costing the best %d from their netlists, with the baseline and their ripple twins", len(survivors))
    errors |= wide_errors
    costed = _cost(workers, {each: errors[each] for each in (baseline, *marked, *survivors)}, technology)
    selection = Selection(len(wide) + len(screened), TOLERANCE * allowance, costed, baseline, next(iter(marked), None))
    twins = {twin: errors[each] for twin, each in _twins(selection, search.front).items() if twin not in costed}
    return replace(selection, costed=costed | _cost(workers, twins, technology))


def _validate(workers: Workers, candidates: Sequence[Candidate], afresh: bool = False) -> Errors:
    """The errors on the usual folds, or afresh on several other sets of folds. Those with one B_X train together."""
    folds, batches = workers.evaluator.folds().count, list[Sequence[Candidate]]()
    repeats = range(1, 1 + folds) if afresh else range(1)
    for bx in sorted({each.design.bx for each in candidates}, reverse=True):
        alike = [each for each in candidates if each.design.bx == bx]
        weights = len(alike) * folds * len(repeats) * alike[0].design.weight_count
        count = min(len(alike), weights // _WEIGHTS_AT_ONCE + 1)
        batches += [alike[first::count] for first in range(count)]
    results = workers.map(tasks.validation_errors, [(batch, repeats) for batch in batches])
    found = dict(zip(itertools.chain(*batches), itertools.chain(*results), strict=True))
    return {each: found[each] for each in candidates}


def _cost(workers: Workers, errors: Errors, technology: Technology) -> Costed:
    """The figures of those candidates that are within the size limits."""
    costs = workers.map(tasks.cost, [(each, technology) for each in errors])
    return {
        each: ExploredDesign(design=each.design, scaling=each.scaler.scaling, validation_error=error, **cost)
        for (each, error), cost in zip(errors.items(), costs, strict=True)
        if cost
    }


def _twins(selection: Selection, front_size: int) -> dict[Candidate, Candidate]:
    """Candidates in the other arithmetic, each with its original, whose bits it shares.

    Carry-save is nearly always cheaper, so only the best get a ripple twin.
    """
    twins: dict[Candidate, Candidate] = {}
    carry_save = {each for each in selection.costed if architecture_of(each.design).techniques.compressor_tree}
    for among in (carry_save, {each for each in carry_save if each.design.rounding == "truncate"}):
        for _ in range(min(_RIPPLE_TWINS, len(among))):
            best = selection.cheapest(sorted(among - set(twins.values()) or among, key=sort_key), selection.tolerance)
            twins[best.changed(arith="ripple")] = best
    ripple = (each for each in selection.front(front_size) if each not in carry_save)
    return twins | {each.changed(arith="carry-save"): each for each in ripple}
