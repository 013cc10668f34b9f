"""Finds a memory among Yosys's cells. It is kept whole, since a cell for each bit would be too slow to simulate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .cells import BUF, DFF, HIGH, LOW
from .graph import Indices
from .lowering import CellList, Json, UnknownGateError, nets_of

_MOST_ADDRESS_BITS = 32
_OTHER_KIND = "a memory without exactly one write port and one read port, both of whole words and at one rising clock"


@dataclass(frozen=True)
class Memory:
    """`nets` holds the two enables, the two addresses and the two words of data, with the write port's first.

    A buffer drives each input, and the data that is read goes to a register.
    """

    name: str
    words: int
    width: int
    nets: Indices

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
        return replace(self, name=".".join(filter(None, (inside, self.name))), nets=new_nets(self.nets))


def take_memory(module: Json, cells: Json, own: CellList) -> Memory:
    """Take a module's one memory and its read register out of `cells`, and add the cells at its ports to `own`."""
    [shape, *others] = module["memories"].values()
    if others or shape["start_offset"]:
        raise UnknownGateError(_OTHER_KIND)
    writer, reader = (_take(cells, kind) for kind in ("$memwr_v2", "$memrd"))
    if always := _find(cells, "$dff", D=reader["connections"]["DATA"]):
        read, register = [HIGH], cells.pop(always)
    else:
        holding = _take(cells, "$mux", B=reader["connections"]["DATA"])["connections"]
        read, register = nets_of(holding["S"]), _take(cells, "$dff", D=holding["Y"], Q=holding["A"])

    enables = writer["connections"]["EN"]
    choice = _find(cells, "$mux", Y=enables, A=["0"] * len(enables), B=["1"] * len(enables))
    write = list({*nets_of(cells[choice]["connections"]["S"] if choice else enables)})
    addresses = [_defined(cells, port["connections"]["ADDR"]) for port in (writer, reader)]
    bits, clock = max(map(len, addresses)), register["connections"]["CLK"]
    rising = all(int(port["parameters"]["CLK_POLARITY"], 2) for port in (writer, register))
    if len(write) > 1 or bits > _MOST_ADDRESS_BITS or not rising or writer["connections"]["CLK"] != clock:
        raise UnknownGateError(_OTHER_KIND)

    inputs = [*write, *read, *(net for each in addresses for net in [*each, *[LOW] * (bits - len(each))])]
    nets = [own.gate(BUF, net) for net in [*inputs, *_defined(cells, writer["connections"]["DATA"])]]
    for output in nets_of(register["connections"]["Q"]):
        nets.append(own.new_net())
        own.add(DFF, [nets[-1], *nets_of(clock)], [output])
    return Memory("", shape["size"], shape["width"], np.array(nets))


def _find(cells: Json, kind: str, **pins: list[int | str]) -> str | None:
    fitting = (name for name, cell in cells.items() if cell["type"] == kind)
    return next((name for name in fitting if pins.items() <= cells[name]["connections"].items()), None)


def _take(cells: Json, kind: str, **pins: list[int | str]) -> Json:
    if (name := _find(cells, kind, **pins)) is None:
        raise UnknownGateError(_OTHER_KIND)
    cell: Json = cells.pop(name)
    return cell


def _defined(cells: Json, bits: list[int | str]) -> list[int]:
    """Yosys passes a port's address and data through a multiplexer, which makes them unknown while it is idle."""
    choice = _find(cells, "$mux", Y=bits, A=["x"] * len(bits))
    return nets_of(cells[choice]["connections"]["B"] if choice else bits)
