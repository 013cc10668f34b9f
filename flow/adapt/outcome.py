"""What `adapt_core` returns."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.sim import Verification
from svmgen.spec.display import Displayed

from ..wording import percent
from .replay import Adaptation


@dataclass(frozen=True, eq=False, repr=False)
class AdaptResult(Displayed):
    """A replayed recording. If `verification.passed`, the Verilog gave every prediction that `adaptation` counts."""

    adaptation: Adaptation
    verification: Verification
    plot: Path

    def _facts(self) -> dict[str, object]:
        errors = {f"error, {name}": percent(each.error) for name, each in self.adaptation.overall._asdict().items()}
        return {**errors, "verified": self.verification.passed, "plot": self.plot}
