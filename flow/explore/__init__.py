"""The search for the front of energy against validation error."""

from .job import explore_designs
from .outcome import Exploration, ExploredDesign
from .problem import Search

__all__ = ["Exploration", "ExploredDesign", "Search", "explore_designs"]
