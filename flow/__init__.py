"""Whole jobs, as functions that return their results."""

from .energy_files import write_energy
from .paper import PaperResult, reproduce_paper

__all__ = ["PaperResult", "reproduce_paper", "write_energy"]
