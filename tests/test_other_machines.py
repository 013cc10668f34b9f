"""What differs from this machine: limits, a missing home folder, and the versions of tools."""

import os
import re
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cocotb_tools import config as cocotb_config
from packaging.specifiers import SpecifierSet
from support.cores import SAVING
from support.faults import edit_module

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.sim.runner.simulators import CORE_FILE, HARNESS_FILE, PROGRAM_FILE, choose_simulator
from svmgen.spec import Design
from svmgen.util import tools

_WEAR = np.random.default_rng(0).normal(size=(2, 60))
PLAIN = pd.DataFrame({"a": _WEAR[0], "b": _WEAR[1], "state": np.where(_WEAR[0] > 0, "worn", "ok")})


def test_generate_gives_the_same_verilog_in_4_gb_and_without_a_home(tmp_path):
    (tmp_path / "a file").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    command = [sys.executable, "-m", "svmgen.cli", "generate", "--dim=3", "--bx=4", "--bf=4", "--bw=8", "-o", "limited"]
    limited = ["bash", "-c", 'ulimit -v 4000000 && exec "$@"', "bash", *command]
    subprocess.run(limited, cwd=tmp_path, env=environment | {"HOME": str(tmp_path / "a file/home")}, check=True)
    usual = generate(Design(dim=3, bx=4, bf=4, bw=8), tmp_path / "usual")
    assert (tmp_path / "limited/svm_sgd.v").read_bytes() == usual.verilog.read_bytes()


@pytest.fixture(params=["the system's", "current"])
def any_yosys(request, program, tmp_path, monkeypatch):
    program("yosys")
    if request.param == "current":
        current = Path(os.environ.get("SVMGEN_CURRENT_YOSYS") or pytest.skip("SVMGEN_CURRENT_YOSYS names no program"))
        (tmp_path / "yosys").symlink_to(current)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        assert float(re.match(r"Yosys ([\d.]+)", tools.run(["yosys", "-V"], tmp_path)[1])[1]) >= 0.67


@pytest.mark.usefixtures("any_yosys")
def test_an_old_and_a_current_yosys_prove_a_gated_core_and_find_its_fault(tmp_path):
    folder = generate(SAVING[0], tmp_path / "core")
    assert prove(folder).proved
    edit_module(folder, "clock_gate", "enable | scan_enable", "enable")
    assert prove(folder).status == "differs"


def test_any_other_warning_of_yosys_stops_a_proof(program, tmp_path, monkeypatch):
    (stand_in := tmp_path / "yosys").write_text('#!/bin/sh\n[ "$1" = -V ] || echo Warning: Odd\nexec "$REAL" "$@"\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("REAL", str(program("yosys")))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert ["Warning: Odd" in block.reason for block in prove(generate(SAVING[0], tmp_path / "core")).blocks] == [True]


def test_the_verilated_program_finds_cocotb_by_its_rpath(tmp_path, verilator, program, monkeypatch):
    (odd := tmp_path / "it's a $lib #1").symlink_to(cocotb_config.libs_dir)
    monkeypatch.setattr(cocotb_config, "libs_dir", odd)
    (tmp_path / CORE_FILE).write_text("module top(input clk); endmodule\n")
    (tmp_path / HARNESS_FILE).touch()
    status, output = choose_simulator(verilator).compile(
        SimpleNamespace(top="top", repeated_module=None, sweeps=False, waves=False), tmp_path
    )
    assert status == 0, output
    assert f"libcocotbvpi_verilator.so => {odd}/" in tools.run([program("ldd"), PROGRAM_FILE], tmp_path)[1]


def test_python_is_capped_where_cocotb_stops():
    ours, cocotbs = (SpecifierSet(metadata(name)["Requires-Python"]) for name in ("svmgen", "cocotb"))
    versions = [f"3.{minor}" for minor in range(8, 20)]
    assert list(ours.filter(versions)) == ["3.11", "3.12", "3.13", "3.14"]
    assert set(ours.filter(versions)) <= set(cocotbs.filter(versions))


def test_design_says_how_its_three_energies_differ(tmp_path, svmgen, icarus):
    PLAIN.to_csv(tmp_path / "rows.csv", index=False)
    options = ("--frozen", "--rate", 10, "--vdd", 0.9, "--sim", icarus)
    text = " ".join(svmgen("design", tmp_path / "rows.csv", *options, "-o", tmp_path / "core")[1].split())
    assert re.search("flat out at its best voltage.* rougher estimate.* Plan with the table below", text)
    datasheet = (tmp_path / "core/svm_sgd_datasheet.md").read_text()
    assert "'worn'" in datasheet
    assert "&#" not in datasheet


def test_a_terminal_without_unicode_gets_its_result(tmp_path):
    PLAIN.replace("worn", "müde").to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-m", "svmgen.cli", "bounds", "rows.csv", "--samples=200"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (done.returncode, b"m\\xfcde" in done.stdout) == (0, True)


def test_a_bad_choice_is_one_plain_sentence(refused):
    assert refused("bounds", "--metric", "best").endswith(
        "'--metric': 'best' is not one of 'auto', 'error', 'balanced'."
    )
