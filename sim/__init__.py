"""Checking the Verilog against the golden model, under cocotb."""

from .proof import BlockProof, CounterExample, Proof, prove
from .regression import verify
from .results import Check, Mismatch, Verification

__all__ = ["BlockProof", "Check", "CounterExample", "Mismatch", "Proof", "Verification", "prove", "verify"]
