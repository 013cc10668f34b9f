"""`prove` says "proved" of every core that svmgen writes, and of no edit that changes what a core does."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import fpga
import pytest
from support.cases import mostly_slow
from support.cores import PAPER, SMALL, random_options
from support.faults import FAULTS, edit_module

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.sim.proof.cutting import Cut
from svmgen.sim.proof.methods import Plan
from svmgen.sim.proof.miter import Miter
from svmgen.sim.proof.netlist import read_netlist
from svmgen.sim.proof.solver import solve
from svmgen.spec import Design
from svmgen.util import tools

FOLDED = Design(dim=3, bx=3, bf=3, bw=5, gamma=2**-2, lanes=1, reset="async", reset_weights=(1, -2, 3, 4))
END = "  assign y_n = ~ y;"  # a place to add statements to the top module

BIT_BY_BIT = "(write_address[1] << 1) | write_address[0]"  # one bit wide to a simulator
NEVER_RUNS = "reg one; always @* case (u) default: one = 1; endcase assign y_n = ~ y & one;"  # while u is not 0 or 1

# Edits that a careless proof would pass. By name: the module, the old text, the new text, and part of the reason.
TRAPS = {
    "second driver": ("", END, f"{END} assign y_n = y;", "'y_n' has more than one driver"),
    "two constants": ("", END, "assign y_n = 1'b0; assign y_n = 1'b1;", "more than one driver"),
    "driven input": ("", END, f"{END} assign train = 1'b1;", "'train' has more than one driver"),
    "two processes": ("", END, f"{END} always @(posedge clk) y_hat <= 0;", "'y_hat' has more than one driver"),
    "reversed assignment": ("ha", "assign sum = a ^ b;", "wire w; assign a = w; assign sum = w ^ b;", "one driver"),
    "undriven net": ("", END, "", "'y_n' is read or is an output, and has bits that nothing drives"),
    "undriven net that cancels": ("", END, "wire w; assign y_n = ~y ^ w ^ w;", "nothing drives"),
    "open pin": ("lane_feature", ".a(feature)", ".a()", "leaves an input open"),
    "narrow pin": ("lane_feature", ".a(feature)", ".a(feature[2:0])", "width of 3, and the port has 4"),
    "bit out of range": ("", "~ y;", "~ y | x[99];", "out of bounds"),
    "variable bit": ("", "~ y;", "~ y | x[load_value];", "only a number"),
    "division by zero": ("", "~ y;", "~ y / train;", "divisor may be zero"),
    "x constant": ("", "~ y;", "y ? 1'bx : 1'b1;", "outside the Verilog"),
    "z constant": ("", "~ y;", "y ? 1'bz : 1'b1;", "outside the Verilog"),
    "contradiction": ("", END, "wire w = ~w; assign y_n = w;", "loop through w"),
    "loop through instances": ("tile_4_bias", ".a(low_total)", ".a(low_total ^ {11{stepping ^ stepping}})", "loop"),
    "ifdef": ("", END, f"`ifdef SYNTHESIS\n{END}\n`else\nassign y_n = y;\n`endif\n", "`ifdef"),
    "translate_off": ("", END, f"{END} /* synopsys translate_off */ assign y_n = y;", "directive"),
    "attribute": ("", END, f"(* keep *) {END}", "outside the Verilog"),
    "parameter": ("", END, "parameter P = 1; assign y_n = y ^ P;", "'parameter'"),
    "delay": ("", END, "assign #20 y_n = ~ y;", "'#20'"),
    "force": ("", END, f"{END} initial force y_n = 0;", "'initial'"),
    "name in another module": ("", END, f"{END} assign lanes.load = 0;", "'lanes' is not declared"),
    "power-on value": ("", "reg learning;", "reg learning = 1;", "power-on value"),
    "blocking assignment": ("", "else learning <=", "else learning =", "blocking"),
    "short sensitivity list": ("", END, "reg r; always @(clk) r <= ~y; assign y_n = r;", "has no clock"),
    "clock as data": ("", "~ y;", "~ y & (clk | ~clk);", "'clk' is used as data"),
    "reset that Yosys skips": ("", "if (rst) y_hat", "/* synopsystranslate_off */ if (rst) y_hat", "directive"),
    "extra register": ("", END, "reg r; always @(posedge clk) r <= ~y; assign y_n = r;", "Register r has no match"),
    "case that never runs": ("", END, f"wire u; {NEVER_RUNS}", "nothing drives"),
    "case on an unknown register": ("", END, f"reg u; always @(posedge clk) u <= u; {NEVER_RUNS}", "Register u has no"),
    "gated clock": ("tile_2", ".clk(clk)", ".clk(clk & in_valid)", "not straight from a port"),
    "other clock": ("tile_2", ".clk(clk)", ".clk(load)", "is on posedge load, and should be on posedge clk"),
    "inverted clock": ("tile_2", ".clk(clk)", ".clk(~clk)", "is on negedge clk"),
    "extra port": ("", "saturated\n);", "saturated, input wire spare);", "The list of ports"),
    "swapped ports": ("", "clk,\n  input  wire rst,", "rst,\n  input  wire clk,", "The list of ports"),
    "missing module": ("", "svm_sgd_margin margin", "other margin", "is not part of the design"),
    "module in itself": ("ha", "assign sum = a ^ b;", "svm_sgd_ha h(.a(a), .b(b), .sum(sum));", ""),
    "illegal step": ("", "stepping & negative", "negative", "lanes.subtracting = stepping & negative"),
    "reset value": ("lane_bias", "8'h00", "8'h01", "next weights"),
}

MEMORY_TRAPS = {
    "always writes": ("memory_weights", "if (write) ", "", "write enables of words"),
    "wrong write address": ("memory_weights", "[write_address]", "[read_address]", "write address of words"),
    "wrong read address": ("memory_weights", "[read_address]", "[write_address]", "read address of words"),
    "address past the end": ("memory_weights", "[write_address]", "[{read, write_address}]", "write address"),
    "negative address": ("memory_weights", "[write_address]", "[$signed(write_address)]", "index that is signed"),
    "index that Yosys widens": ("memory_weights", "[write_address]", f"[{BIT_BY_BIT}]", "depends on its width"),
    "wrong data": ("memory_weights", "<= write_data", "<= ~write_data", "write data of words"),
    "always reads": ("memory_weights", "if (read) ", "", "next read_data"),
    "one word short": ("memory_weights", "[0:2]", "[0:1]", "Memory words is 2 words"),
    "shifted": ("memory_weights", "[0:2]", "[1:3]", "from address 1"),
    "write edge": ("memory_weights", "posedge", "negedge", "write port of words is on negedge clk"),
    "second process": ("memory_weights", "  always", "always @(posedge clk) words[0] <= 0; always", "one driver"),
    "second port": ("memory_weights", "<= write_data;", "<= write_data; else words[0] <= 0;", "other ports"),
    "word of the ROM": ("rom_weights", "5'h3;", "5'h2;", "data"),
    "ROM as a latch": ("rom_weights", "default: data = 5'h0;", "", "latch"),
    "ROM that sleeps": ("rom_weights", "@(address)", "@(data)", "has no clock"),
    "reset value": ("", "y_hat <= 1'h0", "y_hat <= 1'h1", "reset value of y_hat"),
    "reset polarity": ("", "negedge rst_n)\n    if (!rst_n)", "posedge rst_n) if (rst_n)", "on posedge rst_n, and"),
    "synchronous reset": ("", ", negedge rst_n", "", "should be on posedge clk with a reset on negedge rst_n"),
}


@pytest.fixture(autouse=True)
def yosys(program):
    return program("yosys")


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    return generate(FOLDED, tmp_path_factory.mktemp("folded"))


def failures(proof):
    return {block.module: block for block in proof.blocks if block.status != "proved"}


def reasons(proof):
    return " ".join(block.reason for block in proof.blocks)


def sampled(cases, every):
    """Some of the cases run always, and the others with the slow tests."""
    return [pytest.param(case, marks=[pytest.mark.slow] * bool(index % every)) for index, case in enumerate(cases)]


def test_every_module_of_the_papers_core_is_proved(tmp_path):
    folder = generate(PAPER[0], tmp_path)
    proof = prove(folder)
    modules = set(re.findall(r"^module (\w+)", folder.verilog.read_text(), re.M))
    assert proof.proved
    assert {block.module for block in proof.blocks} == modules - {"svm_sgd_fa", "svm_sgd_ha"}


@pytest.mark.parametrize("seed", sampled(range(30), 8))
def test_cores_with_any_options_are_proved(seed, tmp_path):
    assert not failures(prove(generate(random_options(seed), tmp_path)))


def test_memories_and_roms_are_proved(folded):
    proof = prove(folded)
    assert proof.proved
    assert {"svm_sgd_memory_weights", "svm_sgd_rom_weights"} <= {block.module for block in proof.blocks}


def test_the_widest_multiplier_is_proved(tmp_path):
    assert prove(generate(Design(dim=1, bx=32, bf=32, bw=32), tmp_path)).proved


def test_a_multiplier_that_algebra_cannot_read_goes_to_the_solver(core, edit):
    edit("multiplier_4x5", "b[0] & a[0]", "&{b[0], a[0]}")
    proof = prove(core)
    assert proof.proved
    assert "arithmetic in 2 cases" in {block.method for block in proof.blocks}


def test_algebra_reads_logical_operators_on_single_bits(core, edit):
    edit("multiplier_4x5", "b[0] & a[0]", "!(!b[0] || !(a[0] && b[0]))")
    assert ("algebra", "proved") in {(block.method, block.status) for block in prove(core).blocks}
    edit("multiplier_4x5", "a[0] && b[0]", "a[1:0] && b[0]")
    assert failures(prove(core))["svm_sgd_multiplier_4x5"].status == "differs"


def test_edits_that_keep_the_function_are_proved(core, edit):
    edit("fa", "generated | propagated", "a & b | a & cin | b & cin")
    edit("tile_2", "svm_sgd_adder_s9_s9_s10 adder", "my_adder renamed")
    edit("", "if (rst) y_hat <= 1'h0;\n    else if (sample_valid) y_hat <= non_negative;", "y_hat <= following;")
    edit("", "  reg learning;", "reg learning; wire following;")
    edit("", END, f"{END} assign following = rst ? 1'h0 : sample_valid ? non_negative : y_hat;")
    adder = "module my_adder(input signed [8:0] a, b, output [9:0] result); assign result = a + b; endmodule"
    text = f"\ufeff`timescale 1ns/1ps\n// Größe, `ifdef and initial\n{core.verilog.read_text()}{adder}"
    core.verilog.write_text(text, encoding="utf-8", newline="\r\n")
    assert prove(core).proved
    core.verilog.write_text(text.replace("input signed", "input"), encoding="utf-8")
    assert failures(prove(core))["svm_sgd_tile_2"].counter_example.actual.keys() == {"total"}


@pytest.mark.parametrize("name", sampled(FAULTS, 6))
def test_a_planted_fault_is_found_in_its_module(name, core, edit):
    edit(*FAULTS[name])
    proof = prove(core)
    assert proof.status == "differs"
    if (module := FAULTS[name][0]) not in ("fa", "ha"):
        assert list(failures(proof)) == [f"svm_sgd_{module}".rstrip("_")]
    for block in failures(proof).values():
        assert block.method == "structure" or block.counter_example.actual != block.counter_example.expected


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_never_proved(name, core, edit):
    *change, reason = TRAPS[name]
    edit(*change)
    proof = prove(core)
    assert not proof.proved
    assert reason in reasons(proof)


@pytest.mark.parametrize("name", mostly_slow(MEMORY_TRAPS, 2))
def test_a_trap_in_a_folded_core_is_never_proved(name, folded, core, edit):
    shutil.copytree(folded, core, dirs_exist_ok=True)
    *change, reason = MEMORY_TRAPS[name]
    edit(*change)
    proof = prove(core.path)
    assert list(failures(proof)) in (["svm_sgd"], [f"svm_sgd_{change[0]}"])
    assert reason in reasons(proof)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("module svm_sgd_ha(input a, b, output sum, cout); endmodule", "earlier module"),
        ("module spy(input wire a, output reg q = 1); endmodule", "power-on value"),
        ("module spy; defparam svm_sgd.P = 1; endmodule", "'defparam'"),
    ],
)
def test_a_module_that_nothing_instantiates_cannot_interfere(text, reason, core):
    core.verilog.write_text(core.verilog.read_text() + text)
    assert reason in reasons(prove(core))


def test_an_empty_module_is_no_black_box(core):
    empty = "module svm_sgd_fa(input a, b, cin, output sum, cout); endmodule"
    core.verilog.write_text(re.sub(r"module svm_sgd_fa\(.*?endmodule", empty, core.verilog.read_text(), flags=re.S))
    assert "nothing drives" in reasons(prove(core))


def test_the_assumption_of_an_update_is_checked_even_where_both_sides_break_it(tmp_path, yosys):
    verilog = """
        module lane(input stepping, subtracting, negative); endmodule
        module top(input u, n); lane lane(.stepping(u), .negative(n), .subtracting(n)); endmodule
    """
    netlist = read_netlist(verilog, "top", tmp_path, "both")
    miter = Miter(Cut(netlist, {}, "top", {"lane"}), Cut(netlist, {}, "top", {"lane"}))
    outcome = solve(yosys, {"top": Plan("glue", miter)}, tmp_path, 600)["top"]
    assert outcome.counter_example.inputs == {"u": "0", "n": "1"}


@pytest.mark.parametrize(("a", "b"), [(-8, -16), (5, 3)])
def test_the_one_wrong_product_is_the_counter_example(a, b, core, edit, svmgen):
    # These fall in different cases of the split.
    edit("multiplier_4x5", "b[0] & a[0]", f"b[0] & a[0] ^ (a == 4'd{a % 16} && b == 5'd{b % 32})")
    status, output, _ = svmgen("prove", core, "--json")
    record = json.loads(output)
    [block] = [block for block in record["blocks"] if block["status"] != "proved"]
    assert (status, record["proved"], record["status"]) == (1, False, "differs")
    assert block["counter_example"] == {
        "inputs": {"a": f"{a % 16:04b}", "b": f"{b % 32:05b}"},
        "actual": {"result": f"{a * b ^ 1:09b}"},
        "expected": {"result": f"{a * b:09b}"},
    }


def test_the_command_prints_a_proof_and_a_counter_example(core, edit, svmgen):
    status, output, _ = svmgen("prove", core)
    assert (status, output.splitlines()[-1][:7]) == (0, "Proved:")
    edit(*FAULTS["only -8 times -16 is wrong"])
    status, output, _ = svmgen("prove", core)
    assert status == 1
    assert output.splitlines()[-1].startswith("Differs:")
    assert "with a = 4'b1000 (8 or -8)" in output
    assert "expected 9'b010000000 (128)" in output


def test_a_block_too_wide_for_the_time_is_not_proved(tmp_path, svmgen):
    folder = generate(Design(dim=1, bx=16, bf=16, bw=16), tmp_path)
    edit_module(folder, "multiplier_16x16", "b[0] & a[0]", "&{b[0], a[0]}")  # which leaves it to the solver
    status, output, _ = svmgen("prove", folder, "--timeout", 1)
    assert status == 1
    assert "svm_sgd_multiplier_16x16: not proved. The solver did not finish in 1 s." in output


def test_a_behavioural_core_is_compared_with_a_fresh_one(tmp_path):
    folder = generate(Design(dim=1, bx=16, bf=16, bw=16, arith="behavioral"), tmp_path)
    assert prove(folder).proved
    folder.verilog.write_text(folder.verilog.read_text().replace(") * $signed", ") + $signed"))
    assert list(failures(prove(folder))) == ["svm_sgd_multiplier_16x16"]


@pytest.mark.parametrize("timeout", [0, -1, "nan", "inf"])
def test_a_bad_timeout_is_refused(timeout, core, refused):
    assert "positive number of seconds" in refused("prove", core, "--timeout", timeout)


def test_a_missing_yosys_is_named(core, refused, monkeypatch):
    monkeypatch.setattr(tools, "find", lambda program: None)
    assert "Yosys 0.23 or later" in refused("prove", core)


@pytest.mark.parametrize(("arith", "multipliers"), [("behavioral", 1), ("ripple", 0)])
def test_only_behavioural_arithmetic_takes_dsp_blocks(arith, multipliers, tmp_path):
    design = replace(SMALL, dim=1, bx=8, bf=8, arith=arith)
    assert fpga.synthesise(generate(design, tmp_path).path, design.name)["dsps"] == multipliers


@pytest.mark.parametrize("edit", ["", "module other; initial begin end endmodule\n"])
def test_the_command_ends_without_a_report_of_leaks(edit, tmp_path, program):
    program("yosys")
    verilog = generate(SMALL, tmp_path).verilog
    verilog.write_text(verilog.read_text() + edit)
    done = subprocess.run([sys.executable, "-m", "svmgen.cli", "prove", tmp_path], capture_output=True, text=True)
    assert (done.returncode, "leak" in done.stderr) == (int(bool(edit)), False)
