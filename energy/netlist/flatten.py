"""From the modules that Yosys read to one list of cells. Each module is read once, and copied as arrays."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from svmgen.energy.blocks import block_of, may_compare
from svmgen.spec import Design, InputError

from .cells import CELLS, FA, HA, HIGH
from .graph import Indices
from .leftovers import without_leftovers
from .lowering import CellList, Json, NoCountError, UnknownGateError, WordArithmeticError, nets_of
from .memories import Memory, take_memory
from .rom import take_rom

_ADDERS = {"fa": FA, "ha": HA}


@dataclass
class FlatModule:
    """A module with all below it. A cell has a kind, a block, and a row of pins: three inputs, then two outputs."""

    block: str
    nets: int
    kinds: Indices
    blocks: Indices
    pins: Indices
    wires: Indices
    counts: Counter[tuple[str, str]]  # by block and kind of cell
    own_adders: dict[int, str]
    memories: list[Memory]
    children: list[tuple[int, str, "FlatModule"]] = field(default_factory=list)  # by first cell

    def locate(self, adder: int) -> tuple[str, str]:
        """An adder's hierarchical name, and the block that holds it."""
        if adder in self.own_adders:
            return self.own_adders[adder], self.block
        first, name, child = self.children[bisect_right(self.children, adder, key=lambda entry: entry[0]) - 1]
        inner, block = child.locate(adder - first)
        return f"{name}.{inner}", block

    def adopt(self, name: str, child: "FlatModule", ports: list[tuple[Json, list[int]]]) -> list[Indices]:
        """Give an instance its own nets, and return its pins and its wires, with those through its ports."""

        def moved(nets: Indices) -> Indices:
            return np.where(nets > HIGH, nets + self.nets, nets)

        wires = [moved(child.wires)]
        for port, outer in ports:
            inner = moved(np.array(nets_of(port["bits"]), np.int64))[: len(outer)]
            ends = [np.array(outer[: len(inner)], np.int64), inner]
            wires.append(np.stack(ends if port["direction"] == "input" else ends[::-1], axis=1))
        pins = moved(child.pins)
        self.memories += [memory.moved(moved, name) for memory in child.memories]
        first = self.children[-1][0] + len(self.children[-1][2].kinds) if self.children else len(self.kinds)
        self.children.append((first, name, child))
        self.nets += child.nets
        self.counts += child.counts
        return [pins, *wires]


class Flattener:
    def __init__(self, verilog: Path, design: Design, modules: Json) -> None:
        self.block_numbers: dict[str, int] = {}
        self._verilog = verilog
        self._design, self._prefix = design, design.name
        self._modules = modules
        self._done: dict[str, FlatModule | None] = {}

    def flatten(self, name: str) -> FlatModule:
        if name not in self._done:
            self._done[name] = None
            self._done[name] = self._read(name)
        if (flat := self._done[name]) is None:
            raise InputError(f"In {self._verilog}, the module {name} holds itself.")
        return flat

    def _refusal(self, cell: Json, what: str, error: type[InputError] = InputError) -> InputError:
        line = re.search(r":([1-9]\d*)\.", cell["attributes"].get("src", ""))
        where = f"Line {line[1]} of {self._verilog}" if line else self._verilog
        return error(f"{where} has {what}, so N_FA and L_FA cannot be counted.")

    def _read(self, name: str) -> FlatModule:
        module = self._modules[name]
        flat, instances = self._read_own_cells(name, module)
        pins, wires = [flat.pins], [flat.wires]
        for instance, cell in instances.items():
            ports = [(port, nets) for _, port, nets in self._ports(cell)]
            child_pins, *child_wires = flat.adopt(instance, self.flatten(cell["type"]), ports)
            pins.append(child_pins)
            wires += child_wires
        self._check_driven(name, module)
        flat.pins, flat.wires = np.concatenate(pins), np.concatenate(wires)
        flat.kinds = np.concatenate([flat.kinds, *(child.kinds for _, _, child in flat.children)])
        flat.blocks = np.concatenate([flat.blocks, *(child.blocks for _, _, child in flat.children)])
        return flat

    def _read_own_cells(self, name: str, module: Json) -> tuple[FlatModule, Json]:
        """The module without its instances, and those instances."""
        block = block_of(self._design, name)
        nets = (net for wire in module["netnames"].values() for net in nets_of(wire["bits"]))
        own = CellList(max([HIGH, *nets]) + 1, may_compare(self._design, block))
        counts: Counter[tuple[str, str]] = Counter()
        adders, instances = {}, {}
        cells, memories = dict(module["cells"]), []
        if block == "memory" and module.get("memories"):
            try:
                memories = [take_memory(module, cells, own)]
            except UnknownGateError as found:
                raise self._refusal(module, str(found)) from None
            counts[block, "ff"] += memories[0].width
        elif block == "rom":
            counts[block, "gate"] += take_rom(cells, own)
        if memories or any(cell["type"] == "$adff" for cell in cells.values()):
            cells = without_leftovers(module, cells)
        for instance, cell in cells.items():
            if cell["type"].startswith("$"):
                try:
                    kind, number = own.lower(cell)
                except WordArithmeticError as found:
                    raise self._refusal(cell, str(found), NoCountError) from None
                except UnknownGateError as found:
                    raise self._refusal(cell, str(found)) from None
                counts[block, kind] += number
            elif (kind := cell["type"].removeprefix(f"{self._prefix}_")) in _ADDERS and kind != cell["type"]:
                adders[len(own.rows)] = instance
                self._read_adder(cell, _ADDERS[kind], own)
                counts[block, kind] += 1
            else:
                instances[instance] = cell
        rows, wires = np.array(own.rows, np.int64).reshape(-1, 6), np.array(own.wires, np.int64).reshape(-1, 2)
        blocks = np.full(len(rows), self.block_numbers.setdefault(block, len(self.block_numbers)))
        return FlatModule(block, own.nets, rows[:, 0], blocks, rows[:, 1:], wires, counts, adders, memories), instances

    def _check_driven(self, name: str, module: Json) -> None:
        """A mistyped net would cut a path short without a sign."""
        pins = [(port["direction"] != "output", nets_of(port["bits"])) for port in module["ports"].values()]
        for cell in module["cells"].values():
            if cell["type"].startswith("$"):
                pins += [(pin in ("Y", "Q"), nets_of(bits)) for pin, bits in cell["connections"].items()]
            else:
                pins += [(port["direction"] != "input", nets) for _, port, nets in self._ports(cell)]
        read = {net for drives, nets in pins if not drives for net in nets if net > HIGH}
        undriven = read - {net for drives, nets in pins if drives for net in nets}
        for wire, net in module["netnames"].items():
            if not net["hide_name"] and undriven.intersection(net["bits"]):
                raise InputError(
                    f"In {self._verilog}, nothing drives {wire} in {name}, so its paths cannot be followed."
                )

    def _ports(self, cell: Json) -> list[tuple[str, Json, list[int]]]:
        """Each port of an instance's module, with its name and the nets on it."""
        if cell["type"] not in self._modules:
            raise self._refusal(cell, f"an instance of {cell['type']}, which the file does not define")
        if cell["parameters"]:
            raise self._refusal(cell, f"an instance of {cell['type']} with parameters")
        connections = cell["connections"]
        return [
            (name, port, nets_of(connections.get(name, connections.get(f"${position}", []))))
            for position, (name, port) in enumerate(self._modules[cell["type"]]["ports"].items(), start=1)
        ]

    def _read_adder(self, cell: Json, kind: int, own: CellList) -> None:
        pins: dict[str, list[int]] = {"input": [], "output": [], "inout": []}
        for _, port, nets in sorted(self._ports(cell), key=lambda entry: entry[0] != "sum"):
            pins[port["direction"]] += [
                nets[bit] if bit < len(nets) else own.new_net() for bit in range(len(port["bits"]))
            ]
        if [len(each) for each in pins.values()] != [len(CELLS[kind].inputs), 2, 0]:
            raise self._refusal(cell, f"an instance of {cell['type']}, which lacks the ports of a one-bit adder")
        own.add(kind, pins["input"], pins["output"])
