"""What `design_core` returns."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.energy import EnergyEstimate
from svmgen.sim import Verification
from svmgen.spec import DesignFolder

from .choice import Choice
from .comparison import Comparison
from .evidence import Bounds, Convergence


@dataclass(frozen=True, eq=False)
class DesignResult:
    """A designed core and its evidence. Check `verification.passed`."""

    choice: Choice
    bounds: Bounds
    convergence: Convergence
    verification: Verification
    energy: EnergyEstimate
    comparison: Comparison

    @property
    def folder(self) -> DesignFolder:
        """Where it was written."""
        return self.energy.folder

    @property
    def report(self) -> Path:
        """The HTML page."""
        return self.folder.path / "report.html"
