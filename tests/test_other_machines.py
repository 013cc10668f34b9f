"""What differs from this machine: limits, a missing home folder, and the versions of tools."""

import os
import subprocess
import sys

import pytest
from support.cores import SAVING

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.spec import Design


def test_generate_gives_the_same_verilog_in_4_gb_and_without_a_home(tmp_path):
    (tmp_path / "a file").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    command = [sys.executable, "-m", "svmgen.cli", "generate", "--dim=3", "--bx=4", "--bf=4", "--bw=8", "-o", "limited"]
    limited = ["bash", "-c", 'ulimit -v 4000000 && exec "$@"', "bash", *command]
    subprocess.run(limited, cwd=tmp_path, env=environment | {"HOME": str(tmp_path / "a file/home")}, check=True)
    usual = generate(Design(dim=3, bx=4, bf=4, bw=8), tmp_path / "usual")
    assert (tmp_path / "limited/svm_sgd.v").read_bytes() == usual.verilog.read_bytes()


@pytest.mark.parametrize(("warning", "proves"), [("Latch inferred for signal `\\passing'", True), ("Another", False)])
def test_a_yosys_that_warns_of_latches_proves_a_gated_core(warning, proves, program, tmp_path, monkeypatch):
    (tmp_path / "warning").write_text(f"Warning: {warning}\n")
    (stand_in := tmp_path / "yosys").write_text(
        '#!/bin/sh\n[ "$1" = -V ] || cat "${0%/*}/warning"\nexec "$REAL" "$@"\n'
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("REAL", str(program("yosys")))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert prove(generate(SAVING[0], tmp_path / "core")).proved == proves


def test_a_bad_choice_is_one_plain_sentence(refused):
    assert refused("bounds", "--metric", "best").endswith(
        "'--metric': 'best' is not one of 'auto', 'error', 'balanced'."
    )
