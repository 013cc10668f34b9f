"""Verification of the parallel core, which takes a whole sample at every edge."""
