"""The RISC-V example: compiled C on PicoRV32 drives a generated core, and the golden model checks it."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import riscv
from riscv import demo

from svmgen.flow.rival import instructions
from svmgen.spec import SvmgenError


@pytest.fixture(autouse=True)
def _tools(program, verilator):
    program(demo.GCC)


@pytest.mark.parametrize(
    "system", [demo.SYSTEMS[0], pytest.param(demo.SYSTEMS[1], marks=pytest.mark.slow)], ids=["apb", "axi-lite"]
)
def test_the_core_learns_from_the_programs_samples(system, monkeypatch, capsys):
    records, published, check_record = [], [], demo.check_record
    monkeypatch.setattr(demo, "SYSTEMS", [system])
    monkeypatch.setattr(riscv, "publish", lambda *arguments, tools: published.extend(arguments))
    monkeypatch.setattr(demo, "check_record", lambda *given: records.append(given) or check_record(*given))
    riscv.main(["cycles"])
    printed = capsys.readouterr().out
    before, after = map(int, re.findall(r"adapting, (\d+) of 100", printed))
    assert after < before / 2
    assert "by 100 interrupts" in printed
    assert (len(records), published[-1].count(system.title)) == (2, 8)

    # The check sees a change in any one number, but for the counts of cycles and a feature's last unit.
    record, model, values, labels = records[0]
    result = 2 + model.design.classifiers
    first_result = values.size + 1
    last_weight = first_result + (demo.TESTS + demo.LESSONS) * result + 1 + model.design.weight_count
    alarms = last_weight + demo.TESTS * result + 3
    places = {0: "features", first_result + 2: "predicting in the core", last_weight: "weights in the core"}
    for place, what in (places | {alarms: "counts of interrupts", len(record) - 1: "weights in C"}).items():
        with pytest.raises(SvmgenError, match=what):
            check_record(record + 2 * (np.arange(len(record)) == place), model, values, labels)


@pytest.mark.parametrize("script", [demo, riscv], ids=["example", "benchmark"])
def test_a_missing_compiler_gives_one_sentence(script, tmp_path):
    done = subprocess.run(
        [sys.executable, script.__file__], env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "install gcc-riscv64-unknown-elf" in done.stderr


def test_the_estimate_is_near_the_instructions_that_the_c_version_retires(tmp_path):
    riscv.build_system(tmp_path)
    for design in map(riscv.held_out, riscv.SEEDS[:4]):
        counted = riscv.count(tmp_path, design)[:2]
        assert instructions(design)[: len(counted)] == pytest.approx(counted, rel=0.15)
