"""Arithmetic from adder cells, and the same from operators."""
