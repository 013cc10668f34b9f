"""Picks the front and the baseline from the shortlist. Nothing here sees a test row."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from svmgen.energy import Technology
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.choosing import tables_suffice
from svmgen.model.search.evaluator import Screened
from svmgen.model.search.evolution import TOLERANCE, Errors, promising
from svmgen.model.search.features import LogisticModel
from svmgen.model.search.guarding import NONE_PASSES, NoLearnerError
from svmgen.model.search.settings import TABLE, Search
from svmgen.spec import TargetError
from svmgen.util.errors import warn

from ..comparison import WRONG_TOOL_GAP
from ..wording import si
from .costing import (
    SERIAL,
    Costed,
    Coster,
    best_arithmetic,
    other_forms,
    rough_energy,
    search_duty,
    too_slow,
    validation_error,
)
from .screening import Screener
from .shortlist import frozen_cores, learning_cores
from .workers import Workers

# Beside the recommended design, the front holds the most accurate and the cheapest within each further gap.
_FRONT_GAPS = (-math.inf, 0.0075, 0.0175, -0.0025, 0.0025)
_COSTED = 200  # one candidate in so many is costed
_DOUBT = 1.3  # by so many times, the rough formula can misjudge one candidate beside another
_RIVALS = 6  # the most that are costed for the recommendation
_TRIAL_ROUNDS = 8  # in each, the next best replace those that failed
_MOST_LOSS = 0.0075  # in error, that a core may lose for the sake of learning


@dataclass(frozen=True)
class Selection:
    """The candidates that were costed, with their figures. `tolerance` is the gap in error that is recommended."""

    tried: int
    tolerance: float
    allowance: float
    costed: Costed
    baseline: Candidate
    bound: Candidate | None

    def cheapest(self, beyond: float = 0.0) -> Candidate:
        """The cheapest candidate whose error is within the tolerance, or else the most accurate."""
        aim = self.costed[self.baseline].validation_error + self.tolerance
        limit = aim + beyond * self.allowance if aim <= 1 else 0.0  # a baseline that misses a sensitivity is no measure

        def rank(candidate: Candidate) -> tuple[float, ...]:
            found = self.costed[candidate]
            return max(found.validation_error, limit), found.energy_j, found.vdd, found.validation_error

        return min((each for each, found in self.costed.items() if found.is_eligible), key=rank)

    def check(self) -> None:
        """Refuse learning, if every core that passes the field trial has far more error than the baseline."""
        errors = [each.validation_error for each in self.costed.values() if each.is_eligible]
        baseline = self.costed[self.baseline]
        if not errors:
            raise NoLearnerError(NONE_PASSES)
        wanted = baseline.validation_error + max(self.tolerance, 0)
        if baseline.design.learns and min(errors) > min(wanted + _MOST_LOSS * self.allowance, 1):
            raise NoLearnerError("None of the learning cores that were tried passes the field trial with its accuracy.")

    def front(self, size: int) -> list[Candidate]:
        # Where the limit is below the baseline's error, the cheapest design that matches the baseline comes second.
        matching = TOLERANCE - self.tolerance / self.allowance
        picks = dict.fromkeys(map(self.cheapest, [0.0, *[matching] * (self.tolerance < 0), *_FRONT_GAPS]))
        return sorted(list(picks)[:size], key=lambda each: self.costed[each].energy_j)


def select(
    workers: Workers,
    search: Search,
    technology: Technology,
    bound: Candidate | None,
    with_front_ends: Mapping[Candidate, Screened] = {},
    trained: bool = False,
) -> Selection:
    """Screen many candidates, cost the best, and then cost the front again in the other forms of the same bits.

    Cores that learn start from the bound's weights if `trained`. Raises `NoLearnerError` if none of them will do.
    """
    evaluator, coster = workers.evaluator, Coster(workers, technology, search_duty(search, technology))
    logistic = None if trained and bound and bound.design.learns else LogisticModel(evaluator)
    rough = rough_energy(coster, search, bound)
    form: dict[str, Any] = {"clock_gate": search.clock_gate is not False} | (SERIAL if rough.serial else {})
    screener = Screener(workers, logistic.chances() if logistic else None, rough)
    if bound and not bound.design.learns:
        baseline, errors, reference, tried = frozen_cores(screener, evaluator, search, bound)
    else:
        baseline, errors, reference, tried = learning_cores(screener, evaluator, search, bound, logistic)

    affordable, wide = max(search.candidates // _COSTED + 1, 2 * search.front), screener.found[baseline]
    tolerance = TOLERANCE * evaluator.allowance if search.error is None else search.error - wide.error
    # The rough formula is trusted only for what it was fitted to: linear cores that learn, running flat out.
    is_usual = baseline.design.learns and not (with_front_ends or search.rate or search.min_sensitivity)
    workers.progress.step("Putting the best through the field trial" if baseline.design.learns else "Ranking", 0.06)
    for rounds_left in reversed(range(_TRIAL_ROUNDS)):
        picked = promising(errors, screener.energy, reference, affordable, evaluator.allowance)
        if is_usual and picked and rounds_left:
            excess = {each: validation_error(screener.found[each], wide) - wide.error - tolerance for each in picked}
            picked = _contenders(excess, screener.energy, evaluator.allowance)
        if (best := screener.survivors(picked)) == picked:
            break
        errors = {each: error for each, error in errors.items() if each in best or each not in picked}
    survivors, tuned = screener.survivors(list(filter(None, (baseline, bound)))), baseline
    baseline = best_arithmetic(tuned.changed(**form))
    screened_as = {baseline: tuned} | ({bound: bound} if bound else {})
    found = {each: screener.found[one] for each, one in screened_as.items()}
    failing = {each for each, one in screened_as.items() if one not in survivors}
    workers.progress.step(f"Costing the best {len(best)} from their netlists, and the baseline", 0.25)
    found |= {each.changed(**form): screener.found[each] for each in best}
    # Cores with a front end were judged without the chances, so they get no credit for the baseline's.
    offset = found[baseline].expected - found[baseline].error
    found |= {
        each.changed(clock_gate=form["clock_gate"]): one._replace(expected=one.error + offset)
        for each, one in with_front_ends.items()
    }
    costed = coster.designs(found, found[baseline], 0.7, always=baseline)
    if baseline not in costed:
        raise TargetError("The 16-bit baseline is past the size limits or needs no adder: use `svmgen design`.")
    costed |= {each: replace(costed[each], passes_trial=False) for each in failing & costed.keys()}
    if with_front_ends and search.error is None:
        tables, kernels = (
            min((one.validation_error for one in costed.values() if one.design.kind == kind), default=math.inf)
            for kind in ("table", "kernel")
        )
        least = tables if tables_suffice(tables, kernels, evaluator.allowance) else kernels
        gain = max(found[baseline].error - least, 0)
        tolerance -= gain * (search.kernel != TABLE or gain >= WRONG_TOOL_GAP * evaluator.allowance)
    if coster.highest_rate and not any(each.is_eligible for each in costed.values()):
        raise TargetError(too_slow(coster.duty, search, coster.highest_rate))
    selection = Selection(tried, tolerance, evaluator.allowance, costed, baseline, bound if bound in costed else None)
    selection.check()
    front = [each for each in selection.front(search.front) if each != baseline]
    forms = {form: found[each] for each in front for form in other_forms(each, search, each == selection.cheapest())}
    more = coster.designs({each: forms[each] for each in forms if each not in costed}, found[baseline], 0.2)
    return _with_fair_baseline(replace(selection, costed=costed | more), coster, found[baseline])


def _with_fair_baseline(selection: Selection, coster: Coster, found: Screened) -> Selection:
    """The baseline, folded and gated as the recommended core is, in the arithmetic that takes less."""
    best, first = selection.cheapest(), selection.baseline
    if best == first or not best.design.learns or best.design.front_ends:
        alike = [first.changed(clock_gate=best.design.clock_gate)]
    else:
        form = {name: getattr(best.design, name) for name in ("lanes", "serial", "clock_gate")}
        ripple = first.changed(arith="ripple", **form)
        alike = [best_arithmetic(ripple), *[ripple] * bool(coster.duty.rate)]  # which can be smaller, and so leak less
    costed = selection.costed | coster.designs({each: found for each in alike if each != first}, found, 0.1)
    baseline = min((each for each in alike if each in costed), key=lambda each: costed[each].energy_j, default=first)
    others = {each: one for each, one in costed.items() if each not in (first, *alike)}
    if not costed[baseline].fast_enough:
        pace = f"{si(coster.duty.rate, '').strip()} samples a second" if coster.duty.rate else "this clock"
        warn("The baseline cannot take %s, so it is costed at its own pace.", pace)
    fair = replace(costed[baseline], passes_trial=costed[first].passes_trial)
    return replace(selection, baseline=baseline, costed=others | {baseline: fair})


def _contenders(excess: Errors, rough: Callable[[Candidate], float], allowance: float) -> list[Candidate]:
    """Those that may be recommended, and one for each other place on the front. `excess` is beyond the tolerance."""

    def within(gap: float) -> list[Candidate]:
        limit = max(gap * allowance, min(excess.values()))
        return sorted((each for each in excess if excess[each] <= limit), key=rough)

    rivals = [each for each in within(0)[:_RIVALS] if rough(each) <= _DOUBT * rough(within(0)[0])]
    return list(dict.fromkeys([*rivals, *(within(gap)[0] for gap in _FRONT_GAPS)]))
