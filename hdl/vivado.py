"""The attributes from which Vivado's block designs learn a core's clock, reset, buses and interrupt."""

import re
from typing import NamedTuple

from svmgen.spec import Design


class _Bus(NamedTuple):
    definition: str
    ports: str  # a pattern for its ports, whose group is the signal's name in the definition
    parameters: str = ""


_BUSES = {
    "s_axis": _Bus("axis", r"s_axis_(\w+)"),
    "m_axis": _Bus("axis", r"m_axis_(\w+)"),
    "s_axil": _Bus("aximm", r"s_axil_(\w+)", "PROTOCOL AXI4LITE"),
    "s_apb": _Bus("apb", r"(p(?:sel|enable|write|addr|wdata|strb|prot|rdata|ready|slverr))"),
}


def with_interface_attributes(top_module: str, design: Design) -> str:
    """The top module of a core on a bus, with the attributes of each port on the lines above it."""
    described = _describe_ports(design)

    def annotated(port: re.Match[str]) -> str:
        attributes = zip(("INFO", "PARAMETER"), described.get(port[1], ()), strict=False)
        return "".join(f'  (* X_INTERFACE_{kind} = "{text}" *)\n' for kind, text in attributes if text) + port[0]

    return re.sub(r"^  (?:input|output) .* (\w+),?$", annotated, top_module, flags=re.M)


def _describe_ports(design: Design) -> dict[str, tuple[str, str]]:
    """Each port's place in an interface, and the parameters of the interface whose first port it is."""
    names, described, buses = [port.name for port in design.interface.ports], {}, []
    for bus_name, bus in _BUSES.items():
        members = [found for name in names if (found := re.fullmatch(bus.ports, name))]
        buses += [bus_name] * bool(members)
        for index, port in enumerate(members):
            info = f"xilinx.com:interface:{bus.definition}:1.0 {bus_name} {port[1].upper()}"
            described[port[0]] = info, bus.parameters * (index == 0)
    reset, polarity = design.reset_port, "HIGH" if design.reset_level else "LOW"
    return described | {
        "clk": ("xilinx.com:signal:clock:1.0 clk CLK", f"ASSOCIATED_BUSIF {':'.join(buses)}, ASSOCIATED_RESET {reset}"),
        reset: (f"xilinx.com:signal:reset:1.0 {reset} RST", f"POLARITY ACTIVE_{polarity}"),
        "irq": ("xilinx.com:signal:interrupt:1.0 irq INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
    }
