"""Whole jobs, as functions that return their results."""

from .activity import ActivityEstimate, measure_activity
from .choice import Choice, choose_design
from .compare import compare_models
from .comparison import Comparison
from .design import design_core
from .energy_files import write_energy
from .evidence import Bounds, tabulate_bounds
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
    "PaperResult",
    "Settings",
    "choose_design",
    "compare_models",
    "design_core",
    "generate_core",
    "measure_activity",
    "reproduce_paper",
    "tabulate_bounds",
    "write_energy",
]
