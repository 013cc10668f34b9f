from .activity.measure import ActivityEstimate, measure_activity
from .adapt import adapt_core
from .comparison import Comparison
from .energy_files import write_energy
from .explore.job import explore_designs
from .export.job import Export, export_core
from .handover.package import generate_core
from .job import Bounds, Choice, Search, Settings, choose_design, compare_models, design_core, tabulate_bounds
from .paper.job import reproduce_paper
from .results import AdaptResult, DesignResult, Exploration, ExploredDesign, PaperResult

__all__ = [
    "ActivityEstimate",
    "AdaptResult",
    "Bounds",
    "Choice",
    "Comparison",
    "DesignResult",
    "Exploration",
    "ExploredDesign",
    "Export",
    "PaperResult",
    "Search",
    "Settings",
    "adapt_core",
    "choose_design",
    "compare_models",
    "design_core",
    "explore_designs",
    "export_core",
    "generate_core",
    "measure_activity",
    "reproduce_paper",
    "tabulate_bounds",
    "write_energy",
]
