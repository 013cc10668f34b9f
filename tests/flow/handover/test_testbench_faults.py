"""The plain testbench catches faults of clock edge, of priority and of address decoding, planted in the core."""

import re
from dataclasses import replace
from functools import cache

import pytest
from support.cores import with_reset_weights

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


def falling(register):
    return rf"posedge(?= clk[^;]*\b{register}\S* <=)", "negedge"


def unless(condition, register):
    """The register's reset gives way to the condition."""
    return rf"if \((!?rst\w*)\)(?= {register} <=)", rf"if (\1 && !({condition}))"


def spared(instance, condition):
    """The whole instance's reset does."""
    return rf"( {instance} \([^;]*\.rst\()rst", rf"\1rst && !({condition})"


ANY_INDEX = r"high_load & in_range", "high_load"
# By name: the kind of core, the module, a pattern and its replacement, and part of the message.
FAULTS = {
    "edge, parallel": ("parallel", "lane_feature", *falling("feature"), "score"),
    "edge, classes": ("classes", "", *falling("feature"), "score"),
    "edge, carry-save": ("carry-save", "", *falling("features"), "score"),
    "edge, frozen": ("frozen", "", *falling("feature"), "score"),
    "edge, folded": ("folded", "memory_features", *falling("words"), "score"),
    "edge, one word": ("one word", "", *falling("feature"), "score"),
    "edge, axi": ("axi", "bus_receiver", *falling("x"), "score"),
    "edge, folded axi": ("axi, folded", "bus_receiver", *falling("queue"), "score"),
    "edge of a flag": ("parallel", "", *falling("saturated"), "falling edge"),
    "reset, weight": ("parallel", "lane_feature", *unless("load", "weights"), f"{IN_RESET}, weight 0"),
    "reset, bias": ("parallel", "lane_bias", *unless("load", "weights"), f"{IN_RESET}, weight 2"),
    "reset, asynchronous": ("classes", r"lane_bias\w*", *unless("load", "weights"), IN_RESET),
    "reset, carry-save": ("carry-save", "", r"\.load_value\(\w+", r"\g<0> | (load ? load_value : 5'h0)", IN_RESET),
    # With more words, the core is still writing its reset values when such a request ends, and those win.
    "reset, one word": ("one word", "", *spared("access", "weight_valid"), IN_RESET),
    "reset, axi": ("axi", "lane_bias", *unless("load === 1", "weights"), f"{IN_RESET}, weight 2"),
    "reset, wide weights": ("axi, wide", "lane_feature", *unless("load === 1", "weights"), f"{IN_RESET}, weight 0"),
    "reset, folded axi": ("axi, one word", r"\w*", *spared("access", "weight_valid === 1"), IN_RESET),
    "range, parallel": ("parallel", "tile_2_bias", *ANY_INDEX, f"{OUT_OF_RANGE}, weight 2"),
    "range, carry-save": ("carry-save", "tile_2_bias", *ANY_INDEX, f"{OUT_OF_RANGE}, weight 2"),
    "range, class": ("classes", "", r"load_class == 2'h2", "load_class[1]", f"{OUT_OF_RANGE}, weight 6"),
    "range, folded": ("folded", "control_access", r"index == 2'h2", "index[1]", f"{OUT_OF_RANGE}, weight 2"),
    "range, axi": ("axi", "bus_registers", r"is_weight = [^;]+", "is_weight = word_address[4]", "bresp"),
    "range, folded axi": ("axi, folded", "bus_registers", r"is_weight = [^;]+", "is_weight = word_address[4]", "bresp"),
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
    kind, module, pattern, replacement, message = FAULTS[name]
    verilog = folder_of(kind).verilog.read_text()
    planted = re.sub(
        rf"(?ms)^module svm_sgd_?{module} ?\(.*?^endmodule", lambda body: re.sub(pattern, replacement, body[0]), verilog
    )
    assert planted != verilog
    status, output = simulate(folder_of(kind), planted, tmp_path)
    assert status == 1, output
    assert re.match(f"FAILED.*{message}", output), output
