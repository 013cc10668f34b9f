"""Kernel cores verify and prove, and with a fault in the front end do neither."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import FOLDED_KERNEL, FROZEN_KERNEL, SMALL_KERNEL, label, random_kernel, with_kernel
from support.faults import assert_caught_and_refuted, assert_proves, assert_verifies, drives, feeds, reads, register

from svmgen.hdl import generate
from svmgen.model.golden.front_end import squared_distances
from svmgen.sim.coverage import points, unreachable

BEHAVIOURAL = replace(SMALL_KERNEL, arith="behavioral")
DESIGNS = {
    "folded": replace(FOLDED_KERNEL, arith="behavioral"),
    "axi": replace(FOLDED_KERNEL, arith="behavioral", bus="axi", bus_width=8, bw=33),
    "parallel": BEHAVIOURAL,
    "frozen": FROZEN_KERNEL,
}
OTHERS = [
    SMALL_KERNEL,
    FOLDED_KERNEL,
    replace(BEHAVIOURAL, bus="axi", classes=3, restore=True, clock_gate=True),
    replace(SMALL_KERNEL, arith="carry-save", decay="step", classes=3, restore=True, clock_gate=True),
    with_kernel(replace(SMALL_KERNEL, kernel=None, dim=1, bw=2, lanes=1), 1, 4, 2, 3, 5),
    replace(FROZEN_KERNEL, reset_weights=(0, 0, 0, 0, -9)),
    with_kernel(SMALL_KERNEL, 2, 3, 40, 3, 5),  # every distance takes the first value
]
_LARGEST = "6'h2a"  # 3·15² / 2^4
_CENTRE = sum((2 * each % 16) << (4 * place) for place, each in enumerate(SMALL_KERNEL.kernel.centres[6:9]))
_FRONT, _PORT = "core_kernel", "control_centre_access"
# By name: the design, the module, and the fault.
FAULTS = {
    "a distance past the table wraps": ("frozen", "table_5", reads("index", "@ & 5'h0f")),
    "a wrong square": ("frozen", "distances", reads("x", "{@[11:2], @[1] | @[0], @[0]}")),
    "the first value is wrong": ("parallel", "table_5", drives("value", "index == 5'h00 ? 4'h6 : @")),
    "the last value is wrong": ("parallel", "table_5", drives("value", "@ == 4'h0 ? 4'h1 : @")),
    "wrong only on a centre": ("parallel", "distances", drives("distance2", f"x == 12'd{_CENTRE} ? 9'h010 : @")),
    "the label skips the front end": ("parallel", "", feeds("learner", y="y")),
    "wrong only at the largest distance": ("folded", "table_6", drives("value", f"index == {_LARGEST} ? 4'h1 : @")),
    "the last distance is not cleared": ("folded", _FRONT, feeds("squares", start="distance")),
    "a spare lane counts": ("folded", _FRONT, feeds("sample_memory", write_data="x")),
    "a wrong centre after reset": ("folded", "rom_centres", drives("data", "address == 3'd6 ? 6'h0 : @")),
    "a write past the last feature lands": ("folded", _PORT, drives("centres_write", "state == WRITE")),
    "a restore leaves the centres": (
        "folded",
        "control_centre_sequencer",
        register("clearing", value="state == CLEAR"),
    ),
    "a sample overtakes a write": ("folded", _PORT, drives("accessing", "next_weight_busy")),
    "a coordinate waits for a second word": ("axi", "bus_registers", drives("weight_value", "{@[32], low_word}")),
}
EFFORT = {"samples": 5, "random_cycles": 100}


@pytest.mark.parametrize(
    "design",
    mostly_slow([*DESIGNS.values(), *OTHERS, *map(random_kernel, range(16))], 100),
    ids=label,
)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    assert_verifies(folder, icarus, **EFFORT)
    assert_proves(folder)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 100))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus, **EFFORT)


def test_an_ordinary_kernel_leaves_no_point_of_the_learner_undecided():
    linear = set(points(SMALL_KERNEL.linear)) - unreachable(SMALL_KERNEL.linear)
    assert linear <= set(points(SMALL_KERNEL))
    assert unreachable(SMALL_KERNEL) == {"most_negative_operands", "most_negative_feature_negated"}


def test_the_ends_of_the_table_by_brute_force():
    samples, seen = np.array(list(itertools.product(range(-8, 8), repeat=3))), set()
    for shift, entries in itertools.product((5, 6, 7), (3, 4, 5, 8)):
        design = replace(FROZEN_KERNEL, kernel=with_kernel(SMALL_KERNEL, 4, 3, shift, 4, entries).kernel)
        largest = squared_distances(design, samples).max() >> shift
        expected = {"table_last_entry": largest < entries - 1, "beyond_table": largest < entries}
        assert unreachable(design) == {name for name in expected if expected[name]}
        seen.add(len(unreachable(design)))
    assert seen == {0, 1, 2}
