"""The tasks that workers run. Those that make Verilog do so in a temporary folder, and return all that they find."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.energy import Technology
from svmgen.energy.netlist.lowering import NoCountError
from svmgen.hdl import generate
from svmgen.model.golden import quantise_weights
from svmgen.model.golden.arrays import Floats
from svmgen.model.search.candidate import Candidate, Pretrained, holding
from svmgen.model.search.choice import Choice
from svmgen.model.search.choosing import choose
from svmgen.model.search.evaluator import Chances, Evaluator
from svmgen.model.search.field_trial import BRIEF, FULL
from svmgen.model.search.guarding import NoLearnerError
from svmgen.model.search.training import shipped_weights
from svmgen.model.search.window_table import whole_design
from svmgen.model.trained import MODEL_FILE
from svmgen.spec import Design, TargetError
from svmgen.spec.folder import RECOMMENDED, companion_names
from svmgen.util.errors import gathered
from svmgen.util.tools import scratch_folder

from ..activity.budget import Budget, Duty, TooSlowError, measure_budget
from ..activity.samples import SAMPLES_FILE, job_samples
from ..core import HARDWARE, examine, report_files, write_core
from ..render.records import checks_record, comparison_record
from ..results import DesignResult, Exploration

_HOPELESS = 10.0
_UNVERIFIED = (
    "The search did not verify this core. Before you use it, run svmgen verify on its folder, with your data as --data."
)


def bound_choice(evaluator: Evaluator, guarded: bool, has_rivals: bool = False) -> dict[str, Any]:
    """What `design` chooses, for `bound_candidate`, or else why it finds nothing. Rivals may meet an error for it."""
    settings = replace(evaluator.settings, error=None) if has_rivals else evaluator.settings
    try:
        choice = choose(evaluator.variant(settings.with_guard() if guarded else settings), HARDWARE)
    except TargetError as error:
        return {"missed": str(error), "may_freeze": isinstance(error, NoLearnerError)}
    scaler, start = evaluator.scalers.index(choice.model.scaler), choice.start
    arrays = start.weights, start.fold_weights, np.nan_to_num(start.class_errors, nan=-1)
    return {"design": asdict(choice.design), "scaler": scaler, "start": [each.tolist() for each in arrays]}


def bound_candidate(evaluator: Evaluator, found: dict[str, Any]) -> Candidate:
    weights, fold_weights, class_errors = map(np.array, found["start"])
    start = Pretrained(weights, fold_weights, np.where(class_errors < 0, np.nan, class_errors))
    return Candidate(Design(**found["design"]), evaluator.scalers[found["scaler"]], start)


def screened(
    evaluator: Evaluator, candidates: Sequence[Candidate], repeats: range, chances: Chances | None
) -> list[list[float]]:
    return list(map(list, evaluator.screen(candidates, repeats, chances)))


def strained(evaluator: Evaluator, candidates: Sequence[Candidate], briefly: bool) -> list[float]:
    """Each one's worst in the field trial, from its shipped weights. They share their scaler and B_X."""
    shipped = list(map(Candidate.carrying, candidates, shipped_weights(evaluator, candidates)))
    trials = evaluator.field_trials(shipped, BRIEF if briefly else FULL)
    # Weights that miss a whole class have nothing left to lose.
    return [_HOPELESS if 1 in each.stages[-1].before else min(each.worst.strain, _HOPELESS) for each in trials]


def cost(evaluator: Evaluator, candidate: Candidate, technology: Technology, duty: Duty) -> dict[str, Any] | None:
    """The `budget` that `energy --activity` gives for the design's folder, or else the `highest_rate_hz`."""
    if not HARDWARE.fits(candidate.design):
        return None
    design, trained_weights = _shipped(evaluator, candidate)
    design = whole_design(evaluator.data, design, candidate.scaler)
    rows = job_samples(evaluator, design, candidate.scaler)
    with scratch_folder() as scratch:
        folder = generate(design, scratch)
        weights = quantise_weights(design, trained_weights) if design.learns else None
        try:
            return {"budget": asdict(measure_budget(folder, rows, technology, duty, weights))}
        except TooSlowError as error:
            return {"highest_rate_hz": error.highest_rate_hz}
        except NoCountError:  # frozen weights that need no adder
            return None


def _shipped(evaluator: Evaluator, candidate: Candidate) -> tuple[Design, Floats]:
    """The candidate's design as it is built, and its real weights."""
    [weights] = shipped_weights(evaluator, [candidate])
    return holding(candidate.design, weights) if evaluator.settings.reset_to == "trained" else candidate.design, weights


def finished(evaluator: Evaluator, candidate: Candidate, warnings: tuple[str, ...] = ()) -> Choice:
    """A candidate as a core with its weights. Only through this does a search read test rows."""
    (design, weights), start = _shipped(evaluator, candidate), candidate.start
    error = start.front.validation_error if start and start.front else evaluator.screen([candidate])[0].error
    by_class = (start or evaluator.validate([candidate])[0]).class_errors
    shipped = (candidate if start else candidate.carrying(weights))._replace(design=design)
    return Choice.of(evaluator, HARDWARE, shipped, error, by_class, warnings=warnings)


def held_out_errors(evaluator: Evaluator, candidate: Candidate) -> tuple[float, list[float]]:
    """The `test_error` and the `test_errors` of an `ExploredDesign`."""
    found = finished(evaluator, candidate)
    if found.adaptation:
        return (error := found.adaptation.overall.adapting.error), [error]
    return found.test.loaded_error, [each.error for each in found.test.from_zero or [found.test.loaded]]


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
        built: dict[str, Any] = {"design": asdict(choice.shipped.design), "verify": None, "results": {}}
        built["caveats"] = [_UNVERIFIED, *choice.caveats]
        if search:
            built |= _reported(examine(choice, scratch, simulator, heard, (technology, budget.duty)), search)
        folder = write_core(choice, scratch, budget, built["caveats"], technology)

        def texts(*names: str) -> dict[str, str]:
            return {name: (folder.path / name).read_bytes().decode() for name in names}

        return built | {
            "verilog": folder.verilog.read_bytes().decode(),
            "extras": texts(MODEL_FILE, SAMPLES_FILE),
            "companions": texts(*companion_names(folder)),
        }


def _reported(result: DesignResult, search: Exploration) -> dict[str, Any]:
    """What was found of the recommended core, which must not name the temporary folder."""
    run, named = result.verification, replace(result.folder, path=Path(RECOMMENDED))
    result = replace(
        result,
        verification=replace(run, replay=f"svmgen verify {RECOMMENDED} --waves"),
        energy=result.energy and replace(result.energy, folder=named),
        activity=result.activity and replace(result.activity, folder=named),
    )
    files = {name: base64.b64encode(content).decode() for name, content in report_files(result, search).items()}
    compare = comparison_record(result.comparison)
    return {"verify": checks_record(result), "results": files, "compare": compare, "caveats": result.caveats}
