"""A core that only predicts, with its weights built into its adders."""
