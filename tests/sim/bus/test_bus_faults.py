"""The benches of the register buses, and of burst mode, can fail."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import SMALL, with_reset_weights

from svmgen.sim import prove, verify

_BASE = replace(SMALL, dim=5, arith="behavioral")
DESIGNS = {
    "apb": replace(_BASE, bus="apb", counter_bits=2),
    "folded": replace(_BASE, dim=8, lanes=1, bus="apb", restore=True),
    "lite": replace(_BASE, classes=3, bus="axi-lite"),
    "frozen": replace(with_reset_weights(_BASE), frozen=True, bus="apb", counter_bits=0),
    "burst": replace(_BASE, bus="axi"),
}

_REGISTERS, _SAMPLES, _RECEIVER, _SENDER = "bus_registers", "bus_samples", "bus_receiver", "bus_sender"
# By name: the design, the module, the text to replace, and what replaces it.
FAULTS = {
    "strobes are ignored": ("apb", _REGISTERS, "& pstrb", "pstrb[0]"),
    "the lowest strobe is ignored": ("apb", _REGISTERS, "& pstrb", "& pstrb[3:1]"),
    "features pass without their strobes": ("apb", _REGISTERS, "(accessing & pwrite) & whole", "accessing & pwrite"),
    "psel is ignored": ("apb", _REGISTERS, "psel & penable", "penable"),
    "no error response": ("apb", _REGISTERS, "pready & error", "1'h0"),
    "pslverr outside a transfer": ("apb", _REGISTERS, "pready & error", "error"),
    "stray features are answered well": ("apb", _REGISTERS, "(at_features & sample_open)", "at_features"),
    "a header passes without enable": (
        "apb",
        _REGISTERS,
        "(still_writing & at_header) & enable",
        "still_writing & at_header",
    ),
    "an address bit is not decoded": ("apb", _REGISTERS, "paddr[8:2] == 7'h10", "paddr[7:2] == 6'h10"),
    "a score shows before it is ready": ("apb", _REGISTERS, "is_score = (", "is_score = (at_scores & ~|paddr[6:2] | "),
    "the class shows before it is ready": ("apb", _REGISTERS, "y_hat & ready", "y_hat"),
    "a flag cannot be masked": ("apb", _REGISTERS, "(too_long_enabled & too_long_flag)", "too_long_flag"),
    "a flag raises no irq": ("apb", _REGISTERS, "(bad_label_enabled & bad_label_flag)", "1'h0"),
    "a clamp raises no irq": ("apb", _REGISTERS, "(saturated_enabled & saturated_flag)", "1'h0"),
    "one event clears the other": ("apb", _REGISTERS, "events_written & pwdata[1]", "events_written & pwdata[0]"),
    "a counter sticks at its top": (
        "apb",
        _REGISTERS,
        ": samples_step_result",
        ": samples_step_result | {2{&samples_count}}",
    ),
    "a half-written sample is not flagged": ("apb", _SAMPLES, "out_ready & wanted", "1'h0"),
    "a header keeps the count of words": ("apb", _SAMPLES, "if (passing | out_ready)", "if (passing)"),
    "a bad label is trained on": ("apb", _SAMPLES, "sample_open & (~ skipping)", "sample_open"),
    "stray features are not flagged": ("apb", _SAMPLES, "features_offered & (~ sample_open)", "1'h0"),
    "two samples are dropped as one": ("apb", _SAMPLES, "| dropped_two", ""),
    "a header does not wait": ("folded", _SAMPLES, "(header_offered & working) | ", ""),
    "features do not wait": ("folded", _SAMPLES, "offered & (~ left[2])", "1'h0"),
    "half a sample stays in the core": ("folded", "", ".in_abort(in_abort)", ".in_abort(1'h0)"),
    "a weight overtakes a sample": ("folded", _REGISTERS, "weight_pending & (~ sample_queued)", "weight_pending"),
    "a header waits for ever": (
        "folded",
        _SAMPLES,
        "(header_offered & working)",
        "(header_offered & (working | out_valid))",
    ),
    "one bit of the chosen class": ("lite", _SAMPLES, "y_hat == irq_class", "y_hat[0] == irq_class[0]"),
    "a write acts before its data": ("lite", _REGISTERS, "occupied & (~ accepting)", "occupied"),
    "a frozen core's result is lost": ("frozen", "bus_handshake", "out_valid & (~ out_ready)", "1'h0"),
    "every result of a burst is the last": ("burst", _SENDER, "in_burst : sample_followed", "in_burst : 1'h0"),
    "a dropped last sample has no tlast": ("burst", _SENDER, "repaying ? in_burst :", "repaying ? 1'h1 :"),
    "a dropped sample's result overtakes": ("burst", _SENDER, "owing & (~ working)", "owing"),
    "a dropped sample is not marked": ("burst", _SENDER, "at_dropped_bit, 8'h00", "9'h000"),
    "a dropped sample counts as a result": (
        "burst",
        _SENDER,
        "(passing & beat_last) & (~ repaying)",
        "passing & beat_last",
    ),
    "a buffer that ends early gives nothing": ("burst", _RECEIVER, "bursting) ? OWE", "1'h0) ? OWE"),
    "a burst is too long": ("burst", _RECEIVER, " & (~ in_burst);", ";"),
    "enable stops a burst": ("burst", _RECEIVER, "(enable | in_burst)", "enable"),
    "burst mode is on after reset": ("burst", _REGISTERS, "burst <= 1'h0", "burst <= 1'h1"),
}


def check(folder, simulator):
    return verify(folder, simulator=simulator, samples=5, random_cycles=300)


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_cores_pass_without_a_fault(kind, edited, icarus):
    assert check(edited(kind), icarus).passed


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 10))
def test_a_planted_fault_is_caught(name, edited, icarus):
    failed = {each.name for each in check(edited(*FAULTS[name]), icarus).checks if each.mismatches}
    assert failed & {"corners", "random"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a flag cannot be masked", "a bad label is trained on", "enable stops a burst"])
def test_a_proof_catches_it_too(name, edited, program):
    program("yosys")
    assert "differs" in {block.status for block in prove(edited(*FAULTS[name])).blocks}
