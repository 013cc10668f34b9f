"""The whole job: choose, generate, verify, compare, cost and report."""

import logging
from contextlib import suppress
from typing import Any

from svmgen.energy import Technology, estimate_energy
from svmgen.energy.netlist.lowering import NoCountError
from svmgen.energy.technology import as_technology
from svmgen.model.data import load_data
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import DesignFolder
from svmgen.spec.files import PathLike, json_text
from svmgen.spec.folder import check_same_verilog
from svmgen.spec.outputs import save_results

from ..activity.measure import activity_if_possible
from ..comparing.comparison import compare_with_software
from ..core import claim_design_folder, input_files, write_and_verify
from ..energy_files import write_energy
from ..records import design_record
from ..search.choosing import choose_design
from ..search.evidence import tabulate_bounds, trace_convergence
from ..search.settings import Settings
from .outcome import DesignResult
from .report import report_html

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
    process, simulator, data = as_technology(technology), choose_simulator(simulator).name, load_data(data)
    with claim_design_folder(directory, input_files(data, model, technology)):
        choice = choose_design(data, settings, model=model)
        log.info("Measuring the bounds and the convergence")
        bounds, convergence = tabulate_bounds(choice), trace_convergence(choice) if choice.design.learns else None
        verification = write_and_verify(choice, directory, simulator)
        folder, comparison = verification.folder, compare_with_software(choice, verification)
        energy, activity = None, None
        with suppress(NoCountError):  # behavioural arithmetic, or frozen weights that need no adder
            energy, activity = estimate_energy(folder, process), activity_if_possible(verification, process)
        check_same_verilog(folder, DesignFolder.open(folder), *(each.folder for each in (energy, activity) if each))
        log.info("Writing the report")
        result = DesignResult(choice, bounds, convergence, verification, energy, comparison, activity)
        if energy:
            write_energy([energy], folder, [activity] if activity else [])
        record = json_text(_FORMAT | design_record(result))
        save_results(folder, {result.report.name: report_html(result), "report.json": record})
    return result
