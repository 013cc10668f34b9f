import itertools
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import (
    EXTREMES,
    FIELD,
    GUARDED,
    ON_BUSES,
    PAIRWISE,
    SATURATING,
    SAVING,
    SMALL,
    label,
    random_design,
    random_field_options,
    random_on_bus,
    random_options,
    random_saving_options,
)

from svmgen.energy import count_netlist
from svmgen.hdl import generate, to_verilog
from svmgen.hdl.build.backends import VerilogScope
from svmgen.spec import Design, InputError
from svmgen.util import tools

SHAPES = [*EXTREMES, *SATURATING, Design(dim=1, bx=1, bf=1, bw=1, lambda_=0.5), *map(random_design, range(12))]


@pytest.mark.parametrize(
    "design",
    [
        *mostly_slow([*SHAPES, *PAIRWISE, *map(random_options, range(8))], 2),
        *mostly_slow([*FIELD, *map(random_field_options, range(16))], 14),
        *mostly_slow([*SAVING, *map(random_saving_options, range(18))], 15),
        *mostly_slow(GUARDED, 9),
        *mostly_slow([*ON_BUSES, *map(random_on_bus, range(18))], 11),
    ],
    ids=label,
)
def test_tools_accept_the_verilog_in_silence(design, tmp_path, verilator, program):
    text = generate(design, tmp_path).verilog.read_text()
    for command in (
        ["verilator", "--lint-only", "-Wall", "--quiet", "svm_sgd.v"],
        [program("iverilog"), "-g2005", "-Wall", "-o", "core.vvp", "svm_sgd.v"],
        [program("yosys"), "-q", "-p", "read_verilog svm_sgd.v; hierarchy -check -top svm_sgd; proc; check -assert"],
    ):
        assert tools.run(command, tmp_path) == (0, "")
    code = re.sub(r"//.*|/\*.*?\*/|\(\* X_INTERFACE_.*?\*\)|always @\*", "", text)
    assert bool(re.search(r"[-+*/>%]|<(?!=)", code)) == (design.arith == "behavioral")
    assert not re.search(r"\$(?!signed)|\\|\binitial\b|\breg [^;]*=|\b_\d+_\b", code)
    assert text.count("lint_off") == 1 + ("module svm_sgd_clock_gate" in text)
    assert max(map(len, text.splitlines())) <= 120
    assert not re.search(r"^ *(input|output) [^,\n]*;|(?<![\w\]])([\w\[\]]+), \2[, ]", code, re.M)


@pytest.mark.parametrize(
    "name", mostly_slow(["margin", "lanes", "result", "weight", "a", "_", "a__b", "verilator", "N" * 64], 2)
)
def test_any_legal_name_prefixes_every_module(name, tmp_path, verilator):
    folder = generate(replace(SMALL, name=name), tmp_path)
    top, *others = re.findall(r"^module (\w+)", folder.verilog.read_text(), re.M)
    assert top == name
    assert {f"{name}_fa", f"{name}_ha"} <= set(others)
    assert all(module.startswith(f"{name}_") for module in others)
    assert tools.run(["verilator", "--lint-only", "-Wall", "--quiet", folder.verilog.name], tmp_path) == (0, "")
    assert count_netlist(folder).n_fa > 0


def test_ports_and_header(pristine):
    text = pristine.verilog.read_text()
    ports = "clk, rst, in_valid, x, y, train, load, load_index, load_value, out_valid, y_hat, score, weights, saturated"
    declared = re.findall(r"(input|output) +(?:wire|reg) +(?:\[(\d+):0\] )?(\w+)", text.partition("endmodule")[0])
    assert ", ".join(name for _, _, name in declared) == ports
    wide = {("input", "15", "x"), ("input", "2", "load_index"), ("output", "10", "score"), ("output", "39", "weights")}
    assert wide <= set(declared)
    assert "D = 4, B_X = 4, B_F = 5, B_W = 8, gamma = 2^-2, lambda = 2^-2, integer bits = 1" in text
    assert "11 bits. One unit is 2^-6." in text
    assert not re.search(r"\w/\w|\.py", text)


def test_the_bytes_are_the_same_in_another_process(pristine, tmp_path):
    code = f"from svmgen.spec import Design; from svmgen.hdl import generate; generate({SMALL!r}, '.')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": "7"}, check=True)
    for name in ("svm_sgd.v", "design.json"):
        assert (tmp_path / name).read_bytes() == (pristine.path / name).read_bytes()


def test_a_multiplier_is_not_padded():
    text = to_verilog(Design(dim=1, bx=3, bf=12, bw=7))
    multiplier = text.partition("module svm_sgd_multiplier_3x7(")[2].partition("endmodule")[0]
    assert multiplier.count(" & ") == 3 * 7
    assert len(re.findall(r"svm_sgd_[fh]a ", multiplier)) == 2 * 7


def test_a_core_that_cannot_saturate_has_no_clamp():
    text = to_verilog(replace(SMALL, lambda_=0.5))
    assert "assign saturated = 1'h0;" in text
    assert "out_of_range" not in text


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (Design(dim=4096, bx=17, bf=2, bw=2), "port x would have 69,632 bits"),
        (Design(dim=1024, bx=2, bf=2, bw=64), "port weights would have 65,600 bits"),
        (Design(dim=1023, bx=2, bf=2, bw=64), "outputs together"),
        (Design(dim=2048, bx=32, bf=1, bw=2), "inputs together"),
        (Design(dim=1000, bx=32, bf=32, bw=32), "adder cells, and the limit is 1,000,000"),
    ],
)
def test_too_large_a_design_is_refused_before_anything_is_written(design, message, tmp_path):
    with pytest.raises(InputError, match=message):
        generate(design, tmp_path / "core")
    assert list(tmp_path.iterdir()) == []


def test_registers_are_written_for_clock_gating():
    text = to_verilog(replace(SMALL, reset="async"))
    assert (
        "always @(posedge clk, negedge rst_n)\n    if (!rst_n) weights <= 8'h00;\n    else if (writing) weights" in text
    )
    assert not re.search(r"\b(\w+) <= .*\? .* : \1;", text)


@pytest.mark.slow
def test_inputs_at_the_limit_are_generated():
    with pytest.raises(InputError, match="65,534 bits"):
        to_verilog(Design(dim=2047, bx=32, bf=1, bw=12))
    assert "[65503:0] x" in to_verilog(Design(dim=2047, bx=32, bf=1, bw=11))


@pytest.mark.parametrize("arith", ["ripple", "carry-save"])
def test_unread_bits_and_dropped_features_cost_no_adder_or_flip_flop(arith, tmp_path):
    narrow = replace(SMALL, dim=3, bx=2, arith=arith)
    designs = {"narrow": narrow, "wide": replace(narrow, dim=7, bx=5, feature_bits=(2, 2, 0, 0, 2, 0, 0))}
    counts = [count_netlist(generate(design, tmp_path / name)) for name, design in designs.items()]
    assert len({(each.n_fa, each.n_ha, each.n_ff) for each in counts}) == 1


@pytest.mark.parametrize(
    "options", [{}, {"arith": "carry-save", "reset": "async"}, {"lanes": 35, "bus": "axi", "classes": 64}], ids=str
)
def test_the_expressions_of_a_wide_uneven_core_do_not_multiply(options, monkeypatch):
    """Amaranth walks a shared expression once for each reader, so unnamed ones must not nest level upon level."""
    bits = tuple(1 + index % 3 for index in range(70))
    design = Design(dim=70, bx=3, bf=3, bw=5, lambda_=2**-12, rounding="stochastic", feature_bits=bits, **options)
    walk, steps = VerilogScope._note_reads, itertools.count()

    def counted(*arguments, **mask):
        assert next(steps) < 100_000
        walk(*arguments, **mask)

    monkeypatch.setattr(VerilogScope, "_note_reads", counted)
    to_verilog(replace(design, name="uneven"))
    assert next(steps) > 1000


def test_a_behavioural_core_has_no_wide_subtractor_for_a_decay_that_rounds_away():
    design = Design(dim=2, bx=4, bf=4, bw=12, gamma=2**-5, lambda_=2**-16, rounding="nearest", arith="behavioral")
    [update] = re.findall(r"module svm_sgd_update_feature\(.*?endmodule", to_verilog(design), re.S)
    assert max(map(int, re.findall(r"wire +\[(\d+):0\]", update))) == design.bw  # with one bit for the clamp
    assert len(re.findall(rf"wire +\[{design.bw}:0\]", update)) == 1  # the result of its one wide sum
