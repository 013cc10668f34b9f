"""The modules of a file as Yosys reads them, with nothing optimised away."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmgen.spec import tools

from .results import UnprovableError

Net = int | str  # a number within its module, or "0", "1" or "x"
Pins = dict[str, list[Net]]

BUFFER = "$_BUF_"
REGISTERS = ("$dff", "$adff")
MEMORY_READ, MEMORY_WRITE = "$memrd", "$memwr_v2"

_READING_SECONDS = 600
# Without `insbuf`, an assignment would merge two nets, and hide both its direction and a second driver.
_SCRIPT = (
    "read_verilog -noblackbox -noautowire -nomem2reg {0}.v; hierarchy -check -top {1}; proc -noopt -norom; insbuf; "
    "write_json {0}.json"
)


@dataclass(frozen=True)
class Cell:
    name: str
    type: str
    parameters: dict[str, str]
    inputs: Pins
    outputs: Pins


@dataclass(frozen=True)
class Module:
    """`wires` gives each net's wire and its place there, and `memories` each one's width, depth and first address."""

    name: str
    ports: list[str]
    inputs: Pins
    outputs: Pins
    cells: list[Cell]
    wires: dict[Net, tuple[str, int]]
    memories: dict[str, tuple[int, int, int]]

    def wire(self, net: Net) -> str:
        """For messages."""
        name = self.wires.get(net, ("$", 0))[0]
        return "a net" if name.startswith("$") else name


Netlist = dict[str, Module]


def read_netlist(verilog: str, top: str, scratch: Path, stem: str) -> Netlist:
    """The modules that the top one reaches. A warning means that Yosys guessed, so it counts as an error."""
    (scratch / f"{stem}.v").write_text(verilog, encoding="ascii")
    status, output = tools.run(["yosys", "-q", "-p", _SCRIPT.format(stem, top)], scratch, seconds=_READING_SECONDS)
    complaints = [line for line in output.splitlines() if "ERROR" in line or "Warning" in line]
    if status or complaints:
        complaint = complaints[0].replace(f"{stem}.v:", "line ") if complaints else f"exit status {status}"
        raise UnprovableError(f"Yosys does not read the file cleanly: {complaint}")
    modules = json.loads((scratch / f"{stem}.json").read_bytes())["modules"]
    return {name: _module(name, module) for name, module in modules.items()}


def _module(name: str, module: dict[str, Any]) -> Module:
    inputs, outputs = (
        {port: each["bits"] for port, each in module["ports"].items() if each["direction"] == direction}
        for direction in ("input", "output")
    )
    wires = {net: (wire, place) for wire, each in module["netnames"].items() for place, net in enumerate(each["bits"])}
    memories = {
        memory: (each["width"], each["size"], each["start_offset"])
        for memory, each in module.get("memories", {}).items()
    }
    cells = [_cell(*each) for each in module["cells"].items()]
    return Module(name, list(module["ports"]), inputs, outputs, cells, wires, memories)


def _cell(name: str, cell: dict[str, Any]) -> Cell:
    inputs: Pins = {}
    outputs: Pins = {}
    for pin, nets in cell["connections"].items():
        (outputs if cell["port_directions"][pin] == "output" else inputs)[pin] = nets
    return Cell(name, cell["type"], cell["parameters"], inputs, outputs)
