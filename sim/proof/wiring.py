"""Finds nets with two drivers, and loops. A solver takes either as a constraint, and could then prove anything."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from svmgen.spec.netlist import Module, Net, Netlist, nets_on

from .netlist import MEMORY_WRITE, REGISTERS
from .results import UnprovableError
from .signals import Pulses

Paths = dict[str, frozenset[str]]  # for each output, the inputs that reach it through no register
_Node = Net | tuple[str, str]


def wiring_faults(netlist: Netlist, pulses: Mapping[str, Pulses]) -> dict[str, str]:
    """What is wrong, for each module with a fault. A loop through instances counts in the module that closes it."""
    uses = {name: {cell.type for cell in module.cells if cell.type in netlist} for name, module in netlist.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        raise UnprovableError(f"The module {error.args[1][0]} contains itself.") from None
    paths: dict[str, Paths] = {}
    faults = {}
    for name in order:
        try:
            _check_drivers(netlist[name])
            paths[name] = _paths(netlist[name], pulses.get(name, []), paths)
        except UnprovableError as error:
            faults[name], paths[name] = str(error), {}
    return faults


def _check_drivers(module: Module) -> None:
    driven: set[Net] = set()
    for net in nets_on(module.inputs, *(cell.outputs for cell in module.cells)):
        if net in driven or isinstance(net, str):
            raise UnprovableError(f"In {module.name}, {module.wire(net)} has more than one driver.")
        driven.add(net)


def _paths(module: Module, pulses: Pulses, known: dict[str, Paths]) -> Paths:
    # A pin is one node between its nets and those that it depends on, so that wide ports cost little.
    before: dict[_Node, list[_Node]] = {}
    for cell in module.cells:
        if cell.type in (*REGISTERS, MEMORY_WRITE):
            continue
        for pin, nets in cell.outputs.items():
            reaching = known[cell.type].get(pin, ()) if cell.type in known else cell.inputs
            before[cell.name, pin] = [net for port in reaching for net in cell.inputs.get(port, [])]
            before |= {net: [(cell.name, pin)] for net in nets}
    for source, target in pulses:
        before["", source] = [*module.wires[source]]
        before |= {net: [*before.get(net, []), ("", source)] for net in module.wires[target]}
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError as error:
        names = sorted({module.wire(net) for net in error.args[1] if isinstance(net, int)} - {"a net"})
        raise UnprovableError(f"In {module.name}, logic forms a loop through {', '.join(names[:5])}.") from None
    nothing: frozenset[str] = frozenset()
    reached: dict[_Node, frozenset[str]] = {net: nothing | {port} for port, on in module.inputs.items() for net in on}
    for node in order:
        if node in before:
            reached[node] = nothing.union(*(reached.get(each, nothing) for each in before[node]))
    return {port: nothing.union(*(reached.get(net, nothing) for net in nets)) for port, nets in module.outputs.items()}
