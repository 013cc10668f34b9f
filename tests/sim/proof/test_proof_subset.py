"""The subset of Verilog that the proof admits, rule by rule."""

import pytest

from svmgen.sim.proof.netlist import read_netlist
from svmgen.sim.proof.results import UnprovableError
from svmgen.sim.proof.source import plain_verilog
from svmgen.sim.proof.wiring import wiring_faults

HEAD = """module inner(input clk, input [3:0] d, output [3:0] q); assign q = d; endmodule
module outer(input wire clk, rst_n, e, input [3:0] a, b, input signed [3:0] s, input [1:0] k, output [4:0] out);
  wire [4:0] y; wire [3:0] w; assign out = 0; reg [3:0] r, t, words [0:3]; localparam [1:0] IDLE = 2'h0, BUSY = 2'h1;
"""
ASYNC = "always @(posedge clk, negedge rst_n)"

ADMITTED = [
    "// Synthesis was run at 100 MHz",
    "// synthesis takes five minutes",
    "/* Xilinx, Inc. gave us the board.\n * SPDX-License-Identifier: Apache-2.0 */",
    "// Größe, `ifdef, (* keep *), initial and 1'bx",
    "// Core translate_off: a linear SVM",
    '//   - feature 0: "translate off, full_case"',
    "/* verilator lint_off UNUSEDSIGNAL */",
    "assign/**/y = a + b, w = ~a;",
    "assign y = a + 1;",
    "assign y = -1;",
    "assign y = s * $signed(a) - 3;",
    "assign y = {{2{a[3]}}, ~a[2:0]};",
    "assign {y[4], w} = a - b;",
    "assign y = a == 3 || !(a & b) && ~e ? 1 : a >> k;",
    "assign y = a + b <= 4'd9;",
    "assign y = s >>> 1;",
    "assign y = a % 4'd3;",
    "wire [3:0] named = a ^ b;",
    "inner i(.clk(clk), .d({a[0], ~b[2:0]}), .q(w));",
    "inner i(clk, a + b, {y[0], w[2:0]});",
    "inner i(.clk(clk), .d(a), .q());",
    "always @(posedge clk) begin r <= 0; if (e) r[1:0] <= k; words[{e, a[0]}] <= words[k]; end",
    f"{ASYNC} begin if (~rst_n) begin r <= 0; t <= {{2{{IDLE}}}}; end else if (e) r <= a; end",
    "always @* case (k) IDLE, BUSY: r = a; 2'h2: r = b; default: r = 4'h0; endcase",
    "always @(*) begin r = a; case (k) BUSY: if (e) r = b; default: ; endcase end",
    "always @(k or a, b) case (k) 0, 1, 2: begin r = a; t = b; end 3: {r, t} = 0; endcase",
    "always @* r = a;",
    "always @* begin r = 0; t = 0; if (e && k == BUSY) r = a; else if (!e) t[1:0] = k; end",
    "always @* begin r = 0; casez (a) 4'b1??0: /* empty */; 4'h1, 4'h8: r = b; 4'h?: r = a; endcase end",
    "always @* casez (k) 2'b?1: r = a; 2'b1?: r = b; 2'h0: r = 0; endcase",
    "inner i(.clk(clk), .d((a + b)), .q(w)), j(clk, (a) & b, y[3:0]);",
]

# Each with part of the reason.
REFUSED = {
    "/* synopsystranslate_off */": "directive",
    "//synthesis translate_off": "directive",
    "// synthesis translate off from here": "directive",
    "/*\tSynopsys full_case parallel_case */": "directive",
    "/* synopsys reads on past the line\n full_case */": "directive",
    "// anyvendor translate_off": "directive",
    "// Verilator is what we use": "directive",
    "/* never closed": "never ends",
    "// one line to some tools\rassign y = 0;": "control character",
    "(* keep *) wire v;": "'(*' is outside",
    "`define A 1": "'`define' is outside",
    "`timescale 1ns/1ps": "is outside",
    "initial r = 0;": "'initial' is outside",
    "parameter P = 1;": "'parameter' is outside",
    "wire logic;": "'logic' is outside",
    "wire \\escaped ;": "is outside",
    "assign #1 y = a;": "'#1' is outside",
    "and (w[0], e, e);": "'and' is outside",
    "assign y = 4'bx;": "is outside",
    "assign y = 4'b1?;": "is outside",
    "assign y = 'h1;": "is outside",
    "assign y = 1.0;": "is outside",
    "assign y = a ** 2;": "'**' is outside",
    "assign y = a === b;": "is outside",
    "assign y = a--b;": "is outside",
    "assign y = a[0 +: 2];": "is outside",
    "assign y = $random;": "'$random' is outside",
    "assign y = 4'd16;": "does not fit",
    "assign y = 2147483648;": "needs a size",
    "assign v = a;": "'v' is not declared",
    "assign y = later; wire later;": "'later' is not declared",
    "wire w;": "declared twice",
    "wire [0:3] v;": "does not end at 0",
    "wire [2000000:0] v;": "limit",
    "reg v = 0;": "power-on value",
    "input v;": "not in the module's list",
    "localparam [1:0] DONE = 4;": "does not fit",
    "localparam DONE = BUSY + 1;": "only a number",
    "assign y = a[4];": "out of bounds",
    "assign y = a[0:1];": "reverse order",
    "assign y = e[0];": "out of bounds",
    "assign y = a[k];": "only a number",
    "assign y = s[3:0];": "signed signal",
    "assign y = s + a;": "mixes signed and unsigned",
    "assign y = e ? s : a;": "mixes signed and unsigned",
    "assign y = a == -1;": "mixes signed and unsigned",
    "assign y = a + b == 5'd16;": "widened",
    "assign y = a + 1 == 0;": "widened",
    "assign y = (a | ~e) ? a : b;": "widened",
    "assign y = {a + b | 5'd0};": "widened",
    "assign y = {a, 1};": "without a size",
    "assign y = &(a | 1);": "without a size",
    "assign y = {0{a}};": "count of copies",
    "assign y = {1000000{a}};": "limit",
    "assign y = (a + b) >> 1;": "shifts in bits",
    "assign y = s >> 1;": "shifts in bits",
    "assign y = a << s;": "shifts by",
    "assign y = a / b;": "may be zero",
    "assign y = s / 2;": "divides",
    "assign y = words[k + 2'd1];": "depends on its width",
    "assign y = words[$signed(k)];": "index that is signed",
    "assign y = a & {4{clk | ~clk}};": "'clk' is used as data",
    f"assign y = {'(' * 5000}a{')' * 5000};": "too deeply nested",
    f"assign y = {'a ^ ' * 2000}a;": "nested too deeply",
    "assign y[1:0] = k; assign y[4:1] = a;": "more than one driver",
    "wire [1:0] v; assign v[0] = e, y = v;": "nothing drives",
    "assign a = b;": "more than one driver",
    "assign r = a;": "only a wire",
    "assign IDLE = k;": "cannot be assigned",
    "absent i();": "not part of the design",
    "inner i(.clk(clk), .d(k));": "width of 2",
    "inner i(.clk(clk), .d(0));": "without a size",
    "inner i(.clk(clk), .d(a), .q(y));": "width of 5",
    "inner i(.clk(clk), .d(a), .d(b));": "twice",
    "inner i(.clk(clk), .d($signed(a)));": "signed expression",
    "inner i(clk, a, w, e);": "no port",
    "inner i(.clk(clk));": "input d open",
    "inner i(.clk(clk), .d(a), .q(~w));": "other than wires",
    "inner i(.clk(clk), .d(a), .q(r));": "only a wire",
    "inner i(.clk(clk), .d({4{clk}}));": "'clk' is used as data",
    "always r = a;": "is outside",
    "always @(posedge clk) r = a;": "is blocking",
    "always @(posedge clk) r <= #1 a;": "'#1' is outside",
    "always @(posedge clk) w <= a;": "no reg",
    "always @(posedge clk) {r, r} <= 0;": "twice",
    "always @(posedge clk) words[clk] <= a;": "'clk' is used as data",
    "always @(posedge clk) r <= a; always @(posedge clk) r[0] <= e;": "more than one driver",
    "always @(posedge a) r <= b;": "one bit",
    "always @(posedge clk or e) r <= b;": "other edges",
    "always @(posedge clk, negedge clk) r <= b;": "other edges",
    f"{ASYNC} r <= a;": "is outside",
    f"{ASYNC} if (rst_n) r <= 0; else r <= a;": "does not test the level",
    f"{ASYNC} if (!rst_n) r <= b; else r <= a;": "other than constants",
    f"{ASYNC} if (!rst_n) r <= 0; else t <= a;": "does not set all of t",
    "always @* r = 1;": "may never run",
    "always @* if (0) r = a; else r = 1;": "may never run",
    "always @* if (e && 0) r = a; else r = 1;": "may never run",
    "always @* if (k == 4) r = a; else r = 1;": "may never run",
    "always @* r = IDLE ? a : 1;": "may never run",
    "always @* begin r = 1; if (e) ; end": "may never run",
    "always @* if (e) r = a;": "latch",
    "always @* casez (k) 2'b?1: r = a; 2'b1?: r = b; endcase": "latch",
    "always @* casez (a) 4'b?1: r = a; default: r = b; endcase": "another width",
    "always @* casez (k) 2'bz1: r = a; default: r = b; endcase": "is outside",
    "always @* case (k) 2'b?1: r = a; default: r = b; endcase": "is outside",
    "always @* casex (k) default: r = a; endcase": "'casex' is outside",
    "always @* case (IDLE) IDLE: r = 0; default: r = a; endcase": "may never run",
    "always @* case (k) IDLE: r = a; endcase": "latch",
    "always @* case (k) IDLE: r[0] = e; default: r = a; endcase": "latch",
    "always @* case (k) default: r <= a; endcase": "non-blocking",
    "always @(k) case (k) default: r = a; endcase": "does not list a",
    "always @* case (k) default: begin t = r; r = a; end endcase": "is assigned there",
    "always @* case (k) default: r = words[k]; endcase": "is a memory",
    "always @* case (s) default: r = a; endcase": "is signed",
    "always @* case (k) 3'h1: r = b; default: r = a; endcase": "another width",
    "always @* case (k) 4: r = b; default: r = a; endcase": "another width",
    "always @* case (k) BUSY: r = b; 2'h1: r = 0; default: r = a; endcase": "repeats",
    "always @* case (k) e: r = b; default: r = a; endcase": "only a number",
    "always @* case (k) default: r = a; BUSY: r = b; endcase": "'BUSY: r = b;' is outside",
    '`include "other.v"': "'`include' is outside",
}
# What slang parses, with no word that is refused, and some other tool does not.
SYSTEM_VERILOG = [
    *(f"assign y = {value};" for value in ("(r = a)", "~ ~a", "+a", "{}", "{<<{a}}", "{a, b}[0]", "a[]", "a[1][0]")),
    *(f"assign y = {value};" for value in ("words", "words[k][0]", "words[1:0]", "IDLE[0]", "(a:b:a)", "a(b)", "a.b")),
    *(f"assign y = {value};" for value in ("$signed", "$signed()", "$signed(a, b)", "$signed(.x(a))", "a::b")),
    *(f"always @(posedge clk) {body}" for body in ("r += a;", "r <= @(e) a;", "here: r <= a;", "begin : b end", "r;")),
    *(f"always @(posedge clk) {body}" for body in ("begin reg v; end", "@(e) r <= a;", "case (k) endcase")),
    *("always @clk r = a;", "always @(posedge a[0]) r <= a;", "always @(posedge clk) assign r = a;"),
    *("reg [1:0][1:0] v;", "reg v [4];", "reg v [];", "reg v [0:1][0:1];", "wire v [0:1];", "wire reg v;", "word v;"),
    *(
        "localparam P;",
        "localparam signed P = 1;",
        "assign y <= a;",
        ";",
        "if (1) assign y = a;",
        "module m; endmodule",
    ),
    *("inner i(.clk, .d(a));", "inner i(.*);", "inner i(clk, .d(a));", "inner i(clk, , w);", "inner (clk, a, w);"),
    *("assign y = {a,};", "assign y = a,;", "wire v,;", "inner i(.clk(clk), .d(a),);", "assign y = $signed(a,);"),
    *("inner i [1:0] (clk, a, w);", "inner i(clk, a[*2], w);", "inner i(clk, a or b, w);"),
]
REFUSED |= dict.fromkeys(SYSTEM_VERILOG, "is outside")
pytestmark = pytest.mark.usefixtures("without_trial")


def admit(statement):
    return plain_verilog(f"{HEAD}{statement}\nendmodule\n".encode())[0]


@pytest.mark.parametrize("statement", ADMITTED)
def test_the_subset_is_admitted_on_the_same_lines(statement):
    assert admit(statement).count("\n") == statement.count("\n") + 5


@pytest.mark.parametrize("statement", REFUSED, ids=lambda statement: statement[:60])
def test_all_else_is_refused_with_its_line(statement):
    with pytest.raises(UnprovableError, match=r"^On line 4, ") as refusal:
        admit(statement)
    assert REFUSED[statement] in str(refusal.value)


@pytest.mark.parametrize(
    ("ports", "reason"),
    [
        ("input [3:0] a; wire [2:0] a;", "another range"),
        ("input [3:0] a; wire signed [3:0] a;", "or sign"),
        ("input a; reg a;", "reg"),
        ("output a; assign a = 0; reg a;", "already driven"),
        ("inout a;", "'inout' is outside"),
        ("wire a;", "neither input nor output"),
        ("output a = 1;", "power-on value"),
    ],
)
def test_a_port_has_one_direction_and_one_shape(ports, reason):
    with pytest.raises(UnprovableError, match=reason):
        plain_verilog(f"module m(a); {ports} endmodule".encode())


INFO = '(* X_INTERFACE_INFO = "xilinx.com:signal:clock:1.0 clk CLK" *)'


def test_vivados_attributes_are_admitted_on_ports():
    module = f'module m({INFO} (*X_INTERFACE_PARAMETER="A b:c, D e"*)\ninput clk, {INFO} input a); endmodule'
    assert plain_verilog(module.encode())[0] == module


@pytest.mark.parametrize(
    "rest",
    [
        "((* keep *) input a);",
        '((* X_INTERFACE_INFO = "a", gentb_constant = "0" *) input a);',
        f"(input a, {INFO} b);",
        f"(input a); {INFO} wire b;",
        "(input [1:0] a, b[0]);",
        "(.a(b));",
        # To a tool these hold no comment, so it sees the port b.
        '((* X_INTERFACE_INFO = "/*" *) input b, (* X_INTERFACE_INFO = "*/" *) input a);',
        '((* X_INTERFACE_INFO = "//" *) input b,\n" *) input a);',
    ],
)
def test_no_other_attribute_or_string_is_admitted(rest):
    with pytest.raises(UnprovableError, match="is outside"):
        plain_verilog(f"module m{rest} endmodule".encode())


def test_a_file_that_is_cut_short_anywhere_is_refused_in_a_sentence():
    module = f"{HEAD.splitlines()[1]}{HEAD.splitlines()[2]}{ADMITTED[-7]} assign y = {{a[0], -b}}; endmodule"
    assert plain_verilog(module.encode())[0] == module
    for length in range(1, len(module)):
        with pytest.raises(UnprovableError, match=r"^On line 1, "):
            plain_verilog(module[:length].encode())


def test_the_netlist_is_checked_for_a_second_driver_too(tmp_path, program):
    program("yosys")
    netlist = read_netlist("module m(input a, b, output y); assign y = a; assign y = b; endmodule", "m", tmp_path, "m")
    assert "y has more than one driver" in wiring_faults(netlist, {})["m"]


def pulsing(target, first="0", then="", wakes="*"):
    """A block that assigns its target twice. To Yosys the target depends on `k` and `a` alone."""
    last = f"case (k) 0: {target} = a; default: {target} = 1; endcase"
    return f"always @{wakes} begin {target} = {first}; {then} {last} end "


STAGE = f"module stage(input k, a, d, output reg q); {pulsing('q', '~d')} endmodule"
WAKING = {
    "overwritten reads": (pulsing("r", "~t") + pulsing("t", "~r"), True),
    "idle conditions": (pulsing("r", then="if (t) ;") + pulsing("t", then="if (r) ;"), True),
    "lists of signals": (pulsing("r", wakes="(k, a, t)") + pulsing("t", wakes="(k, a, r)"), True),
    "several targets": (f"reg p; {pulsing('r', '~t', 'p = a;')} {pulsing('t', '~r')}", True),
    "a wire": (f"assign u = ~r; {pulsing('r', 'u')}", True),
    "instances": ("stage one(k, a, u, v); stage two(k, a, v, u);", True),
    "a chain": (f"stage one(k, a, r, v); {pulsing('r', '~t')} {pulsing('t')}", False),
    "a register": (f"always @(posedge clk) t <= r; {pulsing('r', '~t')}", False),
}


@pytest.mark.parametrize("through", WAKING)
def test_blocks_that_can_wake_each_other_for_ever_are_a_loop(through, tmp_path, program):
    program("yosys")
    body, loops = WAKING[through]
    text, pulses = plain_verilog(f"{STAGE} module m(input clk, k, a); reg r, t; wire u, v; {body} endmodule".encode())
    netlist = read_netlist(text, "m", tmp_path, "m")
    assert wiring_faults(netlist, {}) == {}
    assert ("forms a loop" in wiring_faults(netlist, pulses).get("m", "")) == loops
