"""The bench can fail: each fault is planted in generated Verilog, and must be caught."""

import pytest
from support.cases import mostly_slow
from support.faults import FAULTS, WITHOUT_DATA, assert_caught, assert_verifies, brief_run, register


def test_the_core_passes_without_a_fault(core, icarus):
    assert_verifies(core, icarus, samples=20)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 3))
def test_a_planted_fault_is_caught(name, core, edit, icarus):
    edit(*FAULTS[name])
    failed = assert_caught(core, icarus, by=WITHOUT_DATA, samples=20)
    if FAULTS[name][0].startswith(("adder", "multiplier")):
        assert FAULTS[name][0] in failed


@pytest.mark.parametrize(
    ("module", "name", "signal"), [("", "score", "score"), ("lane_feature", "weights", "weight 0")]
)
def test_an_x_that_survives_reset_is_caught(module, name, signal, core, edit, icarus):
    edit(module, register(name, reset=None))
    first = brief_run(core, icarus, samples=20).checks[0].mismatches[0]
    assert (first.cycle, first.signal, set(first.actual)) == (0, signal, {"X"})
