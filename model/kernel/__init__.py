"""Kernel machines with so few vectors that they fit in hardware."""

from .estimator import CompactSVC

__all__ = ["CompactSVC"]
