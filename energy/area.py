"""A circuit's area in gate equivalents. It needs no layout, so it is the same in every technology."""

import numpy as np

from .activity.circuit import TimedCircuit
from .netlist.cells import CELLS
from .spice.transistors import transistor_count

_NAND_TRANSISTORS = 4


def gate_equivalents(circuit: TimedCircuit) -> float:
    """The transistors of all cells, buffers and memories, in units of a NAND gate with two inputs."""
    kinds = np.bincount(circuit.gates.kinds, minlength=len(CELLS)).tolist()
    counts = [(cell.name, count) for cell, count in zip(CELLS, kinds, strict=True)]
    counts += [
        each for memory in circuit.register_files for each in (*memory.cells.items(), *memory.gating_cells.items())
    ]
    return sum(count * transistor_count(cell) for cell, count in counts) / _NAND_TRANSISTORS
