from svmgen.spec.netlist import netlist_json, parse_netlist
from svmgen.util import tools
from svmgen.util.yosys import OUTPUT, run_yosys

VERILOG = b"""module inner(output q, input d); assign q = ~d; endmodule
module outer(input clk, input [1:0] a, inout supply, output y, output reg r);
  reg [2:0] words [4:11];
  inner by_position(y, a[1]);
  always @(negedge clk) begin r <= 1'b1; words[{a, a}] <= 0; end
endmodule"""


def read():
    return parse_netlist(
        run_yosys(f"read_verilog -nomem2reg file; proc -noopt; write_json {OUTPUT}", {"file": VERILOG})
    )


def test_ports_pins_parameters_and_lines_are_read():
    outer = read()["outer"]
    assert [*outer.ports] == ["clk", "a", "supply", "y", "r"]
    assert ([*outer.inputs], [*outer.outputs], outer.line) == (["clk", "a"], ["y", "r"], 2)
    assert outer.memories == {"words": (3, 8, 4)}
    [instance] = (cell for cell in outer.cells if cell.type == "inner")
    assert (instance.inputs, instance.outputs) == ({"d": outer.ports["a"][1:]}, {"q": outer.ports["y"]})
    assert (instance.line, outer.places[outer.ports["clk"][0]]) == (4, ("clk", 0))
    [register] = (cell for cell in outer.cells if cell.outputs.get("Q") == outer.ports["r"])
    assert (register.inputs["D"], register.flag("CLK_POLARITY"), register.flag("WIDTH")) == (["1"], False, True)


def test_yosys_reads_back_what_is_written(tmp_path, program):
    inner = read()["inner"]
    (tmp_path / "in.json").write_text(netlist_json("copy", inner.inputs | {"empty": []}, inner.outputs, inner.cells))
    assert tools.run([program("yosys"), "-q", "-p", "read_json in.json; write_json out.json"], tmp_path)[0] == 0
    copy = parse_netlist((tmp_path / "out.json").read_text())["copy"]
    [cell] = copy.cells
    assert (cell.type, cell.parameters) == ("$not", inner.cells[0].parameters)
    assert (cell.inputs, cell.outputs, len(copy.ports)) == ({"A": copy.inputs["d"]}, {"Y": copy.outputs["q"]}, 2)
