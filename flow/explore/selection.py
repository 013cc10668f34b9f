"""Costs the shortlist from its netlists, and picks the front. Nothing here sees a test row."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from svmgen.energy import Technology
from svmgen.energy.technology import cell_tables
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evaluator import Screened
from svmgen.model.search.evolution import TOLERANCE, Errors, promising
from svmgen.model.search.features import LogisticModel
from svmgen.model.search.guarding import NONE_PASSES, NoLearnerError
from svmgen.model.search.settings import Search
from svmgen.spec import TargetError
from svmgen.spec.options import AUTO
from svmgen.util.errors import warn

from ..activity.budget import Budget, Duty
from ..core import HARDWARE, duty_of
from ..results import ExploredDesign
from ..wording import si
from . import tasks
from .screening import RoughEnergy, Screener
from .shortlist import frozen_cores, learning_cores
from .workers import Workers

Costed = dict[Candidate, ExploredDesign]
# Beside the recommended design, the front holds the most accurate and the cheapest within each further gap.
_FRONT_GAPS = (-math.inf, 0.0075, 0.0175, -0.0025, 0.0025)
_COSTED = 200  # one candidate in so many is costed
_DOUBT = 1.3  # by so many times, the rough formula can misjudge one candidate beside another
_RIVALS = 6  # the most that are costed for the recommendation
_TRIAL_ROUNDS = 8  # in each, the next best replace those that failed
_MOSTLY = 0.7
_FEW_LANES = 32
_SERIAL: dict[str, Any] = {"lanes": 1, "serial": True}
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
        limit = self.costed[self.baseline].validation_error + self.tolerance + beyond * self.allowance
        if self.costed[self.baseline].validation_error > 1:  # it misses the sensitivity, so it is no measure
            limit = 0.0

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
    evaluator, coster = workers.evaluator, _Coster(workers, technology, _duty(search, technology))
    logistic = None if trained and bound and bound.design.learns else LogisticModel(evaluator)
    rough = _rough_energy(coster, search, bound)
    form: dict[str, Any] = {"clock_gate": search.clock_gate is not False} | (_SERIAL if rough.serial else {})
    screener = Screener(workers, logistic.chances() if logistic else None, rough)
    if bound and not bound.design.learns:
        baseline, errors, reference, tried = frozen_cores(screener, evaluator, search, bound)
    else:
        baseline, errors, reference, tried = learning_cores(screener, evaluator, search, bound, logistic)

    affordable, wide = max(search.candidates // _COSTED + 1, 2 * search.front), screener.found[baseline]
    tolerance = TOLERANCE * evaluator.allowance if search.error is None else search.error - wide.error
    # The rough formula is trusted only for what it was fitted to: linear cores that learn, running flat out.
    is_usual = baseline.design.learns and not (with_front_ends or search.rate or search.min_sensitivity)
    workers.progress.step("Putting the best through the field trial", 0.06)
    for rounds_left in reversed(range(_TRIAL_ROUNDS)):
        picked = promising(errors, screener.energy, reference, affordable, evaluator.allowance)
        if is_usual and picked and rounds_left:
            excess = {each: _validation_error(screener.found[each], wide) - wide.error - tolerance for each in picked}
            picked = _contenders(excess, screener.energy, evaluator.allowance)
        if (best := screener.survivors(picked)) == picked:
            break
        errors = {each: error for each, error in errors.items() if each in best or each not in picked}
    survivors, tuned = screener.survivors(list(filter(None, (baseline, bound)))), baseline
    baseline = _best_arithmetic(tuned.changed(**form))
    found = {each: screener.found[one] for each, one in ((baseline, tuned), (bound, bound)) if each and one}
    failing = {each for each, one in ((baseline, tuned), (bound, bound)) if one not in survivors}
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
        their_errors = [one.validation_error for one in costed.values() if one.design.front_ends]
        tolerance += min([found[baseline].error, *their_errors]) - found[baseline].error
    if coster.highest_rate and not any(each.is_eligible for each in costed.values()):
        raise TargetError(_too_slow(coster.duty, search, coster.highest_rate))
    selection = Selection(tried, tolerance, evaluator.allowance, costed, baseline, bound if bound in costed else None)
    selection.check()
    front = [each for each in selection.front(search.front) if each != baseline]
    forms = {form: found[each] for each in front for form in _other_forms(each, search, each == selection.cheapest())}
    more = coster.designs({each: forms[each] for each in forms if each not in costed}, found[baseline], 0.2)
    return _with_fair_baseline(replace(selection, costed=costed | more), coster, found[baseline])


def _duty(search: Search, technology: Technology) -> Duty:
    """Few chips can run at the voltage of least energy, so the default is the nominal one."""
    return replace(duty_of(search), vdd=search.vdd or cell_tables(technology).vdd_v[-1])


def _rough_energy(coster: "_Coster", search: Search, bound: Candidate | None) -> RoughEnergy:
    """The bound's design shows whether the user's rate leaves anything but leakage to save, and suits a serial core."""
    if not (bound and search.rate):
        return RoughEnergy(search.labels, serial=search.serial)
    probes = [bound.changed(clock_gate=search.clock_gate is not False)]
    probes += [probes[0].changed(**_SERIAL)] if search.tries_folding and bound.design.learns else []
    draws = {each: budget.draw for each, budget in coster.budgets(map(_best_arithmetic, probes), 0).items()}
    if not (best := min(draws, key=lambda each: draws[each].energy_j, default=None)):
        return RoughEnergy(search.labels, serial=search.serial)
    return RoughEnergy(search.labels, draws[best].leakage_j > _MOSTLY * draws[best].energy_j, best.design.serial)


def _best_arithmetic(candidate: Candidate) -> Candidate:
    saving = candidate.changed(arith="carry-save")
    return saving if candidate.design.learns and HARDWARE.fits(saving.design) else candidate


def _with_fair_baseline(selection: Selection, coster: "_Coster", found: Screened) -> Selection:
    """The baseline, folded and gated as the recommended core is, in the arithmetic that takes less."""
    best, first = selection.cheapest(), selection.baseline
    if best == first or not best.design.learns or best.design.front_ends:
        alike = [first.changed(clock_gate=best.design.clock_gate)]
    else:
        form = {name: getattr(best.design, name) for name in ("lanes", "serial", "clock_gate")}
        ripple = first.changed(arith="ripple", **form)
        alike = [_best_arithmetic(ripple), *[ripple] * bool(coster.duty.rate)]  # which can be smaller, and so leak less
    costed = selection.costed | coster.designs({each: found for each in alike if each != first}, found, 0.1)
    baseline = min((each for each in alike if each in costed), key=lambda each: costed[each].energy_j, default=first)
    others = {each: one for each, one in costed.items() if each not in (first, *alike)}
    if not costed[baseline].fast_enough:
        pace = f"{si(coster.duty.rate, '').strip()} samples a second" if coster.duty.rate else "this clock"
        warn("The baseline cannot take %s, so it is costed at its own pace.", pace)
    fair = replace(costed[baseline], passes_trial=costed[first].passes_trial)
    return replace(selection, baseline=baseline, costed=others | {baseline: fair})


def _too_slow(duty: Duty, search: Search, most: float) -> str:
    where, mends = f"at {duty.vdd:g} V", "lower --rate" + ", or raise --vdd" * (search.vdd is not None)
    if duty.clock and not (duty.rate and most < duty.rate):
        return f"No design takes a clock of {si(duty.clock, 'Hz')} {where}: the fastest takes {0.995 * most:.3g} Hz."
    if duty.clock:
        where, mends = f"with a clock of {si(duty.clock, 'Hz')}", "lower --rate, or raise --clock"
    asked = f"{duty.rate:.4g} samples a second {where}"
    return f"No design takes {asked}, but the fastest takes {0.995 * most:.3g}: {mends}."


def _contenders(excess: Errors, rough: Callable[[Candidate], float], allowance: float) -> list[Candidate]:
    """Those that may be recommended, and one for each other place on the front. `excess` is beyond the tolerance."""

    def within(gap: float) -> list[Candidate]:
        limit = max(gap * allowance, min(excess.values()))
        return sorted((each for each in excess if excess[each] <= limit), key=rough)

    rivals = [each for each in within(0)[:_RIVALS] if rough(each) <= _DOUBT * rough(within(0)[0])]
    return list(dict.fromkeys([*rivals, *(within(gap)[0] for gap in _FRONT_GAPS)]))


def _validation_error(found: Screened, baseline: Screened) -> float:
    return found.error + _luck(found, baseline)


def _luck(found: Screened, baseline: Screened) -> float:
    return max(found.expected - baseline.expected - (found.error - baseline.error), 0.0)


def _other_forms(candidate: Candidate, search: Search, recommended: bool) -> Iterator[Candidate]:
    """Designs that give the same bits. Ripple adders and a free clock seldom win, so only the best tries them."""
    design = candidate.design
    if search.arith == AUTO and design.learns and (recommended or design.arith == "ripple"):
        yield candidate.changed(arith="carry-save" if design.arith == "ripple" else "ripple")
    if search.clock_gate is None and (recommended or not design.clock_gate):
        yield candidate.changed(clock_gate=not design.clock_gate)
    if search.tries_folding and design.learns and (recommended or not design.serial):
        counts = [1 << shift for shift in range(0, min(design.dim, _FEW_LANES).bit_length(), 1 if recommended else 2)]
        yield from (candidate.changed(lanes=lanes, serial=False) for lanes in [None, *counts])
        yield from [] if design.front_ends else [candidate.changed(**_SERIAL)]


class _Coster:
    """`highest_rate` is the most samples a second among the designs that were too slow."""

    def __init__(self, workers: Workers, technology: Technology, duty: Duty) -> None:
        self._workers, self._technology, self.duty, self.highest_rate = workers, technology, duty, 0.0

    def budgets(
        self, candidates: Iterable[Candidate], part: float, duty: Duty | None = None
    ) -> dict[Candidate, Budget]:
        """Those of the candidates that are within the size limits, and fast enough."""
        asked, duty, budgets = list(candidates), duty or self.duty, {}
        results = self._workers.map(tasks.cost, [(each, self._technology, duty) for each in asked], part)
        for each, result in zip(asked, results, strict=True):
            if result and (found := result.get("budget")):
                budgets[each] = Budget.from_record(found)
            elif result:
                self.highest_rate = max(self.highest_rate, result["highest_rate_hz"])
        return budgets

    def designs(
        self, found: dict[Candidate, Screened], baseline: Screened, part: float, always: Candidate | None = None
    ) -> Costed:
        budgets = self.budgets(found, part)
        if always and always not in budgets and (self.duty.rate or self.duty.clock):
            budgets |= self.budgets([always], 0, replace(self.duty, rate=None, clock=None))
        return {
            each: ExploredDesign(
                design=each.design,
                scaling=each.scaler.scaling,
                validation_error=_validation_error(found[each], baseline),
                luck=_luck(found[each], baseline),
                energy_j=budget.draw.energy_j,
                vdd=budget.draw.vdd,
                budget=budget,
                fast_enough=budget.duty == self.duty,
                passes_trial=each.design.learns or None,
            )
            for each, budget in budgets.items()
        }
