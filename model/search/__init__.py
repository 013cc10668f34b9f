"""Choosing a design for a data set: one kind of candidate, one evaluator, and the strategies that search with them.

Labels and predictions are class numbers throughout. Test rows are read only by `choice` and `held_out`, for a design
that is already chosen, and by an imported model, which predicts them for those two.
"""
