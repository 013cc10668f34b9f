"""Buffers for the crowded nets of a mapped module. ABC adds none toward the adder cells, which it does not see."""

from collections.abc import Collection, Mapping

import numpy as np

from svmgen.energy.netlist.buffers import buffer_trees
from svmgen.energy.netlist.lowering import nets_of
from svmgen.spec.netlist import Cell, Module, nets_on

from .syntax import Group


def with_buffers(module: Module, buffer: Group, clock_pins: Mapping[str, Collection[str]]) -> list[Cell]:
    """A module's cells and as many of this buffer as leave no net but a clock with more than MAX_FANOUT pins.

    `clock_pins` names those of each type of cell.
    """
    clocks = [net for cell in module.cells for pin in clock_pins[cell.type] for net in cell.inputs.get(pin, [])]
    pins = np.array([net for cell in module.cells for net in nets_on(cell.inputs) if isinstance(net, int)], np.int64)
    free = 1 + max(nets_of(nets_on(module.wires)))
    pins, sources = buffer_trees(pins, free, nets_of({*module.inputs.get("clk", []), *clocks}), evenly=False)
    moved, cells = iter(pins.tolist()), []
    for cell in module.cells:
        inputs = {pin: [next(moved) if isinstance(n, int) else n for n in nets] for pin, nets in cell.inputs.items()}
        cells.append(cell._replace(inputs=inputs))
    [source], [target] = (buffer.pins_of(direction) for direction in ("input", "output"))
    for output, net in enumerate(sources.tolist(), start=free):
        cells.append(Cell(f"$buffer{output}", buffer.name, {source.name: [net]}, {target.name: [output]}, {}))
    return cells
