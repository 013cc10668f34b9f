"""The paper's section 4, from this code: Fig. 2(a), 2(b) and 3, and a table of its claims."""

import logging
from contextlib import ExitStack
from dataclasses import astuple, fields
from itertools import takewhile
from pathlib import Path
from typing import Any

from svmgen.energy import Technology, estimate_energy
from svmgen.hdl import to_verilog
from svmgen.model.data import Dataset, Recordings, Scaling, Split, load_data
from svmgen.model.data.loading import BUILT_IN
from svmgen.model.data.scaling import Method
from svmgen.sim import verify
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.folder import check_same_verilog, save_design
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, save_results

from ..activity.measure import activity_if_possible
from ..activity.samples import SAMPLES_FILE, samples_json, training_samples
from ..core import claim_design_folder, input_files
from ..describe.energy import energy_plot
from ..energy_files import energy_csv
from ..results import PaperResult
from ..wording import csv_text
from .claims import Claim, classification_claims, energy_claims, learning_claims
from .figure2 import classification_plot, learning_plot, run_figure2

log = logging.getLogger(__name__)

PRECISIONS = ((5, 6, 10), (7, 8, 12), (16, 16, 16))
_FILES = ("fig2a.png", "fig2b.png", "fig3.png", "fig3.csv", "claims.csv")


def reproduce_paper(
    data: Any, directory: PathLike, *, scaling: Method | None = None, simulator: str | None = None, seed: int = 0
) -> PaperResult:
    """Run the paper's experiments at λ = 1 and γ = 2^-5, on a `Dataset` or anything that `load_data` takes.

    The built-in set is scaled as z-scores halved and clipped, and other data by its range.
    """
    if isinstance(data, Recordings):
        raise InputError("The paper's experiments are for a table of features, so leave out --window.")
    data = load_data(data)
    if len(data.classes) != 2:
        raise InputError(
            f"The paper's experiments are for two classes, and the label column {data.label!r} of {data.source} "
            f"has {len(data.classes):,} values."
        )
    method = Scaling(scaling or ("standard" if data.source == BUILT_IN else "minmax"))
    split, simulator = data.split(method, seed), choose_simulator(simulator).name
    with ExitStack() as claims:
        claims.enter_context(claim(directory, _FILES, inputs=input_files(data)))
        folders = []
        for bx, bf, bw in PRECISIONS:
            design, core = Design(dim=data.dim, bx=bx, bf=bf, bw=bw), Path(directory, f"core_{bx}_{bf}_{bw}")
            claims.enter_context(claim_design_folder(core))
            samples = samples_json(design, training_samples(design, split, data.source, seed))
            folders.append(save_design(core, design, to_verilog(design), {SAMPLES_FILE: samples}))
        return _run_experiments(data, split, folders, Path(directory), simulator, seed)


def _run_experiments(
    data: Dataset, split: Split, folders: list[DesignFolder], directory: Path, simulator: str, seed: int
) -> PaperResult:
    method = split.scaler.scaling
    log.info("Running the experiments of Fig. 2")
    classification, learning = run_figure2(split, seed)
    verifications = tuple(verify(folder, data, scaling=method, simulator=simulator, seed=seed) for folder in folders)
    estimates = tuple(estimate_energy(folder) for folder in folders)
    saving = estimates[-1].meop.energy_j / estimates[0].meop.energy_j
    attempts = (activity_if_possible(run, Technology.load()) for run in verifications)
    measured = tuple(filter(None, takewhile(bool, attempts)))
    activities = measured if len(measured) == len(folders) else ()  # one for each core, or none
    least = [each.tasks["training"].meop.energy_j for each in activities]
    activity_saving = least[-1] / least[0] if least else None
    claims = (
        *classification_claims(classification),
        *learning_claims(learning),
        *energy_claims(estimates, saving, activity_saving),
    )

    for folder, *results in zip(folders, verifications, estimates, *[activities] * bool(activities), strict=True):
        check_same_verilog(folder, *(result.folder for result in results))
    plots = classification_plot(classification), learning_plot(learning), energy_plot(estimates, activities)
    tables = energy_csv(estimates, activities), csv_text([[each.name for each in fields(Claim)], *map(astuple, claims)])
    contents: tuple[str | bytes, ...] = (*plots, *tables)
    save_results(directory, dict(zip(_FILES, contents, strict=True)))
    paths = tuple(directory / name for name in _FILES)
    return PaperResult(
        classification, learning, verifications, estimates, saving, claims, paths, activities, activity_saving
    )
