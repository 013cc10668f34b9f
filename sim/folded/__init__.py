"""Verification of a folded core at its own handshakes."""
