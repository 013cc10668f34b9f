"""What a process's cells and memories cost, and the file that holds those figures."""

from .file import SHIPPED, Technology, as_technology, cell_tables

__all__ = ["SHIPPED", "Technology", "as_technology", "cell_tables"]
