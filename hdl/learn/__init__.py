"""The parts that learn: the score, the margin, the update and the storage of each weight."""
