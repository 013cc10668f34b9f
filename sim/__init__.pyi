from .proof import BlockProof, CounterExample, Proof, prove
from .regression import verify
from .results import Check, Mismatch, Verification

__all__ = ["BlockProof", "Check", "CounterExample", "Mismatch", "Proof", "Verification", "prove", "verify"]
