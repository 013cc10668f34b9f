"""Memories built cell by cell, as synthesis would build a register file, so that SPICE can run them."""

from dataclasses import replace

import numpy as np

from svmgen.energy.netlist.cells import AND, DFF, INV, LOW, MAX_INPUTS, MUX, OR
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.netlist.lowering import CLOCK_GATE, CellList
from svmgen.energy.netlist.memories import Memory


def with_memory_cells(gates: Gates) -> Gates:
    """Each word has flip-flops behind a clock gate of its own. The read register holds through a multiplexer."""
    cells = CellList(gates.verilog, gates.nets, may_compare=False)
    for memory in gates.memories:
        _build(memory, gates, cells)
    built, rows = replace(gates, memories=()), np.array(cells.rows, np.int64).reshape(-1, 6)
    for kind in np.unique(rows[:, 0]).tolist():
        pins = rows[rows[:, 0] == kind, 1:].T
        built = built.with_cells("memory cells", kind, list(pins[:MAX_INPUTS]), pins[MAX_INPUTS])
    return built


def _build(memory: Memory, gates: Gates, cells: CellList) -> None:
    write, *rest = memory.write_inputs.tolist()
    read, *read_address = memory.read_inputs.tolist()
    write_address, data = rest[: memory.address_bits], rest[memory.address_bits :]
    words = []
    for enable in _decoded(cells, write, write_address, memory.words):
        clock = cells.gate(CLOCK_GATE, enable, memory.clocks[0], LOW)
        words.append([cells.gate(DFF, bit, clock) for bit in data])
    lines = _decoded(cells, read, read_address, memory.words)
    for place, net in enumerate(memory.read_data.tolist()):
        selected = [cells.gate(AND, word[place], line) for word, line in zip(words, lines, strict=True)]
        [held] = gates.outputs[(gates.kinds == DFF) & (gates.inputs[:, 0] == net), 0]
        cells.add(MUX, [held, cells.tree(OR, selected), read], [net])


def _decoded(cells: CellList, enable: int, address: list[int], words: int) -> list[int]:
    """A line for each word, from a tree of AND gates on the bits that tell the words apart."""
    lines = [enable]
    for bit in reversed(address[: (words - 1).bit_length()]):
        levels = cells.gate(INV, bit), bit
        lines = [cells.gate(AND, line, level) for line in lines for level in levels]
    return lines[:words]
