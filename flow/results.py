"""What the jobs return."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.energy import EnergyEstimate
from svmgen.model.data import Scaling
from svmgen.model.search.adaptation import Adaptation
from svmgen.model.search.choice import Choice
from svmgen.model.search.evidence import Bounds, Convergence
from svmgen.model.search.metric import percent
from svmgen.sim import Proof, Verification
from svmgen.spec import Design, DesignFolder
from svmgen.spec.folder import RECOMMENDED
from svmgen.util.display import Displayed

from .activity.budget import Budget
from .activity.measure import ActivityEstimate
from .comparison import Comparison
from .paper.claims import Claim
from .paper.figure2 import Classification, Learning
from .wording import si, widths

_NO_BOUNDS = Bounds((), {})
REPORT = "report.html"
RECORD, TABLE, PLOT = "explore.json", "front.csv", "front.png"  # of a search


class CoreFigures(NamedTuple):
    """The trained weights' test error, which is balanced if the metric is, and the activity model's costs."""

    error: float
    energy_j: float
    area_ge: float


class Gain(NamedTuple):
    """A kernel core, beside the linear core that the same job would give."""

    linear: CoreFigures
    kernel: CoreFigures


@dataclass(frozen=True, eq=False, repr=False)
class DesignResult(Displayed):
    """A designed core and its evidence. Check `passed`.

    `energy` and `activity` are None for behavioural arithmetic, which has no adders to count. `energy` is None also
    for a core that needs no adder, and `activity` for one that failed or a technology without cell tables.
    """

    choice: Choice
    verification: Verification
    comparison: Comparison
    energy: EnergyEstimate | None
    activity: ActivityEstimate | None
    bounds: Bounds = _NO_BOUNDS
    convergence: Convergence | None = None  # only of a linear core that learns without a guard
    gain: Gain | None = None  # only of a core with a front end that was costed
    proof: Proof | None = None  # only of a window core, where Yosys is installed

    @property
    def budget(self) -> Budget | None:
        """Its power, speed and area where it will run."""
        return self.activity.budget if self.activity else None

    @property
    def passed(self) -> bool:
        """Whether the core was verified, finds every class and beats chance."""
        return self.verification.passed and self.proved is not False and not self.choice.unfit

    @property
    def proved(self) -> bool | None:
        """Whether its Verilog was proved, or None if that was not tried."""
        return self.proof.proved if self.proof else None

    @property
    def caveats(self) -> list[str]:
        """What to know before using the core, with the warnings of the run."""
        return self.comparison.caveats

    @property
    def folder(self) -> DesignFolder:
        """The design folder that was written."""
        return self.verification.folder

    @property
    def report(self) -> Path:
        """The path of the HTML report."""
        return self.folder.path / REPORT

    def _facts(self) -> dict[str, object]:
        facts = self.choice._facts() | {"verified": self.verification.passed}
        if budget := self.budget:
            facts |= {"energy": f"{si(budget.draw.energy_j, 'J')} at {budget.draw.vdd:.3f} V"}
        return facts | {"report": self.report}


@dataclass(frozen=True, kw_only=True, repr=False)
class ExploredDesign(Displayed):
    """A design that was costed. Only those that were chosen have test errors and a folder.

    Attributes:
        validation_error: The search's metric, as the mean over fresh folds, plus `luck`.
        luck: By how much the search expects its validation rows to flatter it, beside the baseline.
        energy_j, vdd: The activity model's energy for a sample at the search's operating point, and its voltage. By
            default that is a training sample at the nominal supply.
        budget: Its area and highest clock too.
        fast_enough: False only for a baseline that misses the rate, and is costed at its own pace.
        passes_trial: Whether it has a guard and passes the field trial. None for a frozen core.
        test_error: On rows that the search never saw, with the weights that it is shipped with, or as it adapts.
        test_errors: On those rows after learning from zero, in each of thirty orders. A core that is frozen or adapts
            has only its `test_error` here.
        verify: For the recommended design, the `passed`, `cycles`, `mismatches`, `missed`, `simulator` and
            `learned_error` of its `Verification`.
    """

    design: Design
    scaling: Scaling
    validation_error: float
    energy_j: float
    vdd: float
    luck: float = 0.0
    budget: Budget | None = None
    fast_enough: bool = True
    passes_trial: bool | None = None
    test_error: float | None = None
    test_errors: tuple[float, ...] = ()
    directory: Path | None = None
    verify: dict[str, Any] | None = None

    @property
    def power_w(self) -> float | None:
        """The power at the search's rate, if it had one."""
        return self.budget.draw.power_w if self.budget and self.budget.duty.rate else None

    @property
    def folder_name(self) -> str:
        """That of its folder, or nothing."""
        return self.directory.name if self.directory else ""

    @property
    def misses_sensitivity(self) -> bool:
        """Whether it finds too few of the positive class. Its `validation_error` is then 1 plus the shortfall."""
        return self.validation_error > 1

    @property
    def is_eligible(self) -> bool:
        """Whether it may be recommended."""
        return self.fast_enough and self.passes_trial is not False

    @property
    def test_spread(self) -> float | None:
        """The standard deviation of `test_errors`."""
        return statistics.stdev(self.test_errors) if len(self.test_errors) > 1 else None

    def _facts(self) -> dict[str, object]:
        validation = "misses the sensitivity" if self.misses_sensitivity else percent(self.validation_error)
        errors = {"validation error": validation, "test error": percent(self.test_error)}
        drawn = {"power": si(self.power_w, "W")} if self.power_w else {"energy": si(self.energy_j, "J")}
        return {"widths": widths(self.design), **errors, **drawn, "vdd": f"{self.vdd:.3f} V"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Exploration(Displayed):
    """The outcome of `explore_designs`.

    Attributes:
        front: From the least energy to the least validation error.
        recommended: The design with the least energy, within `tolerance` of the baseline's validation error.
        baseline: The best core of 16 bits and all features, which is folded and gated as `recommended` is.
        bound: What `design` chooses, or None if it finds nothing.
        costed: All designs that were costed, by energy.
        tried: How many designs the golden model trained.
        caveats: What to know before using the recommended design, with the warnings of the run.
        metric: What `validation_error` measures.
        choice: The recommended design with its weights, and its figures on the test rows by class and by group.
        compare: It beside software, as `svmgen compare --json` gives that.
        computed_tasks, reused_tasks: How many tasks this call ran, and how many it took from an earlier one.
    """

    directory: Path
    data: str
    technology: str
    samples: int
    seed: int
    front: tuple[ExploredDesign, ...]
    recommended: ExploredDesign
    tolerance: float
    baseline: ExploredDesign
    bound: ExploredDesign | None
    costed: tuple[ExploredDesign, ...]
    tried: int
    caveats: tuple[str, ...] = ()
    computed_tasks: int = 0
    reused_tasks: int = 0
    metric: str = "error"
    choice: Choice | None = field(default=None, compare=False)
    compare: dict[str, Any] | None = None

    @property
    def limit(self) -> float | None:
        """The validation error that the search aimed at. A baseline that misses the sensitivity sets none."""
        return limit if (limit := self.baseline.validation_error + self.tolerance) <= 1 else None

    @property
    def report(self) -> Path:
        """The path of the recommended design's HTML report."""
        return self.directory / RECOMMENDED / REPORT

    @property
    def passed(self) -> bool:
        """Whether the recommended design passed its verification. The others are not verified."""
        return bool(self.recommended.verify and self.recommended.verify["passed"])

    @property
    def chosen(self) -> list[ExploredDesign]:
        """The designs that were tested and given a folder, by energy."""
        return [each for each in self.costed if each.test_errors]

    def roles(self, design: ExploredDesign) -> list[str]:
        """Which of "recommended", "front", "bound" and "baseline" a design is."""
        holders = {"recommended": [self.recommended], "front": self.front, "bound": [self.bound]}
        return [role for role, designs in (holders | {"baseline": [self.baseline]}).items() if design in designs]

    def _facts(self) -> dict[str, object]:
        saving = f"{self.baseline.energy_j / self.recommended.energy_j:.1f} times"
        return self.recommended._facts() | {"saving": saving, "verified": self.passed, "report": self.report}


@dataclass(frozen=True, eq=False, repr=False)
class AdaptResult(Displayed):
    """A replayed recording. If `verification.passed`, the Verilog gave every prediction that `adaptation` counts."""

    adaptation: Adaptation
    verification: Verification
    plot: Path
    warnings: tuple[str, ...] = ()

    @property
    def caveats(self) -> list[str]:
        """What to know before relying on this core in the field, with the warnings of the run."""
        found = self.adaptation
        failure = found.field_trial.verdict(self.verification.folder.design, found.classes)
        return [*[failure] * (not found.field_trial.passed), *self.warnings]

    def _facts(self) -> dict[str, object]:
        errors = {f"error, {name}": percent(each.error) for name, each in self.adaptation.overall._asdict().items()}
        return {**errors, "verified": self.verification.passed, "plot": self.plot}


@dataclass(frozen=True, repr=False)
class PaperResult(Displayed):
    """The data of Fig. 2, then a verification and an estimate for each precision of Fig. 3, smallest first.

    `saving` is the least energy at 16 bits over that at (5, 6, 10) by equation (6), and `activity_saving` is the same
    for a training sample under the activity model. For a technology without cell tables that is None, and
    `activities` is empty.
    """

    classification: Classification
    learning: Learning
    verifications: tuple[Verification, ...]
    estimates: tuple[EnergyEstimate, ...]
    saving: float
    claims: tuple[Claim, ...]
    files: tuple[Path, ...]
    activities: tuple[ActivityEstimate, ...]
    activity_saving: float | None

    def _facts(self) -> dict[str, object]:
        held = f"{sum(each.holds for each in self.claims)} of {len(self.claims)}"
        return {
            "claims that hold": held,
            "saving by equation (6)": f"{self.saving:.1f}",
            "folder": self.files[0].parent,
        }
