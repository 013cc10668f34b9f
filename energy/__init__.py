"""Netlist statistics, technology data and the energy models."""

from .activity.cost import ActivityPoint, BlockEnergy, TaskEnergy
from .equations import EnergyEstimate, MemoryEnergy, OperatingPoint, estimate_energy
from .library.characterize import characterize_library
from .library.mapping import LibraryEstimate, map_to_library
from .netlist.counts import BlockStatistics, MemoryStatistics, NetlistStatistics, PathCell, count_netlist
from .spice.characterize import characterize
from .spice.process import Process
from .technology import Technology

__all__ = [
    "ActivityPoint",
    "BlockEnergy",
    "BlockStatistics",
    "EnergyEstimate",
    "LibraryEstimate",
    "MemoryEnergy",
    "MemoryStatistics",
    "NetlistStatistics",
    "OperatingPoint",
    "PathCell",
    "Process",
    "TaskEnergy",
    "Technology",
    "characterize",
    "characterize_library",
    "count_netlist",
    "estimate_energy",
    "map_to_library",
]
