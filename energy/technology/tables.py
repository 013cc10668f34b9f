"""The cells' delay, energy and leakage against Vdd, as a technology file holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.energy.netlist.cells import AND, CELLS, GATE_CELL, MAX_INPUTS, MAX_OUTPUTS, MUX, OR, PLAIN_GATES, CellType
from svmgen.spec import InputError

from .ranges import all_in_range, in_range

Floats = NDArray[np.float64]

_MOST_DELAY_RATIO = 8
# Synthesis packs plain gates into inverting and compound ones, which leaves this share of their area and leakage. It is
# fitted to ten cores in SKY130, and `make bench NAME=mapped` checks it on others.
_PACKING = 2 / 3
_PLAIN_GATES = {CELLS[kind].name for kind in PLAIN_GATES}


def _table_keys(cell: CellType) -> Iterator[str]:
    yield "leakage_w"
    yield from (f"toggle_j.{pin}" for pin in cell.inputs + cell.outputs)
    yield from (f"capacitance_f.{pin}" for pin in cell.inputs)
    yield from (f"{key}.{pin}_{output}" for key in ("delay_s", "worst_delay_s") for pin, output in cell.arcs)
    yield from (f"{key}.{pin}" for key in ("load_f", "drive_ohm") for pin in cell.outputs)
    if "clk" in cell.inputs:
        yield "setup_s"


TABLE_KEYS = [(cell.name, key) for cell in CELLS for key in _table_keys(cell)]
_LIBRARY_KEYS = [(GATE_CELL.name, key) for key in _table_keys(GATE_CELL)]
_LIBRARY_KEYS += [(cell.name, "area_um2") for cell in (*CELLS, GATE_CELL)]
# The three cells of which the model builds a clock gate, and which figures of a library's gate each then carries.
GATE_PARTS = {"gate_or": OR, "gate_latch": MUX, "gate_and": AND}
_FROM_GATE_CELL = {
    **{("gate_or", f"{key}.a"): f"{key}.enable" for key in ("toggle_j", "capacitance_f")},
    **{("gate_or", f"{key}.a_y"): "setup_s" for key in ("delay_s", "worst_delay_s")},
    **{("gate_and", f"{key}.b"): f"{key}.clk" for key in ("toggle_j", "capacitance_f")},
    **{("gate_and", f"{key}.y"): f"{key}.gated_clk" for key in ("toggle_j", "load_f", "drive_ohm")},
    **{("gate_and", f"{key}.b_y"): f"{key}.clk_gated_clk" for key in ("delay_s", "worst_delay_s")},
    **{("gate_and", key): key for key in ("leakage_w", "area_um2")},
}
# The rows of the tables as arrays.
ROWS = (*CELLS, *(replace(CELLS[kind], name=name) for name, kind in GATE_PARTS.items()))


@dataclass(frozen=True)
class CellTables:
    """`tables` has a value for each voltage, by the cell's name and a key. Arrays have the voltage as last axis.

    Those of a library also have areas, and its clock gate.
    """

    vdd_v: tuple[float, ...]
    wire_load_f: float
    tables: Mapping[tuple[str, str], tuple[float, ...]]

    @classmethod
    def from_document(cls, document: object) -> "CellTables":
        given = dict(_leaves(document, "cells"))

        def take(name: str) -> Any:
            if name not in given:
                raise InputError(f'"{name}" is missing.')
            return given.pop(name)

        vdd = all_in_range("vdd_v", take("cells.vdd_v"), "cells.vdd_v")
        if any(low >= high for low, high in pairwise(vdd)):
            raise InputError("cells.vdd_v must rise.")
        wire = in_range("wire_load_f", take("cells.wire_load_f"))
        tables = {}
        for cell, key in TABLE_KEYS + _LIBRARY_KEYS * any(name.endswith(".area_um2") for name in given):
            tables[cell, key] = all_in_range(key.split(".")[0], take(name := f"cells.{cell}.{key}"), name, len(vdd))
        if given:
            raise InputError(f'"{next(iter(given))}" is an unknown key.')
        return cls(vdd, wire, tables)

    def to_document(self) -> dict[str, Any]:
        document: dict[str, Any] = {"vdd_v": list(self.vdd_v), "wire_load_f": self.wire_load_f}
        for (cell, key), values in self.tables.items():
            *path, leaf = cell, *key.split(".")
            reduce(lambda holder, name: holder.setdefault(name, {}), path, document)[leaf] = list(values)
        return document

    def of(self, cell: str, key: str) -> Floats:
        """As the activity model takes it, with zeros for a figure that this cell does not have."""
        if cell in GATE_PARTS and self.of_library:
            cell, key = GATE_CELL.name, _FROM_GATE_CELL.get((cell, key), "")
        elif cell in GATE_PARTS:
            cell = CELLS[GATE_PARTS[cell]].name
        is_packed = self.of_library and cell in _PLAIN_GATES and key in ("area_um2", "leakage_w")
        return np.array(np.multiply(self.tables.get((cell, key), (0.0,) * len(self.vdd_v)), _PACKING**is_packed))

    @property
    def of_library(self) -> bool:
        return (GATE_CELL.name, "area_um2") in self.tables

    def leakage_w(self, counts: Mapping[str, int]) -> Floats:
        """That of so many of each cell."""
        return np.asarray(sum(count * self.of(cell, "leakage_w") for cell, count in counts.items()))

    @property
    def wide_gap(self) -> tuple[float, float] | None:
        """Two neighbouring voltages between which delay changes too much to be interpolated."""
        if len(delay := self.of("fa", "delay_s.cin_cout")) == 1:
            return None
        step = int((ratios := delay[:-1] / delay[1:]).argmax())
        return (self.vdd_v[step], self.vdd_v[step + 1]) if ratios[step] > _MOST_DELAY_RATIO else None

    def by_pin(self, key: str) -> Floats:
        """One table as (cell, pin, voltage), with the outputs from MAX_INPUTS on, and zeros where it has no value."""
        values = np.zeros((len(ROWS), MAX_INPUTS + MAX_OUTPUTS, len(self.vdd_v)))
        for kind, cell in enumerate(ROWS):
            for place, pin in (*enumerate(cell.inputs), *enumerate(cell.outputs, start=MAX_INPUTS)):
                values[kind, place] = self.of(cell.name, f"{key}.{pin}")
        return values

    def by_arc(self, key: str) -> Floats:
        """One table of delays as (cell, input, output, voltage), with zeros where a cell has no such arc."""
        values = np.zeros((len(ROWS), MAX_INPUTS, MAX_OUTPUTS, len(self.vdd_v)))
        for kind, cell in enumerate(ROWS):
            for pin, output in cell.arcs:
                arc = cell.inputs.index(pin), cell.outputs.index(output)
                values[kind, *arc] = self.of(cell.name, f"{key}.{pin}_{output}")
        return values

    @property
    def pin_loads(self) -> Floats:
        """Each input's capacitance with that of its wire, as `by_pin` gives a table."""
        capacitance = self.by_pin("capacitance_f")
        return capacitance + self.wire_load_f * (capacitance > 0)


def _leaves(node: object, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, inner in node.items():
            yield from _leaves(inner, f"{name}.{key}")
    else:
        yield name, node
