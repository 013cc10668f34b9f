"""What a search found."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmgen.model.data import Scaling
from svmgen.spec import Design


@dataclass(frozen=True, kw_only=True)
class ExploredDesign:
    """A design that was costed. Only those that were chosen have test errors and a folder.

    Attributes:
        validation_error: The mean over fresh folds.
        energy_j, vdd: The activity model's least energy for a training sample, and its voltage.
        test_errors: After learning on chip, for each of thirty seeds. The first is the search's own.
        verify: For a design on the front, the `passed`, `cycles`, `mismatches`, `missed`, `simulator` and
            `learned_error` of its `Verification`.
    """

    design: Design
    scaling: Scaling
    validation_error: float
    energy_j: float
    vdd: float
    test_errors: tuple[float, ...] = ()
    directory: Path | None = None
    verify: dict[str, Any] | None = None

    @property
    def test_error(self) -> float | None:
        """The mean test error over the seeds."""
        return statistics.fmean(self.test_errors) if self.test_errors else None

    @property
    def test_spread(self) -> float | None:
        """The standard deviation of the test error over the seeds."""
        return statistics.stdev(self.test_errors) if self.test_errors else None


@dataclass(frozen=True, kw_only=True)
class Exploration:
    """The outcome of `explore_designs`.

    Attributes:
        front: From the least energy to the least validation error.
        recommended: The design with the least energy, within `tolerance` of the baseline's validation error.
        baseline: 16/16/16, ripple and truncating, with the least validation error.
        bound: What `design` chooses, or None if it finds nothing.
        costed: All designs that were costed, by energy.
        tried: How many designs the golden model trained.
        caveats: What to know before using the recommended design.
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

    @property
    def passed(self) -> bool:
        """Whether each design on the front passed its verification."""
        return all(each.verify and each.verify["passed"] for each in self.front)

    @property
    def chosen(self) -> list[ExploredDesign]:
        """The designs that have a folder, by energy."""
        return [each for each in self.costed if each.directory]

    def roles(self, design: ExploredDesign) -> list[str]:
        """Which of "recommended", "front", "bound" and "baseline" a design is."""
        holders = {"recommended": [self.recommended], "front": self.front, "bound": [self.bound]}
        return [role for role, designs in (holders | {"baseline": [self.baseline]}).items() if design in designs]
