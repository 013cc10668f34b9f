"""Cores with clock gates, or with features of their own bits: they verify and prove, and with a fault do neither."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import GATED_FROZEN, SAVING, label, random_saving_options
from support.faults import assert_caught, assert_proves, assert_verifies, drives, edit_module, feeds, reads, register

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.sim.runner import build
from svmgen.spec import Design

DESIGNS = {"parallel": SAVING[0], "folded": SAVING[5]}
# Each has several copies of its label.
WIDE = [
    replace(SAVING[0], dim=18, bx=7, feature_bits=(*[0] * 8, *[7] * 8, 2, 0)),
    replace(SAVING[0], dim=9, bx=12, decay="always", class_weights=(1, 2), feature_bits=None),
]
_LATCH, _AND = "if (!clk) passing = enable | scan_enable;", "clk & passing"
# By name: the design, the module, and the fault.
FAULTS = {
    "gate without its latch": ("parallel", "clock_gate", _AND, "clk & (enable | scan_enable)"),
    "gate is always open": ("parallel", "clock_gate", "= enable | scan_enable", "= enable | ~scan_enable"),
    "gate ignores scan_enable": ("parallel", "clock_gate", "enable | scan_enable", "enable"),
    "latch on the wrong phase": ("parallel", "clock_gate", "!clk", "clk"),
    "one gate is not opened by scan": ("parallel", "lane_bias", feeds("weights_gate", scan_enable="1'h0")),
    "wrong enable": ("parallel", "", feeds("features_gate", enable="in_valid & train")),
    "reset does not open a gate": ("parallel", "", feeds("lanes_gate", enable="@ & ~rst")),
    "weight on the free clock": ("parallel", "lane_bias", register("weights", clock="posedge clk")),
    "lanes pass their shared gate by": ("parallel", "", feeds("lanes", clk="clk")),
    "result on the features' clock": ("parallel", "", register("result", clock="posedge features_gate.gated_clk")),
    "a load stops the other updates": ("parallel", "", feeds("lanes", stepping="~load")),
    "high bits wrap at the limit": ("parallel", "update_feature", drives("written", "overflow & ~load ? ~weight : @")),
    "an unread bit is read": ("parallel", "", reads("x", "{@[13], @[13:0]}")),
    "a dropped feature counts": ("folded", "", feeds("features_memory", write_data="@ | {2'h0, x[2], 2'h0}")),
    "a dropped weight is written": ("folded", "control_access", register("is_weight", value="@ | index == 3'h2")),
}
# Right on paper, but each could glitch or race in a chip or a simulator.
HAZARDS = {
    "clock by two paths": ("clock_gate", _AND, "clk ^ (clk & ~passing)"),
    "enable reaches the output": ("clock_gate", _AND, "clk & (passing & enable | passing & ~enable)"),
    "late clock": (
        "clock_gate",
        f"assign gated_clk = {_AND};",
        "reg late; always @* if (clk) late <= passing; else late <= 1'h0; assign gated_clk = late;",
    ),
    "gated clock as data": ("", ".enable(in_valid)", ".enable(in_valid | result_gated_clk & ~result_gated_clk)"),
    "latch outside the gate": ("margin", ");\n", ");\n  reg held; always @* if (negative) held = total[0];\n"),
}
EFFORT = {"random_cycles": 300}


def is_refused(proof):
    """For what it is, and not because the solver ran out of time."""
    return proof.status == "not proved" and not any("did not finish" in block.reason for block in proof.blocks)


@pytest.mark.parametrize(
    "design", mostly_slow([*SAVING, GATED_FROZEN, *WIDE, *map(random_saving_options, range(18))], 100), ids=label
)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    assert_verifies(folder, icarus, **EFFORT)
    assert_proves(folder)


@pytest.mark.slow
@pytest.mark.parametrize("design", SAVING[:3], ids=label)
def test_gated_clocks_do_not_race_in_verilator(design, tmp_path, verilator, monkeypatch):
    monkeypatch.setattr(build, "FLAT_ADDERS", 0)  # so that the ripple core is built in parts, like a large one
    assert_verifies(generate(design, tmp_path), verilator, **EFFORT)


def test_a_core_too_small_for_any_gate_still_verifies(tmp_path, icarus):
    design = Design(dim=1, bx=1, bf=1, bw=1, clock_gate=True)
    result = assert_verifies(generate(design, tmp_path), icarus, **EFFORT)
    assert "scan_opens_gates" in result.unreachable


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 7))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    folder = edited(*FAULTS[name])
    assert_caught(folder, icarus, **EFFORT)
    proof = prove(folder)
    assert is_refused(proof) if name == "gate without its latch" else proof.status == "differs"


@pytest.mark.parametrize("name", mostly_slow(HAZARDS, 3))
def test_a_hazard_on_a_clock_is_not_proved(name, edited, program):
    program("yosys")
    assert is_refused(prove(edited("parallel", *HAZARDS[name])))


def test_a_rewritten_gate_proves(edited, program):
    program("yosys")
    latch = "always @(clk or enable or scan_enable) if (clk == 1'b0) passing <= scan_enable ? 1'b1 : enable;"
    folder = edited("parallel", "clock_gate", f"always @*\n    {_LATCH}", latch)
    edit_module(folder, "clock_gate", _AND, "~(~passing | ~clk)")
    assert prove(folder).proved


def test_whole_features_build_the_core_that_has_no_feature_bits(tmp_path):
    whole = replace(SAVING[2], feature_bits=(3,) * 5)
    first, second = (generate(each, tmp_path / name) for name, each in (("a", whole), ("b", SAVING[2])))
    assert first.verilog.read_text().partition("module ")[2] == second.verilog.read_text().partition("module ")[2]
