"""The tasks that workers run. Those that make Verilog do so in a temporary folder, and return all that they find."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from svmgen.energy import Technology
from svmgen.energy.netlist.lowering import NoCountError
from svmgen.hdl import generate
from svmgen.model.trained import MODEL_FILE
from svmgen.sim import Verification, verify
from svmgen.spec import Design, TargetError
from svmgen.spec.folder import companion_names
from svmgen.util.errors import gathered
from svmgen.util.tools import scratch_folder

from ..activity.budget import Budget, Duty, TooSlowError, measure_budget
from ..activity.samples import SAMPLES_FILE, training_samples
from ..comparing.comparison import compare_with_software
from ..core import measure_energy, write_core
from ..energy_files import energy_files
from ..records import comparison_record
from ..search.candidate import Candidate, Pretrained, can_be_built
from ..search.choosing import choose
from ..search.evaluator import Evaluator
from ..search.field_trial import BRIEF, FULL
from ..search.rules import NoLearnerError
from ..search.screening import screen, strains
from ..search.teacher import Chances
from .finishing import finished, held_out_errors, loaded_model
from .outcome import RECOMMENDED, REPORT, UNVERIFIED, Exploration
from .report import Studied, report_html


def bound_choice(evaluator: Evaluator, guarded: bool) -> dict[str, Any]:
    """What `design` chooses, for `bound_candidate`, or else why it finds nothing."""
    try:
        choice = choose(evaluator.guarding() if guarded else evaluator)
    except TargetError as error:
        return {"missed": str(error), "may_freeze": isinstance(error, NoLearnerError)}
    scaler, start = (
        [each.scaling for each in evaluator.scalers].index(choice.model.scaler.scaling),
        cast(Pretrained, choice.start),
    )
    arrays = start.weights, start.fold_weights, np.nan_to_num(start.class_errors, nan=-1)
    return {"design": asdict(choice.design), "scaler": scaler, "start": [each.tolist() for each in arrays]}


def bound_candidate(evaluator: Evaluator, found: dict[str, Any]) -> Candidate:
    weights, fold_weights, class_errors = map(np.array, found["start"])
    start = Pretrained(weights, fold_weights, np.where(class_errors < 0, np.nan, class_errors))
    return Candidate(Design(**found["design"]), evaluator.scalers[found["scaler"]], start)


def screened(
    evaluator: Evaluator, candidates: Sequence[Candidate], repeats: range, chances: Chances | None
) -> list[list[float]]:
    return list(map(list, screen(evaluator, candidates, repeats, chances)))


def strained(evaluator: Evaluator, candidates: Sequence[Candidate], briefly: bool) -> list[float]:
    return strains(evaluator, candidates, BRIEF if briefly else FULL)


def cost(evaluator: Evaluator, candidate: Candidate, technology: Technology, duty: Duty) -> dict[str, Any] | None:
    """The `budget` that `energy --activity` gives for the design's folder, or else the `highest_rate_hz`."""
    if not can_be_built(candidate.design):
        return None
    split = evaluator.split(candidate.scaler)
    model = loaded_model(evaluator, candidate)
    rows = training_samples(model.design, split, evaluator.data.source, model.seed)
    with scratch_folder() as scratch:
        folder, weights = generate(model.design, scratch), model.load_values if model.design.learns else None
        try:
            return {"budget": asdict(measure_budget(folder, rows, technology, duty, weights))}
        except TooSlowError as error:
            return {"highest_rate_hz": error.highest_rate_hz}
        except NoCountError:  # frozen weights that need no adder
            return None


def tested(evaluator: Evaluator, candidate: Candidate) -> tuple[float, list[float]]:
    return held_out_errors(evaluator, candidate)


def build(
    evaluator: Evaluator,
    candidate: Candidate,
    budget: Budget,
    simulator: str,
    technology: Technology,
    search: Exploration | None,
    warnings: tuple[str, ...],
) -> dict[str, Any]:
    """A design folder's files. The recommended core comes with the `search`, and is verified and gets a report."""
    choice = finished(evaluator, candidate, warnings)
    with scratch_folder() as scratch, gathered() as heard:
        folder = write_core(choice, scratch, budget, None if search else (UNVERIFIED, *choice.caveats))
        run = verify(folder, evaluator.data, simulator=simulator) if search else None
        built: dict[str, Any] = {"design": asdict(choice.design), "verify": run and _verified(run), "results": {}}
        if run and search:
            energy, activity = measure_energy(run, technology, budget.duty)
            comparison = replace(compare_with_software(choice, run), warnings=tuple(heard))
            built |= _reported(Studied(run, comparison, energy, activity), search)
            write_core(choice, scratch, budget, comparison.caveats)

        def texts(*names: str) -> dict[str, str]:
            return {name: (folder.path / name).read_bytes().decode() for name in names}

        return built | {
            "verilog": folder.verilog.read_bytes().decode(),
            "extras": texts(MODEL_FILE, SAMPLES_FILE),
            "companions": texts(*companion_names(folder)),
        }


def _reported(studied: Studied, search: Exploration) -> dict[str, Any]:
    """The report and the energy sweep, which must not name the temporary folder."""
    run, comparison, energy, activity = studied
    studied = studied._replace(verification=replace(run, replay=f"svmgen verify {RECOMMENDED} --waves"))
    files, named = {REPORT: report_html(studied, search).encode()}, replace(run.folder, path=Path(RECOMMENDED))
    if energy and activity:
        files |= energy_files([replace(energy, folder=named)], [replace(activity, folder=named)])
    results = {name: base64.b64encode(content).decode() for name, content in files.items()}
    return {"results": results, "compare": comparison_record(comparison), "caveats": comparison.caveats}


def _verified(run: Verification) -> dict[str, Any]:
    kept = {key: getattr(run, key) for key in ("passed", "cycles", "mismatches", "simulator", "learned_error")}
    return kept | {"missed": list(run.missed), "verilog_sha256": run.folder.verilog_sha256}
