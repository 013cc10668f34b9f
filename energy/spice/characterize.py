"""From transistor cards to a technology file."""

import hashlib
import logging
import shlex
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

from svmgen.energy.netlist.cells import CELLS
from svmgen.energy.technology.file import Technology, printable, rounded, write_technology
from svmgen.energy.technology.ranges import in_range
from svmgen.energy.technology.tables import TABLE_KEYS, CellTables
from svmgen.spec import InputError, TargetError
from svmgen.util.files import PathLike, check_output
from svmgen.util.tools import processors

from .fit import fit_equations
from .measure import Measurement, measure_cells
from .ngspice import ngspice_version
from .process import FLAGS, Process

log = logging.getLogger(__name__)

MAX_VOLTAGES = 100


def default_voltages(highest: float = 1.1) -> list[float]:
    """Closest together at the low end, where delay is exponential."""
    highest = in_range("vdd_v", highest, "--max-vdd")
    millivolts = [50, 75, *range(100, 500, 50), *range(500, 1200, 100), *range(1200, 2000, 200)]
    millivolts += range(2000, 20_000, 500)
    return [*(each / 1000 for each in millivolts if each / 1000 < highest - 0.01), highest]


def characterize(
    process: Process, path: PathLike, voltages: Iterable[float] | None = None, name: str | None = None
) -> Technology:
    """Simulate our cells in ngspice at each supply voltage, write a technology file, and return what it holds.

    The default voltages run from 0.05 V to 1.1 V. Raises `TargetError` if the cells work at fewer than two.
    """
    vdds = sorted({in_range("vdd_v", vdd, "--vdd") for vdd in (default_voltages() if voltages is None else voltages)})
    if not 2 <= len(vdds) <= MAX_VOLTAGES:
        raise InputError(f"Give from 2 to {MAX_VOLTAGES} different voltages, not {len(vdds)}.")
    file = Path(path)
    check_output(file, process.models.files)
    simulator = ngspice_version()
    measured = _measure_all(process, vdds)
    failing = {vdd: [cell for cell, result in cells.items() if result is None] for vdd, cells in measured.items()}
    working = _working_range(failing)
    rows = {cell.name: [each for vdd in working if (each := measured[vdd][cell.name])] for cell in CELLS}
    columns = {(cell, key): tuple(row.values[key] for row in rows[cell]) for cell, key in TABLE_KEYS}
    tables = CellTables(tuple(working), process.wire_load_f, columns)
    parameters, errors = fit_equations(tables, rows["fa"])
    errors |= {f"toggle_{cell}": max(row.fit_error for row in cell_rows) for cell, cell_rows in rows.items()}
    conditions = f"{process.nmos} and {process.pmos}, {process.temperature_c:g} °C"
    document = {
        "name": name or conditions,
        "source": f"Measured by svmgen characterize in {simulator}, on its own static CMOS cells: {conditions}.",
        **parameters,
        "fit_errors": rounded(errors, digits=2),
        "failing_cells": {f"{vdd:g}": cells for vdd, cells in failing.items() if cells},
        "made": _provenance(process, _command(process, file, vdds, name), simulator),
    }
    return write_technology(file, document, tables, "These cards and sizes")


def _measure_all(process: Process, vdds: list[float]) -> dict[float, dict[str, Measurement | None]]:
    """The highest comes first and alone, so that a bad card fails at once."""

    def measure(vdd: float) -> dict[str, Measurement | None]:
        log.info("Simulating the cells at %g V", vdd)
        return measure_cells(process, vdd)

    highest = measure(vdds[-1])
    pool = ThreadPoolExecutor(processors())
    try:
        return dict(zip(vdds, [*pool.map(measure, vdds[:-1]), highest], strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _working_range(failing: Mapping[float, list[str]]) -> list[float]:
    """The longest run of voltages at which no cell fails."""
    runs = [list(run) for works, run in groupby(failing, lambda vdd: not failing[vdd]) if works]
    if len(working := max(runs, key=len, default=[])) < 2:
        vdd = max(vdd for vdd, cells in failing.items() if cells)
        raise TargetError(
            f"The cells work at fewer than two of these voltages, and at {vdd:g} V these fail: "
            f"{', '.join(failing[vdd])}. Check the sizes, or raise the voltages."
        )
    return working


def _settings(process: Process) -> dict[str, Any]:
    return {key: getattr(process, key) for key in FLAGS if getattr(process, key) is not None}


def _command(process: Process, file: Path, vdds: list[float], name: str | None) -> str:
    words = ["svmgen", "characterize", *map(printable, process.cards)]
    words += [f"{FLAGS[key]}={value}" for key, value in _settings(process).items()]
    words += [f"--max-vdd={vdds[-1]}"] if vdds == default_voltages(vdds[-1]) else [f"--vdd={vdd}" for vdd in vdds]
    return shlex.join([*words, *([f"--name={name}"] if name else []), "-o", printable(file.name)])


def _provenance(process: Process, command: str, simulator: str) -> dict[str, Any]:
    cards = {"cards": list(map(printable, process.cards)), "cards_sha256": process.digests}
    models = process.models
    simulated = {"models_sha256": hashlib.sha256("".join(models.copies).encode()).hexdigest(), "scale": models.scale}
    return {"command": command, "simulator": simulator, **cards, **simulated, **_settings(process)}
