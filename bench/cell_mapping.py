"""One way to map Verilog to FreePDK45's cells and to simulate the result, for the races against alkaid.

The top module is `race`. It has no registers, and its ports are `model_inp` and `model_out`.
"""

import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import alkaid
from alkaid.codegen.rtl.verilog import comb_logic_gen
from alkaid.trace.passes import add_surrogate, dead_code_elimin, fuse_ternary_adders
from spice_cases import TECH

from svmgen.util import tools

PARTS = sorted(Path(alkaid.__file__).parent.glob("codegen/rtl/verilog/source/*.v"))

# Our cells and every carry chain become Yosys's one-bit $fa, and from there both sides are treated alike.
OUR_CELLS = r"""
module svm_sgd_fa(input a, b, cin, output sum, cout);
  \$fa #(.WIDTH(1)) fa(.A(a), .B(b), .C(cin), .X(cout), .Y(sum));
endmodule
module svm_sgd_ha(input a, b, output sum, cout);
  \$fa #(.WIDTH(1)) fa(.A(a), .B(b), .C(1'b0), .X(cout), .Y(sum));
endmodule
"""
CHAINS = r"""
module \$alu (A, B, CI, BI, X, Y, CO);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; input CI, BI; output [Y_WIDTH-1:0] X, Y, CO;
  wire [Y_WIDTH-1:0] a, given, b = given ^ {Y_WIDTH{BI}};
  wire [Y_WIDTH:0] carry = {CO, CI};
  if (A_WIDTH == 0) assign a = 0;
  else \$pos #(.A_SIGNED(A_SIGNED), .A_WIDTH(A_WIDTH), .Y_WIDTH(Y_WIDTH)) wide_a(.A(A), .Y(a));
  if (B_WIDTH == 0) assign given = 0;
  else \$pos #(.A_SIGNED(B_SIGNED), .A_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH)) wide_b(.A(B), .Y(given));
  \$fa #(.WIDTH(Y_WIDTH)) fa(.A(a), .B(b), .C(carry[Y_WIDTH-1:0]), .X(CO), .Y(Y));
  assign X = a ^ b;
endmodule
module \$fa (A, B, C, X, Y);
  parameter WIDTH = 1;
  input [WIDTH-1:0] A, B, C; output [WIDTH-1:0] X, Y;
  wire _TECHMAP_FAIL_ = WIDTH == 1;
  genvar i;
  for (i = 0; i < WIDTH; i = i + 1) begin : each
    \$fa #(.WIDTH(1)) fa(.A(A[i]), .B(B[i]), .C(C[i]), .X(X[i]), .Y(Y[i]));
  end
endmodule
"""
# An adder with two constant or two equal inputs is plain logic. With `last`, the others become the library's cells.
CELLS = r"""
module \$fa (input A, B, C, output X, Y);
  parameter WIDTH = 1, _TECHMAP_BITS_CONNMAP_ = 0;
  parameter _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTMSK_C_ = 0;
  parameter _TECHMAP_CONSTVAL_A_ = 0, _TECHMAP_CONSTVAL_B_ = 0, _TECHMAP_CONSTVAL_C_ = 0;
  parameter _TECHMAP_CONNMAP_A_ = 0, _TECHMAP_CONNMAP_B_ = 1, _TECHMAP_CONNMAP_C_ = 2;
  localparam KA = _TECHMAP_CONSTMSK_A_, KB = _TECHMAP_CONSTMSK_B_, KC = _TECHMAP_CONSTMSK_C_;
  localparam ONE = KA ? _TECHMAP_CONSTVAL_A_ : KB ? _TECHMAP_CONSTVAL_B_ : _TECHMAP_CONSTVAL_C_;
  localparam AB = _TECHMAP_CONNMAP_A_ == _TECHMAP_CONNMAP_B_, AC = _TECHMAP_CONNMAP_A_ == _TECHMAP_CONNMAP_C_;
  localparam BC = _TECHMAP_CONNMAP_B_ == _TECHMAP_CONNMAP_C_;
  wire p = KA ? C : A, q = KB ? C : B;
  if (AB) assign {X, Y} = {A, C};
  else if (AC) assign {X, Y} = {A, B};
  else if (BC) assign {X, Y} = {B, A};
  else if (KA + KB + KC > 1) assign {X, Y} = {KA && KB ? C : KA ? B : A, ~(KA && KB ? C : KA ? B : A)};
`ifdef last
  else if (KA + KB + KC == 0) FAX1 full(.A(A), .B(B), .C(C), .YC(X), .YS(Y));
  else if (ONE) assign {X, Y} = {p | q, ~(p ^ q)};
  else HAX1 half(.A(p), .B(q), .YC(X), .YS(Y));
`else
  else wire _TECHMAP_FAIL_ = 1;
`endif
endmodule
"""
_LOWERING = "techmap -map chains.v; techmap t:* t:$fa %d; opt -full; " + "techmap -map cells.v; opt; " * 4
_LOWERING += "techmap -map cells.v -D last; "
RECIPES = {
    "gates": "synth -flatten -noabc; ",
    "chains": f"alumacc; techmap -map ours.v; flatten; opt -full; maccmap; {_LOWERING}",
    "trees": f"techmap -map ours.v; flatten; opt -full; wreduce; opt_clean; alumacc; maccmap; opt; {_LOWERING}",
}
MAPPING = "techmap; opt; abc -liberty cells.lib -script +strash;dch;map,-a;mfs2;amap,-m;topo\nopt_clean -purge\n"


def run(command, scratch):
    status, printed = tools.run(command, scratch, {"TMPDIR": "."})
    if status:
        sys.exit(f"{command[0]} failed: {printed[-1000:]}")
    return printed


@contextmanager
def workshop():
    """A temporary folder with the library and the maps that the recipes read."""
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        scratch = Path(name)
        (scratch / "cells.lib").write_bytes((TECH / "gscl45nm.lib").read_bytes())
        for file, text in (("ours.v", OUR_CELLS), ("chains.v", CHAINS), ("cells.v", CELLS)):
            (scratch / file).write_text(text)
        yield scratch


def with_ternary_adders(logic):
    return add_surrogate(dead_code_elimin(fuse_ternary_adders(logic)))


def alkaid_verilog(logic):
    return comb_logic_gen(logic, "race") + "".join(path.read_text() for path in PARTS)


def mapped_area(verilog, recipe, scratch):
    """The area in µm² after these Yosys commands and the common mapping. The netlist is left in `mapped.v`."""
    (scratch / "race.v").write_text(verilog)
    reading = "read_liberty -lib cells.lib; read_verilog race.v; hierarchy -top race; proc; "
    writing = "tee -o area.txt stat -liberty cells.lib; write_verilog -noattr mapped.v\n"
    (scratch / "race.ys").write_text(reading + recipe + MAPPING + writing)
    run(["yosys", "-q", "-s", "race.ys"], scratch)
    report = (scratch / "area.txt").read_text()
    if "unknown" in report:
        sys.exit(f"Some cells were not mapped: {report}")
    return float(re.search(r"Chip area for .*: ([\d.]+)", report)[1])


def simulate(rows, widths, output_bits, scratch):
    """The output word of `mapped.v` in Icarus, for each row of integers with these widths. The first lies lowest."""
    fields = [(index, width) for index, width in enumerate(widths) if width][::-1]
    words = ["".join(f"{row[index] % (1 << width):0{width}b}" for index, width in fields) for row in rows]
    script = "read_liberty -ignore_miss_func cells.lib; read_verilog mapped.v; hierarchy -top race; flatten; "
    run(["yosys", "-q", "-p", script + "opt_clean -purge; write_verilog -noattr gates.v"], scratch)
    steps = "".join(f'x = \'b{word}; #1 $display("%b", y);\n' for word in words)
    bench = f"module bench; reg [{sum(widths) - 1}:0] x; wire [{output_bits - 1}:0] y;\n"
    (scratch / "bench.v").write_text(
        f"{bench}race race(.model_inp(x), .model_out(y));\ninitial begin {steps} end endmodule\n"
    )
    run(["iverilog", "-o", "bench", "bench.v", "gates.v"], scratch)
    return [int(line, 2) for line in run(["vvp", "bench"], scratch).split()]
