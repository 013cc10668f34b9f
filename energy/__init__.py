"""Netlist statistics, technology data and the energy model."""

from .equations import EnergyEstimate, OperatingPoint, estimate_energy
from .netlist import BlockStatistics, NetlistStatistics, PathCell, count_netlist
from .technology import Technology

__all__ = [
    "BlockStatistics",
    "EnergyEstimate",
    "NetlistStatistics",
    "OperatingPoint",
    "PathCell",
    "Technology",
    "count_netlist",
    "estimate_energy",
]
