"""From the modules that Yosys read to one bit-level graph. Each module is read once, and copied as arrays."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.spec import InputError

from .graph import Indices

Json = dict[str, Any]
# Yosys numbers nets from 2, and writes constants as text.
Net = int | str

_FLIP_FLOPS = {"$dff", "$adff", "$aldff", "$dffsr"}
_BITWISE = {"$pos", "$not", "$and", "$or", "$xor", "$xnor"}
_REDUCING = {"$reduce_and", "$reduce_or", "$reduce_bool", "$logic_not", "$logic_and", "$logic_or"}
_REDUCING |= {"$reduce_xor", "$reduce_xnor"}
_DECODING = {"$eq", "$ne"}
_CELL_INPUTS = {"fa": 3, "ha": 2}


@dataclass
class FlatModule:
    """A module with all below it. Nodes are nets and cells, and only adder cells have weight."""

    block: str
    size: int
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by block and kind of cell
    adders: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    edges: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))
    own_adders: dict[int, str] = field(default_factory=dict)
    children: list[tuple[int, str, "FlatModule"]] = field(default_factory=list)  # by first node

    def locate(self, adder: int) -> tuple[str, str]:
        """An adder's hierarchical name, and the block that holds it."""
        if adder in self.own_adders:
            return self.own_adders[adder], self.block
        first, name, child = self.children[bisect_right(self.children, adder, key=lambda entry: entry[0]) - 1]
        inner, block = child.locate(adder - first)
        return f"{name}.{inner}", block


class Flattener:
    def __init__(self, verilog: Path, top: str, modules: Json) -> None:
        self._verilog = verilog
        self._top = top
        self._modules = modules
        self._done: dict[str, FlatModule | None] = {}

    def flatten(self, name: str) -> FlatModule:
        if name not in self._done:
            self._done[name] = None
            self._done[name] = self._read(name)
        if (flat := self._done[name]) is None:
            raise InputError(f"In {self._verilog}, the module {name} holds itself.")
        return flat

    def _refusal(self, cell: Json, what: str) -> InputError:
        line = re.search(r":([1-9]\d*)\.", cell["attributes"].get("src", ""))
        where = f"Line {line[1]} of {self._verilog}" if line else self._verilog
        return InputError(f"{where} has {what}, so N_FA and L_FA cannot be counted.")

    def _read(self, name: str) -> FlatModule:
        module = self._modules[name]
        nets = (net for wire in module["netnames"].values() for net in wire["bits"] if isinstance(net, int))
        block = "top" if name == self._top else name.removeprefix(f"{self._top}_").split("_")[0]
        flat = FlatModule(block, size=max(nets, default=0) + 1)
        edges: list[tuple[Net, Net]] = []
        instances = []
        for instance, cell in module["cells"].items():
            if cell["type"].startswith("$"):
                self._read_primitive(cell, flat, edges)
            elif (kind := cell["type"].removeprefix(f"{self._top}_")) in _CELL_INPUTS and kind != cell["type"]:
                self._read_adder(instance, cell, kind, flat, edges)
            else:
                instances.append((instance, cell))
        for instance, cell in instances:
            self._read_instance(instance, cell, flat, edges)

        self._check_driven(name, module)
        wired = np.array([edge for edge in edges if not any(isinstance(end, str) for end in edge)], np.int64)
        flat.edges = np.concatenate([wired.reshape(-1, 2), *(sub.edges + first for first, _, sub in flat.children)])
        own = np.array(list(flat.own_adders), np.int64)
        flat.adders = np.concatenate([own, *(sub.adders + first for first, _, sub in flat.children)])
        return flat

    def _check_driven(self, name: str, module: Json) -> None:
        """A mistyped net would cut a path short without a sign."""
        pins = [(port["direction"] != "output", port["bits"]) for port in module["ports"].values()]
        for cell in module["cells"].values():
            if cell["type"].startswith("$"):
                pins += [(pin in ("Y", "Q"), nets) for pin, nets in cell["connections"].items()]
            else:
                pins += [(port["direction"] != "input", nets) for port, nets in self._ports(cell)]
        read = {net for drives, nets in pins if not drives for net in nets if isinstance(net, int)}
        undriven = read - {net for drives, nets in pins if drives for net in nets}
        for wire, net in module["netnames"].items():
            if not net["hide_name"] and undriven.intersection(net["bits"]):
                raise InputError(
                    f"In {self._verilog}, nothing drives {wire} in {name}, so its paths cannot be followed."
                )

    def _ports(self, cell: Json) -> list[tuple[Json, list[Net]]]:
        """Each port of an instance's module, with the nets on it."""
        if cell["type"] not in self._modules:
            raise self._refusal(cell, f"an instance of {cell['type']}, which the file does not define")
        if cell["parameters"]:
            raise self._refusal(cell, f"an instance of {cell['type']} with parameters")
        connections = cell["connections"]
        ports = enumerate(self._modules[cell["type"]]["ports"].items(), start=1)
        return [(port, connections.get(name, connections.get(f"${position}", []))) for position, (name, port) in ports]

    def _read_adder(self, name: str, cell: Json, kind: str, flat: FlatModule, edges: list[tuple[Net, Net]]) -> None:
        ports = self._ports(cell)
        bits = Counter(port["direction"] for port, _ in ports for _ in port["bits"])
        if bits != {"input": _CELL_INPUTS[kind], "output": 2}:
            raise self._refusal(cell, f"an instance of {cell['type']}, which lacks the ports of a one-bit adder")
        for port, nets in ports:
            edges += [(net, flat.size) if port["direction"] == "input" else (flat.size, net) for net in nets]
        flat.own_adders[flat.size] = name
        flat.size += 1
        flat.counts[flat.block, kind] += 1

    def _read_instance(self, name: str, cell: Json, flat: FlatModule, edges: list[tuple[Net, Net]]) -> None:
        ports = self._ports(cell)
        child = self.flatten(cell["type"])
        for port, nets in ports:
            for inner, outer in zip(port["bits"], nets, strict=False):
                if isinstance(inner, int):
                    inner += flat.size
                    edges.append((outer, inner) if port["direction"] == "input" else (inner, outer))
        flat.children.append((flat.size, name, child))
        flat.size += child.size
        flat.counts += child.counts

    def _read_primitive(self, cell: Json, flat: FlatModule, edges: list[tuple[Net, Net]]) -> None:
        kind, pins = cell["type"], cell["connections"]
        if kind in _FLIP_FLOPS:
            flat.counts[flat.block, "ff"] += len(pins["Q"])
            return
        operands = [pins[pin] for pin in "AB" if pin in pins]
        varying = [[net for net in operand if isinstance(net, int)] for operand in operands]
        if kind in _BITWISE:
            for pin in {"A", "B"} & pins.keys():
                extension = pins[pin][-1:] * len(pins["Y"]) * int(cell["parameters"][f"{pin}_SIGNED"], 2)
                edges += zip(pins[pin] + extension, pins["Y"], strict=False)
            gates = 0 if kind == "$pos" else len(pins["Y"])
        elif kind in ("$mux", "$pmux"):
            gates = len(pins["B"])
            edges += zip(pins["A"] + pins["B"], pins["Y"] * (len(pins["S"]) + 1), strict=True)
            edges += [(select, output) for select in pins["S"] for output in pins["Y"]]
        elif kind in _REDUCING or (kind in _DECODING and not all(varying)):
            inputs = [net for operand in varying for net in operand]
            edges += [(net, pins["Y"][0]) for net in inputs]
            gates = max(len(inputs) - 1, kind == "$logic_not")
        elif "latch" in kind or kind.startswith("$mem"):
            raise self._refusal(cell, "a latch" if "latch" in kind else "a memory")
        else:
            raise self._refusal(cell, f"word-level arithmetic ({kind[1:]}) outside the adder cells")
        flat.counts[flat.block, "gate"] += gates
