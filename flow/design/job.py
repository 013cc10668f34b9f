"""The whole job: choose, generate, verify, compare, cost and report."""

import logging
from dataclasses import replace
from typing import Any

from svmgen.energy import Technology
from svmgen.energy.technology import as_technology
from svmgen.model.data import load_data
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import DesignFolder
from svmgen.spec.folder import check_same_verilog
from svmgen.util.errors import gathered
from svmgen.util.files import PathLike, json_text
from svmgen.util.outputs import save_results

from ..comparing.comparison import compare_with_software
from ..core import claim_design_folder, input_files, measure_energy, write_and_verify, write_core
from ..energy_files import write_energy
from ..records import design_record
from ..search.choice import Choice
from ..search.choosing import choose_design
from ..search.evidence import tabulate_bounds, trace_convergence
from ..search.settings import Settings, duty_of
from .gain import kernel_gain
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
    with gathered() as heard:
        process, simulator, data = as_technology(technology), choose_simulator(simulator).name, load_data(data)
        duty = duty_of(settings or Settings())
        duty.check(process)
        with claim_design_folder(directory, input_files(data, model, technology)):
            result = _studied(choose_design(data, settings, model=model), directory, simulator, process, heard)
            folder, activity = result.folder, result.activity
            log.info("Writing the report")
            write_core(result.choice, directory, activity.budget if activity else None, result.caveats)
            if result.energy:
                write_energy([result.energy], folder, [activity] if activity else [])
            record = json_text(_FORMAT | design_record(result))
            save_results(folder, {result.report.name: report_html(result), "report.json": record})
    return result


def _studied(
    choice: Choice, directory: PathLike, simulator: str, process: Technology, heard: list[str]
) -> DesignResult:
    from_zero = choice.design.learns and not choice.design.guard and not choice.front
    log.info("Measuring the bounds and the convergence")
    bounds, convergence = tabulate_bounds(choice), trace_convergence(choice) if from_zero else None
    verification = write_and_verify(choice, directory, simulator)
    folder, comparison = verification.folder, compare_with_software(choice, verification)
    energy, activity = measure_energy(verification, process, duty_of(choice.settings))
    check_same_verilog(folder, DesignFolder.open(folder), *(each.folder for each in (energy, activity) if each))
    comparison = replace(comparison, warnings=tuple(heard))  # what follows is about another core
    gain = kernel_gain(choice, activity.budget, process) if choice.front and activity and activity.budget else None
    return DesignResult(choice, bounds, convergence, verification, energy, comparison, activity, gain)
