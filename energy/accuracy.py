"""How far each model was from transistor-level SPICE, on the netlists that were not used to fit it.

These are the least and the greatest error in the table of docs/results/models.md, rounded outward.
The slow tests hold them to SPICE.
"""

EQUATION_ERRORS = (-0.90, -0.11)
ACTIVITY_ERRORS = (-0.10, 0.06)
