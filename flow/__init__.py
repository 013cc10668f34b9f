"""Whole jobs, as functions that return their results."""

from .activity.measure import ActivityEstimate, measure_activity
from .choosing.choice import Choice
from .choosing.evidence import Bounds, tabulate_bounds
from .choosing.job import choose_design
from .choosing.settings import Settings
from .comparing.comparison import Comparison
from .comparing.job import compare_models
from .design import design_core
from .energy_files import write_energy
from .explore import Exploration, ExploredDesign, Search, explore_designs
from .handover.package import generate_core
from .outcome import DesignResult
from .paper.job import PaperResult, reproduce_paper

__all__ = [
    "ActivityEstimate",
    "Bounds",
    "Choice",
    "Comparison",
    "DesignResult",
    "Exploration",
    "ExploredDesign",
    "PaperResult",
    "Search",
    "Settings",
    "choose_design",
    "compare_models",
    "design_core",
    "explore_designs",
    "generate_core",
    "measure_activity",
    "reproduce_paper",
    "tabulate_bounds",
    "write_energy",
]
