"""Keeping `make test` short without losing a case."""

import pytest


def mostly_slow(cases, every):
    """The cases as parameters, of which `make test` runs the first and one in so many, and `make test-all` the rest."""
    return [pytest.param(case, marks=[pytest.mark.slow] if number % every else []) for number, case in enumerate(cases)]
