"""Serial cores verify and prove, and with a fault in their rings or their clock they do neither."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, SMALL_KERNEL, label, random_serial, with_reset_weights
from support.faults import (
    assert_caught_and_refuted,
    assert_lints,
    assert_proves,
    assert_verifies,
    drives,
    feeds,
    reads,
    register,
)

from svmgen.energy import count_netlist
from svmgen.hdl import generate
from svmgen.spec import Design, InputError

_GUARDED = replace(SMALL, serial=True, classes=3, decay="step", guard=2, clock_gate=True, arith="carry-save")
DESIGNS = {
    "gated": with_reset_weights(_GUARDED),
    "split": Design(dim=33, bx=2, bf=2, bw=4, gamma=2**-2, serial=True, feature_bits=(2, 0, 1) * 11),
    "bus": replace(SMALL, serial=True, bus="apb", counter_bits=2, clock_gate=True),
}
FAULTS = {
    "the bias keeps its sign": ("gated", "", feeds("lane", negative="negative")),
    "the leans stop short of a whole turn": ("gated", "", reads("leans_moving", "@ & ~walk_last_row")),
    "a ring turns without a step": ("gated", "", reads("storing", "walk_updating")),
    "the clock stops before a read ends": ("gated", "", reads("awake", "@ & ~read_valid")),
    "a dropped feature is taken": ("split", "", feeds("features0", shifting="@ | walk_taking")),
    "a write lands on every weight": ("split", "control_sequencer", drives("replacing", "accessing & write")),
    "a request forgets its place": ("split", "control_sequencer", register("wanted", value="4'h0")),
    "the clock stops before the result is noted": ("bus", "", feeds("root_gate", enable="active | rst")),
}


@pytest.mark.parametrize("design", mostly_slow([DESIGNS["split"], *map(random_serial, range(40))], 100), ids=label)
def test_the_core_verifies_and_proves(design, tmp_path, icarus, program):
    program("yosys")
    folder = generate(design, tmp_path)
    assert_verifies(folder, icarus)
    assert_proves(folder)


@pytest.mark.slow
@pytest.mark.parametrize("kind", DESIGNS)
def test_rings_may_start_with_any_value(kind, generated, verilator):
    assert_verifies(generated(kind), verilator)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 4))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus)


def test_only_the_features_that_are_read_have_flip_flops(generated):
    [rings] = (block for block in count_netlist(generated("split")).blocks if block.name == "shift registers")
    assert rings.n_ff == (22 + 1) * 4 + 22 * 2


def test_a_request_turns_only_its_own_ring():
    clocks = [replace(SMALL, dim=dim, serial=True).interface.timing.weight_access for dim in (4, 23, 24, 4096)]
    assert clocks == [6, 25, 17, 17]


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        (replace(SMALL, lanes=2), "has one multiplier"),
        (replace(SMALL, lanes=1, pipeline=1), "cannot be pipelined"),
        (replace(with_reset_weights(SMALL), frozen=True), "leave out --frozen"),
        (SMALL_KERNEL, "cannot have a kernel"),
    ],
)
def test_what_a_serial_core_cannot_be_is_refused(design, reason):
    with pytest.raises(InputError, match=reason):
        replace(design, serial=True)


@pytest.mark.parametrize("design", mostly_slow([*map(random_serial, range(40))], 10), ids=label)
def test_the_core_lints_silently(design, tmp_path, verilator):
    assert_lints(generate(design, tmp_path))
