"""The plain testbench catches faults of clock edge, of priority and of address decoding, planted in the core."""

import re
from dataclasses import replace
from functools import cache

import pytest
from support.cores import with_reset_weights
from support.faults import feeds, planted, reads, register

from svmgen.flow import generate_core
from svmgen.spec import Design
from svmgen.util import tools

BASE = Design(dim=2, bx=3, bf=3, bw=5, gamma=2**-2, lambda_=2**-2, int_bits=1)
KINDS = {
    "parallel": BASE,
    "classes": with_reset_weights(replace(BASE, classes=3, reset="async")),
    "carry-save": replace(BASE, arith="carry-save"),
    "frozen": replace(with_reset_weights(BASE, 1), frozen=True),
    "folded": replace(BASE, lanes=1),
    "one word": replace(BASE, lanes=2),
    "axi": replace(BASE, bus="axi"),
    "axi, wide": replace(BASE, dim=1, bw=33, bus="axi", arith="behavioral"),
    "axi, one word": replace(BASE, lanes=2, bus="axi"),
    "axi, folded": replace(BASE, lanes=1, bus="axi"),
}
IN_RESET, OUT_OF_RANGE = "after a write that met reset", "after writes out of range"


def falling(name):
    return register(name, clock="negedge clk")


def unless(condition):
    """The weight's reset gives way to the condition."""
    return register("weights", reset=f"@ && !({condition})")


def spared(condition):
    """The reset of the whole weight port does."""
    return feeds("access", rst=f"@ && !({condition})")


def falling_writes(memory):
    return memory.replace("posedge", "negedge", 1)


ANY_INDEX = feeds("high", load="load & load_index[1]")
ANY_ADDRESS = reads("host_address", "@[4] ? {3'h4, &@[1:0] ? 2'h2 : @[1:0]} : @")
# By name: the kind of core, the module, the fault, and part of the message.
FAULTS = {
    "edge, parallel": ("parallel", "lane_feature", falling("feature"), "score"),
    "edge, classes": ("classes", "", register("features", clock="negedge clk, negedge rst_n"), "score"),
    "edge, carry-save": ("carry-save", "", falling("features"), "score"),
    "edge, frozen": ("frozen", "", falling("feature0"), "score"),
    "edge, folded": ("folded", "memory_features", falling_writes, "score"),
    "edge, one word": ("one word", "", falling("features"), "score"),
    "edge, axi": ("axi", "bus_receiver", falling("x"), "score"),
    "edge, folded axi": ("axi, folded", "bus_receiver", falling("queue"), "score"),
    "edge of a flag": ("parallel", "", falling("saturated"), "falling edge"),
    "reset, weight": ("parallel", "lane_feature", unless("load"), f"{IN_RESET}, weight 0"),
    "reset, bias": ("parallel", "lane_bias", unless("load"), f"{IN_RESET}, weight 2"),
    "reset, asynchronous": ("classes", r"lanes_class\d", register("weight2", reset="@ && !load"), IN_RESET),
    "reset, carry-save": ("carry-save", "", feeds("lanes", load_value="load ? load_value : @"), IN_RESET),
    # With more words, the core is still writing its reset values when such a request ends, and those win.
    "reset, one word": ("one word", "", spared("weight_valid"), IN_RESET),
    "reset, axi": ("axi", "lane_bias", unless("load === 1"), f"{IN_RESET}, weight 2"),
    "reset, wide weights": ("axi, wide", "lane_feature", unless("load === 1"), f"{IN_RESET}, weight 0"),
    "reset, folded axi": ("axi, one word", "core", spared("weight_valid === 1"), IN_RESET),
    "range, parallel": ("parallel", "tile_2_bias", ANY_INDEX, f"{OUT_OF_RANGE}, weight 2"),
    "range, carry-save": ("carry-save", "tile_2_bias", ANY_INDEX, f"{OUT_OF_RANGE}, weight 2"),
    "range, class": ("classes", "", reads("load_class", "@[1] ? 2'h2 : @"), f"{OUT_OF_RANGE}, weight 6"),
    "range, folded": (
        "folded",
        "control_access",
        reads("weight_index", "@[1] ? 2'h2 : @"),
        f"{OUT_OF_RANGE}, weight 2",
    ),
    "range, axi": ("axi", "bus_registers", ANY_ADDRESS, "bresp"),
    "range, folded axi": ("axi, folded", "bus_registers", ANY_ADDRESS, "bresp"),
}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return cache(lambda kind: generate_core(KINDS[kind], tmp_path_factory.mktemp("core")))


def simulate(folder, verilog, scratch):
    (scratch / "core.v").write_text(verilog)
    assert tools.run(["iverilog", "core.v", str(folder.path / "svm_sgd_tb.v")], scratch, seconds=600) == (0, "")
    return tools.run(["vvp", "-n", "a.out", f"+vectors={folder.path / 'svm_sgd_vectors.hex'}"], scratch, seconds=600)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sound_core_passes(kind, folder_of, tmp_path, icarus):
    status, output = simulate(folder_of(kind), folder_of(kind).verilog.read_text(), tmp_path)
    assert (status, output.split()[0]) == (0, "PASSED:"), output


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_fails(name, folder_of, tmp_path, icarus):
    kind, module, fault, message = FAULTS[name]
    verilog = planted(folder_of(kind).verilog.read_text(), module, fault)
    status, output = simulate(folder_of(kind), verilog, tmp_path)
    assert status == 1, output
    assert re.match(f"FAILED.*{message}", output), output
