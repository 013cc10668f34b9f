"""The activity model on a core's own ports, checked against the golden model."""
