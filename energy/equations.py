"""Equations (5) and (6) of the paper, swept over Vdd."""

import math
import re
from dataclasses import dataclass

import numpy as np

from svmgen.spec import DesignFolder, InputError
from svmgen.spec.roles import ROLES
from svmgen.util.display import Displayed
from svmgen.util.errors import warn
from svmgen.util.files import PathLike

from .netlist.counts import NetlistStatistics, count_netlist
from .technology.file import Technology, as_technology, cell_tables, has_cell_tables
from .technology.ranges import check_vdd
from .technology.register_file import MEMORY_METHOD, RegisterFile, Traffic
from .technology.tables import CellTables, Floats

_NOT_CHARGED = "The memories are left out of the energy, because the technology file has no [cells] tables."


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
    return [lowest, *(vdd for vdd in grid if lowest < vdd < highest), highest]


def estimate_energy(
    directory: PathLike, technology: Technology | PathLike | None = None, *, vdd: float | None = None
) -> EnergyEstimate:
    """Count the Verilog in a design folder, and sweep Vdd over the technology's table. `vdd` is for `at_vdd`."""
    folder = DesignFolder.open(directory)
    technology = as_technology(technology)
    netlist = count_netlist(folder)
    sample = _TrainingSample(folder, netlist, technology)
    at_vdd = None if vdd is None else sample.point(check_vdd(vdd, sample.voltages, technology.name))
    meop = min(sample.sweep(1000), key=lambda point: point.energy_j)
    if at_vdd is None:
        warn_if_no_minimum(f"{folder.path}, by equation (6)", meop, sample.voltages)
    memory = sample.memory(meop) if netlist.memories else None
    clocks = sample.clocks, sample.working
    return EnergyEstimate(folder, netlist, technology, sample.sweep(100), meop, *clocks, memory, at_vdd)


class _TrainingSample:
    """A training sample's energy. Adders switch on the clocks that give them new operands, and leak on all."""

    def __init__(self, folder: DesignFolder, netlist: NetlistStatistics, technology: Technology) -> None:
        timing = folder.design.interface.timing
        self._netlist, self._technology = netlist, technology
        self.clocks, self.working = timing.interval.training, timing.working
        self._measuring, self._overlaps = timing.measuring, folder.design.overlaps
        self._sample_memory = "sample_memory" if folder.design.kernel else "features_memory"
        # A folded front end works on other clocks than the learner behind it.
        ahead = sum(each.n_fa + each.n_ha / 2 for each in netlist.blocks if each.name == ROLES["distances"].title)
        self._switching = self.working + (timing.measuring - self.working) * (
            ahead and ahead / netlist.equivalent_adders
        )
        self.voltages = technology.vdd_v[0], technology.vdd_v[-1]
        self._memory_curves: tuple[Floats, Floats, Floats] | None = None
        if netlist.memories and has_cell_tables(technology):
            self._charge_memories(cell_tables(technology))
        elif netlist.memories:
            warn("%s: %s", folder.path, _NOT_CHARGED)

    def _charge_memories(self, tables: CellTables) -> None:
        """A memory is read on each working clock, and each word written once. Half the bits are high or change.

        Those of a front end are read while it measures, and its centres are not written.
        """
        self.voltages = max(self.voltages[0], tables.vdd_v[0]), min(self.voltages[1], tables.vdd_v[-1])
        if self.voltages[0] >= self.voltages[1]:
            raise InputError(f"In the technology {self._technology.name!r}, vdd_v and cells.vdd_v share no range.")
        vdd = np.array(tables.vdd_v)
        dynamic, leakage = np.zeros((2, len(vdd)))
        for memory in self._netlist.memories:
            cells, half = RegisterFile(memory.words, memory.width, tables), memory.width / 2
            contents = re.findall(r"(centres|sample)_memory", memory.instance)
            reads, writes = self._measuring if contents else self.working, memory.words * (contents != ["centres"])
            if self._overlaps and self._sample_memory in memory.instance:  # a sample fills one of two banks
                writes //= 2
            dynamic += cells.dynamic_j(Traffic(reads, writes, reads * half, writes * half, writes * half))
            leakage += cells.leakage_w()
        self._memory_curves = vdd, dynamic / vdd**2, np.log(leakage)

    def memory(self, point: OperatingPoint) -> MemoryEnergy:
        if self._memory_curves is None:
            return MemoryEnergy(_NOT_CHARGED, None, None)
        voltages, *curves = self._memory_curves
        capacitance, log_leakage = (float(np.interp(point.vdd, voltages, curve)) for curve in curves)
        duration = self.clocks / point.frequency_hz
        return MemoryEnergy(MEMORY_METHOD, capacitance * point.vdd**2, math.exp(log_leakage) * duration)

    def sweep(self, steps_per_volt: int) -> tuple[OperatingPoint, ...]:
        return tuple(map(self.point, voltage_grid(*self.voltages, steps_per_volt)))

    def point(self, vdd: float) -> OperatingPoint:
        clock = operating_point(self._netlist.equivalent_adders, self._netlist.l_fa, self._technology, vdd)
        memory = self.memory(clock)
        dynamic = self._switching * clock.dynamic_j + (memory.dynamic_j or 0)
        leakage = self.clocks * clock.leakage_j + (memory.leakage_j or 0)
        return OperatingPoint(vdd, dynamic + leakage, dynamic, leakage, clock.frequency_hz)


def warn_if_no_minimum(what: str, meop: OperatingPoint, voltages: tuple[float, ...]) -> None:
    if meop.vdd in (voltages[0], voltages[-1]):
        warn(
            "For %s, energy is least at %g V, where the technology's table ends, so that is no true minimum.",
            what,
            meop.vdd,
        )
