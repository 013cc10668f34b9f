"""Costs candidates from their netlists, and gives the forms in which the same bits can be built."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from svmgen.energy import Technology
from svmgen.energy.technology import cell_tables
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evaluator import Screened
from svmgen.model.search.settings import Search
from svmgen.model.search.window_table import whole_design
from svmgen.spec.options import AUTO

from ..activity.budget import Budget, Duty
from ..core import HARDWARE, duty_of
from ..results import ExploredDesign
from ..wording import si
from . import tasks
from .screening import RoughEnergy
from .workers import Workers

Costed = dict[Candidate, ExploredDesign]
SERIAL: dict[str, Any] = {"lanes": 1, "serial": True}
_MOSTLY = 0.7
_FEW_LANES = 32


class Coster:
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
                design=whole_design(self._workers.evaluator.data, each.design, each.scaler),
                scaling=each.scaler.scaling,
                validation_error=validation_error(found[each], baseline),
                luck=_luck(found[each], baseline),
                energy_j=budget.draw.energy_j,
                vdd=budget.draw.vdd,
                budget=budget,
                fast_enough=budget.duty == self.duty,
                passes_trial=each.design.learns or None,
            )
            for each, budget in budgets.items()
        }


def search_duty(search: Search, technology: Technology) -> Duty:
    """Few chips can run at the voltage of least energy, so the default is the nominal one."""
    return replace(duty_of(search), vdd=search.vdd or cell_tables(technology).vdd_v[-1])


def rough_energy(coster: Coster, search: Search, bound: Candidate | None) -> RoughEnergy:
    """The bound's design shows whether the user's rate leaves anything but leakage to save, and suits a serial core."""
    if not (bound and search.rate):
        return RoughEnergy(search.labels, serial=search.serial)
    probes = [bound.changed(clock_gate=search.clock_gate is not False)]
    probes += [probes[0].changed(**SERIAL)] if search.tries_folding and bound.design.learns else []
    draws = {each: budget.draw for each, budget in coster.budgets(map(best_arithmetic, probes), 0).items()}
    if not (best := min(draws, key=lambda each: draws[each].energy_j, default=None)):
        return RoughEnergy(search.labels, serial=search.serial)
    return RoughEnergy(search.labels, draws[best].leakage_j > _MOSTLY * draws[best].energy_j, best.design.serial)


def best_arithmetic(candidate: Candidate) -> Candidate:
    saving = candidate.changed(arith="carry-save")
    return saving if candidate.design.learns and HARDWARE.fits(saving.design) else candidate


def other_forms(candidate: Candidate, search: Search, recommended: bool) -> Iterator[Candidate]:
    """Designs that give the same bits. Ripple adders and a free clock seldom win, so only the best tries them."""
    design = candidate.design
    multiplies = design.learns and not design.tables  # tables have one kind of arithmetic, and nothing to fold
    if search.arith == AUTO and multiplies and (recommended or design.arith == "ripple"):
        yield candidate.changed(arith="carry-save" if design.arith == "ripple" else "ripple")
    if search.clock_gate is None and (recommended or not design.clock_gate):
        yield candidate.changed(clock_gate=not design.clock_gate)
    if search.tries_folding and multiplies and (recommended or not design.serial):
        counts = [1 << shift for shift in range(0, min(design.dim, _FEW_LANES).bit_length(), 1 if recommended else 2)]
        yield from (candidate.changed(lanes=lanes, serial=False) for lanes in [None, *counts])
        yield from [] if design.front_ends else [candidate.changed(**SERIAL)]


def too_slow(duty: Duty, search: Search, most: float) -> str:
    where, mends = f"at {duty.vdd:g} V", "lower --rate" + ", or raise --vdd" * (search.vdd is not None)
    if duty.clock and not (duty.rate and most < duty.rate):
        return f"No design takes a clock of {si(duty.clock, 'Hz')} {where}: the fastest takes {si(0.995 * most, 'Hz')}."
    if duty.clock:
        where, mends = f"with a clock of {si(duty.clock, 'Hz')}", "lower --rate, or raise --clock"
    asked = f"{duty.rate:.4g} samples a second {where}"
    return f"No design takes {asked}, but the fastest takes {0.995 * most:.3g}: {mends}."


def validation_error(found: Screened, baseline: Screened) -> float:
    return found.error + _luck(found, baseline)


def _luck(found: Screened, baseline: Screened) -> float:
    return max(found.expected - baseline.expected - (found.error - baseline.error), 0.0)
