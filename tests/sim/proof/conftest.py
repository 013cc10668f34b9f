import pytest

from svmgen.sim.proof import syntax


@pytest.fixture
def without_trial(monkeypatch):
    """Spares a process for each of the many small texts that a test reads."""
    monkeypatch.setattr(syntax, "_parse_on_trial", lambda text, packages: None)
