"""A core with one multiplier, past which the weights turn in shift registers."""
