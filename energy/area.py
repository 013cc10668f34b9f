"""A circuit's area: in gate equivalents, which need no layout, and in the cells of a library."""

from .activity.circuit import TimedCircuit
from .netlist.cells import CELLS
from .spice.transistors import transistor_count
from .technology.tables import GATE_PARTS

_NAND_TRANSISTORS = 4


def gate_equivalents(circuit: TimedCircuit) -> float:
    """The transistors of all cells, buffers and memories, in units of a NAND gate with two inputs."""
    built_as = {part: CELLS[kind].name for part, kind in GATE_PARTS.items()}
    transistors = sum(count * transistor_count(built_as.get(cell, cell)) for cell, count in circuit.counts.items())
    return transistors / _NAND_TRANSISTORS


def area_um2(circuit: TimedCircuit) -> float | None:
    """The same cells' own area, with no room for wires. None if the technology is no library."""
    area = sum(count * circuit.tables.of(cell, "area_um2")[0] for cell, count in circuit.counts.items())
    return round(float(area), 3) if circuit.tables.of_library else None
