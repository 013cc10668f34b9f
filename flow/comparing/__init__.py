"""A core beside what software reaches."""
