"""Cores with a guard verify and prove, and a fault in the guard does neither."""

import pytest
from support.cases import mostly_slow
from support.cores import GUARDED, label, random_guarded

from svmgen.hdl import generate
from svmgen.sim import prove, verify

DESIGNS = {"parallel": GUARDED[0], "folded": GUARDED[1]}
# By name: the design, the module, the text to replace, and what replaces it.
FAULTS = {
    "no limit upward": ("parallel", "guard", "negative ? at_bottom : at_top", "negative & at_bottom"),
    "no limit downward": ("folded", "guard", "negative ? at_bottom : at_top", "~ negative & at_top"),
    "a limit stops both sides": ("parallel", "guard", "negative ? at_bottom : at_top", "at_bottom | at_top"),
    "only steps count": ("parallel", "guard", "returning | stepping", "stepping"),
    "predictions count": ("folded", "guard", "training & opposed", "opposed"),
    "a light class counts as a heavy one": ("folded", "guard", "passing_3 | at_4", "passing_3 | at_4 | at_1"),
    "a label passes zero without a step": ("parallel", "guard", "lean_2_n & at_zero_n", "lean_2_n"),
}


def check(folder, simulator):
    return verify(folder, simulator=simulator, samples=10, random_cycles=300)


@pytest.mark.parametrize(
    "design", [*GUARDED[:2], *mostly_slow([*GUARDED[2:], *map(random_guarded, range(20))], 100)], ids=label
)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    result = check(folder, icarus)
    assert [str(mismatch) for each in result.checks for mismatch in each.mismatches] == []
    assert result.missed == ()
    assert result.coverage["guard_stops_positive"] > 0
    assert [block for block in prove(folder).blocks if block.status != "proved"] == []


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 4))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    folder = edited(*FAULTS[name])
    assert {each.name for each in check(folder, icarus).checks if each.mismatches} & {"corners", "random"}
    assert "differs" in {block.status for block in prove(folder).blocks}
