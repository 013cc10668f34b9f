"""A netlist made ready to simulate: buffered, in order, with the load and the delays of each cell."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from svmgen.energy.netlist.buffers import buffer_trees
from svmgen.energy.netlist.cells import BUF, DFF, HIGH, LOW, MAX_INPUTS, MAX_OUTPUTS
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.technology.register_file import RegisterFile
from svmgen.energy.technology.tables import CellTables, Floats
from svmgen.spec import InputError

BUFFER_BLOCK = "fan-out buffers"
CLOCK_PIN = 1
# A delay is measured at one load and extended in a straight line, which overshoots toward no load.
_LEAST_SHARE_OF_DELAY = 0.3


@dataclass(frozen=True)
class TimedCircuit:
    """A netlist with loads and delays. Each of `levels` is a group of cells that only earlier groups feed."""

    gates: Gates
    levels: list[slice]
    tables: CellTables
    loads: Floats
    """The capacitance on each cell's outputs, (cell, output, voltage)."""

    def delays(self, key: str, cells: slice) -> Floats:
        """These cells' delays at their loads, as (cell, input, output, voltage), from the table named `key`."""
        kinds = self.gates.kinds[cells]
        measured = self.tables.by_arc(key)[kinds]
        extra = self.tables.by_output("drive_ohm")[kinds] * (self.loads[cells] - self.tables.by_output("load_f")[kinds])
        return np.where(measured > 0, np.maximum(measured + extra[:, None], _LEAST_SHARE_OF_DELAY * measured), 0)

    @property
    def input_delay(self) -> Floats:
        """Inputs change as if they came from a neighbour's flip-flops."""
        return self.tables.of("dff", "delay_s.clk_q")

    @property
    def register_files(self) -> list[RegisterFile]:
        return [RegisterFile(memory.words, memory.width, self.tables) for memory in self.gates.memories]

    def clock_period(self) -> Floats:
        """At each voltage, the longest path of worst delays, with a flip-flop's setup time where it ends in one."""
        gates = self.gates
        arrival = np.zeros((gates.nets, len(self.tables.vdd_v)))
        for name, nets in gates.input_ports.items():
            arrival[nets] = 0 if name == "clk" else self.input_delay
        for level in self.levels:
            delays = self.delays("worst_delay_s", level)
            through = (arrival[gates.inputs[level]][:, :, None] + delays) * (delays > 0)
            arrival[gates.outputs[level]] = through.max(axis=1)
            arrival[LOW] = 0
        ends = [arrival[nets] for nets in gates.output_ports.values()]
        for memory, cells in zip(gates.memories, self.register_files, strict=True):
            arrival[memory.read_data] = arrival[memory.read_inputs].max(axis=0) + cells.read_delay_s()
            ends.append(arrival[memory.write_inputs] + cells.setup_s())
        stored = arrival[gates.inputs[gates.kinds == DFF, 0]] + self.tables.of("dff", "setup_s")
        return np.asarray(np.concatenate([stored, *ends]).max(0))


def prepare(gates: Gates, tables: CellTables) -> TimedCircuit:
    """Add buffers, put the cells in order, and find the load on each output."""
    clocks = gates.inputs[gates.kinds >= DFF, CLOCK_PIN]
    if (gates.kinds > DFF).any() or not np.isin(clocks, gates.input_ports.get("clk", [])).all():
        raise InputError(
            f"{gates.verilog} has a flip-flop that follows more or other than the rising edge of clk, "
            "and the activity model has no such cell."
        )
    gates = _buffered(_renumbered(gates))
    levels = [cells for cells, _, _ in gates.levels()]
    order = np.concatenate(levels)
    ordered = {name: getattr(gates, name)[order] for name in ("kinds", "blocks", "inputs", "outputs")}
    gates = _renumbered(replace(gates, **ordered))

    pin_loads = tables.pin_loads
    on_nets = [
        np.bincount(gates.inputs.ravel(), pin_loads[gates.kinds, :, step].ravel(), gates.nets)
        for step in range(len(tables.vdd_v))
    ]
    cuts = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, levels)]).tolist())]
    return TimedCircuit(gates, cuts, tables, np.stack(on_nets, axis=1, dtype=float)[gates.outputs])


def _renumbered(gates: Gates) -> Gates:
    """Nets in the order in which they are driven, which keeps a simulation in its caches. Undriven ones are low."""
    sources = [*gates.input_ports.values(), *(memory.read_data for memory in gates.memories)]
    driven = np.concatenate([[LOW, HIGH], *sources, gates.outputs[gates.outputs > HIGH]])
    number = np.full(gates.nets, LOW)
    number[driven] = np.arange(len(driven))
    return replace(gates.renumbered(number), nets=len(driven))


def _buffered(gates: Gates) -> Gates:
    """Give each net but the clock a tree of buffers, so that none drives more than MAX_FANOUT pins."""
    pins, sources = buffer_trees(gates.inputs.ravel(), gates.nets, [*gates.input_ports.get("clk", [])], evenly=True)
    count = len(sources)
    inputs, outputs = np.full((count, MAX_INPUTS), LOW), np.full((count, MAX_OUTPUTS), LOW)
    inputs[:, 0], outputs[:, 0] = sources, gates.nets + np.arange(count)
    return replace(
        gates,
        nets=gates.nets + count,
        kinds=np.concatenate([gates.kinds, np.full(count, BUF)]),
        blocks=np.concatenate([gates.blocks, np.full(count, len(gates.block_titles))]),
        block_titles=(*gates.block_titles, BUFFER_BLOCK),
        inputs=np.concatenate([pins.reshape(-1, MAX_INPUTS), inputs]),
        outputs=np.concatenate([gates.outputs, outputs]),
    )
