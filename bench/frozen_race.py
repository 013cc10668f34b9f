"""The score logic of frozen cores against alkaid's, on the same weights, Yosys scripts and cell library.

python bench/frozen_race.py [FILE...]
"""

import itertools
import os
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import alkaid
import numpy as np
from accuracy import BUILT_IN, dataset
from alkaid.codegen.rtl.verilog import comb_logic_gen
from alkaid.trace import FVArray, trace
from alkaid.trace.passes import add_surrogate, dead_code_elimin, fuse_ternary_adders
from manual import publish, table, version
from spice_cases import TECH

from svmgen.flow import Settings, choose_design
from svmgen.hdl import to_verilog
from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.spec import tools

FILES = [BUILT_IN, "heart_scale", "ionosphere.arff", "segment-challenge.arff"]
METHODS = ("wmc", "mc")  # its solver's ways to choose a shared term, each with no limit on the depth
CASES = 200
HEADER = ("Data", "K", "Features kept", "Their bits", "B_F", "Test mismatch", "svmgen", "alkaid", "Ratio", "In gates")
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


def our_logic(design, scores):
    """Verilog with the top module `race`, and each score's bits, sign and unit."""
    totals = [f".{port}(model_out[{end - width} +: {width}])" for (port, width), end in ends(scores.outputs) if width]
    ports = f"input [{sum(scores.widths) - 1}:0] model_inp, output [{sum(scores.outputs.values()) - 1}:0] model_out"
    top = f"module race({ports});\n  svm_sgd_scores scores(.features(model_inp), {', '.join(totals)});\nendmodule\n"
    formats = [(each.width, each.format.signed, each.shift) for each in scores.ranges]
    return to_verilog(design) + top, formats


def ends(widths):
    return zip(widths.items(), itertools.accumulate(widths.values()), strict=True)


def alkaid_logic(scores, method, ternary):
    options = {"method0": method, "hard_dc": -1, "search_all_decompose_dc": True}
    ones = np.ones(len(scores.widths), int)
    x = FVArray.from_kif(ones, np.array(scores.widths) - 1, 0 * ones, solver_options=options)
    logic = trace(x, x @ np.array(scores.rows, np.float32).T + np.array(scores.biases, float))
    if ternary:
        logic = add_surrogate(dead_code_elimin(fuse_ternary_adders(logic)))
    formats = [(int(k + i + f), bool(k), -int(f)) for k, i, f in logic.out_kifs.T]
    return comb_logic_gen(logic, "race") + "".join(path.read_text() for path in PARTS), formats


def check(scores, formats, scratch):
    """Icarus simulates the mapped netlist, at the ends of each score and on random features."""
    rows, half = np.array(scores.rows), 1 << (np.array(scores.widths) - 1)
    extremes = [np.where(sign * row < 0, -half, half - 1) for row in rows for sign in (1, -1)]
    x = np.vstack([*extremes, np.random.default_rng(0).integers(-half, half, (CASES, len(half)))])
    words = ["".join(f"{v % (1 << w):0{w}b}" for v, w in zip(row[::-1], scores.widths[::-1], strict=True)) for row in x]
    script = "read_liberty -ignore_miss_func cells.lib; read_verilog mapped.v; hierarchy -top race; flatten; "
    run(["yosys", "-q", "-p", script + "opt_clean -purge; write_verilog -noattr gates.v"], scratch)
    steps = "".join(f'x = \'b{word}; #1 $display("%b", y);\n' for word in words)
    bench = f"module bench; reg [{len(words[0]) - 1}:0] x; wire [{sum(each[0] for each in formats) - 1}:0] y;\n"
    (scratch / "bench.v").write_text(
        f"{bench}race race(.model_inp(x), .model_out(y));\ninitial begin {steps} end endmodule\n"
    )
    run(["iverilog", "-o", "bench", "bench.v", "gates.v"], scratch)
    for line, wanted in zip(run(["vvp", "bench"], scratch).split(), x @ rows.T + scores.biases, strict=True):
        word = int(line, 2)
        for (width, signed, shift), score in zip(formats, wanted.tolist(), strict=True):
            word, bits = divmod(word, 1 << width)
            if width and bits - (signed and bits >> (width - 1)) * (1 << width) != score >> shift:
                sys.exit("A mapped netlist gives a wrong score.")


def areas(verilog, formats, scores, scratch):
    (scratch / "race.v").write_text(verilog)
    found = {}
    for name, recipe in RECIPES.items():
        reading = "read_liberty -lib cells.lib; read_verilog race.v; hierarchy -top race; proc; "
        writing = "tee -o area.txt stat -liberty cells.lib; write_verilog -noattr mapped.v\n"
        (scratch / "race.ys").write_text(reading + recipe + MAPPING + writing)
        run(["yosys", "-q", "-s", "race.ys"], scratch)
        report = (scratch / "area.txt").read_text()
        if "unknown" in report:
            sys.exit(f"Some cells were not mapped: {report}")
        check(scores, formats, scratch)
        found[name] = float(re.search(r"Chip area for .*: ([\d.]+)", report)[1])
    return found


def race(design, scratch):
    """Our area and alkaid's least, by recipe."""
    scores = Scores.of(design)
    variants = {alkaid_logic(scores, *each)[0]: each for each in itertools.product(METHODS, (False, True))}
    theirs = [areas(*alkaid_logic(scores, *each), scores, scratch) for each in variants.values()]
    return areas(*our_logic(design, scores), scores, scratch), {name: min(a[name] for a in theirs) for name in RECIPES}


def main():
    rows = []
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        scratch = Path(name)
        (scratch / "cells.lib").write_bytes((TECH / "gscl45nm.lib").read_bytes())
        for file, text in (("ours.v", OUR_CELLS), ("chains.v", CHAINS), ("cells.v", CELLS)):
            (scratch / file).write_text(text)
        for file in sys.argv[1:] or FILES:
            choice = choose_design(dataset(Path(os.environ.get("SVMGEN_DATA", "."), file)), Settings(frozen=True))
            design, scores = choice.design, Scores.of(choice.design)
            ours, theirs = race(design, scratch)
            sizes = design.classes, f"{len(scores.kept)} of {design.dim}", sum(scores.widths), design.bf
            least = min(ours.values()), min(theirs.values())
            ratios = f"{least[0] / least[1]:.2f}", f"{ours['gates'] / theirs['gates']:.2f}"
            rows.append((file, *sizes, f"{choice.test.mismatch:.1%}", *(f"{area:,.0f}" for area in least), *ratios))
            print(f"{file}: the areas by recipe are {ours}, and alkaid's {theirs}", file=sys.stderr, flush=True)
    used = version("Yosys"), f"alkaid {metadata.version('alkaid')}"
    publish("frozen", "make frozen", table(HEADER, rows), tools=used, complete=not sys.argv[1:])


if __name__ == "__main__":
    main()
