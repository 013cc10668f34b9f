"""Verification of any core behind AXI."""
