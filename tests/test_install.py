"""The wheel outside the checkout, and the choices that `make` makes on other machines."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_commands_work_from_a_wheel(tmp_path, icarus):
    source, site = tmp_path / "source", tmp_path / "site packages"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "out", "*.egg-info", "__pycache__", "lint"))
    shutil.rmtree(source / "build", ignore_errors=True)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True, capture_output=True
    )
    [wheel] = (source / "dist").iterdir()
    zipfile.ZipFile(wheel).extractall(site)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"svmgen"}
    for package in (site / "svmgen").iterdir():
        files = (path for path in (source / package.name).rglob("*") if path.is_file())
        assert [path for path in files if not (site / "svmgen" / path.relative_to(source)).exists()] == []

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import svmgen.sim; print(svmgen.sim.__file__)").startswith(str(site))
    python("-m", "svmgen.cli", "generate", "--dim=2", "--bx=3", "--bf=3", "--bw=8", "-o", "core")
    assert json.loads(python("-m", "svmgen.cli", "verify", "core", "--sim", icarus, "--json"))["passed"]
    [design] = json.loads(python("-m", "svmgen.cli", "energy", "core", "--activity", "--json"))["designs"]
    assert min(design["n_fa"], design["activity"]["training"]["meop"]["energy_j"]) > 0


@pytest.mark.parametrize(
    ("programs", "status", "message"),
    [
        ({"verilator": "echo Verilator 5.036", "conda": "exit 9"}, 0, "Using Verilator 5.036"),
        ({"verilator": "echo Verilator 5.006", "conda": "mkdir .venv; echo $@"}, 0, "verilator>=5.036"),
        ({"verilator": "echo Verilator 5.006", "iverilog": ""}, 0, "run on Icarus"),
        ({"micromamba": "exit 1", "iverilog": ""}, 0, "run on Icarus"),
        ({}, 2, "No simulator: install micromamba"),
    ],
)
def test_make_picks_the_best_simulator_it_can_get(programs, status, message, tmp_path):
    for name, script in {"python3": "", **programs}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("awk", "rm", "mkdir", "ln"):
        (tmp_path / name).symlink_to(shutil.which(name))
    command = [shutil.which("bash"), ROOT / ".ci/environment"]
    run = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert run.returncode == status
    assert message in run.stdout + run.stderr


@pytest.fixture
def make(tmp_path, program):
    """Runs the Makefile in a path with spaces, where the installed programs only print their arguments."""
    program("make")
    (programs := tmp_path / "my checkout/.venv/bin").mkdir(parents=True)
    for name in ("python", "svmgen"):
        (programs / name).write_text('#!/bin/sh\nIFS="|"; echo "$*"\n')
        (programs / name).chmod(0o755)

    def run(*arguments):
        command = ["make", "--silent", "--file", ROOT / "Makefile", "--old-file", ".venv/installed", *arguments]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=programs.parents[1], env=environment, capture_output=True, text=True)

    return run


def test_make_generates_a_missing_core_before_it_verifies(make):
    generated, verified = make("sim", "OUT=my cores", "DIM=4").stdout.splitlines()
    assert generated == "generate|--dim|4|--bx|5|--bf|6|--bw|10|-o|my cores/core_d4_5_6_10"
    assert verified == "verify|my cores/core_d4_5_6_10"


@pytest.mark.parametrize("given", [[], ["NAME=none"], ["NAME=%"], ["NAME=race gpu"]])
def test_make_bench_lists_every_benchmark_unless_it_is_given_one(given, make):
    run = make("bench", *given)
    assert (run.returncode, run.stdout) == (2, "")
    scripts = [script for script in (ROOT / "bench").glob("*.py") if "    publish(" in script.read_text("utf-8")]
    listed = run.stderr.splitlines()[0].partition("names: ")[2].split()
    assert sorted(listed) == sorted(script.stem.replace("_", "-") for script in scripts)


def test_make_bench_installs_and_checks_only_what_a_benchmark_needs(make):
    assert make("bench", "NAME=field-costs").stdout == "bench/field_costs.py\n"
    installed, checked, measured = make("bench", "NAME=gpu", "ARGS=--help").stdout.splitlines()
    assert installed.endswith("--editable|.[gpu]")
    assert (ROOT / checked.removeprefix("-m|pytest|")).is_file()
    assert measured == "bench/gpu.py|--help"
