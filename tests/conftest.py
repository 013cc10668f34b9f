import functools
import json
import os
import shutil
from pathlib import Path

# Tests run side by side, and BLAS threads that share a core are many times slower than one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from support.cores import SMALL
from support.faults import edit_module
from support.interface import missing_keys, released

from svmgen.cli import main
from svmgen.hdl import generate
from svmgen.spec import DesignFolder
from svmgen.util import tools

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SVMGEN_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"Skips are not allowed here. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def program():
    def find(name):
        return tools.find(name) or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def icarus(program):
    program("iverilog")
    return "icarus"


@pytest.fixture(scope="session")
def verilator():
    version = tools.version("verilator", "--version")
    if not version or float(version) < 5.036:
        pytest.skip("Verilator 5.036 or later is not installed")
    return "verilator"


def finder(setting):
    def find(name):
        folder = os.environ.get(setting)
        if not folder or not Path(folder, name).is_file():
            pytest.skip(f"{name} is not in the folder that {setting} names")
        return Path(folder, name)

    return find


@pytest.fixture(scope="session")
def public_data():
    return finder("SVMGEN_DATA")


@pytest.fixture(scope="session")
def freepdk45():
    return finder("SVMGEN_TECH")


@pytest.fixture(scope="session")
def cards(freepdk45, program):
    program("ngspice")
    return [freepdk45(f"nom/{kind}MOS_VTG.inc") for kind in "NP"]


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    return generate(SMALL, tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def core(pristine, tmp_path):
    """A small design folder that the test may change, in a path with spaces."""
    return DesignFolder.open(shutil.copytree(pristine, tmp_path / "my core"))


@pytest.fixture(scope="module")
def generated(request, tmp_path_factory):
    """Gives the folder of one of the test module's DESIGNS, by name. Each is generated once."""
    return functools.cache(lambda kind: generate(request.module.DESIGNS[kind], tmp_path_factory.mktemp("core")))


@pytest.fixture
def edited(generated, tmp_path):
    """Gives a copy of such a folder, with the change that `edit_module` makes, if one is given."""

    def edit(kind, *change):
        folder = DesignFolder.open(shutil.copytree(generated(kind), tmp_path / "core"))
        if change:
            edit_module(folder, *change)
        return folder

    return edit


@pytest.fixture
def edit(core):
    return functools.partial(edit_module, core)


@pytest.fixture
def svmgen(capsys):
    """Run the command line, and return its exit status, output and error output."""

    def run(*arguments):
        capsys.readouterr()
        status = main([os.fspath(each) if isinstance(each, os.PathLike) else str(each) for each in arguments])
        output, errors = capsys.readouterr()
        if output and "--json" in arguments:  # so every such run, of whatever kind of core, guards the released keys
            for keys in released("json").values():
                assert missing_keys(keys.get(arguments[0], {}), json.loads(output)) == []
        return status, output, errors

    return run


@pytest.fixture
def refused(svmgen):
    """Run the command line on bad input, and return its one sentence."""

    def run(*arguments):
        status, output, errors = svmgen(*arguments)
        assert (status, output) == (2, "")
        [message] = [line for line in errors.splitlines() if line.startswith("Error: ")]
        assert errors.endswith(message + "\n")
        return message

    return run
