"""From the modules that Yosys read to one list of cells. Each module is read once, and copied as arrays."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from svmgen.spec import DesignFolder, InputError
from svmgen.spec.netlist import Cell, Module, Netlist, nets_on
from svmgen.spec.roles import ROLES, Role, role_of

from .cells import CELLS, FA, HA, HIGH, Indices
from .lowering import CLOCK_GATE, CLOCK_GATE_INPUTS, CellList, nets_of, without_leftovers
from .memories import Memory, take_memory, take_rom


@dataclass
class FlatModule:
    """A module with all below it. A cell has a kind, a block, and a row of pins: three inputs, then two outputs."""

    role: Role
    nets: int
    kinds: Indices
    blocks: Indices
    pins: Indices
    wires: Indices
    counts: Counter[tuple[Role, str]]  # by role, and by "fa", "ha", "ff" or "gate"
    own_adders: dict[int, str]
    memories: list[Memory]
    children: list[tuple[int, str, "FlatModule"]] = field(default_factory=list)  # by first cell

    def locate(self, adder: int) -> tuple[str, str]:
        """An adder's hierarchical name, and the title of the block that holds it."""
        if adder in self.own_adders:
            return self.own_adders[adder], self.role.title
        first, name, child = self.children[bisect_right(self.children, adder, key=lambda entry: entry[0]) - 1]
        inner, title = child.locate(adder - first)
        return f"{name}.{inner}", title

    def adopt(self, instances: list[tuple[Cell, Module, "FlatModule"]]) -> None:
        """Copy in each instance with nets of its own, which wires join to the nets at its ports."""

        def moved(nets: Indices) -> Indices:
            return np.where(nets > HIGH, nets + self.nets, nets)

        pins, wires, first = [self.pins], [self.wires], len(self.kinds)
        for cell, module, child in instances:
            pins.append(moved(child.pins))
            wires.append(moved(child.wires))
            for port, bits in (cell.inputs | cell.outputs).items():
                inner = moved(np.array(nets_of(module.ports.get(port, [])[: len(bits)]), np.int64))
                ends = [np.array(nets_of(bits[: len(inner)]), np.int64), inner]
                wires.append(np.stack(ends if port in cell.inputs else ends[::-1], axis=1))
            self.memories += [memory.moved(moved, cell.name) for memory in child.memories]
            self.children.append((first, cell.name, child))
            self.counts += child.counts
            self.nets, first = self.nets + child.nets, first + len(child.kinds)
        self.pins, self.wires = np.concatenate(pins), np.concatenate(wires)
        self.kinds = np.concatenate([self.kinds, *(child.kinds for _, _, child in instances)])
        self.blocks = np.concatenate([self.blocks, *(child.blocks for _, _, child in instances)])


class Flattener:
    """Flattens the modules of one file. `block_numbers` then gives the number of each block's title."""

    def __init__(self, folder: DesignFolder, modules: Netlist) -> None:
        self.block_numbers: dict[str, int] = {}
        self._verilog, self._design, self._modules = folder.verilog, folder.design, modules
        self._adders = {f"{folder.design.name}_{CELLS[kind].name}": kind for kind in (FA, HA)}
        self._done: dict[str, FlatModule | None] = {}

    def flatten(self, name: str) -> FlatModule:
        if name not in self._done:
            self._done[name] = None
            flat, instances = self._read_own_cells(self._modules[name])
            flat.adopt([(cell, self._modules[cell.type], self.flatten(cell.type)) for cell in instances])
            self._check_driven(self._modules[name])
            self._done[name] = flat
        if (done := self._done[name]) is None:
            raise InputError(f"In {self._verilog}, the module {name} holds itself.")
        return done

    def _read_own_cells(self, module: Module) -> tuple[FlatModule, list[Cell]]:
        """The module without its instances, and those instances."""
        role = role_of(self._design, module.name)
        own = CellList(self._verilog, max([HIGH, *nets_of(nets_on(module.wires))]) + 1, role.may_compare)
        cells, adders, instances = list(module.cells), {}, []
        memories = [take_memory(module, cells, own)] if role == ROLES["memory"] and module.memories else []
        if role == ROLES["rom"]:
            take_rom(cells, own)
        if memories or any(cell.type == "$adff" for cell in cells):
            cells = without_leftovers(module, cells)
        for cell in cells:
            if cell.type.startswith("$"):
                own.lower(cell)
            elif cell.type not in self._modules:
                raise own.refusal(cell.line, f"an instance of {cell.type}, which the file does not define")
            elif cell.parameters:
                raise own.refusal(cell.line, f"an instance of {cell.type} with parameters")
            elif cell.type in self._adders:
                adders[len(own.rows)] = cell.name
                _add_adder(cell, self._modules[cell.type], self._adders[cell.type], own)
            elif cell.type == f"{self._design.name}_clock_gate":
                _add_clock_gate(cell, own)
            else:
                instances.append(cell)
        rows, wires = np.array(own.rows, np.int64).reshape(-1, 6), np.array(own.wires, np.int64).reshape(-1, 2)
        blocks = np.full(len(rows), self.block_numbers.setdefault(role.title, len(self.block_numbers)))
        counts = Counter({(role, kind): count for kind, count in own.counts.items()})
        return FlatModule(role, own.nets, rows[:, 0], blocks, rows[:, 1:], wires, counts, adders, memories), instances

    def _check_driven(self, module: Module) -> None:
        """A mistyped net would cut a path short without a sign."""
        from_outside = {port: nets for port, nets in module.ports.items() if port not in module.outputs}
        read = {*nets_on(module.outputs, *(cell.inputs for cell in module.cells))} - {*"01xz"}
        undriven = read.difference(nets_on(from_outside, *(cell.outputs for cell in module.cells)))
        for wire, nets in module.wires.items():
            if not wire.startswith("$") and undriven.intersection(nets):
                what = f"nothing drives {wire} in {module.name}"
                raise InputError(f"In {self._verilog}, {what}, so its paths cannot be followed.")


def _add_clock_gate(cell: Cell, own: CellList) -> None:
    """Its body is not read, so a user's own gate may stand there. An open output gets a net of its own."""
    inputs, output = ([nets_of(cell.inputs.get(port, [])) for port in CLOCK_GATE_INPUTS], cell.outputs.get("gated_clk"))
    if any(len(nets) != 1 for nets in inputs) or len(output or []) > 1 or cell.outputs.keys() - {"gated_clk"}:
        raise own.refusal(cell.line, f"an instance of {cell.type} without clk, enable, scan_enable and gated_clk")
    own.add(CLOCK_GATE, [net for [net] in inputs], nets_of(output) if output else [own.new_net()])


def _add_adder(cell: Cell, module: Module, kind: int, own: CellList) -> None:
    """The sum is the first output, whatever the order of the ports. An open pin gets a net of its own."""
    given = cell.inputs | cell.outputs
    pins: tuple[list[int], list[int]] = [], []
    for port in sorted(module.ports, key=lambda port: port != "sum"):
        nets, width = nets_of(given.get(port, [])), len(module.ports[port])
        pins[port in module.outputs].extend(nets[bit] if bit < len(nets) else own.new_net() for bit in range(width))
    if [*map(len, pins)] != [len(CELLS[kind].inputs), 2]:
        raise own.refusal(cell.line, f"an instance of {cell.type}, which lacks the ports of a one-bit adder")
    own.add(kind, *pins)
    own.counts[CELLS[kind].name] += 1
