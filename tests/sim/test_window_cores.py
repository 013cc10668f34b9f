"""Window cores verify, prove and lint, and with a fault in their filters or their handshakes they do not."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import label
from support.faults import assert_caught_and_refuted, assert_lints, assert_proves, assert_verifies, drives, feeds, reads
from support.windows import EACH_KIND, random_window, window_core

from svmgen.energy import count_netlist
from svmgen.hdl import generate

DESIGNS = {
    "plain": window_core(EACH_KIND, serial=True, clock_gate=True),
    "bus": window_core(EACH_KIND[:2], samples=4, bus="apb", counter_bits=2),
}
FAULTS = {
    "a window keeps what the last one left": ("plain", "window", reads("position", "position | 3'h4")),
    "a sum loses its top bit": ("plain", "window", drives("total3", "@ & 8'h7f")),
    "a Haar band never subtracts": ("plain", "window", feeds("haar2_block_adder", negate="1'h0")),
    "a channel takes another's turn": ("plain", "window", reads("turn", "{ turn[0], turn[1] }")),
    "a request overtakes a window": ("plain", "control_window", drives("closed", "1'h0")),
    "a header keeps the sensor's samples": ("bus", "control_window", reads("in_abort", "1'h0")),
    "the sensor passes an open sample": ("bus", "bus_samples", drives("occupied", "working")),
}


@pytest.mark.parametrize("design", mostly_slow([DESIGNS["plain"], *map(random_window, range(40))], 100), ids=label)
def test_the_core_verifies_proves_and_lints(design, tmp_path, icarus, verilator, program):
    program("yosys")
    folder = generate(design, tmp_path)
    assert_lints(folder)
    assert_verifies(folder, icarus)
    assert_proves(folder)


@pytest.mark.slow
@pytest.mark.parametrize("kind", DESIGNS)
def test_rings_may_start_with_any_value(kind, generated, verilator):
    assert_verifies(generated(kind), verilator)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 7))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus)


def test_channels_share_adders_and_unread_features_are_not_built(tmp_path):
    def counted(name, design):
        blocks = count_netlist(generate(design, tmp_path / name)).blocks
        [own] = (block for block in blocks if block.name == "window filters and sums")
        return own.n_fa + own.n_ha, own.n_ff

    both = window_core(EACH_KIND[3:5], serial=True)
    (adders, flip_flops), alone = counted("both", both), counted("one", replace(both, feature_bits=(6, 0)))
    # A channel's sample, its mean with one bit of fraction, and its sum over eight samples.
    assert (adders, flip_flops - (5 + 6 + 8)) == alone
