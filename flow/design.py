"""The whole job: choose, generate, verify, cost and report."""

import logging
from pathlib import Path
from typing import Any

from svmgen.energy import Technology, estimate_energy
from svmgen.hdl import to_verilog
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import verify
from svmgen.sim.simulators import choose_simulator
from svmgen.spec.files import PathLike, json_text, make_directory, write_files
from svmgen.spec.folder import RESULTS, save_design

from .choice import Choice, choose_design
from .energy_files import write_energy
from .evidence import tabulate_bounds, trace_convergence
from .outcome import DesignResult
from .records import design_record
from .report import report_html
from .settings import Settings

log = logging.getLogger(__name__)

_FORMAT = {"format": "svmgen-report", "version": 1}


def design_core(
    data: Any,
    directory: PathLike,
    settings: Settings | None = None,
    *,
    simulator: str | None = None,
    technology: Technology | PathLike | None = None,
) -> DesignResult:
    """Write the smallest core that keeps the data's accuracy into a folder, with its evidence.

    `data` is a `Dataset`, or anything that `load_data` takes. Raises `TargetError` if no core will do.
    """
    # Whatever can be refused is refused before the search, not after it.
    technology = technology if isinstance(technology, Technology) else Technology.load(technology)
    simulator = choose_simulator(simulator).name
    if Path(directory).exists():
        make_directory(Path(directory))

    choice = choose_design(data, settings)
    log.info("Measuring the bounds and the convergence")
    bounds, convergence = tabulate_bounds(choice), trace_convergence(choice)
    verilog = to_verilog(choice.design, _legend(choice))
    folder = save_design(directory, choice.design, verilog, {MODEL_FILE: model_json(choice.model)}, renewed=RESULTS)
    verification = verify(folder, choice.data, simulator=simulator)
    log.info("Counting the netlist and writing the report")
    result = DesignResult(choice, bounds, convergence, verification, estimate_energy(folder, technology))
    write_energy([result.energy], folder)
    record = json_text(_FORMAT | design_record(result))
    write_files(folder.path, {result.report.name: report_html(result), "report.json": record})
    return result


def _legend(choice: Choice) -> dict[str, str]:
    negative, positive = choice.data.classes
    features = {f"feature {index}": name for index, name in enumerate(choice.data.feature_names)}
    return {"label": choice.data.label, "y = 1": positive, "y = 0": negative, **features}
