"""What `design_core` returns."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.energy import EnergyEstimate
from svmgen.sim import Verification
from svmgen.spec import DesignFolder
from svmgen.util.display import Displayed

from ..activity.measure import ActivityEstimate
from ..comparing.comparison import Comparison
from ..search.choice import Choice
from ..search.evidence import Bounds, Convergence
from ..wording import si
from .gain import KernelGain


@dataclass(frozen=True, eq=False, repr=False)
class DesignResult(Displayed):
    """A designed core and its evidence. Check `passed`.

    `energy` and `activity` are None for behavioural arithmetic, which has no adders to count. `activity` is None also
    for a core that failed, and for a technology without cell tables.
    """

    choice: Choice
    bounds: Bounds
    convergence: Convergence | None  # None for a core that is frozen, or has a kernel or a guard
    verification: Verification
    energy: EnergyEstimate | None
    comparison: Comparison
    activity: ActivityEstimate | None
    gain: KernelGain | None = None  # only of a kernel core that was costed

    @property
    def passed(self) -> bool:
        """Whether the core was verified, finds every class and beats chance."""
        return self.verification.passed and not self.choice.unfit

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
        return self.folder.path / "report.html"

    def _facts(self) -> dict[str, object]:
        facts = self.choice._facts() | {"verified": self.verification.passed}
        if self.activity and (budget := self.activity.budget):
            facts |= {"energy": f"{si(budget.draw.energy_j, 'J')} at {budget.draw.vdd:.3f} V"}
        return facts | {"report": self.report}
