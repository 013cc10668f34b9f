"""Table cores verify, prove and lint, and with a fault in a comparator, a tree or a counter they do not."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.faults import (
    assert_caught,
    assert_caught_and_refuted,
    assert_lints,
    assert_proves,
    assert_verifies,
    drives,
    feeds,
    reads,
)
from support.tables import PART, random_tables, table_core

from svmgen.hdl import generate, to_verilog

DESIGNS = {
    "learning": table_core(guard=2, restore=True, clock_gate=True),
    "frozen": table_core(frozen=True, reset_weights=[-16, 4, 15, -5, 9, 4, 0]),
}
FAULTS = {
    "a counter wraps round": ("learning", "update_counter", drives("at_limit", "1'h0")),
    "a counter wraps round at its top": ("learning", "update_counter", drives("at_limit", "@ & down")),
    "a step also moves another counter": ("learning", "counters_class0", reads("addressed", "@ | 3'h1")),
    "a load loses to a step": ("learning", "counters_class0", reads("load", "@ & ~stepping")),
    "the low bits never carry": ("learning", "counters_class0", feeds("table1_step", value="@ & 5'h1e")),
    "two comparisons change places": ("frozen", "lookup", reads("passed", "{passed[3:2], passed[0], passed[1]}")),
    "the bits of the values are shifted": ("frozen", "lookup", drives("found", "@ << 1")),
}


@pytest.mark.parametrize("seed", mostly_slow([*DESIGNS, *range(60)], 13))
def test_the_core_verifies_proves_and_lints(seed, tmp_path, icarus, verilator, program):
    program("yosys")
    folder = generate(DESIGNS.get(seed) or random_tables(seed), tmp_path)
    assert_lints(folder)
    assert_verifies(folder, icarus)
    assert_proves(folder)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 4))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus)


@pytest.mark.parametrize("case", mostly_slow([(n, by) for n in range(4) for by in (1, -1)], 5), ids=str)
def test_a_threshold_that_is_off_by_one_is_caught(case, tmp_path, icarus):
    (number, change), design = case, DESIGNS["frozen"]
    moved = [
        replace(each, threshold=each.threshold + change * (at == number)) for at, each in enumerate(PART.comparisons)
    ]
    folder = generate(design, tmp_path)
    folder.verilog.write_text(to_verilog(replace(design, tables=replace(PART, comparisons=moved))))
    assert_caught(folder, icarus)
