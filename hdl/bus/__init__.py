"""A register bank that knows no bus, and an adapter for each bus."""
