"""The paper's Fig. 3, from this code: generate, verify and cost its three precisions."""

from dataclasses import dataclass
from pathlib import Path

from svmgen.energy import EnergyEstimate, estimate_energy
from svmgen.hdl import generate
from svmgen.model.data import Dataset, Scaling, load_data
from svmgen.sim import Verification, verify
from svmgen.spec import Design
from svmgen.spec.files import PathLike

from .energy_files import write_energy

PRECISIONS = ((5, 6, 10), (7, 8, 12), (16, 16, 16))


@dataclass(frozen=True)
class PaperResult:
    """One verification and one estimate for each precision of Fig. 3, smallest first."""

    verifications: tuple[Verification, ...]
    estimates: tuple[EnergyEstimate, ...]
    files: tuple[Path, ...]

    @property
    def saving(self) -> float:
        """The least energy at 16 bits over that at (5, 6, 10)."""
        return self.estimates[-1].meop.energy_j / self.estimates[0].meop.energy_j


def reproduce_paper(
    data: Dataset | None,
    directory: PathLike,
    *,
    scaling: Scaling | None = None,
    simulator: str | None = None,
    seed: int = 0,
) -> PaperResult:
    """Train the three cores in the simulator at λ = 1 and γ = 2^-5, and plot their energy."""
    data = data or load_data()
    folders = [
        generate(Design(dim=data.dim, bx=bx, bf=bf, bw=bw), Path(directory, f"core_{bx}_{bf}_{bw}"))
        for bx, bf, bw in PRECISIONS
    ]
    verifications = tuple(verify(folder, data, scaling=scaling, simulator=simulator, seed=seed) for folder in folders)
    estimates = tuple(estimate_energy(folder) for folder in folders)
    return PaperResult(verifications, estimates, tuple(write_energy(estimates, directory)))
