"""Shows that a pipeline's registers only delay its outputs, and takes them out, which leaves logic like any other.

If every path from an input to an output has the same number of registers, and each takes a value at every rising edge,
then the outputs are those of the same logic without registers, so many clocks later.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from svmgen.hdl.pipeline.staged import STAGED
from svmgen.spec.netlist import Cell, Module, Netlist, Pins
from svmgen.util.graphs import reachable

from .cutting import Bit, Cut
from .netlist import BUFFER, REGISTERS
from .results import MismatchError, UnprovableError

_PLAIN = "on posedge clk"


def unstaged_name(module: str, prefix: str) -> str:
    """The name that a module would have if it held no registers of a pipeline."""
    return module[: len(prefix)] + re.sub(rf"{STAGED}[a-z]+\d+$", "", module[len(prefix) :])


def check_stages(netlist: Netlist, faults: Mapping[str, str], name: str, stages: int) -> None:
    """Raise unless this module has so many plain registers on every path, and no other state."""
    cut = Cut(netlist, faults, name, ())
    for subject, kind in cut.kinds.items():
        if not subject.startswith(("Port ", "The list of ports")) and kind != _PLAIN:
            raise MismatchError(f"{subject} is {kind}, and a pipeline has only registers {_PLAIN}.")
    depths = _depths(cut, list(chain(*(cut.sources[port] for port in netlist[name].inputs))))
    for port in netlist[name].outputs:
        for bit in cut.sinks[port]:
            if (depth := depths.get(cut.origin(bit), stages)) != stages:
                raise MismatchError(f"A path to {port} has {depth} registers, and should have {stages}.")


def _depths(cut: Cut, inputs: Collection[Bit]) -> dict[Bit, int]:
    """How many registers lie before each bit. One that follows from constants alone has no entry."""
    names = [source.removeprefix("register ") for source in cut.sources if source.startswith("register ")]
    pairs = (zip(cut.sources[f"register {name}"], cut.sinks[f"next {name}"], strict=True) for name in names)
    delayed = {q: cut.origin(d) for q, d in chain(*pairs)}
    # The bits of a word all follow from its first, which stands for the gate.
    feeds: dict[Bit, list[Bit]] = {q: [d] for q, d in delayed.items()}
    for bit, gate in cut.gates.items():
        first = gate.output[0]
        feeds[bit] = [cut.origin(read) for read in chain(*gate.inputs.values())] if bit == first else [first]
    try:
        order = list(TopologicalSorter(feeds).static_order())
    except CycleError:
        raise MismatchError("It has a register that feeds itself, or holds its value.") from None
    depths = dict.fromkeys(inputs, 0)
    for bit in order:
        if isinstance(bit, str) or bit not in feeds:
            continue
        found = {depths[read] for read in feeds[bit] if read in depths}
        if len(found) > 1:
            raise MismatchError(f"Paths with {min(found)} and with {max(found)} registers meet at {cut.wire(bit)}.")
        if found:
            depths[bit] = found.pop() + (bit in delayed)
        elif bit in delayed:
            raise UnprovableError(f"The register {cut.wire(bit)} reads no input, so it is unknown at first.")
    return depths


def without_stages(netlist: Netlist, top: str, pipelines: Collection[str]) -> Netlist:
    """The netlist with wires in place of the registers in these modules and below, where there is then no clock."""

    def parts(name: str) -> set[str]:
        return {cell.type for cell in netlist[name].cells if cell.type in netlist}

    inside, below = reachable(pipelines, parts), reachable({part for name in pipelines for part in parts(name)}, parts)
    outside = reachable([top], lambda name: () if name in pipelines else parts(name)) - {*pipelines}
    clocked = {name for name in inside if "clk" in netlist[name].ports or unstaged_name(name, top) != name}
    clocked |= {name for name in inside if any(cell.type in REGISTERS for cell in netlist[name].cells)}
    strays = {name for name in outside if name in clocked or unstaged_name(name, top) != name}
    if strays := strays | below.intersection(pipelines):
        raise UnprovableError(f"The module {min(strays)} holds stages of a pipeline, and is used outside it.")
    inner = clocked - {*pipelines}
    return {name: _wired(module, inner) if name in clocked else module for name, module in netlist.items()}


def _wired(module: Module, inner: Collection[str]) -> Module:
    def unclocked(pins: Pins) -> Pins:
        return {pin: nets for pin, nets in pins.items() if pin != "clk"}

    def cells() -> Iterator[Cell]:
        for cell in module.cells:
            if cell.type in REGISTERS:
                for place, (d, q) in enumerate(zip(cell.inputs["D"], cell.outputs["Q"], strict=True)):
                    yield Cell(f"{cell.name}${place}", BUFFER, {"A": [d]}, {"Y": [q]}, {})
            else:
                yield cell._replace(inputs=unclocked(cell.inputs)) if cell.type in inner else cell

    if module.name in inner:
        module = replace(module, ports=unclocked(module.ports), inputs=unclocked(module.inputs))
    return replace(module, cells=list(cells()))
