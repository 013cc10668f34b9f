"""Verification of a frozen core, which has the timing of the parallel one and only predicts."""
