"""The core in Amaranth, and its Verilog."""

from .component import SvmCore
from .emit import generate, to_verilog

__all__ = ["SvmCore", "generate", "to_verilog"]
