"""From a choice to a verified core on disk."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from svmgen.energy import EnergyEstimate, Technology, estimate_energy
from svmgen.energy.netlist.lowering import NoCountError
from svmgen.hdl import to_verilog
from svmgen.model.data import Dataset
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import Verification, verify
from svmgen.sim.regression import RESULT_FILES
from svmgen.spec import DesignFolder
from svmgen.spec.folder import MANIFEST, RESULTS, VERIFY_FOLDER, check_same_verilog, save_design
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim

from .activity.budget import Budget, Duty
from .activity.measure import ActivityEstimate, activity_if_possible
from .activity.samples import SAMPLES_FILE, samples_json, training_samples
from .handover.package import Evidence, handover_files, legend
from .search.recommendation import Recommendation
from .search.settings import duty_of
from .tables import held_out_tables
from .trial_text import trial_table

_DATASHEET_GROUPS = 10


def input_files(data: Dataset, *others: object) -> list[object]:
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


def write_and_verify(choice: Recommendation, directory: PathLike, simulator: str) -> Verification:
    folder = write_core(choice, directory)
    verification = verify(folder, choice.data, simulator=simulator)
    check_same_verilog(folder, verification.folder)
    return verification


def measure_energy(
    run: Verification, technology: Technology, duty: Duty
) -> tuple[EnergyEstimate | None, ActivityEstimate | None]:
    """By equation (6) and by the activity model, as far as each can cost this core."""
    try:
        return estimate_energy(run.folder, technology, vdd=duty.vdd), activity_if_possible(run, technology, duty)
    except NoCountError:  # behavioural arithmetic, or frozen weights that need no adder
        return None, None


def write_core(
    choice: Recommendation, directory: PathLike, budget: Budget | None = None, caveats: Sequence[str] | None = None
) -> DesignFolder:
    """The Verilog, its model and its hand-over files. With a budget, the datasheet gives area, clock and power.

    It opens with the caveats, which by default are the choice's own.
    """
    model, data, split = choice.model, choice.data, choice.split
    verilog = to_verilog(model.design, {"label": data.label, **legend(model)})
    samples = training_samples(model.design, split, data.source, model.seed)
    extras = {MODEL_FILE: model_json(model), SAMPLES_FILE: samples_json(model.design, samples)}
    accuracy, duty = held_out_tables(choice, _DATASHEET_GROUPS), budget.duty if budget else duty_of(choice.settings)
    trial = trial_table(choice.field_trial, data.classes) if choice.field_trial else None
    evidence = Evidence(accuracy, trial, choice.caveats if caveats is None else caveats)
    companions = handover_files(model.design, model, samples, evidence, budget, duty)
    return save_design(directory, model.design, verilog, extras, RESULTS, companions)
