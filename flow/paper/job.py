"""The paper's section 4, from this code: Fig. 2(a), 2(b) and 3, and a table of its claims."""

import csv
import io
import logging
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

from svmgen.energy import EnergyEstimate, Technology, estimate_energy
from svmgen.hdl import generate
from svmgen.model.data import Dataset, Scaling, load_data
from svmgen.model.data.loading import BUILT_IN
from svmgen.model.data.scaling import Method
from svmgen.sim import Verification, verify
from svmgen.sim.simulators import choose_simulator
from svmgen.spec import Design, InputError
from svmgen.spec.files import PathLike, replace_results, write_files

from ..activity.measure import ActivityEstimate, activity_if_possible
from ..activity.samples import SAMPLES_FILE, samples_json, training_samples
from ..energy_files import energy_csv
from ..plots import energy_plot
from .claims import Claim, classification_claims, energy_claims, learning_claims
from .figure2 import Classification, Learning, classification_plot, learning_plot, run_figure2

log = logging.getLogger(__name__)

PRECISIONS = ((5, 6, 10), (7, 8, 12), (16, 16, 16))


@dataclass(frozen=True)
class PaperResult:
    """The data of Fig. 2, then a verification and an estimate for each precision of Fig. 3, smallest first.

    `saving` is the least energy at 16 bits over that at (5, 6, 10) by equation (6), and `activity_saving` is the same
    for a training sample under the activity model. Without a C compiler that is None, and `activities` is empty.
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


def reproduce_paper(
    data: Any, directory: PathLike, *, scaling: Method | None = None, simulator: str | None = None, seed: int = 0
) -> PaperResult:
    """Run the paper's experiments at λ = 1 and γ = 2^-5, on a `Dataset` or anything that `load_data` takes.

    The built-in set is scaled as z-scores halved and clipped, and other data by its range.
    """
    data = _without_sample_id(load_data(data))
    if len(data.classes) != 2:
        raise InputError(
            f"The paper's experiments are for two classes, and the label column {data.label!r} of {data.source} "
            f"has {len(data.classes):,} values."
        )
    method = Scaling(scaling or ("standard" if data.source == BUILT_IN else "minmax"))
    split = data.split(method, seed)
    simulator = choose_simulator(simulator).name
    designs = [Design(dim=data.dim, bx=bx, bf=bf, bw=bw) for bx, bf, bw in PRECISIONS]
    folders = [generate(each, Path(directory, f"core_{each.bx}_{each.bf}_{each.bw}")) for each in designs]
    for folder in folders:
        samples = training_samples(folder.design, split, data.source, seed)
        write_files(folder.path, {SAMPLES_FILE: samples_json(folder.design, samples)})

    log.info("Running the experiments of Fig. 2")
    classification, learning = run_figure2(split, seed)
    verifications = tuple(verify(folder, data, scaling=method, simulator=simulator, seed=seed) for folder in folders)
    estimates = tuple(estimate_energy(folder) for folder in folders)
    saving = estimates[-1].meop.energy_j / estimates[0].meop.energy_j
    activities = _all_activities(verifications)
    least = [each.tasks["training"].meop.energy_j for each in activities]
    activity_saving = least[-1] / least[0] if least else None
    claims = (
        *classification_claims(classification),
        *learning_claims(learning),
        *energy_claims(estimates, saving, activity_saving),
    )

    files: dict[str, str | bytes] = {
        "fig2a.png": classification_plot(classification),
        "fig2b.png": learning_plot(learning),
        "fig3.png": energy_plot(estimates, activities),
        "fig3.csv": energy_csv(estimates, activities),
        "claims.csv": _claims_csv(claims),
    }
    replace_results(Path(directory), files)
    paths = tuple(Path(directory, name) for name in files)
    return PaperResult(
        classification, learning, verifications, estimates, saving, claims, paths, activities, activity_saving
    )


def _all_activities(verifications: tuple[Verification, ...]) -> tuple[ActivityEstimate, ...]:
    """One for each core, or none."""
    activities = []
    for run in verifications:
        if (activity := activity_if_possible(run, Technology.load())) is None:
            return ()
        activities.append(activity)
    return tuple(activities)


def _without_sample_id(data: Dataset) -> Dataset:
    """The original breast cancer file has a sample id before its nine features, and labels 2 and 4."""
    is_original = data.dim == 10 and set(data.classes) == {"2", "4"} and len(set(data.x[:, 0])) > len(data.x) / 2
    if not is_original or "drop" in data.read_options:
        return data
    log.info("This is the original breast cancer file, so its id column is left out.")
    return replace(
        data,
        x=data.x[:, 1:],
        x_test=None if data.x_test is None else data.x_test[:, 1:],
        columns=data.columns[1:],
        read_options=data.read_options | {"drop": [data.columns[0].name]},
    )


def _claims_csv(claims: tuple[Claim, ...]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[field.name for field in fields(Claim)], *map(astuple, claims)])
    return text.getvalue()
