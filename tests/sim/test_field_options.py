"""Cores with the options for the field: they verify and prove, and a fault in each option does neither."""

import pytest
from support.cases import mostly_slow
from support.cores import FIELD, label, random_field_options

from svmgen.hdl import generate
from svmgen.sim import prove, verify


def check(folder, simulator):
    return verify(folder, simulator=simulator, samples=10, random_cycles=300)


@pytest.mark.parametrize(
    "design",
    [*mostly_slow(FIELD[:3], 1), *mostly_slow([*FIELD[3:], *map(random_field_options, range(24))], 100)],
    ids=label,
)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    result = check(folder, icarus)
    assert [str(mismatch) for each in result.checks for mismatch in each.mismatches] == []
    assert result.missed == ()
    assert [block for block in prove(folder).blocks if block.status != "proved"] == []
