"""Front ends: the parts ahead of the learner, and the chain that joins them to it."""
