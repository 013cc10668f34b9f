"""The cells of a library that stand for ours. They are found by function, and not by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations

from svmgen.energy.netlist.cells import CELLS, FA, HA, CellType

from .functions import ALL, COLUMNS, UNREADABLE, outputs_by_function, truth_table
from .liberty import LibraryCell

# By the attribute that marks a pin of an integrated gate, which of our ports it is.
GATE_PINS = {
    "clock_gate_clock_pin": "clk",
    "clock_gate_enable_pin": "enable",
    "clock_gate_test_pin": "scan_enable",
    "clock_gate_out_pin": "gated_clk",
}
PASSING = "enable | scan_enable"
_CLOCK, _DATA, _STATE = COLUMNS


@dataclass(frozen=True)
class StandIn:
    """A cell with the port of ours, or the expression of ports, on each pin. A `~` before one needs an inverter.

    A latch in place of a clock gate gives `passing`, which an AND gate must join with the clock.
    """

    cell: LibraryCell
    pins: dict[str, str]

    @property
    def inverts(self) -> bool:
        return any(net.startswith("~") for net in self.pins.values())


def find_stand_ins(cells: Iterable[LibraryCell]) -> dict[str, StandIn]:
    """The best for each of "fa", "ha" and "clock_gate" that the library has."""
    cells = list(cells)
    gates = filter(None, (_integrated_gate(cell) or _latch(cell) for cell in cells))
    found = {CELLS[kind].name: best_logic(cells, CELLS[kind]) for kind in (FA, HA)} | {"clock_gate": _best(gates)}
    return {kind: each for kind, each in found.items() if each}


def best_logic(cells: Iterable[LibraryCell], ours: CellType) -> StandIn | None:
    """A plain gate that needs no inverter beats one that does."""
    offers = [each for cell in cells for each in _logic(cell, ours)]
    return _best(each for each in offers if len(ours.outputs) > 1 or not each.inverts) or _best(offers)


def best_flip_flop(cells: Iterable[LibraryCell]) -> StandIn | None:
    """One that takes its only data input at the rising edge."""
    found = (
        StandIn(cell, {clock: "clk", data: "d", output: "~" * inverted + "q"})
        for cell in cells
        for clock, data, output, inverted, level in _storing(cell, "ff", "clocked_on", "next_state")
        if level
    )
    return _best(found)


def _best(offers: Iterable[StandIn]) -> StandIn | None:
    """The first of the smallest. An integrated gate, best with a test pin, beats a latch."""
    return min(offers, key=lambda each: (each.cell.is_latch, -len(each.pins), each.cell.area), default=None)


def _logic(cell: LibraryCell, ours: CellType) -> Iterator[StandIn]:
    if (len(cell.inputs), len(cell.outputs)) != (len(ours.inputs), len(ours.outputs)):
        return
    for order in permutations(cell.inputs):
        outputs = outputs_by_function(cell, dict(zip(order, COLUMNS, strict=False)))
        pins = dict(zip(order, ours.inputs, strict=True))
        for place, port in enumerate(ours.outputs):
            table = sum(((ours.evaluate(state % 2 ** len(order)) >> place) & 1) << state for state in range(8))
            if pin := outputs.get(table) or outputs.get(table ^ ALL):
                pins[pin] = "~" * (table not in outputs) + port
        if len(pins) == len(order) + len(ours.outputs):
            yield StandIn(cell, pins)


def _integrated_gate(cell: LibraryCell) -> StandIn | None:
    if not cell.group.get("clock_gating_integrated_cell").startswith("latch_posedge"):
        return None
    pins = {pin.name: port for pin in cell.group.of_kind("pin") for key, port in GATE_PINS.items() if pin.is_true(key)}
    if cell.inputs.keys() - pins.keys() or not {"clk", "enable", "gated_clk"} <= set(pins.values()):
        return None
    if "scan_enable" not in pins.values():
        pins = {pin: PASSING if port == "enable" else port for pin, port in pins.items()}
    return StandIn(cell, pins)


def _latch(cell: LibraryCell) -> StandIn | None:
    for clock, data, output, inverted, level in _storing(cell, "latch", "enable", "data_in") if cell.is_latch else ():
        if not inverted:
            return StandIn(cell, {clock: "~" * level + "clk", data: PASSING, output: "passing"})
    return None


def _storing(cell: LibraryCell, kind: str, opens: str, takes: str) -> Iterator[tuple[str, str, str, bool, bool]]:
    """Of a plain flip-flop or latch: clock, data, an output, whether that is inverted, and the clock's active level."""
    if len(groups := cell.group.of_kind(kind)) != 1 or len(cell.inputs) != 2:
        return
    states = [name.strip('" ') for name in groups[0].arguments.split(",")]
    for clock, data in permutations(cell.inputs):
        columns = {clock: _CLOCK, data: _DATA, **dict(zip(states, (_STATE, _STATE ^ ALL), strict=False))}
        try:
            opened, taken = (truth_table(groups[0].get(key), columns) for key in (opens, takes))
        except UNREADABLE:
            return
        if opened in (_CLOCK, _CLOCK ^ ALL) and taken in (_DATA, _DATA ^ ALL):
            for table, output in outputs_by_function(cell, columns).items():
                if table in (_STATE, _STATE ^ ALL):
                    yield clock, data, output, (table != _STATE) != (taken != _DATA), opened == _CLOCK
