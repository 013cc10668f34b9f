"""Choosing a design for a data set: one kind of candidate, one evaluator, and the strategies that search with them."""
