"""The default core in Verilator, under a bench that shares nothing with svmgen's own and never writes a weight."""

import numpy as np
import pytest

from svmgen.flow import explore_designs
from svmgen.model.data import load_data
from svmgen.model.golden import quantise_features
from svmgen.util import tools

NIGHT = 100_000
BENCH = """
module night;
  reg clk = 0, rst = 1, in_valid = 0, train, y;
  reg [{bits}-1:0] x;
  reg [{bits}+1:0] rows [0:{rows}-1];
  wire out_valid, y_hat;
  svm_sgd core(.clk, .rst, .in_valid, .x, .y, .train, .out_valid, .y_hat);  // other inputs are 0
  always #1 clk = ~clk;
  always @(negedge clk) if (out_valid && !rst) $write("%b", y_hat);
  initial begin
    $readmemh("rows.hex", rows);
    repeat (3) @(negedge clk);
    rst = 0;
    foreach (rows[i]) @(negedge clk) {{in_valid, train, y, x}} = {{1'b1, rows[i]}};
    @(negedge clk) in_valid = 0;
    repeat (4) @(negedge clk);
    $display;
    $finish;
  end
endmodule
"""


def simulated(folder, design, x, y, train):
    bits, mask = design.dim * design.bx, (1 << design.bx) - 1
    words = (
        sum((value & mask) << place * design.bx for place, value in enumerate(row)) | (2 * learns + (label > 0)) << bits
        for row, label, learns in zip(x.tolist(), y.tolist(), train.tolist(), strict=True)
    )
    (folder / "rows.hex").write_text("\n".join(f"{each:x}" for each in words) + "\n")
    (folder / "night.sv").write_text(BENCH.format(bits=bits, rows=len(y)))
    build = ["verilator", "--binary", "-Wno-fatal", "--top-module", "night", "night.sv", "recommended/svm_sgd.v"]
    for command in (build, [str(folder / "obj_dir/Vnight")]):
        status, output = tools.run(command, folder)
        assert status == 0, output
    return np.array([1 if each == "1" else -1 for each in output.splitlines()[0]])


@pytest.mark.slow
@pytest.mark.parametrize(("file", "alarm"), [(None, "malignant"), ("mammography.csv.gz", "1")])
def test_it_works_from_reset_and_keeps_its_alarm(file, alarm, public_data, verilator, tmp_path):
    data = load_data(file and public_data(file))
    found = explore_designs(data, tmp_path, simulator=verilator)
    design, split, sign = found.recommended.design, found.choice.split, 2 * data.classes.index(alarm) - 1
    night, tests = np.random.default_rng(0).choice(np.flatnonzero(split.y_train != sign), NIGHT), len(split.y_test)
    x = quantise_features(design, np.vstack([split.x_test, split.x_train[night], split.x_test]))
    y, train = (
        np.concatenate([split.y_test, split.y_train[night], split.y_test]),
        np.repeat([0, 1, 0], [tests, NIGHT, tests]),
    )

    said = simulated(tmp_path, design, x, y, train)
    before, after = (np.mean(part[split.y_test == sign] == sign) for part in (said[:tests], said[-tests:]))
    print(f"The recall of {alarm!r} is {before:.1%} from reset, and {after:.1%} after {NIGHT:,} normal rows.")
    assert (found.passed, len(said)) == (True, len(y))
    assert np.mean(said[:tests] != split.y_test) == found.recommended.test_error
    assert after >= max(before - 0.1, 0.65)
