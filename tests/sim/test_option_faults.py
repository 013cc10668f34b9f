"""The benches of the other kinds of core can fail too."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, with_reset_weights

from svmgen.sim import verify

_BASE = replace(SMALL, dim=5, classes=3, arith="behavioral")
DESIGNS = {
    "classes": replace(_BASE, reset="async"),
    "folded": with_reset_weights(replace(_BASE, lanes=2)),
    "axi": replace(_BASE, lanes=2, bus="axi"),
    "parallel axi": replace(_BASE, classes=2, bus="axi", bus_width=8),
}

# By name: the design, the module, the text to replace, and what replaces it.
FAULTS = {
    "a tie goes to the higher class": ("classes", "argmax_greater", ") > ", ") >= "),
    "scores compare unsigned": ("classes", "argmax_greater", "$signed(a)", "a"),
    "class 3 loads class 2": ("classes", "", "load_class == 2'h2", "load_class[1]"),
    "label 3 trains class 2": ("classes", "", "= y == 2'h2", "= y[1]"),
    "synchronous reset": ("classes", "lane_bias", ", negedge rst_n", ""),
    "spare lane counts": ("folded", "", "sweep_in_last ? 4'h0 :", "1'h0 ? 4'h0 :"),
    "label from the first word": ("folded", "", "sweep_taking & sweep_in_last", "sweep_taking & ~sweep_in_last"),
    "best of the last sample stays": ("folded", "", "argmax_result | class0_judged", "argmax_result"),
    "bias updated with each word": ("folded", "", ") & sweep_last)", "))"),
    "scoring sets the flag": ("folded", "", ") & sweep_updating", ") & (sweep_updating | sweep_scoring)"),
    "wrong reset weight": ("folded", "rom_weights", "4'd7:", "4'd15:"),
    "result does not wait": ("folded", "control_sequencer", "out_ready ? READY : RESULT", "READY"),
    "sample overtakes a write": (
        "folded",
        "control_access",
        "(requested | locating) | fetching",
        "locating | fetching",
    ),
    "ready during a sweep": ("folded", "control_sequencer", "state == READY", "(state == READY) | fetch_to_update"),
    "index past the bias reads a weight": ("folded", "control_access", "index == 3'h5", "index[2] & index[0]"),
    "words of a bad packet stay": ("axi", "", ".in_abort(dropped)", ".in_abort(1'h0)"),
    "tkeep is ignored": ("axi", "bus_receiver", "& s_axis_tkeep", "s_axis_tkeep[0]"),
    "long packet is trained on": (
        "axi",
        "bus_receiver",
        "{ bad_label, too_long, too_short }",
        "{ bad_label, too_short }",
    ),
    "rest of a long packet is read": ("axi", "bus_receiver", "sample_over ? HEADER : SKIP", "HEADER"),
    "learn is ignored": ("axi", "bus_receiver", "s_axis_tdata[7] & learn", "s_axis_tdata[7]"),
    "enable is ignored": ("axi", "bus_receiver", "at_header & (enable | in_burst)", "at_header"),
    "sender ignores back-pressure": ("axi", "bus_sender", "m_axis_tvalid & m_axis_tready", "m_axis_tvalid"),
    "predictions count as mistakes": ("axi", "bus_sender", "trained & (~ correct)", "samples & (~ correct)"),
    "any write clears a flag": ("axi", "bus_registers", "flags_written & data[2]", "flags_written"),
    "strobes are ignored": ("axi", "bus_registers", "& s_axil_wstrb", "s_axil_wstrb[0]"),
    "response does not wait": ("axi", "bus_registers", "s_axil_bvalid & (~ s_axil_bready)", "1'h0"),
    "write does not wait for the core": ("axi", "bus_registers", "weight_valid & (~ weight_ready)", "1'h0"),
    "read data without reset": ("axi", "bus_registers", "if (rst) s_axil_rdata <= 32'h00000000;\n    else ", ""),
    "held result is lost": ("parallel axi", "bus_handshake", "out_valid & (~ out_ready)", "1'h0"),
    "a read writes": ("parallel axi", "bus_handshake", ".load(requested & weight_write)", ".load(requested)"),
}


def check(folder, simulator):
    return verify(folder, simulator=simulator, samples=5, random_cycles=300)


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_cores_pass_without_a_fault(kind, edited, icarus):
    assert check(edited(kind), icarus).passed


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 3))
def test_a_planted_fault_is_caught(name, edited, icarus):
    folder = edited(*FAULTS[name])
    assert {each.name for each in check(folder, icarus).checks if each.mismatches} & {"corners", "random"}
