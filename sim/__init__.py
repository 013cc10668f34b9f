"""Checking the Verilog against the golden model, under cocotb."""

from .regression import verify
from .results import Check, Mismatch, Verification

__all__ = ["Check", "Mismatch", "Verification", "verify"]
