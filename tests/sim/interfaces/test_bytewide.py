"""Any core verifies, proves and is costed behind the byte-wide interface, and with a fault there it is not."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import (
    FOLDED_KERNEL,
    SAVING,
    SMALL,
    WIDEST,
    label,
    random_guarded,
    random_on_bus,
    random_serial,
    with_reset_weights,
)
from support.faults import assert_caught_and_refuted, assert_lints, assert_proves, assert_verifies, feeds, register
from support.windows import EACH_KIND, random_window, window_core

from svmgen.flow import generate_core, measure_activity
from svmgen.sim.interfaces import codec_of
from svmgen.sim.reference import Result
from svmgen.sim.transactions import Read, Sample, Write
from svmgen.spec import Design
from svmgen.spec.options import NO_BUS
from svmgen.util import tools


def on_pins(design, **options):
    return replace(design, **NO_BUS | {"bus": "byte"} | options)


DESIGNS = {
    "parallel": on_pins(with_reset_weights(SAVING[0]), restore=True, arith="behavioral"),
    "kernel": on_pins(FOLDED_KERNEL, classes=3, arith="behavioral"),
    "window": on_pins(window_core(EACH_KIND[:2], samples=4, channels=3, serial=True), arith="behavioral"),
    "gated": on_pins(SMALL, clock_gate=True, arith="behavioral"),
}
OTHERS = [on_pins(WIDEST, arith="behavioral", classes=3)]
OTHERS += [on_pins(make(seed)) for seed in range(12) for make in (random_on_bus, random_window, random_serial)]
OTHERS += map(on_pins, map(random_guarded, range(8)))
FAULTS = {
    "SHIFT gives a word": ("parallel", "", feeds("core", in_valid="@ | valid & command == 3'h1")),
    "a bad label trains": ("parallel", "", register("training", value="data_in[7]")),
    "START acts while the core works": ("parallel", "", register("training", enable="valid & command == 3'h2")),
    "a coordinate is not held": ("kernel", "", register("coordinate", enable="1'h1")),
    "START keeps a window's first samples": ("window", "", feeds("core", in_abort="1'h0")),
    "the clock stops while the core works": ("gated", "", feeds("root_gate", enable="valid | rst")),
}


@pytest.mark.parametrize("design", mostly_slow([*DESIGNS.values(), *OTHERS], 100), ids=label)
def test_the_core_verifies_proves_lints_and_passes_its_testbench(design, tmp_path, icarus, verilator, program):
    program("yosys")
    folder = generate_core(design, tmp_path)
    assert_lints(folder)
    assert_verifies(folder, icarus)
    assert tools.run(["iverilog", "-g2005", "-o", "tb.vvp", "svm_sgd.v", "svm_sgd_tb.v"], tmp_path) == (0, "")
    assert tools.run(["vvp", "-n", "tb.vvp"], tmp_path)[1].startswith("PASS")
    assert_proves(folder)
    if not design.techniques.operators:
        assert measure_activity(folder, samples=4).prediction.meop.energy_j > 0


@pytest.mark.parametrize("name", mostly_slow(FAULTS, 3))
def test_a_planted_fault_is_caught_and_not_proved(name, edited, icarus, program):
    program("yosys")
    assert_caught_and_refuted(edited(*FAULTS[name]), icarus)


def test_only_the_bits_that_are_read_pass_and_the_highest_byte_comes_first():
    codec = codec_of(Design(dim=4, bx=6, bf=5, bw=10, classes=3, feature_bits=(6, 0, 2, 3), bus="byte"))

    def pins(transfers):
        return [(each.inputs["command"], each.inputs["data_in"], *each.outputs.values()) for each in transfers]

    sample = codec.sample(Sample([-2, 31, 0b010111, -32], 2), Result([0] * 3, 1, True, None, None))
    assert pins(sample) == [(2, 0x82), (1, 0b100), (3, 0b01_111110), (0, 0, 0x81)]
    assert pins(codec.access(Write((2, 4), -3))) == [(1, 0b1111111), (5, 0b101_100_10)]
    assert pins(codec.access(Read((1, 0), -3))) == [(4, 1), (0, 8, 0xFD), (0, 9, 0x03)]


@pytest.mark.parametrize("design", [*DESIGNS.values(), *OTHERS[:20]], ids=label)
def test_a_sample_takes_the_clocks_of_its_bytes_and_its_waits(design):
    """The testbench holds the Verilog to the latency."""
    timing, sample = design.interface.timing, Sample([0] * design.values_per_result)
    transfers = codec_of(design).sample(sample, Result([0], 0, True, None, None))
    assert timing.interval.training == len(transfers) + (design.words - 1) * timing.pause + timing.latency.training
