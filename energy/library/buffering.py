"""Buffers for the crowded nets of a mapped module. ABC adds none toward the adder cells, which it does not see."""

from collections import defaultdict
from itertools import count

from svmgen.energy.netlist.cells import MAX_FANOUT
from svmgen.energy.netlist.lowering import Json, nets_of

from .syntax import Group


def add_buffers(module: Json, buffer: Group) -> None:
    """Change Yosys's JSON of a module, so that no net but the clock drives more than MAX_FANOUT pins."""
    sinks: dict[int, list[tuple[list[int], int]]] = defaultdict(list)
    for cell in module["cells"].values():
        for pin, nets in cell["connections"].items():
            for place, net in enumerate(nets):
                if cell["port_directions"][pin] == "input" and isinstance(net, int):
                    sinks[net].append((nets, place))
    for clock in module["ports"].get("clk", {"bits": []})["bits"]:
        sinks.pop(clock, None)
    unused = count(1 + max(net for wire in module["netnames"].values() for net in nets_of(wire["bits"])))
    [source], [target] = (buffer.pins_of(direction) for direction in ("input", "output"))

    for net, pins in sinks.items():
        while len(pins) > MAX_FANOUT:
            groups, pins = [pins[first : first + MAX_FANOUT] for first in range(0, len(pins), MAX_FANOUT)], []
            for group, buffered in zip(groups, unused, strict=False):
                for nets, place in group:
                    nets[place] = buffered
                connections = {source.name: [net], target.name: [buffered]}
                module["cells"][f"$buffer{buffered}"] = {"type": buffer.name, "connections": connections}
                pins.append((connections[source.name], 0))
