"""From the benches at one voltage to each cell's row of the tables."""

from dataclasses import dataclass

import numpy as np

from svmgen.energy.netlist.cells import CELLS, CellType
from svmgen.energy.technology.tables import Floats

from .cell_bench import Run, every_transition, output_transitions, run_bench, typical_load
from .ngspice import operating_point
from .process import Process
from .transistors import stored_value

_WINDOW_IN_TIME_CONSTANTS = 20
_WINDOW_IN_DELAYS = 3.5
_TRIES = 3
_HEAVY_LOAD = 4


@dataclass(frozen=True)
class Measurement:
    """One cell at one voltage. `values` has the keys of the technology file."""

    values: dict[str, float]
    loop_energy: Floats
    """The energy of each loop of the stimulus, with the input pins and their wires."""
    fit_error: float
    """Of the energies for each toggle: the root of the summed squared errors over that of the loops' energies."""


def measure_cells(process: Process, vdd: float) -> dict[str, Measurement | None]:
    """Each cell's measurement by its name, or None for a cell that does not work at this voltage."""
    leakage, on_current = at_rest(process, vdd)
    window = _WINDOW_IN_TIME_CONSTANTS * typical_load(process) * vdd / on_current
    return {cell.name: measure_cell(process, cell, vdd, window, leakage[cell.name]) for cell in CELLS}


def at_rest(process: Process, vdd: float) -> tuple[dict[str, float], float]:
    """Each cell's leakage power, as the mean over its input states, and the weaker transistor's on-current."""
    circuit = [f"vn n 0 {vdd}", process.transistor(0, True, ("n", "n", "0", "0"))]
    circuit += [f"vp p 0 {vdd}", process.transistor(1, False, ("0", "0", "p", "p"))]
    for cell in CELLS:
        supply = f"supply_{cell.name}"
        circuit.append(f"v{supply} {supply} 0 {vdd}")
        for state in range(1 << len(cell.inputs)):
            name = f"x{cell.name}{state}"
            inputs = [supply if (state >> bit) & 1 else "0" for bit in range(len(cell.inputs))]
            outputs = [f"{name}_{pin}" for pin in cell.outputs]
            circuit.append(f"{name} {' '.join(inputs + outputs)} {supply} svmgen_{cell.name}")
            if cell.name == "dff":
                circuit.append(f".nodeset {stored_value(name, state & 1, vdd)}")
    meters = ["i(vn)", "i(vp)", *(f"i(vsupply_{cell.name})" for cell in CELLS)]
    what = f"the cells at {vdd:g} V, with --length {process.length_m:g} and --nmos-width {process.nmos_width_m:g}"
    n_current, p_current, *currents = operating_point(process, circuit, meters, what)
    leakage = {cell.name: -vdd * each / 2 ** len(cell.inputs) for cell, each in zip(CELLS, currents, strict=True)}
    return leakage, max(min(-n_current, -p_current), 1e-15)


def measure_cell(process: Process, cell: CellType, vdd: float, window: float, leakage: float) -> Measurement | None:
    load = typical_load(process)
    # A short run finds a window in which the cell settles, or shows that it never does.
    for _ in range(_TRIES):
        light = run_bench(process, cell, vdd, output_transitions(cell), window, load)
        if light.works and _settling_time(light) * _WINDOW_IN_DELAYS <= window:
            break
        window *= 2
    if not light.works:
        return None
    window = 2 * _WINDOW_IN_DELAYS * _settling_time(light)
    run = run_bench(process, cell, vdd, every_transition(cell), window, load)
    if not run.works:
        return None
    light = run_bench(process, cell, vdd, output_transitions(cell), 2 * window, load)
    heavy = run_bench(process, cell, vdd, output_transitions(cell), 2 * window, _HEAVY_LOAD * load)

    toggles = run.toggles
    capacitance = {pin: float(np.abs(run.charge(pin)) @ each / each.sum() / vdd) for pin, each in toggles.items()}
    values = {"leakage_w": leakage} | {f"capacitance_f.{pin}": capacitance[pin] for pin in cell.inputs}
    for output in cell.outputs:
        # Taken after the next gate, so that it holds what a slower edge costs there.
        slower = np.nanmean(heavy.crossings(f"next_{output}") - light.crossings(f"next_{output}"))
        values[f"drive_ohm.{output}"] = float(slower / ((_HEAVY_LOAD - 1) * load))
    alone = sum(toggles[pin] for pin in cell.inputs) == 1
    for pin, output in cell.arcs:
        delays = (run.crossings(output) - run.crossings(pin))[alone & (toggles[pin] * toggles[output] > 0)]
        for key, delay in (("delay_s", delays.mean()), ("worst_delay_s", delays.max())):
            values[f"{key}.{pin}_{output}"] = float(delay)
    values |= {f"load_f.{pin}": capacitance[pin] for pin in cell.outputs}
    if cell.name == "dff":
        values["setup_s"] = float(np.nanmax(run.crossings("xcell.master") - run.crossings("d")))

    # The charge that goes into the load is counted with the pins that make up that load.
    steps = vdd * run.charge("supply") - sum(capacitance[pin] * toggles[pin] for pin in cell.outputs) * vdd**2 / 2
    energy = np.array([steps[loop].sum() for loop in run.stimulus.loops])
    counts = np.array([[each[loop].sum() for each in toggles.values()] for loop in run.stimulus.loops])
    shares = _energy_of_each_toggle(counts, energy)
    values |= {f"toggle_j.{pin}": float(share) for pin, share in zip(toggles, shares, strict=True)}
    pins = np.array([capacitance[pin] + process.wire_load_f if pin in cell.inputs else 0 for pin in toggles])
    whole = energy + counts @ pins * vdd**2 / 2
    return Measurement(values, whole, float(np.linalg.norm(counts @ shares - energy) / np.linalg.norm(whole)))


def _settling_time(run: Run) -> float:
    return max(float(np.nanmax(run.crossings(pin) - run.edges[:-1])) for pin in run.cell.outputs)


def _energy_of_each_toggle(counts: Floats, energy: Floats) -> Floats:
    """Least squares with no share below zero. The ridge splits evenly between pins that always move together."""
    from scipy.optimize import nnls

    scale, pins = np.abs(energy).max(), counts.shape[1]
    shares = nnls(np.vstack([counts, 1e-4 * np.eye(pins)]), np.concatenate([energy / scale, np.zeros(pins)]))[0]
    return np.asarray(shares * scale)
