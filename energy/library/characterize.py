"""From a Liberty library to a technology file."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from svmgen.energy.netlist.cells import CELLS, FA, GATE_CELL, CellType
from svmgen.energy.technology.file import Technology, printable, write_technology
from svmgen.energy.technology.ranges import in_range
from svmgen.energy.technology.tables import CellTables
from svmgen.spec import InputError
from svmgen.util.files import PathLike, check_output
from svmgen.util.outputs import digest

from .figures import POWER_GROUPS, Assembly, Conditions, PlacedCell, capacitance, table_values
from .leakage import cell_leakage
from .selection import Library
from .stand_ins import PASSING, StandIn, best_flip_flop, best_logic, find_stand_ins
from .synthesis import outline

_NAND = CellType("nand", ("a", "b"), ("y",), lambda a, b, _c: 1 - (a & b))
_KINDS = {cell.name: cell for cell in (*CELLS, _NAND)}
_NEEDED = {
    "nand": "NAND gate with two inputs",
    "dff": "plain flip-flop for the rising edge",
    "clock_gate": "integrated clock gate or plain latch",
}
# How a cell that a library lacks is made of others: each step is a kind, its inputs and then its outputs.
_RECIPES = {
    "or": "inv a m, inv b n, nand m n y",
    "xor": "nand a b k, nand a k m, nand b k n, nand m n y",
    "mux": "inv s k, nand a k m, nand b s n, nand m n y",
    "ha": "xor a b sum, and a b cout",
    "fa": "xor a b p, xor p cin sum, nand a b m, nand p cin n, nand m n cout",
}


def characterize_library(
    library: PathLike | Iterable[PathLike],
    path: PathLike,
    name: str | None = None,
    *,
    dont_use: str | Iterable[str] = (),
    wire_load_f: float | None = None,
) -> Technology:
    """Write a technology file from a Liberty library's own tables, at its one voltage, and return what it holds.

    Args:
        library, dont_use: As for `map_to_library`.
        wire_load_f: The wire to each input pin. By default half as much as an input of the library's NAND gate.
    """
    wire = None if wire_load_f is None else in_range("wire_load_f", wire_load_f, "--wire-load")
    given, file = Library(library, dont_use, POWER_GROUPS), Path(path)
    check_output(file, given.files)
    parts = _Parts(given)
    at = _conditions(parts.needed("nand"), wire)
    stages = {cell: parts.stages(cell.name, [*cell.inputs, *cell.outputs]) for cell in CELLS}
    stages[GATE_CELL] = parts.clock_gate()
    if len({stage.cell.source.vdd for each in stages.values() for stage in each}) > 1:
        raise InputError(f"The files of {given.name} are for different voltages: give one corner of a library.")
    figures = {cell.name: Assembly(cell, each, at).figures() for cell, each in stages.items()}
    columns = {(cell, key): (value,) for cell, own in figures.items() for key, value in own.items()}
    title = parts.needed("dff").cell.source.header.name
    words = [f"--liberty={printable(each)}" for each in given.files] + [f"--dont-use={each}" for each in given.patterns]
    words += [f"--wire-load={wire}"] * (wire is not None) + [f"--name={name}"] * bool(name)
    document = {
        "name": name or title,
        "source": f"Read by svmgen characterize from the Liberty tables of {title}, at {at.vdd:g} V.",
        **_equations(figures["fa"], at),
        "made": {
            "command": shlex.join(["svmgen", "characterize", *words, "-o", printable(file.name)]),
            "liberty": list(map(printable, given.files)),
            "liberty_sha256": list(map(digest, given.files)),
            "wire_load_f": at.wire_f,
            "time_unit_s": parts.needed("dff").cell.source.seconds,
            "slew_s": float(f"{at.slew_s:.4g}"),
            "cells": {cell.name: [stage.cell.name for stage in each] for cell, each in stages.items()},
        },
        "outline": outline(parts.cells),
    }
    return write_technology(file, document, CellTables((at.vdd,), at.wire_f, columns), f"The tables of {given.name}")


class _Parts:
    """Makes our cells of a library's."""

    def __init__(self, library: Library) -> None:
        self._library, self.cells = library, sorted(library.cells.values(), key=cell_leakage)  # which breaks ties
        self._found = {name: best_logic(self.cells, kind) for name, kind in _KINDS.items() if name != "dff"}
        self._found |= {"dff": best_flip_flop(self.cells), **find_stand_ins(self.cells)}

    def needed(self, kind: str) -> StandIn:
        if not (found := self._found.get(kind)):
            raise InputError(f"{self._library.name} has no {_NEEDED[kind]} that may be used.")
        return found

    def stages(self, kind: str, nets: Sequence[str]) -> list[PlacedCell]:
        """For a cell of ours with these nets on its inputs and outputs."""
        ours = _KINDS[kind]
        named = dict(zip([*ours.inputs, *ours.outputs], nets, strict=True))
        if self._found[kind] or kind not in _RECIPES:
            return list(self._placed(self.needed(kind), ours, named))
        steps = (step.split() for step in _RECIPES[kind].split(","))
        inside = partial("{}.{}".format, nets[-1])
        return [each for part, *own in steps for each in self.stages(part, [named.get(n) or inside(n) for n in own])]

    def clock_gate(self) -> list[PlacedCell]:
        """Without its test input, which rests."""
        found = self.needed("clock_gate")
        pins = {net: pin for pin, net in found.pins.items()}
        enable, clock = "enable" if "enable" in pins else "joined", "opening" if "~clk" in pins else "clk"
        stages = self.stages("or", ["enable", "enable", enable]) if PASSING in pins else []
        stages += self.stages("inv", ["clk", clock]) if "~clk" in pins else []
        inputs = {pins.get("enable") or pins[PASSING]: enable, pins.get("clk") or pins["~clk"]: clock}
        if not found.cell.is_latch:
            return [*stages, PlacedCell(found.cell, inputs, {pins["gated_clk"]: "gated_clk"}, lambda a, b: a & b)]
        latch = PlacedCell(found.cell, inputs, {pins["passing"]: "passing"}, lambda data, _clock: data)
        return [*stages, latch, *self.stages("and", ["passing", "clk", "gated_clk"])]

    def _placed(self, found: StandIn, ours: CellType, nets: Mapping[str, str]) -> Iterator[PlacedCell]:
        pins = {net.lstrip("~"): pin for pin, net in found.pins.items()}
        inverted = [port for port in ours.outputs if found.pins[pins[port]].startswith("~")]
        flips = sum(1 << ours.outputs.index(port) for port in inverted)
        yield PlacedCell(
            found.cell,
            {pins[port]: nets[port] for port in ours.inputs},
            {pins[port]: "~" * (port in inverted) + nets[port] for port in ours.outputs},
            lambda *values: ours.logic(*(*values, 0, 0)[:3]) ^ flips,
        )
        for port in inverted:
            yield from self.stages("inv", [f"~{nets[port]}", nets[port]])


def _conditions(nand: StandIn, wire: float | None) -> Conditions:
    """Those of a NAND gate that drives two others."""
    cell, source = nand.cell, nand.cell.source
    if not (vdd := source.vdd) > 0:
        raise InputError(f"{source.file} has no nom_voltage, so its supply is not known.")
    pin = fmean(capacitance(cell, each) for each in cell.inputs)
    wire = float(f"{pin / 2:.2g}") if wire is None else wire
    load, timings = 2 * (pin + wire), [each for output in cell.outputs.values() for each in output.of_kind("timing")]
    slew = 0.0
    for _ in range(3):  # the edge at its output is that at the next one's input
        edges = table_values(cell, timings, ("rise_transition", "fall_transition"), Conditions(vdd, wire, load, slew))
        slew = fmean(edges or [0]) * source.seconds
    return Conditions(vdd, wire, load, slew)


def _equations(adder: Mapping[str, float], at: Conditions) -> dict[str, Any]:
    """The parameters with which (5) and (6) give this full adder's delay, energy and leakage at the one voltage."""
    ours = CELLS[FA]
    charging = sum(adder[f"capacitance_f.{pin}"] + at.wire_f for pin in ours.inputs) * at.vdd**2 / 2
    # On random inputs, each pin toggles on every second clock, and so rises on every fourth.
    switched = 2 * (charging + sum(adder[f"toggle_j.{pin}"] for pin in ours.inputs + ours.outputs))
    c_fa, delay = switched / at.vdd**2, adder["worst_delay_s.cin_cout"]
    decades = max(math.log10(switched / (adder["leakage_w"] * delay)), at.vdd)
    beta = adder["leakage_w"] * delay / switched * 10**decades
    fitted = {"alpha": 0.25, "beta": beta, "c_fa_f": c_fa, "s_v_per_decade": at.vdd / decades}
    return fitted | {"vdd_v": [at.vdd], "i_on_a": [beta * c_fa * at.vdd / delay]}
