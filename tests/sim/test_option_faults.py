"""The benches of the other kinds of core can fail too."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, with_reset_weights
from support.faults import WITHOUT_DATA, assert_caught, assert_verifies, drives, feeds, moves, reads, register

_BASE = replace(SMALL, dim=5, classes=3, arith="behavioral")
DESIGNS = {
    "classes": replace(_BASE, reset="async"),
    "trained": with_reset_weights(replace(_BASE, classes=2)),
    "folded": with_reset_weights(replace(_BASE, lanes=2)),
    "axi": replace(_BASE, lanes=2, bus="axi"),
    "parallel axi": replace(_BASE, classes=2, bus="axi", bus_width=8),
}

# By name: the design, the module, and the fault.
FAULTS = {
    "a tie goes to the higher class": ("classes", "argmax_greater", drives("result", "@ | a == b")),
    "scores compare unsigned": ("classes", "argmax_greater", drives("result", "a > b")),
    "class 3 loads class 2": ("classes", "", reads("load_class", "@[1] ? 2'h2 : @")),
    "label 3 trains class 2": ("classes", "", reads("y", "@[1] ? 2'h2 : @")),
    "synchronous reset": ("classes", "lane_bias", register("weights", clock="posedge clk")),
    "a trained weight is wrong": ("trained", "", feeds("lanes", reset_values="@ ^ 48'h100")),
    "a lane has its neighbour's weight": ("trained", "tile_2", feeds("high", reset_values="low.reset_values")),
    "spare lane counts": ("folded", "", feeds("features_memory", write_data="x")),
    "label from the first word": ("folded", "", register("label", enable="sweep.taking & ~sweep.in_last")),
    "best of the last sample stays": ("folded", "", register("y_hat", enable="@ & argmax.result")),
    "bias updated with each word": ("folded", "", feeds("biases_memory", write="@ | sweep.updating")),
    "scoring sets the flag": ("folded", "", register("saturated", value="@ | lanes.overflow & sweep.scoring")),
    "wrong reset weight": ("folded", "rom_weights", drives("data", "address == 4'd7 ? 16'h0 : @")),
    "result does not wait": ("folded", "control_sequencer", moves("RESULT", "READY")),
    "sample overtakes a write": ("folded", "control_access", drives("accessing", "@ & ~weight_ready")),
    "ready during a sweep": ("folded", "control_sequencer", drives("in_ready", "@ | state == UPDATE")),
    "index past the bias reads a weight": ("folded", "control_access", reads("weight_index", "&@ ? 3'h5 : @")),
    "words of a bad packet stay": ("axi", "", feeds("core", in_abort="1'h0")),
    "tkeep is ignored": ("axi", "bus_receiver", reads("s_axis_tkeep", "{4{@[0]}}")),
    "long packet is trained on": ("axi", "bus_receiver", moves("BODY", "events_too_long ? COMPLETE : @")),
    "rest of a long packet is read": ("axi", "bus_receiver", moves("SKIP", "HEADER")),
    "learn is ignored": ("axi", "bus_receiver", reads("settings_learn", "1'h1")),
    "enable is ignored": ("axi", "bus_receiver", reads("settings_enable", "1'h1")),
    "sender ignores back-pressure": ("axi", "bus_sender", reads("m_axis_tready", "1'h1")),
    "predictions count as mistakes": (
        "axi",
        "bus_sender",
        drives("events_mistakes", "events_samples & y_hat != label"),
    ),
    "any write clears a flag": ("axi", "bus_registers", reads("host_data", "host_address == 7 ? @ | 32'h4 : @")),
    "strobes are ignored": ("axi", "bus_axi_lite", reads("s_axil_wstrb", "{4{@[0]}}")),
    "response does not wait": ("axi", "bus_axi_lite", reads("s_axil_bready", "1'h1")),
    "write does not wait for the core": ("axi", "bus_registers", register("weight_valid", value="@ & ~weight_valid")),
    "read data without reset": ("axi", "bus_axi_lite", register("s_axil_rdata", reset=None)),
    "held result is lost": ("parallel axi", "bus_handshake", drives("out_valid", "core.out_valid")),
    "a read writes": ("parallel axi", "bus_handshake", feeds("core", load="weight_valid & weight_ready")),
}
EFFORT = {"samples": 5, "random_cycles": 300}


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_cores_pass_without_a_fault(kind, edited, icarus):
    assert_verifies(edited(kind), icarus, **EFFORT)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 3))
def test_a_planted_fault_is_caught(name, edited, icarus):
    assert_caught(edited(*FAULTS[name]), icarus, by=WITHOUT_DATA, **EFFORT)
