"""A core that is written in another style is still proved, and a fault in that style gets its counter-example."""

import re
import shutil

import pytest

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.spec import Design, DesignFolder

DESIGN = Design(dim=1, bx=2, bf=2, bw=3, gamma=2**-1)
LICENCE = """/*
 * Copyright © 2026 Example GmbH. SPDX-License-Identifier: Apache-2.0
 * See https://www.apache.org/licenses/LICENSE-2.0 (the "License"); you can't `include it.
 */
// Synthesis ran at 100 MHz.
"""
ADDER = """module svm_sgd_fa (
    input  wire a, b,
    input  wire cin,
    output reg  sum,
    output wire cout
);
  localparam [1:0] NEITHER = 2'h0, BOTH = 2'h3;
  reg carry;
  always @* begin
    sum = cin;
    case ({a, b})
      2'h1, 2'h2: sum = ~cin;
    endcase
  end
  always @(a or b or cin)
    case ({a, b})
      NEITHER: carry = 1'h0;
      BOTH: carry = 1'h1;
      default: carry = cin;
    endcase
  assign cout = &{3{
      carry}};
endmodule"""


@pytest.fixture(scope="module")
def restyled(tmp_path_factory, program):
    program("yosys")
    folder = generate(DESIGN, tmp_path_factory.mktemp("restyled"))
    text, count = re.subn(r"(?s)module svm_sgd_fa ?\(.*?endmodule", ADDER, folder.verilog.read_text())
    assert count == 1
    folder.verilog.write_text(
        LICENCE + text.replace("  ", "\t").replace(";\n", "; // checked \n"), "utf-8", newline="\r\n"
    )
    return folder


def test_ansi_ports_cases_localparams_and_comments_are_proved(restyled):
    assert prove(restyled).proved


@pytest.mark.parametrize(("old", "new"), [(b"BOTH = 2'h3", b"BOTH = 2'h2"), (b"2'h1, 2'h2:", b"2'h1:")])
def test_a_fault_in_a_case_gets_a_counter_example(old, new, restyled, tmp_path):
    folder = DesignFolder.open(shutil.copytree(restyled.path, tmp_path / "core"))
    folder.verilog.write_bytes(folder.verilog.read_bytes().replace(old, new))
    proof = prove(folder)
    assert proof.status == "differs"
    assert any(block.counter_example for block in proof.blocks)
