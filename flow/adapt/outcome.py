"""What `adapt_core` returns."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.sim import Verification

from .replay import Adaptation


@dataclass(frozen=True, eq=False)
class AdaptResult:
    """A replayed recording. If `verification.passed`, the Verilog gave every prediction that `adaptation` counts."""

    adaptation: Adaptation
    verification: Verification
    plot: Path
