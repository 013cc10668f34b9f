"""Verification of a core with a kernel front end, whose learner sees only what some sample makes of the table."""
