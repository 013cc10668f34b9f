"""Modules and cells as Yosys sees them. This is the one place that reads or writes its JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from svmgen.util.garbage import garbage_collection_paused

Net = int | str  # a number from 2 up within its module, or a constant: "0", "1", "x" or "z"
Pins = dict[str, list[Net]]


class Cell(NamedTuple):
    """One of Yosys's own cells, whose types begin with `$`, or an instance of a module. `line` is 0 if unknown."""

    name: str
    type: str
    inputs: Pins
    outputs: Pins
    parameters: Mapping[str, str]  # numbers are strings of bits, with the highest first
    line: int = 0

    def flag(self, parameter: str) -> bool:
        """Whether a parameter such as A_SIGNED or CLK_POLARITY is set."""
        return "1" in self.parameters[parameter]


@dataclass(frozen=True)
class Module:
    """A module with its own cells. The names that Yosys made up for wires and cells begin with `$`.

    Attributes:
        ports: All ports in their order. An inout is among neither `inputs` nor `outputs`.
        memories: The width, the number of words and the first address of each.
    """

    name: str
    ports: Pins
    inputs: Pins
    outputs: Pins
    cells: Sequence[Cell]
    wires: Pins
    memories: Mapping[str, tuple[int, int, int]]
    line: int = 0

    @cached_property
    def places(self) -> dict[Net, tuple[str, int]]:
        """Each net's wire, and which bit of that wire it is."""
        return {net: (wire, place) for wire, nets in self.wires.items() for place, net in enumerate(nets)}

    def wire(self, net: Net) -> str:
        """What a message calls a net."""
        return "a net" if (name := self.places.get(net, ("$", 0))[0]).startswith("$") else name


Netlist = dict[str, Module]


def nets_on(*pins: Pins) -> list[Net]:
    """The nets of all these pins, ports or wires in one list."""
    return [net for each in pins for nets in each.values() for net in nets]


@garbage_collection_paused()
def parse_netlist(text: str | bytes) -> Netlist:
    """The modules that `write_json` wrote, by name. Pins that are connected by position get their ports' names."""
    modules = json.loads(text)["modules"]
    ways = {name: {port: each["direction"] for port, each in one["ports"].items()} for name, one in modules.items()}
    return {name: _module(name, module, ways) for name, module in modules.items()}


def netlist_json(name: str, inputs: Pins, outputs: Pins, cells: Sequence[Cell]) -> str:
    """One module, for `read_json`. Ports of no bits are left out."""
    sides = (("input", inputs), ("output", outputs))
    ports = {port: {"direction": way, "bits": nets} for way, side in sides for port, nets in side.items() if nets}
    written = {
        cell.name: {"type": cell.type, "parameters": cell.parameters, "connections": cell.inputs | cell.outputs}
        for cell in cells
    }
    return json.dumps({"modules": {name: {"ports": ports, "cells": written}}})


def _module(name: str, module: dict[str, Any], ways: Mapping[str, Mapping[str, str]]) -> Module:
    ports, wires = ({key: each["bits"] for key, each in module[kind].items()} for kind in ("ports", "netnames"))
    inputs, outputs = ({port: ports[port] for port in ports if ways[name][port] == way} for way in ("input", "output"))
    cells = [_cell(key, cell, ways.get(cell["type"])) for key, cell in module["cells"].items()]
    shapes = {key: (one["width"], one["size"], one["start_offset"]) for key, one in module.get("memories", {}).items()}
    return Module(name, ports, inputs, outputs, cells, wires, shapes, _line(module))


def _cell(name: str, cell: dict[str, Any], ports: Mapping[str, str] | None) -> Cell:
    pins, ways = cell["connections"], ports or cell.get("port_directions", {})
    if ports and "$1" in pins:
        pins = {port: pins.get(f"${position}", []) for position, port in enumerate(ports, start=1)}
    inputs = {pin: nets for pin, nets in pins.items() if ways.get(pin) == "input"}
    outputs = {pin: nets for pin, nets in pins.items() if pin not in inputs}
    return Cell(name, cell["type"], inputs, outputs, cell["parameters"], _line(cell))


def _line(described: dict[str, Any]) -> int:
    found = re.search(r":([1-9]\d*)\.", described["attributes"].get("src", ""))
    return int(found[1]) if found else 0
