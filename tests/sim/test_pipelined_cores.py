"""Pipelined cores verify and prove, and with a fault in their stages or their overlap they do neither."""

import pytest
from support.cases import mostly_slow
from support.cores import PIPELINED, label, random_pipeline
from support.faults import (
    assert_caught_and_refuted,
    assert_proves,
    assert_verifies,
    drives,
    edit_module,
    feeds,
    moves,
    reads,
    register,
)

from svmgen.hdl import generate
from svmgen.sim import prove

DESIGNS = {"folded": PIPELINED[0], "frozen": PIPELINED[1], "kernel": PIPELINED[3], "classes": PIPELINED[5]}
DESIGNS |= {"gated": PIPELINED[4]}
# By name: the design, the module, and the fault.
FAULTS = {
    "a path skips a stage": ("folded", "pipeline_score", reads("start_stage1", "first ? bias : 5'h00")),
    "the tag comes a clock early": ("folded", "pipeline_score", register("late_tag", value="tag")),
    "a stage on the falling edge": ("folded", "pipeline_score", register("tag_stage1", clock="negedge clk")),
    "a stage holds its value": ("folded", "pipeline_score", register("start_stage1", enable="first")),
    "wrong logic between stages": ("folded", "pipeline_score", reads("first", "1'h1")),
    "an update survives reset": ("folded", "", register("updating_valid2", reset=None)),
    "the next sample overwrites this one": ("folded", "control_sequencer", register("bank", value="1'h0")),
    "the sweep reads the wrong bank": ("folded", "control_sequencer", drives("read_word", "@ ^ 2'h1")),
    "the last word does not wait": ("folded", "control_sequencer", reads("in_ready", "@ | started")),
    "the result before its update": (
        "folded",
        "control_sequencer",
        moves("UPDATE_LAST", "ending_delayed2 ? RESULT : @"),
    ),
    "a sample survives reset": ("frozen", "", register("prediction_valid2", reset=None)),
    "valid skips a stage": ("frozen", "", register("prediction_valid3", value="sample_valid")),
    "the label overtakes its sample": ("kernel", "pipeline_kernel", register("late_tag", value="tag")),
    "the best score is a row late": ("classes", "", register("best", value="accumulator")),
    "the clock stops too soon": ("gated", "core_kernel", feeds("measuring_gate", enable="sweep.fetching")),
}


@pytest.mark.parametrize("design", mostly_slow([*PIPELINED, *map(random_pipeline, range(18))], 100), ids=label)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    assert_verifies(folder, icarus)
    assert_proves(folder)


@pytest.mark.slow
@pytest.mark.parametrize("design", [PIPELINED[4], PIPELINED[8]], ids=label)
def test_stages_without_reset_may_start_with_any_value(design, tmp_path, verilator):
    assert_verifies(generate(design, tmp_path), verilator)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 6))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus)


def test_a_register_that_is_moved_across_logic_still_proves(edited, program):
    program("yosys")
    folder = edited("folded", "pipeline_score", "start_stage1 <= start;", "begin kept <= bias; counts <= first; end")
    edit_module(folder, "pipeline_score", "reg [4:0] start_stage1;", "reg [4:0] kept;\n  reg counts;")
    edit_module(folder, "pipeline_score", ".a(start_stage1)", ".a(counts ? kept : 5'h00)")
    assert prove(folder).proved


def test_one_more_stage_on_every_path_is_not_the_design(edited, program):
    program("yosys")
    folder = edited(
        "folded", "pipeline_score", "late_tag <= tag_stage1;", "begin more <= tag_stage1; late_tag <= more; end"
    )
    edit_module(folder, "pipeline_score", "reg [1:0] tag_stage1;", "reg [1:0] tag_stage1, more;")
    reasons = [block.reason for block in prove(folder).blocks if block.status != "proved"]
    assert reasons == ["A path to late_tag has 3 registers, and should have 2."]


def test_a_module_with_stages_is_not_read_as_wires_outside_its_pipeline(edited, program):
    program("yosys")
    stray = (
        "wire [8:0] unused_product;\n  svm_sgd_multiplier_4x5_staged_score0 stray (.a(x[3:0]), .b(x[4:0]), .clk(clk), "
    )
    folder = edited("folded", "", "  assign ", f"  {stray}.result(unused_product));\n  assign ")
    [block] = prove(folder).blocks
    assert block.status == "not proved"
    assert "is used outside" in block.reason
