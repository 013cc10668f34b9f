"""Building a core in a simulator, and running its bench there."""
