"""The whole job: choose, generate, verify, compare, cost and report."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from svmgen.energy import Technology, estimate_energy
from svmgen.energy.flatten import NoCountError
from svmgen.energy.technology import as_technology
from svmgen.sim.simulators import choose_simulator
from svmgen.spec.files import PathLike, json_text, make_directory, write_files

from .activity.measure import activity_if_possible
from .choosing.evidence import tabulate_bounds, trace_convergence
from .choosing.job import choose_design
from .choosing.settings import Settings
from .comparing.comparison import compare_with_software
from .core import write_and_verify
from .energy_files import write_energy
from .outcome import DesignResult
from .records import design_record
from .report.page import report_html

log = logging.getLogger(__name__)

_FORMAT = {"format": "svmgen-report", "version": 1}


def design_core(
    data: Any,
    directory: PathLike,
    settings: Settings | None = None,
    *,
    simulator: str | None = None,
    technology: Technology | PathLike | None = None,
    model: Any = None,
) -> DesignResult:
    """Write the smallest core that keeps the data's accuracy into a folder, with its evidence.

    `data` is a `Dataset`, or anything that `load_data` takes. `model` is a classifier that was trained elsewhere, as
    for `choose_design`. Raises `TargetError` if no core will do.
    """
    # Whatever can be refused is refused before the search, not after it.
    technology = as_technology(technology)
    simulator = choose_simulator(simulator).name
    if Path(directory).exists():
        make_directory(Path(directory))

    choice = choose_design(data, settings, model=model)
    log.info("Measuring the bounds and the convergence")
    bounds, convergence = tabulate_bounds(choice), None if choice.design.frozen else trace_convergence(choice)
    verification = write_and_verify(choice, directory, simulator)
    folder, comparison = verification.folder, compare_with_software(choice, verification)
    energy, activity = None, None
    with suppress(NoCountError):  # behavioural arithmetic, or frozen weights that need no adder
        energy, activity = estimate_energy(folder, technology), activity_if_possible(verification, technology)
    log.info("Writing the report")
    result = DesignResult(choice, bounds, convergence, verification, energy, comparison, activity)
    if energy:
        write_energy([energy], folder, [activity] if activity else [])
    record = json_text(_FORMAT | design_record(result))
    write_files(folder.path, {result.report.name: report_html(result), "report.json": record})
    return result
