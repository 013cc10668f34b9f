"""The bench can fail: each fault is planted in generated Verilog, and must be caught."""

import pytest
from support.cases import mostly_slow
from support.faults import FAULTS, register

from svmgen.sim import verify


def check(core, simulator):
    return verify(core, simulator=simulator, samples=20, random_cycles=200)


def test_the_core_passes_without_a_fault(core, icarus):
    assert check(core, icarus).passed


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 3))
def test_a_planted_fault_is_caught(name, core, edit, icarus):
    edit(*FAULTS[name])
    result = check(core, icarus)
    assert not result.passed
    failed = {each.name for each in result.checks if each.mismatches}
    assert failed & {"corners", "random"}
    if FAULTS[name][0].startswith(("adder", "multiplier")):
        assert FAULTS[name][0] in failed


@pytest.mark.parametrize(
    ("module", "name", "signal"), [("", "score", "score"), ("lane_feature", "weights", "weight 0")]
)
def test_an_x_that_survives_reset_is_caught(module, name, signal, core, edit, icarus):
    edit(module, register(name, reset=None))
    first = check(core, icarus).checks[0].mismatches[0]
    assert (first.cycle, first.signal, set(first.actual)) == (0, signal, {"X"})
