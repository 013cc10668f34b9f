"""Every legal pair of options is verified and proved together."""

import itertools

import pytest
from support.cores import label
from support.pairwise import COVER, FACTORS, design_of, pairs_of

from svmgen.hdl import generate
from svmgen.sim import prove, verify
from svmgen.spec.options import declared_options


def test_the_cover_has_every_option_and_every_legal_pair():
    options = {each.name for each in declared_options(design_of(**COVER[0]))}
    assert options - FACTORS.keys() == {
        "lanes",
        "serial",
        "frozen",
        "bus_width",
        "rounding_seed",
        "window",
        "tables",
    }  # the first three are the kind, and the tests of window and table cores draw their own options
    values = [[(name, value) for value in choices] for name, choices in FACTORS.items()]
    every = {pair for two in itertools.combinations(values, 2) for pair in itertools.product(*two)}
    missing = every - set().union(*map(pairs_of, COVER))
    not_frozen = {pair for pair in missing if pair[0] != ("kind", "frozen")}
    assert (len(every), len(missing - not_frozen)) == (824, 8)  # a frozen core has no option for learning
    assert not_frozen == {
        (("kind", "serial"), ("kernel", True)),
        (("kind", "serial"), ("pipeline", 2)),
        (("bus", None), ("counter_bits", 2)),
        (("bus", "byte"), ("counter_bits", 2)),
        (("decay", "always"), ("guard", 2)),
        (("kernel", True), ("feature_bits", (2, 0, 3))),
    }


@pytest.mark.parametrize("design", [design_of(**choice) for choice in COVER], ids=label)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    result = verify(folder, simulator=icarus, samples=10, random_cycles=300)
    assert ([str(mismatch) for each in result.checks for mismatch in each.mismatches], result.missed) == ([], ())
    assert [block for block in prove(folder).blocks if block.status != "proved"] == []
