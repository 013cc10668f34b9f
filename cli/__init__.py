"""The `svmgen` command."""

from .entry import main

__all__ = ["main"]
