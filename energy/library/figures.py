"""The figures of one of our cells, from the tables of the library cells that make it up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from svmgen.energy.netlist.cells import CellType
from svmgen.spec import InputError

from .leakage import cell_leakage
from .liberty import DELAY_TABLES, LibraryCell
from .syntax import Group

POWER_TABLES = ("rise_power", "fall_power", "power")
POWER_GROUPS = ("power_lut_template", "internal_power", *POWER_TABLES)
_SHORTEST_SETUP_S = 1e-12  # a library may give a negative one


@dataclass(frozen=True)
class Conditions:
    """Where the tables are read. An input has this `slew_s` and a wire of `wire_f`, and an output drives `load_f`."""

    vdd: float
    wire_f: float
    load_f: float
    slew_s: float


@dataclass(frozen=True)
class PlacedCell:
    """A library cell with a net on each pin. `logic` takes the inputs' values, and gives the outputs as one number."""

    cell: LibraryCell
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    logic: Callable[..., int]


def capacitance(cell: LibraryCell, pin: str) -> float:
    given = cell.inputs[pin].get("capacitance") or cell.source.header.get("default_input_pin_cap", "0")
    if not (farads := float(given) * cell.source.farads) > 0:
        raise InputError(f"{cell.source.file} gives no capacitance for the pin {pin} of {cell.name}.")
    return farads


def table_values(cell: LibraryCell, groups: Iterable[Group], kinds: Sequence[str], at: Conditions) -> list[float]:
    """Each table of these kinds in these groups, in the file's unit."""
    return [cell.source.look_up(table, at.load_f, at.slew_s) for group in groups for table in group.of_kind(*kinds)]


class Assembly:
    """One of our cells as library cells, each after those that feed it. Most are a single one."""

    def __init__(self, ours: CellType, stages: Sequence[PlacedCell], at: Conditions) -> None:
        self._ours, self._stages, self._at = ours, stages, at
        self._loads: dict[str, float] = defaultdict(float, dict.fromkeys(ours.outputs, at.load_f))
        for stage in stages:
            for pin, net in stage.inputs.items():
                self._loads[net] += capacitance(stage.cell, pin) + at.wire_f

    def figures(self) -> dict[str, float]:
        """By their keys in a technology file."""
        ours, at, cells = self._ours, self._at, [stage.cell for stage in self._stages]
        found = {"area_um2": sum(cell.area for cell in cells), "leakage_w": sum(map(_leakage_w, cells))}
        for place, port in enumerate(ours.inputs):
            states = range(1 << len(ours.inputs))
            found[f"toggle_j.{port}"] = fmean(self._inner_j(state, state ^ (1 << place)) for state in states)
            found[f"capacitance_f.{port}"] = self._loads[port] - at.wire_f
        for port, output in ours.arcs:
            found[f"delay_s.{port}_{output}"] = self._delay(port, output, fmean)
            found[f"worst_delay_s.{port}_{output}"] = self._delay(port, output, max)
        for stage in self._stages:
            for pin, net in stage.outputs.items():
                if net in ours.outputs:
                    light, heavy = (fmean(self._arcs(stage, "", pin, each * at.load_f)) for each in (1, 3))
                    found[f"toggle_j.{net}"], found[f"load_f.{net}"] = self._output_j(stage, pin), at.load_f
                    found[f"drive_ohm.{net}"] = max((heavy - light) / (2 * at.load_f), 1)
        return found | ({"setup_s": self._setup()} if "clk" in ours.inputs else {})

    def _values(self, state: int) -> dict[str, int]:
        values = {port: (state >> place) & 1 for place, port in enumerate(self._ours.inputs)}
        for stage in self._stages:
            result = stage.logic(*(values[net] for net in stage.inputs.values()))
            values |= {net: (result >> place) & 1 for place, net in enumerate(stage.outputs.values())}
        return values

    def _inner_j(self, before: int, after: int) -> float:
        """The energy of a change of the inputs, without that of our outputs' own toggles.

        Liberty charges a gate's input only for changes that move no output, and a register's for all.
        """
        old, new, energy = self._values(before), self._values(after), 0.0
        for stage in self._stages:
            moved = {pin: net for pin, net in stage.outputs.items() if old[net] != new[net]}
            for pin, net in moved.items():
                if net not in self._ours.outputs:
                    energy += self._output_j(stage, pin) + self._loads[net] * self._at.vdd**2 / 2
            if stage.cell.clock_pins or stage.cell.is_latch or not moved:
                pins = (stage.cell.inputs[pin] for pin, net in stage.inputs.items() if old[net] != new[net])
                energy += sum(_toggle_j(stage.cell, pin, self._at) for pin in pins)
        return energy

    def _output_j(self, stage: PlacedCell, pin: str) -> float:
        cell = stage.cell
        if not any(each.of_kind("internal_power") for each in cell.group.of_kind("pin")):
            raise InputError(
                f"{cell.source.file} has no internal_power tables for {cell.name}, so it gives no switching energy."
            )
        return _toggle_j(cell, cell.outputs[pin], replace(self._at, load_f=self._loads[stage.outputs[pin]]))

    def _delay(self, start: str, end: str, summary: Callable[[list[float]], float]) -> float:
        """Along the longest path."""
        arrival = {start: 0.0}
        for stage in self._stages:
            for output, net in stage.outputs.items():
                reached = {pin: arrival[source] for pin, source in stage.inputs.items() if source in arrival}
                times = [at + summary(self._arcs(stage, pin, output, self._loads[net])) for pin, at in reached.items()]
                if times:
                    arrival[net] = max(times)
        return arrival[end]

    def _arcs(self, stage: PlacedCell, pin: str, output: str, load: float) -> list[float]:
        """The delays from this pin, or from all if none is listed for it."""
        cell, timings = stage.cell, stage.cell.outputs[output].of_kind("timing")
        own = [each for each in timings if pin in each.get("related_pin").split()]
        values = table_values(cell, own or timings, DELAY_TABLES, replace(self._at, load_f=load))
        if not (delays := [each * cell.source.seconds for each in values if each > 0]):
            raise InputError(f"{cell.source.file} has no delay tables for the pin {output} of {cell.name}.")
        return delays

    def _setup(self) -> float:
        times = [_SHORTEST_SETUP_S]
        for cell in (stage.cell for stage in self._stages):
            timings = (each for pin in cell.inputs.values() for each in pin.of_kind("timing"))
            setups = [each for each in timings if each.get("timing_type").startswith("setup")]
            values = table_values(cell, setups, ("rise_constraint", "fall_constraint"), self._at)
            times += [each * cell.source.seconds for each in values]
        return max(times)


def _toggle_j(cell: LibraryCell, pin: Group, at: Conditions) -> float:
    """The sum over the supply pins, of the mean over both edges and all causes and states."""
    by_supply = defaultdict[str, list[float]](list)
    for group in pin.of_kind("internal_power"):
        by_supply[group.get("related_pg_pin")] += table_values(cell, [group], POWER_TABLES, at)
    return max(sum(fmean(each) for each in by_supply.values() if each), 0) * cell.source.farads * cell.source.volts**2


def _leakage_w(cell: LibraryCell) -> float:
    if cell.source.watts is None:
        raise InputError(f"{cell.source.file} has no leakage_power_unit, so it gives no leakage.")
    if not (leakage := cell_leakage(cell)) > 0:
        raise InputError(f"{cell.source.file} gives no leakage for {cell.name}.")
    return leakage * cell.source.watts
