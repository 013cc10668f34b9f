"""What a search found."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from svmgen.model.data import Scaling
from svmgen.spec import Design
from svmgen.util.display import Displayed

from ..activity.budget import Budget
from ..search.recommendation import Recommendation
from ..wording import percent, si, widths

RECOMMENDED, REPORT = "recommended", "report.html"
UNVERIFIED = (
    "The search did not verify this core. Before you use it, run svmgen verify on its folder, with your data as --data."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class ExploredDesign(Displayed):
    """A design that was costed. Only those that were chosen have test errors and a folder.

    Attributes:
        validation_error: The search's metric, as the mean over fresh folds, plus `luck`.
        luck: By how much the search expects its validation rows to flatter it, beside the baseline.
        energy_j, vdd: The activity model's energy for a sample at the search's operating point, and its voltage. By
            default that is a training sample at its least.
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
    def is_eligible(self) -> bool:
        """Whether it may be recommended."""
        return self.fast_enough and self.passes_trial is not False

    @property
    def test_spread(self) -> float | None:
        """The standard deviation of `test_errors`."""
        return statistics.stdev(self.test_errors) if len(self.test_errors) > 1 else None

    def _facts(self) -> dict[str, object]:
        errors = {"validation error": percent(self.validation_error), "test error": percent(self.test_error)}
        drawn = {"power": si(self.power_w, "W")} if self.power_w else {"energy": si(self.energy_j, "J")}
        return {"widths": widths(self.design), **errors, **drawn, "vdd": f"{self.vdd:.3f} V"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Exploration(Displayed):
    """The outcome of `explore_designs`.

    Attributes:
        front: From the least energy to the least validation error.
        recommended: The design with the least energy, within `tolerance` of the baseline's validation error.
        baseline: 16/16/16, ripple and truncating, with the least validation error.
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
    caveats: tuple[str, ...]
    computed_tasks: int
    reused_tasks: int
    metric: str = "error"
    choice: Recommendation | None = field(default=None, compare=False)
    compare: dict[str, Any] | None = None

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
