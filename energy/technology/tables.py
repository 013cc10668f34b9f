"""The cells' delay, energy and leakage against Vdd, as a technology file holds them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.energy.netlist.cells import CELLS, MAX_INPUTS, MAX_OUTPUTS, CellType
from svmgen.spec import InputError

from .ranges import in_range

Floats = NDArray[np.float64]

_MOST_DELAY_RATIO = 8


def table_keys(cell: CellType) -> Iterator[str]:
    yield "leakage_w"
    yield from (f"toggle_j.{pin}" for pin in cell.inputs + cell.outputs)
    yield from (f"capacitance_f.{pin}" for pin in cell.inputs)
    yield from (f"{key}.{pin}_{output}" for key in ("delay_s", "worst_delay_s") for pin, output in cell.arcs)
    yield from (f"{key}.{pin}" for key in ("load_f", "drive_ohm") for pin in cell.outputs)
    if cell.name == "dff":
        yield "setup_s"


@dataclass(frozen=True)
class CellTables:
    """`tables` has a value for each voltage, by the cell's name and a key. Arrays have the voltage as last axis."""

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

        def numbers(name: str, quantity: str, length: int | None = None) -> tuple[float, ...]:
            values = take(name)
            if not isinstance(values, list) or len(values) != (length or max(len(values), 2)):
                raise InputError(f"{name} must list {length or 'at least two'} numbers.")
            return tuple(in_range(quantity, value, name) for value in values)

        vdd = numbers("cells.vdd_v", "vdd_v")
        if any(low >= high for low, high in pairwise(vdd)):
            raise InputError("cells.vdd_v must rise.")
        wire = in_range("wire_load_f", take("cells.wire_load_f"))
        tables = {
            (cell.name, key): numbers(f"cells.{cell.name}.{key}", key.partition(".")[0], len(vdd))
            for cell in CELLS
            for key in table_keys(cell)
        }
        if given:
            raise InputError(f'"{next(iter(given))}" is an unknown key.')
        return cls(vdd, wire, tables)

    def of(self, cell: str, key: str) -> Floats:
        return np.array(self.tables[cell, key])

    @property
    def wide_gap(self) -> tuple[float, float] | None:
        """Two neighbouring voltages between which delay changes too much to be interpolated."""
        delay = self.of("fa", "delay_s.cin_cout")
        step = int((ratios := delay[:-1] / delay[1:]).argmax())
        return (self.vdd_v[step], self.vdd_v[step + 1]) if ratios[step] > _MOST_DELAY_RATIO else None

    def _by_pin(self, pins: Callable[[CellType], tuple[str, ...]], most: int, key: str) -> Floats:
        values = np.zeros((len(CELLS), most, len(self.vdd_v)))
        for kind, cell in enumerate(CELLS):
            values[kind, : len(pins(cell))] = [self.tables[cell.name, f"{key}.{pin}"] for pin in pins(cell)]
        return values

    def by_input(self, key: str) -> Floats:
        """One table as (cell, input, voltage), with zeros for the pins that a cell lacks."""
        return self._by_pin(lambda cell: cell.inputs, MAX_INPUTS, key)

    def by_output(self, key: str) -> Floats:
        return self._by_pin(lambda cell: cell.outputs, MAX_OUTPUTS, key)

    def by_arc(self, key: str) -> Floats:
        """One table of delays as (cell, input, output, voltage), with zeros where a cell has no such arc."""
        values = np.zeros((len(CELLS), MAX_INPUTS, MAX_OUTPUTS, len(self.vdd_v)))
        for kind, cell in enumerate(CELLS):
            for pin, output in cell.arcs:
                arc = cell.inputs.index(pin), cell.outputs.index(output)
                values[kind, *arc] = self.tables[cell.name, f"{key}.{pin}_{output}"]
        return values

    @property
    def pin_loads(self) -> Floats:
        """Each input's capacitance with that of its wire."""
        capacitance = self.by_input("capacitance_f")
        return capacitance + self.wire_load_f * (capacitance > 0)


def _leaves(node: object, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, inner in node.items():
            yield from _leaves(inner, f"{name}.{key}")
    else:
        yield name, node
