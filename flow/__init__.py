"""Whole jobs, as functions that return their results."""

from .activity import ActivityEstimate, measure_activity
from .choice import Choice, choose_design
from .compare import compare_models
from .comparison import Comparison
from .design import design_core
from .energy_files import write_energy
from .evidence import Bounds, tabulate_bounds
from .explore import Exploration, ExploredDesign, Search, explore_designs
from .handover.package import generate_core
from .outcome import DesignResult
from .paper import PaperResult, reproduce_paper
from .settings import Settings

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
