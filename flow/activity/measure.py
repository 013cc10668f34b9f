"""Runs the activity model on samples, and holds its settled values to the golden model."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

from svmgen.energy import TaskEnergy, Technology
from svmgen.energy.equations import warn_if_no_minimum
from svmgen.energy.netlist.counts import check_structural
from svmgen.energy.technology import as_technology, cell_tables
from svmgen.model.data import Scaling
from svmgen.model.data.scaling import Method
from svmgen.model.search.settings import INSTRUCTION_ENERGY
from svmgen.model.trained import TrainedModel
from svmgen.sim import Verification
from svmgen.sim.rows import rows_for, saved_model
from svmgen.spec import DesignFolder, InputError, SvmgenError
from svmgen.spec.design import check_seed
from svmgen.util.display import Displayed
from svmgen.util.errors import warn
from svmgen.util.files import PathLike

from ..wording import si
from .budget import Budget, Duty, cost_tasks
from .samples import Samples, random_samples, sample_count, saved_samples, training_samples

log = logging.getLogger(__name__)

TASKS = ("training", "prediction")


@dataclass(frozen=True, repr=False)
class ActivityEstimate(Displayed):
    """A core's energy from the toggles of its cells, and the samples that caused them."""

    folder: DesignFolder
    technology: Technology
    training: TaskEnergy | None  # None for a frozen core
    prediction: TaskEnergy
    data: str
    scaling: str
    seed: int
    samples: int
    budget: Budget | None = None  # `measure_activity` always gives one

    @property
    def tasks(self) -> dict[str, TaskEnergy]:
        """Those that the core can do, by name."""
        return {name: task for name in TASKS if (task := getattr(self, name))}

    def _facts(self) -> dict[str, object]:
        minima = {name: task.at_vdd or task.meop for name, task in self.tasks.items()}
        energies = {name: f"{si(each.energy_j, 'J')} at {each.vdd:.3f} V" for name, each in minima.items()}
        return {"Verilog": self.folder.verilog, **energies}


def measure_activity(
    directory: PathLike,
    data: Any = None,
    *,
    technology: Technology | PathLike | None = None,
    scaling: Scaling | Method | None = None,
    samples: int | None = None,
    sample_rate: float | None = None,
    seed: int | None = None,
    vdd: float | None = None,
    labels: float = 1.0,
    clock: float | None = None,
    instruction_energy: float = INSTRUCTION_ENERGY,
) -> ActivityEstimate:
    """Simulate a folder's Verilog with its cells' delays, first training and then predicting, and cost the toggles.

    Args:
        directory: A folder that `generate` or `design` wrote.
        data: A `Dataset`, or anything that `load_data` takes. By default the samples that the design was made for,
            or else seeded random ones.
        technology: It must have the cells' tables.
        scaling, seed: As for `verify`.
        samples: How many to run for each of the two tasks. By default 1,000, or fewer for a large or slow core.
        sample_rate: In samples a second, for `at_rate` and `budget`.
        vdd: A supply voltage in place of the best one, for `at_vdd`, `at_rate` and `budget`.
        labels: The share of samples that are learned from, for `budget`.
        clock: In hertz, a clock that never stops, for `budget`. `at_rate` is then None.
        instruction_energy: In joules, that of one instruction of the C version, for `budget`.

    Raises `TargetError` if the core is too slow for that rate, or does not do what the golden model does.
    """
    folder, technology = DesignFolder.open(directory), as_technology(technology)
    check_structural(folder)
    tables, count = cell_tables(technology), sample_count(folder.design, samples)
    duty = Duty(vdd, sample_rate, labels, clock, instruction_energy)
    duty.check(technology)
    rows, model = _workload(folder, data, scaling, count, None if seed is None else check_seed(seed))
    log.info("Simulating %s with its cells' delays", folder.verilog)
    weights, tasks = model.load_values if model else None, [True, False] if folder.design.learns else [False]
    budget, costs, count = cost_tasks(folder, rows, technology, duty, weights, tasks, count, samples is not None)
    *trained, prediction = (
        cost.task_energy(None if duty.clock else duty.results(folder.design), duty.vdd) for cost in costs
    )
    training = trained[0] if trained else None
    if duty.vdd is None:
        warn_if_no_minimum(f"{folder.path}, by the activity model", (training or prediction).meop, tables.vdd_v)
    return ActivityEstimate(folder, technology, training, prediction, rows.data, rows.scaling, rows.seed, count, budget)


def activity_if_possible(
    run: Verification, technology: Technology, duty: Duty | None = None
) -> ActivityEstimate | None:
    """For jobs that are of use without it. A core that failed its verification has none."""
    try:
        cell_tables(technology)
    except SvmgenError as error:
        warn("Energy is by equation (6) alone. %s", error)
        return None
    where = asdict(duty or Duty())
    where["sample_rate"] = where.pop("rate")
    return measure_activity(run.folder, technology=technology, **where) if run.passed else None


def _workload(
    folder: DesignFolder, source: Any, scaling: Scaling | Method | None, count: int, seed: int | None
) -> tuple[Samples, TrainedModel | None]:
    design = folder.design
    if source is None:
        if scaling is not None:
            raise InputError("A scaling needs data to scale: give --data.")
        if saved := saved_samples(folder):
            if seed not in (None, saved.seed):
                raise InputError(f"The samples in {folder.path} are of seed {saved.seed}, so another needs --data.")
            return saved, saved_model(folder, None)
        return random_samples(design, seed or 0, count), None
    rows = rows_for(folder, source, scaling, seed)
    return training_samples(design, rows.split, rows.source, rows.seed, count), rows.model
