"""A whole netlist at transistor level, as the reference that the energy models are judged against."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from svmgen.energy.activity.circuit import TimedCircuit
from svmgen.energy.activity.simulation import Bits
from svmgen.energy.netlist.cells import CELLS, DFF, HIGH, LOW
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.spice.ngspice import stepped_source, transient
from svmgen.energy.spice.process import Process
from svmgen.energy.spice.transistors import STAGES, stored_value
from svmgen.energy.technology.tables import Floats

# For each input net: the times at which it may change, the first being 0, and its level from each of them on.
Schedules = dict[int, tuple[Floats, Floats]]


@dataclass(frozen=True)
class TransistorRun:
    """The mean energy of each clock after the first, and the outputs at the end of every clock."""

    energy_j: float
    outputs: dict[str, Bits]


def simulate_transistors(
    process: Process, circuit: TimedCircuit, inputs: Mapping[str, Bits], vdd: float, period: float
) -> TransistorRun:
    """Run at one of the tables' voltages and at this clock period, with a row of inputs for each clock.

    The energy is the supply's, plus what the drivers of the inputs and the clock pass on to the circuit.
    The clock comes early by its tree's delay, so that the inputs keep their place against the flip-flops' edge.
    """
    gates, step = circuit.gates, circuit.tables.vdd_v.index(vdd)
    clocks, edge = len(next(iter(inputs.values()))), circuit.tables.of("inv", "delay_s.a_y")[step]
    starts: Floats = period * np.arange(clocks + 1.0, dtype=np.float64)
    latency = circuit.clock_latency("delay_s")[0][:, step]
    schedules = _schedules(gates, inputs, starts, circuit.input_delay[step], latency.mean() if latency.size else 0)
    deck = [f"vbench bench 0 {vdd}", "vsupply bench supply 0", *_cells(process, gates, vdd)]
    # Left to start from 0 V, the clock's cells would give a pulse.
    for cell in range(circuit.clocks.latches.stop, len(gates.kinds)):
        deck.append(f".ic v(x{cell}.{STAGES[CELLS[gates.kinds[cell]].name][0].output})={vdd}")
    for net, (times, levels) in schedules.items():
        deck.append(stepped_source(f"vsource{net}", f"source{net}", list(vdd * (1 - levels)), list(times), edge))
        copies = np.count_nonzero(gates.inputs == net) // 3 + 1  # which gives the edges of an ordinary cell
        deck += [f"xdriver{net}_{copy} source{net} driven{net} bench svmgen_inv" for copy in range(copies)]
        deck.append(f"vpin{net} driven{net} n{net} 0")

    probes = {net: f"v({_node(net)})" for nets in gates.output_ports.values() for net in nets if net != LOW}
    signals = ["i(vsupply)", *(f"i(vpin{net})" for net in schedules), *probes.values()]
    waves = transient(process, deck, signals, edge, starts[-1], f"{gates.verilog} at {vdd:g} V")

    charge = waves.integral("i(vsupply)", starts[[1, -1]]).sum()
    for net, (times, levels) in schedules.items():
        charge += waves.integral(f"i(vpin{net})", np.clip([*times, starts[-1]], starts[1], None)) @ levels
    settled = np.zeros((clocks, gates.nets), np.uint8)
    for net, probe in probes.items():
        settled[:, net] = waves.at(probe, starts[1:]) > vdd / 2
    outputs = {name: settled[:, nets] for name, nets in gates.output_ports.items()}
    return TransistorRun(float(vdd * charge / (clocks - 1)), outputs)


def _node(net: int) -> str:
    return {LOW: "0", HIGH: "supply"}.get(net, f"n{net}")


def _cells(process: Process, gates: Gates, vdd: float) -> Iterator[str]:
    for index, (kind, sinks, sources) in enumerate(zip(gates.kinds, gates.inputs, gates.outputs, strict=True)):
        cell = CELLS[kind]
        nets = [*sinks[: len(cell.inputs)], *sources[: len(cell.outputs)]]
        yield f"x{index} {' '.join(map(_node, nets))} supply svmgen_{cell.name}"
        if kind == DFF:
            yield f".ic {stored_value(f'x{index}', 0, vdd)}"
    for net, pins in enumerate(np.bincount(gates.inputs.ravel())):
        if pins and net > HIGH:
            yield f"c{net} n{net} 0 {process.wire_load_f * pins}"


def _schedules(
    gates: Gates, inputs: Mapping[str, Bits], starts: Floats, input_delay: float, latency: float
) -> Schedules:
    schedules: Schedules = {}
    for name, nets in gates.input_ports.items():
        if name == "clk":
            times = np.arange(2, 2 * len(starts) - 2) * starts[1] / 2 - latency
            rows = np.arange(len(times) + 1.0)[:, None] % 2
        else:
            times = starts[1:-1] + input_delay
            rows = np.array(inputs.get(name, np.zeros((len(times) + 1, len(nets)))), float)
        schedules |= {net: (np.append(0, times), levels) for net, levels in zip(nets, rows.T, strict=True)}
    return schedules
