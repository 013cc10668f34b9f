"""Cores with the options for the field: they verify and prove, and a fault in each option does neither."""

import pytest
from support.cases import mostly_slow
from support.cores import FIELD, GUARDED, label, random_field_options, random_guarded
from support.faults import (
    WITHOUT_DATA,
    assert_caught_and_refuted,
    assert_proves,
    assert_verifies,
    drives,
    feeds,
    moves,
    reads,
    register,
)

from svmgen.hdl import generate

DESIGNS = {"parallel": FIELD[0], "axi": FIELD[1], "folded": FIELD[2]}
DESIGNS |= {"guarded": GUARDED[0], "guarded folded": GUARDED[1]}
# By name: the design, the module, and the fault.
FAULTS = {
    "steps outside the margin": ("parallel", "lane_feature", reads("stepping", "learning")),
    "memory is written without a step": ("axi", "core", feeds("weights_memory", write="@ | sweep.updating")),
    "class weight misses a bit": ("parallel", "update_feature", reads("feature", "weighting ? {@[0], @[1:0]} : @")),
    "the wrong label is weighted": ("axi", "core", feeds("lanes", weighting="label == 2'h2 ? 2'h0 : @")),
    "label 3 has a class weight": ("folded", "", feeds("lanes", weighting="&label ? 2'h1 : @")),
    "large step escapes the clamp": (
        "parallel",
        "lane_bias",
        register("weights", value="overflow ? update.result[5:0] : @"),
    ),
    "gamma_shift has no limit": ("parallel", "", register("sample_gamma_shift", value="gamma_shift")),
    "gamma_shift of the first word": (
        "folded",
        "",
        register("sample_gamma_shift", enable="sweep.taking & ~sweep.in_last"),
    ),
    "gamma_shift of the last beat": (
        "axi",
        "bus_receiver",
        register("gamma_shift", enable="s_axis_tvalid & s_axis_tready"),
    ),
    "restore misses the bias": ("parallel", "lane_bias", reads("restore", "1'h0")),
    "load wins over restore": ("parallel", "lane_bias", reads("restore", "@ & ~load")),
    "restore clears the flag": ("parallel", "", register("saturated", reset="@ | restore")),
    "sample overtakes a restore": ("folded", "control_access", drives("accessing", "@ & ~restoring")),
    "restore needs no request": ("folded", "control_access", moves("IDLE", "idle & weight_restore ? RESTORE : @")),
    "writing 0 restores": ("axi", "bus_registers", reads("host_data", "weight_restore ? @ | 32'h1 : @")),
}
_OPPOSED = "(negative ? ~lean[6] & |lean[6:4] : lean[6])"
GUARD_FAULTS = {
    "no limit upward": ("guarded", "guard", drives("stepping", "@ | training & in_margin & ~negative")),
    "no limit downward": ("guarded folded", "guard", drives("stepping", "@ | training & in_margin & negative")),
    "a limit stops both sides": ("guarded", "guard", drives("stepping", "@ & lean != 3'h2 & lean != 3'h6")),
    "only steps count": ("guarded", "guard", drives("counting", "stepping")),
    "predictions count": ("guarded folded", "guard", drives("counting", f"@ | {_OPPOSED}")),
    "a light class counts as a heavy one": ("guarded folded", "guard", reads("weighting", "@ == 2'h1 ? 2'h2 : @")),
    "a label passes zero without a step": ("guarded", "guard", drives("counting", "@ | training & negative & ~|lean")),
}
EFFORT = {"random_cycles": 300}


@pytest.mark.parametrize(
    "design",
    [
        *FIELD[:2],
        *mostly_slow([*FIELD[2:], *map(random_field_options, range(16))], 100),
        *GUARDED[:2],
        *mostly_slow([*GUARDED[2:], *map(random_guarded, range(20))], 100),
    ],
    ids=label,
)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    result = assert_verifies(folder, icarus, **EFFORT)
    assert not design.guard or result.coverage["guard_stops_positive"] > 0
    assert_proves(folder)


@pytest.mark.parametrize("name", [*mostly_slow(FAULTS, 8), *mostly_slow(GUARD_FAULTS, 4)])
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*(FAULTS | GUARD_FAULTS)[name]), icarus, by=WITHOUT_DATA, **EFFORT)
