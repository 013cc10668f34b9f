"""Proving a folder's Verilog equivalent to the behavioural core, with Yosys."""

from .prover import prove
from .results import BlockProof, CounterExample, Proof

__all__ = ["BlockProof", "CounterExample", "Proof", "prove"]
