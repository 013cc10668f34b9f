"""Clock gates and the clock tree, in netlists that are small enough to cost by hand."""

import numpy as np
import pytest
from spice_memories import with_memory_cells
from support.technologies import FEMTO, rounded

from svmgen.energy import Technology, count_netlist
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.cost import Cost
from svmgen.energy.activity.simulation import Simulation, to_bits
from svmgen.energy.netlist.cells import AND, DFF, MAX_FANOUT
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.technology import cell_tables
from svmgen.energy.technology.register_file import RegisterFile
from svmgen.hdl import generate
from svmgen.spec import Design, DesignFolder, InputError

TABLES = rounded(cell_tables(Technology.load()))
CELLS = """
module svm_sgd_clock_gate(input clk, input enable, input scan_enable, output gated_clk);
  reg open; always @* if (!clk) open = enable | scan_enable; assign gated_clk = clk & open;
endmodule
module svm_sgd_ha(input a, b, output sum, cout); assign {cout, sum} = a + b; endmodule
module svm_sgd_memory_test(input clk, write, read, input [1:0] to, from, data, output reg [1:0] word);
  reg [1:0] words [0:2];
  always @(posedge clk) if (write) words[to] <= data;
  always @(posedge clk) if (read) word <= words[from];
endmodule
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = generate(Design(dim=1, bx=1, bf=1, bw=2), tmp_path_factory.mktemp("gated"))

    def gates_of(ports, body):
        folder.verilog.write_text(f"module svm_sgd(input clk, scan_enable, {ports});\n{body}\nendmodule\n{CELLS}")
        return read_gates(DesignFolder.open(folder))[0]

    return gates_of


def gate(name, clock, enable):
    ports = f".clk({clock}), .enable({enable}), .scan_enable(scan_enable), .gated_clk({name})"
    return f"wire {name}; svm_sgd_clock_gate {name}_gate({ports});\n"


def switching(circuit, clocks, inputs):
    """Each block's fJ for a clock at 1 V, where an input pin's toggle takes 1.5 fJ and an output's 1 fJ."""
    simulation = Simulation(circuit)
    simulation.run(2, inputs)
    simulation.take_toggles()
    simulation.run(clocks, inputs)
    cost = Cost(circuit, circuit.clock_period(), simulation.take_toggles())
    return {block.name: round(block.switching_j / FEMTO, 6) for block in cost.blocks(cost.point(1.0))}


def test_chained_gates_hold_their_flip_flops_unless_both_are_open_or_scan_is_on(read):
    body = gate("inner", "outer", "b") + gate("outer", "clk", "a") + "always @(posedge inner) y <= d;"
    circuit = prepare(read("a, b, input [3:0] d, output reg [3:0] y", body), TABLES)
    rows = np.random.default_rng(0).integers(2, size=(40, 3))
    inputs = {name: to_bits(column, 1) for name, column in zip(("a", "b", "scan_enable"), rows.T, strict=True)}
    settled = Simulation(circuit).run(40, {**inputs, "d": to_bits(range(40), 4)})
    expected = [0]
    for clock, (a, b, scan) in enumerate(rows[:-1]):
        expected.append(clock % 16 if (a and b) or scan else expected[-1])
    assert (settled["y"] @ [1, 2, 4, 8]).tolist() == expected


def test_a_shut_gate_rests_its_buffers_and_flip_flops_and_still_costs_its_own_pins(read):
    body = gate("gated", "clk", "a") + "always @(posedge gated) y <= d;"
    circuit = prepare(read("a, input [15:0] d, output reg [15:0] y", body), TABLES)
    shut, opened = (switching(circuit, 4, {"a": level}) for level in (0, 1))
    names = ("clock gates", "clock tree", "clock pins")
    assert [shut[name] for name in names] == [2 * 2 * 1.5, 0, 0]
    assert [opened[name] for name in names] == [2 * (2 * 1.5 + 1), 2 * 2 * 2.5, 2 * 16 * 1.5]
    cost = Cost(circuit, circuit.clock_period(), Simulation(circuit).take_toggles(), 1)
    leakage = {block.name: block.leakage_j for block in cost.blocks(cost.point(1.0))}
    assert 2 * leakage["clock gates"] == pytest.approx(3 * leakage["clock tree"], abs=0)


def test_an_enable_must_come_earlier_by_the_gate_and_the_tree_behind_it(read):
    body = gate("gated", "clk", "a & b") + "always @(posedge gated) y <= d;"
    circuit = prepare(read("a, b, input [15:0] d, output reg [15:0] y", body), TABLES)
    # The input, the AND, the gate's OR and latch, and then its AND and one buffer. The data needs only 1 + 5 ns.
    assert circuit.clock_period()[0] * 1e9 == pytest.approx(1 + 2 + 2 + 2 + 2 + 2)


def test_every_flip_flop_is_equally_far_from_the_clock(read):
    body = gate("few", "clk", "a") + gate("many", "clk", "b") + gate("inner", "many", "a") + gate("idle", "clk", "a")
    for clock, bits in {"clk": "2:0", "few": "4:3", "many": "79:5", "inner": "99:80"}.items():
        body += f"always @(posedge {clock}) y[{bits}] <= d[{bits}];\n"
    circuit = prepare(read("a, b, input [99:0] d, output reg [99:0] y", body), TABLES)
    gates, clocks = circuit.gates, circuit.clocks
    assert circuit.clock_latency("delay_s")[0][:, 0] * 1e9 == pytest.approx([3] * 100)
    sinks = np.concatenate([gates.inputs[gates.kinds == DFF, 1], gates.inputs[clocks.latches.stop :].ravel()])
    assert np.bincount(sinks[clocks.clock_of[sinks] >= 0]).max() == MAX_FANOUT
    assert (gates.kinds[clocks.latches.stop :] == AND).sum() == 4
    pins = [switching(circuit, 1, {"a": a, "b": b})["clock pins"] / 3 for a in (0, 1) for b in (0, 1)]
    assert pins == [3, 3 + 75, 3 + 2, 100]


def test_a_memory_rests_behind_a_gate_and_its_cells_do_what_it_does(read):
    body = gate("gated", "clk", "a") + "svm_sgd_memory_test m(gated, write, read, to, from, d, y);"
    gates = read("a, write, read, input [1:0] to, from, d, output [1:0] y", body)
    rng = np.random.default_rng(0)
    inputs = {name: to_bits(rng.integers(2, size=200), 1) for name in ("a", "write", "read")}
    inputs |= {name: to_bits(rng.integers(3, size=200), 2) for name in ("to", "from", "d")}
    whole = Simulation(prepare(gates, TABLES))
    settled = whole.run(200, inputs)["y"]
    assert Simulation(prepare(with_memory_cells(gates), TABLES)).run(200, inputs)["y"].tolist() == settled.tolist()
    [traffic] = whole.take_toggles().traffic
    assert traffic[:2] == tuple((inputs["a"] & inputs[port])[:-1].sum() for port in ("read", "write"))
    assert settled.any(axis=0).all()


def test_a_memorys_gating_by_hand():
    # 16 words have 16 gates under 2. A gate's two clock pins take 3 fJ, and its three cells 9 fJ to open or shut.
    memory = RegisterFile(16, 3, TABLES)
    each = [memory.gating_j(*row)[0] / FEMTO for row in np.eye(4)]
    assert each == pytest.approx([2.5 + 2 * 3, 2 * (2 * 9 + 8 * 3), 3 * 1.5, 4])
    assert TABLES.leakage_w(memory.gating_cells)[0] * 1e9 == pytest.approx(18 * 3 + 3 + 1)


def test_an_idle_memory_costs_its_gates_clock_pins_unless_its_own_clock_is_stopped(read):
    body = gate("gated", "clk", "a") + "svm_sgd_memory_test m(gated, write, read, to, from, d, y);"
    circuit = prepare(read("a, write, read, input [1:0] to, from, d, output [1:0] y", body), TABLES)
    assert [switching(circuit, 4, {"a": level})["memory gating"] for level in (0, 1)] == [0, 2 * (2.5 + 3 * 3)]


@pytest.mark.parametrize(
    "clock",
    ["wire gated = clk & a;", gate("gated", "a", "d"), gate("gated", "other", "a") + gate("other", "gated", "a")],
)
def test_a_clock_that_does_not_come_from_clk_through_gates_is_refused(read, clock):
    with pytest.raises(InputError, match="rising edge of clk"):
        prepare(read("a, d, output reg y", f"{clock} always @(posedge gated) y <= d;"), TABLES)


def test_a_gate_without_its_ports_is_refused(read):
    with pytest.raises(InputError, match="without clk, enable"):
        read("a, output y", "svm_sgd_clock_gate g(.clk(clk), .enable(a), .gated_clk(y));")


def test_the_counts_hold_the_gates_apart_and_a_path_ends_at_an_enable(read):
    body = gate("gated", "clk", "carry") + "wire carry; svm_sgd_ha h(.a(y), .b(a), .cout(carry));"
    netlist = count_netlist(read("a, output reg y", f"{body} always @(posedge gated) y <= a;").verilog.parent)
    assert (netlist.n_clock_gates, netlist.n_ff, netlist.n_gates, netlist.l_fa) == (1, 1, 0, 1)
