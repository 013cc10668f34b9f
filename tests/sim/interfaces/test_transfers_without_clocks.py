"""What a transfer of no clocks expects is compared by the hand-over testbench, and refused by the cocotb bench."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.cores import SMALL
from support.faults import drives, edit_module

from svmgen.flow import generate_core
from svmgen.sim.interfaces import host_of
from svmgen.sim.interfaces.base import Transfer
from svmgen.sim.runner.bench import Bench
from svmgen.util import tools


def with_delayed(condition, fault):
    """The fault may read `delayed`, which is the condition as it was a clock earlier."""

    def plant(body):
        declared = fault(body).replace(");\n", ");\n  reg delayed = 0;\n", 1)
        return f"{declared}  always @(posedge clk) delayed <= ({condition}) === 1'b1;\n"

    return plant


_FEATURES_WRITTEN = "psel & penable & pready & pwrite & paddr == 'h44"
# By name: the options of the core, a fault of its top module, and what the testbench says.
FAULTS = {
    "a weight reads wrongly": ({}, drives("weights", "@ ^ 40'h100"), "weights 1 is 1, and should be 0"),
    "a result comes a clock late": (
        {"lanes": 2},
        with_delayed("sound_out_valid", drives("out_valid", "@ & delayed")),
        "out_valid is 0, and should be 1",
    ),
    "irq pulses between two words of features": (
        {"dim": 5, "bus": "apb"},
        with_delayed(_FEATURES_WRITTEN, drives("irq", "@ | delayed")),
        "irq is 1, and should be 0",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_handover_testbench_compares_it(name, tmp_path, icarus):
    options, fault, message = FAULTS[name]
    edit_module(generate_core(replace(SMALL, arith="behavioral", **options), tmp_path), "", fault)
    assert tools.run(["iverilog", "-o", "tb.vvp", "svm_sgd.v", "svm_sgd_tb.v"], tmp_path) == (0, "")
    status, printed = tools.run(["vvp", "-n", "tb.vvp"], tmp_path)
    assert status == 1
    assert message in printed


def test_the_cocotb_bench_refuses_it():
    playing = Bench.play(SimpleNamespace(host=host_of(SMALL, 0)), [Transfer(outputs={"out_valid": 1}, clocks=0)])
    with pytest.raises(ValueError, match="only in a clock"):
        asyncio.run(playing)
