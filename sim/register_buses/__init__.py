"""Verification of any core behind APB, or behind AXI4-Lite alone."""
