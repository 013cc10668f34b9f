import json
import subprocess
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest
from support.cases import mostly_slow
from support.cores import EXTREMES, PAPER, SATURATING, label, random_design

from svmgen.energy import count_netlist
from svmgen.hdl import generate
from svmgen.spec import InputError


def flattened_by_full_yosys(yosys, folder):
    """The core in one module of one-bit cells, by passes that the product's own Yosys does not have."""
    script = (
        "read_verilog svm_sgd.v; blackbox svm_sgd_fa svm_sgd_ha; hierarchy -top svm_sgd; proc -noopt; "
        "flatten; simplemap; write_json flat.json"
    )
    subprocess.run([yosys, "-q", "-p", script], cwd=folder.path, check=True)
    return json.loads((folder.path / "flat.json").read_text())["modules"]["svm_sgd"]


def pins(cell, direction):
    ports = [port for port, way in cell["port_directions"].items() if way == direction]
    return [net for port in ports for net in cell["connections"][port]]


@pytest.mark.parametrize(
    "design", mostly_slow([PAPER[0], PAPER[4], *EXTREMES, *SATURATING, *map(random_design, range(16))], 3), ids=label
)
def test_counts_agree_with_a_second_reading_and_no_cell_is_wasted(design, tmp_path, program):
    folder = generate(design, tmp_path)
    top = flattened_by_full_yosys(program("yosys"), folder)
    cells = top["cells"]
    kinds = Counter(cell["type"] for cell in cells.values())
    driver = {net: name for name, cell in cells.items() if "DFF" not in cell["type"] for net in pins(cell, "output")}
    adders = {name for name, cell in cells.items() if cell["type"].startswith("svm_sgd_")}

    @cache
    def feeding(name):
        """The adder cells that reach this cell through gates alone."""
        sources = {driver[net] for net in pins(cells[name], "input") if net in driver}
        return frozenset().union(*({source} if source in adders else feeding(source) for source in sources))

    @cache
    def depth(name):
        return 1 + max(map(depth, feeding(name)), default=0)

    counted = count_netlist(folder)
    assert (counted.n_fa, counted.n_ha, counted.n_ff) == (kinds["svm_sgd_fa"], kinds["svm_sgd_ha"], kinds["$_DFF_P_"])
    assert counted.n_gates == len(cells) - len(adders) - counted.n_ff
    assert counted.l_fa == max(map(depth, adders)) == len(counted.critical_path)
    assert all(a.instance in feeding(b.instance) for a, b in pairwise(counted.critical_path))
    for key in ("n_fa", "n_ha", "n_ff", "n_gates", "l_fa"):
        assert sum(getattr(block, key) for block in counted.blocks) == getattr(counted, key)

    read = {net for cell in cells.values() for net in pins(cell, "input")}
    read |= {net for port in top["ports"].values() for net in port["bits"]}
    for name, cell in cells.items():
        assert read & set(pins(cell, "output")), f"{name} is dead"
        # Only a multiplexer's reset value may be a constant.
        assert "MUX" in cell["type"] or not {"0", "1", "x"} & set(pins(cell, "input")), f"{name} has a constant input"


CELLS = """
module svm_sgd_fa(input a, b, cin, output sum, cout); assign {cout, sum} = a + b + cin; endmodule
module svm_sgd_ha(input a, b, output sum, cout); assign {cout, sum} = a + b; endmodule
"""


def write_top(core, body):
    ports = "input clk, input [3:0] p, q, output [3:0] r"
    core.verilog.write_text(f"module svm_sgd({ports});\n{body}\nendmodule{CELLS}")


def test_a_netlist_counted_by_hand(core, caplog):
    write_top(
        core,
        """wire [3:0] s, c; reg held; wire [1:0] both = {s[1], p[3]} & q[3:2];
        svm_sgd_ha first(p[0], q[0], s[0], c[0]);
        svm_sgd_fa second(.a(p[1]), .b(q[1]), .cin(~c[0]), .sum(s[1]), .cout(c[1]));
        always @(posedge clk) held <= c[1];
        svm_sgd_fa after_register(held, p[2], both[0], s[2], c[2]);
        svm_sgd_ha third(both[1], c[2], s[3], c[3]);
        assign r = s;""",
    )
    counted = count_netlist(core)
    assert (counted.n_fa, counted.n_ha, counted.n_ff, counted.n_gates, counted.equivalent_adders) == (2, 2, 1, 3, 3)
    assert [cell.instance for cell in counted.critical_path] == ["first", "second", "third"]
    assert "is not as design.json says" in caplog.text


def test_counts_follow_an_edit(core, edit):
    before = count_netlist(core)
    edit("multiplier_4x5", "  svm_sgd_", "  wire s, c;\n  svm_sgd_fa extra (a[0], a[1], a[2], s, c);\n  svm_sgd_")
    assert count_netlist(core).n_fa == before.n_fa + 4


ADDER = "svm_sgd_ha one(p[0], q[0], r[0], r[1]);"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{ADDER}\nassign r[3:2] = p + q;", r"Line 3 .* word-level arithmetic \(add\)"),
        (f"{ADDER} assign r[3:2] = p * q;", r"word-level arithmetic \(mul\)"),
        (f"{ADDER} assign r[3:2] = -p;", r"word-level arithmetic \(neg\)"),
        (f"{ADDER} assign r[2] = p <= 3;", r"word-level arithmetic \(le\)"),
        (f"{ADDER} assign r[2] = p == q;", r"word-level arithmetic \(eq\)"),
        (f"{ADDER} reg l; always @* if (clk) l = p[0]; assign r[2] = l;", "a latch"),
        (f"{ADDER} reg m [0:15]; always @(posedge clk) m[p] <= q[0]; assign r[2] = m[q];", "a memory"),
        (f"{ADDER} other two(p, r[2]);", "other, which the file does not define"),
        (f"{ADDER} svm_sgd again(clk, p, q);", "holds itself"),
        ("svm_sgd_ha one(p[0], ~r[1], r[0], r[1]); assign r[3:2] = 0;", "combinational loop"),
        (f"{ADDER} assign r[3:2] = p & mistyped;", "nothing drives mistyped in svm_sgd"),
        ("assign r = p ^ q;", "has no svm_sgd_fa or svm_sgd_ha cells"),
        ("assign r = ;", "Yosys cannot read .* line 2"),
    ],
)
def test_what_cannot_be_counted_is_refused(core, body, message):
    write_top(core, body)
    with pytest.raises(InputError, match=message):
        count_netlist(core)
