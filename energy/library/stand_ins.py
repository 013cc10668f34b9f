"""The cells of a library that stand for our adders and our clock gate. They are found by function, and not by name."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

from svmgen.energy.netlist.cells import CELLS, FA, HA, CellType

from .functions import ALL, COLUMNS, UNREADABLE, outputs_by_function, truth_table
from .liberty import LibraryCell

# By the attribute that marks a pin of an integrated gate, which of our ports it is.
_GATE_PINS = {
    "clock_gate_clock_pin": "clk",
    "clock_gate_enable_pin": "enable",
    "clock_gate_test_pin": "scan_enable",
    "clock_gate_out_pin": "gated_clk",
}
_GATE_PORTS = "input clk, enable, scan_enable, output gated_clk"
_PASSING = "enable | scan_enable"
_CLOCK, _DATA, _STATE = COLUMNS


@dataclass(frozen=True)
class StandIn:
    """A cell in a module with our ports: the expression on each of its pins, and any Verilog that stands beside it."""

    cell: LibraryCell
    ports: str
    pins: dict[str, str]
    glue: str = ""

    def rule(self, module: str) -> str:
        """For Yosys's `techmap`, which puts it in place of our module."""
        pins = ", ".join(f".{_escaped(pin)}({net})" for pin, net in self.pins.items())
        return f"module {module}({self.ports});\n{self.glue}  {_escaped(self.cell.name)} chosen({pins});\nendmodule\n"


def find_stand_ins(cells: Iterable[LibraryCell]) -> dict[str, StandIn]:
    """The smallest for each of "fa", "ha" and "clock_gate". An integrated gate, best with a test pin, beats a latch."""
    offers = [
        (kind, offer)
        for cell in cells
        for kind, offer in (
            ("fa", _adder(cell, CELLS[FA])),
            ("ha", _adder(cell, CELLS[HA])),
            ("clock_gate", _integrated_gate(cell) or _latch(cell)),
        )
        if offer
    ]
    offers.sort(key=lambda each: (bool(each[1].glue), -len(each[1].pins), each[1].cell.area))
    return dict(reversed(offers))


def _adder(cell: LibraryCell, ours: CellType) -> StandIn | None:
    """Either of its outputs may be inverted."""
    if len(cell.inputs) != len(ours.inputs) or len(outputs := outputs_by_function(cell)) != len(ours.outputs):
        return None
    pins, glue = dict(zip(cell.inputs, ours.inputs, strict=True)), ""
    for place, port in enumerate(ours.outputs):
        table = sum(((ours.evaluate(state % 2 ** len(ours.inputs)) >> place) & 1) << state for state in range(8))
        if (pin := outputs.get(table) or outputs.get(table ^ ALL)) is None:
            return None
        pins[pin] = f"{port}_cell"
        glue += f"  wire {port}_cell;\n  assign {port} = {'~' * (table not in outputs)}{port}_cell;\n"
    return StandIn(cell, f"input {', '.join(ours.inputs)}, output {', '.join(ours.outputs)}", pins, glue)


def _integrated_gate(cell: LibraryCell) -> StandIn | None:
    if not cell.group.get("clock_gating_integrated_cell").startswith("latch_posedge"):
        return None
    pins = {pin.name: port for pin in cell.group.of_kind("pin") for key, port in _GATE_PINS.items() if pin.is_true(key)}
    if cell.inputs.keys() - pins.keys() or not {"clk", "enable", "gated_clk"} <= set(pins.values()):
        return None
    if "scan_enable" not in pins.values():
        pins = {pin: _PASSING if port == "enable" else port for pin, port in pins.items()}
    return StandIn(cell, _GATE_PORTS, pins)


def _latch(cell: LibraryCell) -> StandIn | None:
    if not cell.is_latch or len(latches := cell.group.of_kind("latch")) != 1 or len(cell.inputs) != 2:
        return None
    states = [name.strip('" ') for name in latches[0].arguments.split(",")]
    for clock, data in permutations(cell.inputs):
        columns = {clock: _CLOCK, data: _DATA, **dict(zip(states, (_STATE, _STATE ^ ALL), strict=False))}
        try:
            opened, taken = (truth_table(latches[0].get(key), columns) for key in ("enable", "data_in"))
        except UNREADABLE:
            return None
        output = outputs_by_function(cell, columns).get(_STATE)
        if output and opened in (_CLOCK, _CLOCK ^ ALL) and taken == _DATA:
            pins = {clock: "~clk" if opened == _CLOCK else "clk", data: _PASSING, output: "passing"}
            return StandIn(cell, _GATE_PORTS, pins, "  wire passing;\n  assign gated_clk = clk & passing;\n")
    return None


def _escaped(name: str) -> str:
    return "\\" + "".join(name.split()) + " "
