"""The steps that every job takes with a core that it has chosen: write, verify, compare, cost and report."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from svmgen.energy import Technology, estimate_energy
from svmgen.energy.netlist.lowering import NoCountError
from svmgen.hdl import to_verilog
from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.hdl.top import checked_census
from svmgen.model.data import Dataset, Recordings, load_data
from svmgen.model.search.candidate import Hardware
from svmgen.model.search.choice import Choice
from svmgen.model.search.settings import Settings
from svmgen.model.search.window_table import WindowTable, window_table
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import Proof, prove, verify
from svmgen.sim.regression import RESULT_FILES
from svmgen.spec import DesignFolder, InputError, ToolError
from svmgen.spec.folder import MANIFEST, RESULTS, VERIFY_FOLDER, check_same_verilog, save_design
from svmgen.util.errors import gathered, warn
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim

from .activity.budget import Budget, Duty
from .activity.measure import activity_if_possible
from .activity.samples import SAMPLES_FILE, job_samples, samples_json
from .comparison import compare_with_software
from .describe.views import report_html
from .energy_files import energy_files
from .handover.package import Evidence, handover_files, legend
from .results import REPORT, DesignResult, Exploration
from .tables import held_out_tables, trial_table

HARDWARE = Hardware(checked_census, Scores.of)
_DATASHEET_GROUPS = 10


def loaded(data: Any) -> Dataset | Recordings:
    """A job's data, given as anything that `load_data` takes, or loaded already."""
    return data if isinstance(data, Recordings) else load_data(data)


def as_table(data: Dataset | Recordings, settings: Settings, model: object = None) -> Dataset:
    """The rows that a search works on. For recordings, this chooses the window's features."""
    if not isinstance(data, Recordings):
        return data
    if model is not None:
        raise InputError("An imported model has its own features, so --model cannot go with --window.")
    return window_table(data, settings)


def input_files(data: Dataset | Recordings, *others: object) -> list[object]:
    """The files that a data set came from, with a job's other inputs, for `claim`."""
    return [*(data.files or {}).values(), *others]


@contextmanager
def claim_design_folder(directory: PathLike, inputs: Iterable[object] = ()) -> Iterator[None]:
    """Hold a folder in which a core will be written and verified."""
    with (
        claim(directory, (MANIFEST, *RESULTS), inputs=inputs, alone=True) as path,
        claim(path / VERIFY_FOLDER, RESULT_FILES),
    ):
        yield


def duty_of(settings: Settings) -> Duty:
    return Duty(settings.vdd, settings.rate, settings.labels, settings.clock, settings.instruction_energy)


def write_core(
    choice: Choice,
    directory: PathLike,
    budget: Budget | None = None,
    caveats: Sequence[str] | None = None,
    technology: Technology | None = None,
) -> DesignFolder:
    """The Verilog, its model and its hand-over files. With a budget, the datasheet gives area, clock and power.

    It opens with the caveats, which by default are the choice's own.
    """
    model, data = choice.shipped, choice.data
    verilog = to_verilog(model.design, {"label": data.label, **legend(model)})
    samples = job_samples(choice.evaluator, model.design, choice.model.scaler)
    extras = {MODEL_FILE: model_json(model), SAMPLES_FILE: samples_json(model.design, samples)}
    accuracy, duty = held_out_tables(choice, _DATASHEET_GROUPS), budget.duty if budget else duty_of(choice.settings)
    trial = trial_table(choice.field_trial, data.classes) if choice.field_trial else None
    evidence = Evidence(accuracy, trial, choice.caveats if caveats is None else caveats)
    companions = handover_files(model.design, model, samples, evidence, budget, duty, technology)
    return save_design(directory, model.design, verilog, extras, RESULTS, companions)


def examine(
    choice: Choice, directory: PathLike, simulator: str, heard: Sequence[str], costing: tuple[Technology, Duty] | None
) -> DesignResult:
    """Write the core, verify it and compare it with software. With `costing`, cost it as far as each model can.

    `heard` gathers the job's warnings.
    """
    folder, energy, activity, of_equation = write_core(choice, directory), None, None, list[str]()
    run = verify(
        folder, choice.data.recordings if isinstance(choice.data, WindowTable) else choice.data, simulator=simulator
    )
    check_same_verilog(folder, run.folder)
    comparison = compare_with_software(choice, run)
    if costing:
        technology, duty = costing
        with suppress(NoCountError):  # behavioural arithmetic, or for equation (6) a core that needs no adder
            activity = activity_if_possible(run, *costing)
            with gathered() as of_equation:
                energy = estimate_energy(folder, technology, vdd=duty.vdd)
    check_same_verilog(folder, DesignFolder.open(folder), *(each.folder for each in (energy, activity) if each))
    proof = _proof(folder) if folder.design.window else None
    # A doubt about equation (6) is a caveat only where that gives the core's figures. The section on energy has it.
    warnings = tuple(each for each in heard if not (activity and each in of_equation))
    return DesignResult(choice, run, replace(comparison, warnings=warnings), energy, activity, proof=proof)


def _proof(folder: DesignFolder) -> Proof | None:
    """A window takes so many clocks that a simulation sees few results, so its arithmetic is proved too."""
    try:
        return prove(folder)
    except ToolError as error:
        warn("The core is not proved. %s", error)
        return None


def report_files(result: DesignResult, search: Exploration | None = None) -> dict[str, bytes]:
    """The HTML report and the energy sweep, by their names. `search` is one that recommends this core."""
    sweep = energy_files([result.energy], [result.activity] if result.activity else []) if result.energy else {}
    return {REPORT: report_html(result, search).encode(), **sweep}
