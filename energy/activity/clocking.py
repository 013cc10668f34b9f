"""The cells that bring the clock to the flip-flops: clock gates, and a balanced tree of buffers.

A clock gate is built from three of our cells. An OR gate joins its two enables. A multiplexer that feeds itself is
the latch, which is open while the clock is low, and an AND gate passes the clock on.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from svmgen.energy.netlist.cells import AND, BUF, DFF, LOW, MAX_FANOUT, MUX, OR, Indices
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.netlist.lowering import CLOCK_GATE, OTHER_DFF
from svmgen.spec import InputError

GATE_BLOCK = "clock gates"
TREE_BLOCK = "clock tree"
CLOCK_PIN = 1  # of a flip-flop, and of a clock gate until it is built


@dataclass(frozen=True)
class ClockNetwork:
    """Where the clock's cells are among a circuit's. Clock 0 is clk, and clock i + 1 is the output of gate i.

    Attributes:
        latches: The gates' latches. A gate comes after the one that drives it.
        stages: The buffers and the gates' AND cells, in groups from clk to the flip-flops.
        clock_of: For each net, the clock that it carries, or -1.
    """

    latches: slice
    stages: list[slice]
    clock_of: Indices


def clock_nets(gates: Gates) -> list[int]:
    """The net of clk and then each gate's output, after that of the gate that drives it. Other clocks are refused."""
    driven = defaultdict(list)
    for gate in np.flatnonzero(gates.kinds == CLOCK_GATE):
        driven[gates.inputs[gate, CLOCK_PIN]].append(int(gates.outputs[gate, 0]))
    nets = [int(net) for net in gates.input_ports.get("clk", [])]
    for net in nets:  # which grows
        nets += driven.pop(net, [])
    used = np.concatenate([gates.inputs[gates.kinds >= DFF, CLOCK_PIN], *(each.clocks for each in gates.memories)])
    if (gates.kinds == OTHER_DFF).any() or not np.isin(used, nets).all():
        raise InputError(
            f"{gates.verilog} has a flip-flop that follows more or other than the rising edge of clk, "
            "directly or through clock gates, and the activity model has no such cell."
        )
    return nets


def with_joined_enables(gates: Gates) -> Gates:
    """Give each clock gate its OR cell, which is ordinary logic. The gate is left with one enable."""
    [rows], inputs = np.nonzero(gates.kinds == CLOCK_GATE), gates.inputs.copy()
    enables, joined = (gates.inputs[rows, 0], gates.inputs[rows, 2]), gates.nets + np.arange(len(rows))
    inputs[rows, 0], inputs[rows, 2] = joined, LOW
    return replace(gates, inputs=inputs).with_cells(GATE_BLOCK, OR, enables, joined)


def with_clock_network(gates: Gates) -> tuple[Gates, ClockNetwork]:
    """Build the clock gates, which must be the last cells, and the tree. All new cells come after the others."""
    nets, first = clock_nets(gates), int((gates.kinds != CLOCK_GATE).sum())
    clock_of = np.full(gates.nets, -1)
    clock_of[nets] = range(len(nets))
    gate_rows = first + np.argsort(clock_of[gates.outputs[first:, 0]])
    [flip_flops] = np.nonzero(gates.kinds == DFF)
    sinks = clock_of[gates.inputs[np.concatenate([flip_flops, gate_rows]), CLOCK_PIN]]
    tree = _Tree(nets, sinks, len(flip_flops), gates.nets)
    to_flip_flops, to_gates, to_buffers = np.split(np.array(tree.sources, np.int64), [len(flip_flops), len(sinks)])

    inputs, enables = gates.inputs[:first].copy(), gates.inputs[gate_rows, 0]
    inputs[flip_flops, CLOCK_PIN] = to_flip_flops
    buffered = gates.nets + np.arange(len(to_buffers))
    latched = gates.nets + len(to_buffers) + np.arange(len(gate_rows))
    built = replace(gates.selected(np.arange(first)), inputs=inputs)
    built = built.with_cells(GATE_BLOCK, MUX, (enables, latched, to_gates), latched)
    built = built.with_cells(GATE_BLOCK, AND, (latched, to_gates), np.array(nets[1:], np.int64))
    built = built.with_cells(TREE_BLOCK, BUF, (to_buffers,), buffered)

    start, heights = first + len(gate_rows), np.array(tree.heights[len(flip_flops) :], np.int64)
    order = np.concatenate([np.arange(start), start + np.argsort(-heights, kind="stable")])
    ends = start + np.cumsum([0, *np.bincount(heights)[:0:-1]])
    clock_of = np.concatenate([clock_of, np.array(tree.buffer_clocks, np.int64), np.full(len(latched), -1)])
    stages = [slice(*each) for each in pairwise(ends.tolist())]
    return built.selected(order), ClockNetwork(slice(first, start), stages, clock_of)


class _Tree:
    """Buffers, so that no cell drives more than MAX_FANOUT others and every flip-flop is equally many cells from clk.

    Its sinks are the flip-flops, then the gates and then its own buffers. Each has the net that drives it in `sources`,
    and the cells between that net and a flip-flop in `heights`. Buffer i drives the net `free + i`.
    """

    def __init__(self, nets: list[int], clocks: Indices, flip_flops: int, free: int) -> None:
        self.sources, self.heights = [LOW] * len(clocks), [0] * len(clocks)
        self.buffer_clocks: list[int] = []
        self._free = free
        sinks = defaultdict(list)
        for sink, clock in enumerate(clocks.tolist()):
            sinks[clock].append(sink)
        for clock in reversed(range(len(nets))):
            height = self._spread(clock, nets[clock], sinks[clock])
            if clock:
                self.heights[flip_flops + clock - 1] = height + 1

    def _spread(self, clock: int, net: int, sinks: list[int]) -> int:
        """Bring one clock to its sinks, from the lowest up, and return the height of its net."""
        later = defaultdict(list)
        for sink in sinks:
            later[self.heights[sink]].append(sink)
        height, waiting = 0, later.pop(0, [])
        while later or len(waiting) > MAX_FANOUT:
            count, height = -(-len(waiting) // MAX_FANOUT), height + 1
            for rank, sink in enumerate(waiting):
                self.sources[sink] = self._free + len(self.buffer_clocks) + rank * count // len(waiting)
            waiting = [*range(len(self.sources), len(self.sources) + count), *later.pop(height, [])]
            self.sources += [LOW] * count
            self.heights += [height] * count
            self.buffer_clocks += [clock] * count
        for sink in waiting:
            self.sources[sink] = net
        return height
