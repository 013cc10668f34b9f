"""A cell library, read from one or more Liberty files that each have their own units."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from svmgen.spec import InputError
from svmgen.util.text import read_text

from .syntax import NUMBER, Group, parse

log = logging.getLogger(__name__)

MAX_LIBRARY_BYTES = 2**29
INDICES = ("1", "2", "3")
TEMPLATES = ("lu_table_template", "power_lut_template")
DELAY_TABLES = ("cell_rise", "cell_fall", "rise_propagation", "fall_propagation")
TIME_TABLES = (*DELAY_TABLES, "rise_transition", "fall_transition", "rise_constraint", "fall_constraint")
# What function, area, timing and leakage need. Switching power, current sources and wire loads are passed over.
_WANTED = {
    *("library", "lu_table_template", "operating_conditions", "scaling_factors", "type"),
    *("cell", "pin", "pg_pin", "bus", "bundle", "ff", "ff_bank", "latch", "latch_bank", "statetable"),
    *("leakage_power", "timing", *TIME_TABLES),
}
_NUMERIC = {
    ("library", "default_cell_leakage_power"),
    ("library", "default_input_pin_cap"),
    ("library", "nom_voltage"),
    ("library", "nom_temperature"),
    ("cell", "area"),
    ("cell", "cell_leakage_power"),
    ("leakage_power", "value"),
    ("pin", "capacitance"),
}
_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "": 1.0}


@dataclass(frozen=True, eq=False)
class Source:
    """One `library` group without its cells, and its units in SI. Liberty has no default unit for leakage."""

    file: Path
    header: Group
    seconds: float
    farads: float
    volts: float
    watts: float | None

    def template_of(self, table: Group) -> Group:
        """The template that gives a table's axes, or an empty one for a table that is a single number."""
        return next((each for each in self.header.of_kind(*TEMPLATES) if each.name == table.name), Group(""))

    @property
    def vdd(self) -> float:
        """The supply in volts, or 0 if the file does not give it."""
        return float(self.header.get("nom_voltage", "0")) * self.volts

    def look_up(self, table: Group, farads: float, seconds: float = 0.0) -> float:
        """A table's value at a load and an input edge, in the file's unit. Zero if its shape is wrong.

        A load may lie past the table's ends. An edge that is sharper than any in the table counts as the sharpest.
        """
        template = self.template_of(table)
        axes = [table.numbers(f"index_{index}") or template.numbers(f"index_{index}") for index in INDICES]
        shape, numbers = [len(axis) or 1 for axis in axes], table.numbers("values")
        if len(numbers) != np.prod(shape):
            return 0
        values = np.reshape(numbers, shape)
        for index, axis in zip(INDICES, axes, strict=True):
            if len(axis) == len(set(axis)) > 1:
                at = farads / self.farads if is_load_axis(template, index) else max(seconds / self.seconds, axis[0])
                low = int(np.clip(np.searchsorted(axis, at) - 1, 0, len(axis) - 2))
                values = values[low:] + (at - axis[low]) / (axis[low + 1] - axis[low]) * (values[low + 1] - values[low])
            values = values[0]
        return float(values)


def is_load_axis(template: Group, index: str) -> bool:
    """Whether an axis of a table is the load. The other axes are times."""
    return "capacitance" in template.get(f"variable_{index}")


@dataclass(frozen=True, eq=False)
class LibraryCell:
    group: Group
    source: Source

    @property
    def name(self) -> str:
        return self.group.name

    @property
    def area(self) -> float:
        return float(self.group.get("area", "0"))

    @cached_property
    def inputs(self) -> dict[str, Group]:
        return self._pins("input")

    @cached_property
    def outputs(self) -> dict[str, Group]:
        return self._pins("output")

    @property
    def clock_pins(self) -> set[str]:
        marks = "clock", "clock_gate_clock_pin"
        marked = {name for name, pin in self.inputs.items() if any(map(pin.is_true, marks))}
        return marked | {group.get("clocked_on").strip("!'() ") for group in self.group.of_kind("ff")}

    @property
    def is_latch(self) -> bool:
        return bool(self.group.of_kind("latch")) and not self.group.get("clock_gating_integrated_cell")

    def _pins(self, direction: str) -> dict[str, Group]:
        return {pin.name: pin for pin in self.group.of_kind("pin") if pin.get("direction") == direction}


def read_cells(files: Sequence[Path], more: Collection[str] = ()) -> list[LibraryCell]:
    """The cells of all the files by name, so that the order of the files changes nothing.

    `more` names other kinds of group to keep, such as "internal_power" with its tables and their templates.
    """
    cells: dict[str, LibraryCell] = {}
    for file in files:
        for cell in cells_in(file, read_text(file, "a Liberty library", MAX_LIBRARY_BYTES), more):
            first = cells.setdefault(cell.name, cell)
            if first.group != cell.group:
                where = f"twice in {file}" if first.source.file == file else f"in both {first.source.file} and {file}"
                raise InputError(f"The cell {cell.name} is {where}, with other figures: give one corner of a library.")
    _warn_of_mixed_corners(dict.fromkeys(cell.source for cell in cells.values()))
    return [cells[name] for name in sorted(cells)]


def cells_in(file: Path, text: str, more: Collection[str] = ()) -> Iterator[LibraryCell]:
    groups = parse(file, text, {*_WANTED, *more}, _NUMERIC)
    if not groups or any(group.kind != "library" for group in groups):
        raise InputError(f"{file} is not a Liberty library, or is damaged: its cells must be inside a library group.")
    for library in groups:
        if "include_file" in library.lists:
            raise InputError(f"{file} takes part of its text from another file by include_file: paste that text in.")
        source = _source(file, library)
        if not (cells := library.of_kind("cell")):
            log.warning("%s has no cells.", file)
        for cell in cells:
            yield LibraryCell(replace(cell, groups=[each for group in cell.groups for each in _apart(group)]), source)


def _apart(group: Group) -> list[Group]:
    """`pin (A, B)` describes two pins alike."""
    return [replace(group, arguments=name) for name in group.arguments.split(",")] if group.kind == "pin" else [group]


def _source(file: Path, library: Group) -> Source:
    def unit(key: str, symbol: str, default: str) -> float:
        given = library.lists.get(key) or library.get(key, default)
        found = re.fullmatch(rf"({NUMBER})([{''.join(_PREFIXES)}]?){symbol}", re.sub(r'[\s",]', "", given.lower()))
        if not found or float(found[1]) <= 0:
            raise InputError(f"{file}: {key} must be a unit such as {default}, not {given[:40]!r}.")
        return float(found[1]) * _PREFIXES[found[2]]

    # OpenSTA would add a default wire load to every net, and our figures are those without wires.
    attributes = {key: value for key, value in library.attributes.items() if not key.startswith("default_wire_load")}
    header = replace(library, attributes=attributes, groups=[each for each in library.groups if each.kind != "cell"])
    seconds, farads = unit("time_unit", "s", "1ns"), unit("capacitive_load_unit", "f", "1,pf")
    watts = unit("leakage_power_unit", "w", "1nW") if "leakage_power_unit" in attributes else None
    return Source(file, header, seconds, farads, unit("voltage_unit", "v", "1V"), watts)


def _warn_of_mixed_corners(sources: Iterable[Source]) -> None:
    corners: dict[str, Path] = {}
    for source in sources:
        if source.vdd and (temperature := source.header.get("nom_temperature")):
            corners.setdefault(f"{source.vdd:g} V and {float(temperature):g} °C", source.file)
    if len(corners) > 1:
        listed = ", ".join(f"{file} is for {corner}" for corner, file in corners.items())
        log.warning("The figures mix corners, because %s.", listed)
