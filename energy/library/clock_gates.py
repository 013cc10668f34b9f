"""What stands for our clock gate in a library: its integrated clock gate, or else a latch."""

from collections.abc import Iterable
from dataclasses import dataclass

from .functions import UNREADABLE, truth_table
from .liberty import LibraryCell

# By the attribute that marks a pin of an integrated gate, which of our ports it is.
_PINS = {
    "clock_gate_clock_pin": "clk",
    "clock_gate_enable_pin": "enable",
    "clock_gate_test_pin": "scan_enable",
    "clock_gate_out_pin": "gated_clk",
}
_PASSING = "enable | scan_enable"
_CLOCK, _DATA, _STATE, _ALL = 0b10101010, 0b11001100, 0b11110000, 0b11111111


@dataclass(frozen=True)
class LibraryGate:
    """A library's cell, with the Verilog expression on each of its pins. A plain latch drives `passing`."""

    cell: LibraryCell
    pins: dict[str, str]
    integrated: bool


def find_clock_gate(cells: Iterable[LibraryCell]) -> LibraryGate | None:
    """The smallest integrated gate, with a test pin if any has one, or else the smallest plain latch."""
    found = [gate for cell in cells if (gate := _integrated(cell) or _latch(cell))]
    return min(found, key=lambda gate: (not gate.integrated, -len(gate.pins), gate.cell.area), default=None)


def clock_pins(cell: LibraryCell) -> set[str]:
    marked = {pin.name for pin in cell.group.of_kind("pin") if any(map(pin.is_true, ("clock", "clock_gate_clock_pin")))}
    return marked | {group.get("clocked_on").strip("!'() ") for group in cell.group.of_kind("ff")}


def _integrated(cell: LibraryCell) -> LibraryGate | None:
    if not cell.group.get("clock_gating_integrated_cell").startswith("latch_posedge"):
        return None
    pins = {pin.name: port for pin in cell.group.of_kind("pin") for mark, port in _PINS.items() if pin.is_true(mark)}
    unmarked = {pin.name for pin in cell.group.pins_of("input")} - pins.keys()
    if unmarked or not {"clk", "enable", "gated_clk"} <= set(pins.values()):
        return None
    if "scan_enable" not in pins.values():
        pins = {pin: _PASSING if port == "enable" else port for pin, port in pins.items()}
    return LibraryGate(cell, pins, integrated=True)


def _latch(cell: LibraryCell) -> LibraryGate | None:
    latches, inputs = cell.group.of_kind("latch"), [pin.name for pin in cell.group.pins_of("input")]
    if len(latches) != 1 or len(inputs) != 2 or cell.group.get("clock_gating_integrated_cell"):
        return None
    states = [name.strip('" ') for name in latches[0].arguments.split(",")]
    for clock, data in (inputs, inputs[::-1]):
        columns = {clock: _CLOCK, data: _DATA, **dict(zip(states, (_STATE, _STATE ^ _ALL), strict=False))}
        try:
            opened, taken = (truth_table(latches[0].get(key), columns) for key in ("enable", "data_in"))
            outputs = {truth_table(pin.get("function"), columns): pin.name for pin in cell.group.pins_of("output")}
        except UNREADABLE:
            return None
        if opened in (_CLOCK, _CLOCK ^ _ALL) and taken == _DATA and _STATE in outputs:
            pins = {clock: "~clk" if opened == _CLOCK else "clk", data: _PASSING, outputs[_STATE]: "passing"}
            return LibraryGate(cell, pins, integrated=False)
    return None
