"""For each interface, the port values that carry a transaction and its answer. They are read from the spec alone."""
