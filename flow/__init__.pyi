from .activity.measure import ActivityEstimate, measure_activity
from .adapt.job import adapt_core
from .adapt.outcome import AdaptResult
from .comparing.comparison import Comparison
from .comparing.job import compare_models
from .design.job import design_core
from .design.outcome import DesignResult
from .energy_files import write_energy
from .explore.job import explore_designs
from .explore.outcome import Exploration, ExploredDesign
from .handover.package import generate_core
from .paper.job import PaperResult, reproduce_paper
from .search.choice import Choice
from .search.choosing import choose_design
from .search.evidence import Bounds, tabulate_bounds
from .search.settings import Search, Settings

__all__ = [
    "ActivityEstimate",
    "AdaptResult",
    "Bounds",
    "Choice",
    "Comparison",
    "DesignResult",
    "Exploration",
    "ExploredDesign",
    "PaperResult",
    "Search",
    "Settings",
    "adapt_core",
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
