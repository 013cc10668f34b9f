"""Cores with the options for the field: they verify and prove, and a fault in each option does neither."""

import pytest
from support.cases import mostly_slow
from support.cores import FIELD, GUARDED, label, random_field_options, random_guarded
from support.faults import drives, feeds, reads, register

from svmgen.hdl import generate
from svmgen.sim import prove, verify

DESIGNS = {"parallel": FIELD[0], "axi": FIELD[1], "folded": FIELD[2]}
DESIGNS |= {"guarded": GUARDED[0], "guarded folded": GUARDED[1]}
# By name: the design, the module, and a fault, or else the text to replace and what replaces it.
FAULTS = {
    "steps outside the margin": ("parallel", "lane_feature", register("weights", enable="load | learning")),
    "memory is written without a step": ("axi", "core", feeds("weights_memory", write="@ | sweep.updating")),
    "class weight misses a bit": ("parallel", "update_feature", "weighting ? feature[2] : feature[0]", "feature[0]"),
    "the wrong label is weighted": ("axi", "core", "bit0 = label == 2'h2", "bit0 = label == 2'h1"),
    "label 3 has a class weight": ("folded", "", "label1 = label == 2'h1", "label1 = label[0]"),
    "large step escapes the clamp": ("parallel", "lane_bias", "update_result[7] ^ update_result[6]", "1'h0"),
    "gamma_shift has no limit": ("parallel", "", "? gamma_shift : 2'h2", "? gamma_shift : 2'h3"),
    "gamma_shift of the first word": (
        "folded",
        "",
        register("sample_gamma_shift", enable="sweep.taking & ~sweep.in_last"),
    ),
    "gamma_shift of the last beat": ("axi", "bus_receiver", "(header) gamma_shift", "(ending) gamma_shift"),
    "restore misses the bias": ("parallel", "lane_bias", register("weights", reset="rst")),
    "load wins over restore": ("parallel", "lane_bias", register("weights", reset="rst | (restore & ~load)")),
    "restore clears the flag": ("parallel", "", "if (rst) saturated", "if (rst | restore) saturated"),
    "sample overtakes a restore": ("folded", "control_access", drives("accessing", "@ & state != RESTORE")),
    "restore needs no request": ("folded", "control_access", "(requested & weight_restore)", "(idle & weight_restore)"),
    "writing 0 restores": ("axi", "bus_registers", reads("host_data", "@ | host_address == 6'h0d")),
}
GUARD_FAULTS = {
    "no limit upward": ("guarded", "guard", "negative ? at_bottom : at_top", "negative & at_bottom"),
    "no limit downward": ("guarded folded", "guard", "negative ? at_bottom : at_top", "~ negative & at_top"),
    "a limit stops both sides": ("guarded", "guard", "negative ? at_bottom : at_top", "at_bottom | at_top"),
    "only steps count": ("guarded", "guard", "returning | stepping", "stepping"),
    "predictions count": ("guarded folded", "guard", "training & opposed", "opposed"),
    "a light class counts as a heavy one": ("guarded folded", "guard", "passing_3 | at_4", "passing_3 | at_4 | at_1"),
    "a label passes zero without a step": ("guarded", "guard", "lean_2_n & at_zero_n", "lean_2_n"),
}


def check(folder, simulator):
    return verify(folder, simulator=simulator, samples=10, random_cycles=300)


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
    result = check(folder, icarus)
    assert [str(mismatch) for each in result.checks for mismatch in each.mismatches] == []
    assert result.missed == ()
    assert not design.guard or result.coverage["guard_stops_positive"] > 0
    assert [block for block in prove(folder).blocks if block.status != "proved"] == []


@pytest.mark.parametrize("name", [*mostly_slow(FAULTS, 8), *mostly_slow(GUARD_FAULTS, 4)])
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    folder = edited(*(FAULTS | GUARD_FAULTS)[name])
    assert {each.name for each in check(folder, icarus).checks if each.mismatches} & {"corners", "random"}
    assert "differs" in {block.status for block in prove(folder).blocks}
