"""Choosing a design for a data set, and the evidence for the choice."""
