"""Equations (5) and (6) of the paper, swept over Vdd."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmgen.spec import Design, DesignFolder, InputError, KernelFrontEnd, TableFrontEnd, WindowFrontEnd
from svmgen.spec.front_end import FrontEnd
from svmgen.spec.roles import ROLES
from svmgen.util.display import Displayed
from svmgen.util.errors import warn
from svmgen.util.files import PathLike

from .netlist.counts import MemoryStatistics, NetlistStatistics, count_netlist
from .technology.file import Technology, as_technology, cell_tables, has_cell_tables
from .technology.ranges import check_vdd
from .technology.register_file import MEMORY_METHOD, RegisterFile, Traffic
from .technology.tables import CellTables, Floats

# The least and the greatest error of each model against transistor-level SPICE, on the netlists that were not used to
# fit it. They are those of bench/results/models.md, rounded outward, and the slow tests hold them to SPICE.
EQUATION_ERRORS = (-0.90, -0.11)
ACTIVITY_ERRORS = (-0.10, 0.06)
LIBRARY_ERRORS = (-0.15, 0.19)  # the activity model's in SKY130, against the mapped cores of the same page

_NOT_CHARGED = "The memories are left out of the energy, because the technology file has no [cells] tables."
_LEARNER_SAMPLES = "features_memory"


class FrontEndParts(NamedTuple):
    """What a front end has in a netlist. Folded, it works on other clocks than the learner behind it."""

    roles: tuple[str, ...]  # those of its blocks with adders
    clocks: Callable[[Design], int]  # those of a result on which these get new operands
    samples: str = ""  # the memory that each sample fills
    constants: str = ""  # the memory that samples only read


FRONT_ENDS: dict[type[FrontEnd], FrontEndParts] = {
    KernelFrontEnd: FrontEndParts(
        ("distances",), lambda design: design.interface.timing.measuring, "sample_memory", "centres_memory"
    ),
    TableFrontEnd: FrontEndParts(("comparators",), lambda design: 1),
    WindowFrontEnd: FrontEndParts(("window",), lambda design: design.values_per_result),
}


@dataclass(frozen=True)
class OperatingPoint:
    """Energy for each sample at one supply voltage, with the clock as fast as that voltage allows."""

    vdd: float
    energy_j: float
    dynamic_j: float
    leakage_j: float
    frequency_hz: float


@dataclass(frozen=True)
class MemoryEnergy:
    """How the memories are charged, and their part of a sample's energy. The figures are None if they are left out."""

    method: str
    dynamic_j: float | None
    leakage_j: float | None


@dataclass(frozen=True, repr=False)
class EnergyEstimate(Displayed):
    """A design's counts, its energy for a training sample in 10 mV steps, and its minimum to the millivolt.

    Attributes:
        clocks_per_sample: The clocks of a training sample in an unbroken stream. The core leaks on all of them.
        working_clocks: The clocks of a sample on which the adders switch. Those of a folded front end have their own.
        memory: The memories' part of `meop`, or None if the core has none.
        at_vdd: At the voltage that was asked for, if any.
    """

    folder: DesignFolder
    netlist: NetlistStatistics
    technology: Technology
    sweep: tuple[OperatingPoint, ...]
    meop: OperatingPoint
    clocks_per_sample: int = 1
    working_clocks: int = 1
    memory: MemoryEnergy | None = None
    at_vdd: OperatingPoint | None = None

    def _facts(self) -> dict[str, object]:
        point = self.at_vdd or self.meop
        return {"Verilog": self.folder.verilog, "by equation (6)": f"{point.energy_j:.3g} J at {point.vdd:.3f} V"}


def operating_point(n_fa: float, l_fa: int, technology: Technology, vdd: float) -> OperatingPoint:
    frequency = technology.on_current(vdd) / (technology.beta * l_fa * technology.c_fa_f * vdd)  # (5)
    switched = n_fa * technology.c_fa_f * vdd**2
    dynamic = technology.alpha * switched  # (6), first term
    leakage = technology.beta * l_fa * switched * 10 ** (-vdd / technology.s_v_per_decade)  # (6), second term
    return OperatingPoint(vdd, dynamic + leakage, dynamic, leakage, frequency)


def voltage_grid(lowest: float, highest: float, steps_per_volt: int) -> list[float]:
    grid = (step / steps_per_volt for step in range(math.ceil(highest * steps_per_volt)))
    return sorted({lowest, *(vdd for vdd in grid if lowest < vdd < highest), highest})


def estimate_energy(
    directory: PathLike, technology: Technology | PathLike | None = None, *, vdd: float | None = None
) -> EnergyEstimate:
    """Count the Verilog in a design folder, and sweep Vdd over the technology's table. `vdd` is for `at_vdd`."""
    folder = DesignFolder.open(directory)
    technology = as_technology(technology)
    netlist, timing = count_netlist(folder), folder.design.interface.timing
    sample = _TrainingSample(folder, netlist, technology)
    at_vdd = None if vdd is None else sample.point(check_vdd(vdd, sample.voltages, technology.name))
    meop = min(sample.sweep(1000), key=lambda point: point.energy_j)
    if at_vdd is None:
        warn_if_no_minimum(f"{folder.path}, by equation (6)", meop, sample.voltages)
    memory = sample.memory(meop) if netlist.memories else None
    clocks = timing.interval.training, timing.working
    return EnergyEstimate(folder, netlist, technology, sample.sweep(100), meop, *clocks, memory, at_vdd)


class _TrainingSample:
    """A training sample's energy. Adders switch on the clocks that give them new operands, and leak on all."""

    def __init__(self, folder: DesignFolder, netlist: NetlistStatistics, technology: Technology) -> None:
        self._netlist, self._technology, self._timing = netlist, technology, folder.design.interface.timing
        self._switching: float = self._timing.working
        for part in (FRONT_ENDS[type(each)] for each in folder.design.front_ends):
            titles = {ROLES[role].title for role in part.roles}
            if ahead := sum(each.n_fa + each.n_ha / 2 for each in netlist.blocks if each.name in titles):
                share = ahead / netlist.equivalent_adders
                self._switching += (part.clocks(folder.design) - self._timing.working) * share
        self.voltages = technology.vdd_v[0], technology.vdd_v[-1]
        self._memory_curves: tuple[Floats, Floats, Floats] | None = None
        if netlist.memories and has_cell_tables(technology):
            self._charge_memories(folder.design, cell_tables(technology))
        elif netlist.memories:
            warn("%s: %s", folder.path, _NOT_CHARGED)

    def _charge_memories(self, design: Design, tables: CellTables) -> None:
        self.voltages = max(self.voltages[0], tables.vdd_v[0]), min(self.voltages[1], tables.vdd_v[-1])
        if self.voltages[0] > self.voltages[1]:
            raise InputError(f"In the technology {self._technology.name!r}, vdd_v and cells.vdd_v share no range.")
        vdd = np.array(tables.vdd_v)
        dynamic, leakage = np.zeros((2, len(vdd)))
        for memory in self._netlist.memories:
            file = RegisterFile(memory.words, memory.width, tables)
            dynamic += file.dynamic_j(_traffic(design, memory))
            leakage += tables.leakage_w(file.cells)
        self._memory_curves = vdd, dynamic / vdd**2, np.log(leakage)

    def memory(self, point: OperatingPoint) -> MemoryEnergy:
        if self._memory_curves is None:
            return MemoryEnergy(_NOT_CHARGED, None, None)
        voltages, *curves = self._memory_curves
        capacitance, log_leakage = (float(np.interp(point.vdd, voltages, curve)) for curve in curves)
        duration = self._timing.interval.training / point.frequency_hz
        return MemoryEnergy(MEMORY_METHOD, capacitance * point.vdd**2, math.exp(log_leakage) * duration)

    def sweep(self, steps_per_volt: int) -> tuple[OperatingPoint, ...]:
        return tuple(map(self.point, voltage_grid(*self.voltages, steps_per_volt)))

    def point(self, vdd: float) -> OperatingPoint:
        clock = operating_point(self._netlist.equivalent_adders, self._netlist.l_fa, self._technology, vdd)
        memory = self.memory(clock)
        dynamic = self._switching * clock.dynamic_j + (memory.dynamic_j or 0)
        leakage = self._timing.interval.training * clock.leakage_j + (memory.leakage_j or 0)
        return OperatingPoint(vdd, dynamic + leakage, dynamic, leakage, clock.frequency_hz)


def _traffic(design: Design, memory: MemoryStatistics) -> Traffic:
    """A memory is read on each clock on which its part works, and each word written once. Half the bits are active."""
    design = design.on_features  # a window has no memory
    parts, timing = [FRONT_ENDS[type(each)] for each in design.front_ends], design.interface.timing
    reads, writes, half = timing.working, memory.words, memory.width / 2
    if any(each.constants in memory.instance for each in parts):
        reads, writes = timing.measuring, 0
    elif any(each.samples in memory.instance for each in parts):
        reads = timing.measuring
    if design.overlaps and (parts[0].samples if parts else _LEARNER_SAMPLES) in memory.instance:
        writes //= 2  # a sample fills one of two banks
    return Traffic(reads, writes, reads * half, writes * half, writes * half)


def warn_if_no_minimum(what: str, meop: OperatingPoint, voltages: tuple[float, ...]) -> None:
    if voltages[0] < voltages[-1] and meop.vdd in (voltages[0], voltages[-1]):
        warn(
            "For %s, energy is least at %g V, where the technology's table ends, so that is no true minimum.",
            what,
            meop.vdd,
        )
