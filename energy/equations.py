"""Equations (5) and (6) of the paper, swept over Vdd."""

import logging
import math
from dataclasses import dataclass

from svmgen.spec import DesignFolder
from svmgen.spec.files import PathLike

from .netlist import NetlistStatistics, count_netlist
from .technology import Technology, as_technology

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OperatingPoint:
    """Energy for each sample at one supply voltage, with the clock as fast as that voltage allows."""

    vdd: float
    energy_j: float
    dynamic_j: float
    leakage_j: float
    frequency_hz: float


@dataclass(frozen=True)
class EnergyEstimate:
    """A design's counts, its energy in 10 mV steps, and its minimum-energy point to the millivolt."""

    folder: DesignFolder
    netlist: NetlistStatistics
    technology: Technology
    sweep: tuple[OperatingPoint, ...]
    meop: OperatingPoint


def operating_point(n_fa: float, l_fa: int, technology: Technology, vdd: float) -> OperatingPoint:
    frequency = technology.on_current(vdd) / (technology.beta * l_fa * technology.c_fa_f * vdd)  # (5)
    switched = n_fa * technology.c_fa_f * vdd**2
    dynamic = technology.alpha * switched  # (6), first term
    leakage = technology.beta * l_fa * switched * 10 ** (-vdd / technology.s_v_per_decade)  # (6), second term
    return OperatingPoint(vdd, dynamic + leakage, dynamic, leakage, frequency)


def voltage_grid(lowest: float, highest: float, steps_per_volt: int) -> list[float]:
    grid = (step / steps_per_volt for step in range(math.ceil(highest * steps_per_volt)))
    return [lowest, *(vdd for vdd in grid if lowest < vdd < highest), highest]


def estimate_energy(directory: PathLike, technology: Technology | PathLike | None = None) -> EnergyEstimate:
    """Count the Verilog in a design folder, and sweep Vdd over the range of the technology's table."""
    folder = DesignFolder.open(directory)
    technology = as_technology(technology)
    netlist = count_netlist(folder)
    lowest, highest = technology.vdd_v[0], technology.vdd_v[-1]

    def sweep(steps_per_volt: int) -> tuple[OperatingPoint, ...]:
        voltages = voltage_grid(lowest, highest, steps_per_volt)
        return tuple(operating_point(netlist.equivalent_adders, netlist.l_fa, technology, vdd) for vdd in voltages)

    meop = min(sweep(1000), key=lambda point: point.energy_j)
    warn_if_no_minimum(f"{folder.path}, by equation (6)", meop, technology.vdd_v)
    return EnergyEstimate(folder, netlist, technology, sweep(100), meop)


def warn_if_no_minimum(what: str, meop: OperatingPoint, voltages: tuple[float, ...]) -> None:
    if meop.vdd in (voltages[0], voltages[-1]):
        log.warning(
            "For %s, energy is least at %g V, where the technology's table ends, so that is no true minimum.",
            what,
            meop.vdd,
        )
