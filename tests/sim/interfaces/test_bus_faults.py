"""The benches of the register buses, and of burst mode, can fail."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, with_reset_weights
from support.faults import WITHOUT_DATA, assert_caught, assert_verifies, drives, feeds, moves, reads, register

from svmgen.sim import prove

_BASE = replace(SMALL, dim=5, arith="behavioral")
DESIGNS = {
    "apb": replace(_BASE, bus="apb", counter_bits=2),
    "folded": replace(_BASE, dim=8, lanes=1, bus="apb", restore=True),
    "lite": replace(_BASE, classes=3, bus="axi-lite"),
    "frozen": replace(with_reset_weights(_BASE), frozen=True, bus="apb", counter_bits=0),
    "burst": replace(_BASE, bus="axi"),
}

_APB, _REGISTERS, _SAMPLES = "bus_apb", "bus_registers", "bus_samples"
_RECEIVER, _SENDER = "bus_receiver", "bus_sender"
_WRITES = "host_active & host_write & host_address == 7'h{:x}".format  # the word at this address


def _raising_irq(flag, instead):
    """`irq` as if this flag were so."""
    causes = ["result", "chosen_class", "saturated", "too_short", "too_long", "bad_label"]
    return drives("irq", " | ".join(instead if each == flag else f"{each}_enabled & {each}_flag" for each in causes))


# By name: the design, the module, and the fault.
FAULTS = {
    "strobes are ignored": ("apb", _APB, reads("pstrb", "{4{@[0]}}")),
    "the lowest strobe is ignored": ("apb", _APB, reads("pstrb", "@ | 4'h1")),
    "features pass without their strobes": ("apb", _REGISTERS, drives("features_valid", _WRITES(0x11))),
    "psel is ignored": ("apb", _APB, reads("psel", "1'h1")),
    "no error response": ("apb", _APB, drives("pslverr", "1'h0")),
    "pslverr outside a transfer": ("apb", _APB, drives("pslverr", "host_error")),
    "stray features are answered well": ("apb", _REGISTERS, reads("sample_open", "1'h1")),
    "a header passes without enable": ("apb", _REGISTERS, drives("header_valid", f"{_WRITES(0x10)} & host_all_bytes")),
    "an address bit is not decoded": ("apb", _REGISTERS, reads("host_address", "@ == 7'h50 ? 7'h10 : @")),
    "a score shows before it is ready": ("apb", _REGISTERS, reads("events_ready", "@ | host_address == 7'h20")),
    "the class shows before it is ready": (
        "apb",
        _REGISTERS,
        drives("host_value", "@ | (host_address == 7'h12 & events_y_hat)"),
    ),
    "a flag cannot be masked": ("apb", _REGISTERS, _raising_irq("too_long", "too_long_flag")),
    "a flag raises no irq": ("apb", _REGISTERS, _raising_irq("bad_label", "1'h0")),
    "a clamp raises no irq": ("apb", _REGISTERS, _raising_irq("saturated", "1'h0")),
    "one event clears the other": (
        "apb",
        _REGISTERS,
        reads("host_data", "host_address == 7'h13 ? {32{@[0]}} : @"),
    ),
    "a counter sticks at its top": ("apb", _REGISTERS, reads("events_samples", "@ & ~&samples_count")),
    "a half-written sample is not flagged": ("apb", _SAMPLES, drives("events_too_short", "1'h0")),
    "a header keeps the count of words": ("apb", _SAMPLES, register("beat", enable="@ & ~header_valid")),
    "a bad label is trained on": ("apb", _SAMPLES, register("skipping", value="1'h0")),
    "stray features are not flagged": ("apb", _SAMPLES, drives("events_too_long", "1'h0")),
    "two samples are dropped as one": (
        "apb",
        _SAMPLES,
        drives("events_dropped", "events_too_short | events_bad_label"),
    ),
    "a header does not wait": ("folded", _SAMPLES, drives("header_ready", "1'h1")),
    "features do not wait": ("folded", _SAMPLES, drives("features_ready", "1'h1")),
    "half a sample stays in the core": ("folded", "", feeds("core", in_abort="1'h0")),
    "a weight overtakes a sample": ("folded", _REGISTERS, reads("sample_queued", "1'h0")),
    "a header waits for ever": ("folded", _SAMPLES, drives("header_ready", "@ & ~out_valid")),
    "one bit of the chosen class": ("lite", _SAMPLES, reads("settings_irq_class", "{y_hat[1], @[0]}")),
    "a write acts before its data": (
        "lite",
        "bus_axi_lite",
        drives("host_active", "@ | s_axil_awready | s_axil_arready"),
    ),
    "a frozen core's result is lost": ("frozen", "bus_handshake", drives("out_valid", "core.out_valid")),
    "every result of a burst is the last": ("burst", _SENDER, register("followed", value="1'h0")),
    "a dropped last sample has no tlast": ("burst", _SENDER, drives("m_axis_tlast", "@ & working")),
    "a dropped sample's result overtakes": ("burst", _SENDER, reads("working", "@ & ~packet_drop_pending")),
    "a dropped sample is not marked": ("burst", _SENDER, drives("m_axis_tdata", "working ? @ : 32'h0")),
    "a dropped sample counts as a result": ("burst", _SENDER, drives("events_samples", "@ | packet_drop_sent")),
    "a buffer that ends early gives nothing": ("burst", _RECEIVER, moves("HEADER", "@ == REPORT_DROP ? HEADER : @")),
    "a burst is too long": (
        "burst",
        _RECEIVER,
        drives("events_too_long", "@ | state == BODY & next_state == COMPLETE & ~s_axis_tlast"),
    ),
    "enable stops a burst": ("burst", _RECEIVER, drives("s_axis_tready", "@ & (settings_enable | state != HEADER)")),
    "burst mode is on after reset": ("burst", _REGISTERS, register("settings_burst", start="1'h1")),
}
EFFORT = {"samples": 5, "random_cycles": 300}


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_cores_pass_without_a_fault(kind, edited, icarus):
    assert_verifies(edited(kind), icarus, **EFFORT)


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 10))
def test_a_planted_fault_is_caught(name, edited, icarus):
    assert_caught(edited(*FAULTS[name]), icarus, by=WITHOUT_DATA, **EFFORT)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a flag cannot be masked", "a bad label is trained on", "enable stops a burst"])
def test_a_proof_catches_it_too(name, edited, program):
    program("yosys")
    assert "differs" in {block.status for block in prove(edited(*FAULTS[name])).blocks}
