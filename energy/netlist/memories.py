"""Finds memories and ROMs among Yosys's cells.

A memory is kept whole, since a cell for each bit would be too slow to simulate. A ROM, which is written as a `case` of
constants, becomes a tree of multiplexers in which equal branches are built once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmgen.spec.netlist import Cell, Module, Net

from .cells import BUF, DFF, HIGH, LOW, MUX, Indices
from .lowering import CellList, nets_of

_MOST_ADDRESS_BITS, _MOST_ROM_ADDRESS_BITS = 32, 20
_OTHER_KIND = "a memory without exactly one write port and one read port, both of whole words and at rising edges"


@dataclass(frozen=True)
class Memory:
    """A memory. `nets` holds its two enables, two addresses and two words of data, with the write port's first.

    A buffer drives each input, and the data that is read goes to a register. `clocks` has the two ports' clocks.
    """

    name: str
    words: int
    width: int
    nets: Indices
    clocks: Indices

    @property
    def address_bits(self) -> int:
        return len(self.nets) // 2 - 1 - self.width

    @property
    def write_inputs(self) -> Indices:
        address, data = self.nets[2 : 2 + self.address_bits], self.nets[-2 * self.width : -self.width]
        return np.concatenate([self.nets[:1], address, data])

    @property
    def read_inputs(self) -> Indices:
        return np.append(self.nets[1], self.nets[2 + self.address_bits : -2 * self.width])

    @property
    def read_data(self) -> Indices:
        return self.nets[-self.width :]

    def moved(self, new_nets: Callable[[Indices], Indices], inside: str = "") -> "Memory":
        name = ".".join(filter(None, (inside, self.name)))
        return replace(self, name=name, nets=new_nets(self.nets), clocks=new_nets(self.clocks))


def take_memory(module: Module, cells: list[Cell], own: CellList) -> Memory:
    """Take a module's one memory and its read register out of `cells`, and add the cells at its ports to `own`."""

    def find(kind: str, **pins: list[Net]) -> Cell | None:
        fitting = (cell for cell in cells if cell.type == kind and pins.items() <= (cell.inputs | cell.outputs).items())
        return next(fitting, None)

    def take(kind: str, **pins: list[Net]) -> Cell:
        if (cell := find(kind, **pins)) is None:
            raise own.refusal(module.line, _OTHER_KIND)
        return cells.pop(cells.index(cell))

    def defined(bits: list[Net]) -> list[int]:
        """Yosys passes a port's address and data through a multiplexer, which makes them unknown while it is idle."""
        return nets_of(choice.inputs["B"] if (choice := find("$mux", Y=bits, A=["x"] * len(bits))) else bits)

    [(width, words, first_address), *others] = module.memories.values()
    writer, reader = take("$memwr_v2"), take("$memrd")
    if find("$dff", D=reader.outputs["DATA"]):
        read, register = [HIGH], take("$dff", D=reader.outputs["DATA"])
    else:
        holding = take("$mux", B=reader.outputs["DATA"])
        read, register = nets_of(holding.inputs["S"]), take("$dff", D=holding.outputs["Y"], Q=holding.inputs["A"])

    enables = writer.inputs["EN"]
    choice = find("$mux", Y=enables, A=["0"] * len(enables), B=["1"] * len(enables))
    write = list({*nets_of(choice.inputs["S"] if choice else enables)})
    addresses = [defined(port.inputs["ADDR"]) for port in (writer, reader)]
    bits, clock = max(map(len, addresses)), register.inputs["CLK"]
    rising = writer.flag("CLK_POLARITY") and register.flag("CLK_POLARITY")
    if others or first_address or len(write) > 1 or bits > _MOST_ADDRESS_BITS or not rising:
        raise own.refusal(module.line, _OTHER_KIND)

    inputs = [*write, *read, *(net for each in addresses for net in [*each, *[LOW] * (bits - len(each))])]
    nets = [own.gate(BUF, net) for net in [*inputs, *defined(writer.inputs["DATA"])]]
    for output in nets_of(register.outputs["Q"]):
        nets.append(own.new_net())
        own.add(DFF, [nets[-1], *nets_of(clock)], [output])
    own.counts["ff"] += width
    return Memory("", words, width, np.array(nets), np.array(nets_of(writer.inputs["CLK"] + clock)))


def take_rom(cells: list[Cell], own: CellList) -> None:
    """Move a module's table from `cells` to `own`. Cells of another form stay."""
    tests = {cell.outputs["Y"][0]: cell.inputs for cell in cells if cell.type == "$eq"}
    tables = [cell for cell in cells if cell.type != "$eq"]
    if len(tables) != 1 or tables[0].type not in ("$mux", "$pmux") or {*tables[0].inputs["S"]} != {*tests}:
        return
    pins = {pin: nets_of(bits) for pin, bits in (tables[0].inputs | tables[0].outputs).items()}
    address, *others = {tuple(nets_of(test["A"])) for test in tests.values()}
    keys = [nets_of(tests[select]["B"]) for select in pins["S"]]
    constant = max(*pins["A"], *pins["B"], *map(max, keys)) <= HIGH
    if others or not constant or len(address) > _MOST_ROM_ADDRESS_BITS or {*map(len, keys)} != {len(address)}:
        return

    words = np.tile(pins["A"], (1 << len(address), 1))
    words[np.array(keys) @ (1 << np.arange(len(address)))] = np.reshape(pins["B"], (len(keys), -1))
    for select in address:
        nets = own.nets
        pairs, places = np.unique(words[0::2] * nets + words[1::2], return_inverse=True)
        chosen = [_choice(own, pair // nets, pair % nets, select) for pair in pairs.tolist()]
        words = np.array(chosen)[places].reshape(-1, len(pins["Y"]))
    own.wires += zip(words[0].tolist(), pins["Y"], strict=True)
    cells.clear()
    own.counts["gate"] += len(own.rows)


def _choice(own: CellList, low: int, high: int, select: int) -> int:
    return low if low == high else select if (low, high) == (LOW, HIGH) else own.gate(MUX, low, high, select)
