"""Choosing a design for a data set: one kind of candidate, one evaluator, and the strategies that search with them.

Labels and predictions are class numbers throughout. Test rows only judge a design that is already chosen.
"""
