"""A netlist made ready to simulate: buffered, in order, with the load and the delays of each cell."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from svmgen.energy.netlist.buffers import buffer_trees
from svmgen.energy.netlist.cells import BUF, DFF, HIGH, LOW, MAX_INPUTS, Indices
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.netlist.lowering import CLOCK_GATE
from svmgen.energy.netlist.simplify import simplified
from svmgen.energy.technology.register_file import RegisterFile, register_file
from svmgen.energy.technology.tables import GATE_PARTS, ROWS, CellTables, Floats

from .clocking import CLOCK_PIN, GATE_BLOCK, ClockNetwork, clock_nets, with_clock_network, with_joined_enables

BUFFER_BLOCK = "fan-out buffers"
# A delay is measured at one load and extended in a straight line, which overshoots toward no load.
_LEAST_SHARE_OF_DELAY = 0.3


@dataclass(frozen=True)
class TimedCircuit:
    """A netlist with loads and delays. Each of `levels` is a group of cells that only earlier groups feed.

    The clock's own cells are in no level, and come after all that are.
    """

    gates: Gates
    levels: list[slice]
    tables: CellTables
    loads: Floats
    """The capacitance on each cell's outputs, (cell, output, voltage)."""
    clocks: ClockNetwork
    rows: Indices
    """Each cell's row in the tables."""

    def delays(self, key: str, cells: slice) -> Floats:
        """These cells' delays at their loads, as (cell, input, output, voltage), from the table named `key`."""
        kinds = self.rows[cells]
        measured, drive, load = (self._arrays[name][kinds] for name in (key, "drive_ohm", "load_f"))
        extra = drive * (self.loads[cells] - load)
        return np.where(measured > 0, np.maximum(measured + extra[:, None], _LEAST_SHARE_OF_DELAY * measured), 0)

    @cached_property
    def _arrays(self) -> dict[str, Floats]:
        delays = {key: self.tables.by_arc(key) for key in ("delay_s", "worst_delay_s")}
        return delays | {key: self.tables.by_pin(key)[:, MAX_INPUTS:] for key in ("drive_ohm", "load_f")}

    @property
    def input_delay(self) -> Floats:
        """Inputs change as if they came from a neighbour's flip-flops."""
        return self.tables.of("dff", "delay_s.clk_q")

    @property
    def register_files(self) -> list[RegisterFile]:
        gated = "scan_enable" in self.gates.input_ports
        return [register_file(memory.words, memory.width, self.tables, gated) for memory in self.gates.memories]

    @property
    def counts(self) -> Counter[str]:
        """How many it has of each row of the tables, with the cells of its memories."""
        counts = Counter(dict(zip((row.name for row in ROWS), np.bincount(self.rows).tolist(), strict=False)))
        return sum((Counter(memory.cells) + Counter(memory.gating_cells) for memory in self.register_files), counts)

    def clock_period(self) -> Floats:
        """At each voltage, the longest path of worst delays, with a flip-flop's setup time where it ends in one.

        All flip-flops are taken to get their edge at once. A clock gate gets it earlier, and so must its enable.
        """
        gates = self.gates
        arrival = np.zeros((gates.nets, len(self.tables.vdd_v)))
        for name, nets in gates.input_ports.items():
            arrival[nets] = 0 if name == "clk" else self.input_delay
        self._propagate(arrival, self.levels, "worst_delay_s")
        ends = [arrival[nets] for nets in gates.output_ports.values()]
        enables, _, gate_clocks = gates.inputs[self.clocks.latches].T
        if enables.size:
            at_flip_flops, at_nets = self.clock_latency("worst_delay_s")
            latched = arrival[enables] + self.delays("worst_delay_s", self.clocks.latches)[:, 0, 0]
            ends.append(latched + at_flip_flops.max(axis=0, initial=0) - at_nets[gate_clocks])
        for memory, cells in zip(gates.memories, self.register_files, strict=True):
            arrival[memory.read_data] = arrival[memory.read_inputs].max(axis=0) + cells.read_delay_s()
            ends.append(arrival[memory.write_inputs] + cells.setup_s())
        stored = arrival[gates.inputs[gates.kinds == DFF, 0]] + self.tables.of("dff", "setup_s")
        return np.asarray(np.concatenate([stored, *ends]).max(0))

    def clock_latency(self, key: str) -> tuple[Floats, Floats]:
        """The delay from clk to each flip-flop and to each net of the clock, at each voltage."""
        arrival = np.zeros((self.gates.nets, len(self.tables.vdd_v)))
        self._propagate(arrival, self.clocks.stages, key)
        return arrival[self.gates.inputs[self.gates.kinds == DFF, CLOCK_PIN]], arrival

    def _propagate(self, arrival: Floats, groups: list[slice], key: str) -> None:
        for cells in groups:
            delays = self.delays(key, cells)
            through = (arrival[self.gates.inputs[cells]][:, :, None] + delays) * (delays > 0)
            arrival[self.gates.outputs[cells]] = through.max(axis=1)
            arrival[LOW] = 0


def prepare(gates: Gates, tables: CellTables) -> TimedCircuit:
    """Add buffers, put the cells in order, build the clock's cells, and find the load on each output."""
    gates = simplified(gates) if tables.of_library else gates
    gates = _buffered(_renumbered(with_joined_enables(gates)))
    is_logic = gates.kinds != CLOCK_GATE
    levels = [cells[is_logic[cells]] for cells, _, _ in gates.levels()]
    gates, clocks = with_clock_network(_renumbered(gates.selected(np.concatenate([*levels, *np.nonzero(~is_logic)]))))

    pin_loads, rows = tables.pin_loads[:, :MAX_INPUTS], gates.kinds.copy()
    for row, kind in enumerate(GATE_PARTS.values(), start=len(ROWS) - len(GATE_PARTS)):
        rows[(gates.blocks == gates.block_titles.index(GATE_BLOCK)) & (gates.kinds == kind)] = row
    on_nets = [
        np.bincount(gates.inputs.ravel(), pin_loads[rows, :, step].ravel(), gates.nets)
        for step in range(len(tables.vdd_v))
    ]
    cuts = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, levels)]).tolist())]
    return TimedCircuit(gates, cuts, tables, np.stack(on_nets, axis=1, dtype=float)[gates.outputs], clocks, rows)


def _renumbered(gates: Gates) -> Gates:
    """Nets in the order in which they are driven, which keeps a simulation in its caches. Undriven ones are low."""
    sources = [*gates.input_ports.values(), *(memory.read_data for memory in gates.memories)]
    driven = np.concatenate([[LOW, HIGH], *sources, gates.outputs[gates.outputs > HIGH]])
    number = np.full(gates.nets, LOW)
    number[driven] = np.arange(len(driven))
    return replace(gates.renumbered(number), nets=len(driven))


def _buffered(gates: Gates) -> Gates:
    """Give each net but the clocks a tree of buffers, so that none drives more than MAX_FANOUT pins."""
    pins, sources = buffer_trees(gates.inputs.ravel(), gates.nets, clock_nets(gates), evenly=True)
    rewired = replace(gates, inputs=pins.reshape(-1, MAX_INPUTS))
    return rewired.with_cells(BUFFER_BLOCK, BUF, [sources], gates.nets + np.arange(len(sources)))
