"""The cache of compiled loops, as new processes meet it."""

import os
import subprocess
import sys

import pytest

CALLED = "from svmgen.util.jit import inner\n@inner\ndef factor():\n    return {}\n"
CALLER = "from svmgen.util.jit import jit\nfrom .called import factor\n@jit\ndef times(x):\n    return factor() * x\n"
PROGRAM = "import logging; logging.basicConfig(level='INFO'); from loops.caller import times; print(times(7))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "a folder" / "loops").mkdir(parents=True)
    (folder / "caller.py").write_text(CALLER)
    (folder / "called.py").write_text(CALLED.format(6))
    return folder


def run(package, **settings):
    """The result, and whether it said that it was compiling."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": "", "PATH": ""} | settings
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), "Compiling" in done.stderr


def test_only_a_first_run_compiles_unless_the_cache_is_damaged_or_a_called_function_changes(package):
    assert [run(package), run(package)] == [(42, True), (42, False)]
    [entry] = package.glob("__pycache__/*.nbc")
    whole = entry.read_bytes()
    for damaged in whole[: len(whole) // 2], whole[:2000] + bytes(500) + whole[2500:]:
        entry.write_bytes(damaged)
        assert run(package) == (42, True)
    (package / "called.py").write_text(CALLED.format(5))
    assert [run(package), run(package)] == [(35, True), (35, False)]


def test_it_runs_where_no_cache_can_be_written(package):
    (package / "__pycache__").touch()
    nowhere = str(package / "caller.py")
    assert run(package, HOME=nowhere, XDG_CACHE_HOME=nowhere) == (42, True)
