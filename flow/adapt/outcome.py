"""What `adapt_core` returns."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.sim import Verification
from svmgen.util.display import Displayed

from ..trial_text import trial_verdict
from ..wording import percent
from .replay import Adaptation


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
        failure = trial_verdict(found.field_trial, self.verification.folder.design, found.classes)
        return [*[failure] * (not found.field_trial.passed), *self.warnings]

    def _facts(self) -> dict[str, object]:
        errors = {f"error, {name}": percent(each.error) for name, each in self.adaptation.overall._asdict().items()}
        return {**errors, "verified": self.verification.passed, "plot": self.plot}
