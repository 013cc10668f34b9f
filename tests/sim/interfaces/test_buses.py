"""Every kind of core on every bus, against the golden model."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import ON_BUSES, SMALL, label, random_on_bus

from svmgen.hdl import generate
from svmgen.sim import prove, verify
from svmgen.sim.coverage import points, unreachable


def check(design, directory, simulator, seed=0):
    result = verify(generate(design, directory), simulator=simulator, samples=10, random_cycles=300, seed=seed)
    assert [str(mismatch) for each in result.checks for mismatch in each.mismatches] == []
    assert (result.missed, result.passed) == ((), True)


@pytest.mark.parametrize("design", [*ON_BUSES[:2], *mostly_slow(ON_BUSES[2:], 99)], ids=label)
def test_it_verifies(design, tmp_path, icarus):
    check(design, tmp_path, icarus)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_random_designs_verify(seed, tmp_path, icarus):
    check(random_on_bus(seed), tmp_path, icarus, seed)


@pytest.mark.slow
@pytest.mark.parametrize("design", ON_BUSES[:2], ids=label)
def test_it_verifies_from_random_power_on_values(design, tmp_path, verilator):
    check(design, tmp_path, verilator)


@pytest.mark.parametrize("design", mostly_slow(ON_BUSES[:12], 6), ids=label)
def test_it_proves(design, tmp_path, program):
    program("yosys")
    assert prove(generate(design, tmp_path)).proved


def test_each_mistake_of_a_host_is_a_point_that_must_be_hit():
    def required(design):
        return set(points(design)) - unreachable(design)

    mistakes = {"access_refused", "partial_strobes", "header_in_mid_sample", "features_without_header"}
    for bus in ("apb", "axi-lite"):
        assert mistakes | {"header_bad_label", "irq_masked", "irq_raised"} <= required(replace(SMALL, bus=bus))
    assert {"burst_of_samples", "burst_ends_in_mid_sample"} <= required(replace(SMALL, bus="axi"))
    assert mistakes <= required(ON_BUSES[2])
    assert "header_bad_label" not in points(ON_BUSES[2])
