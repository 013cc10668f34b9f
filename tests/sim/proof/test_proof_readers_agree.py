"""Yosys and Icarus read random Verilog alike, wherever the proof admits it."""

import random
import re

import pytest

from svmgen.sim.proof.results import UnprovableError
from svmgen.sim.proof.source import plain_verilog
from svmgen.util import tools

PORTS = "input clk, e, input [1:0] k, input [3:0] a, b, input [32:0] h, input signed [3:0] s, input signed [5:0] t"
UNSIGNED = ["e", "k", "a", "b", "a", "b", "h", "a[3]", "b[2:1]", "a[3:0]", "1'b1", "2'd2", "4'hf", "4'd3", "TWO"]
UNSIGNED += ["1'b0", "12'h1e3", "8'h1e+1", "6'o1_7"]
SIGNED = ["s", "t", "s", "t", "$signed(a)", "$signed(e)", "4'sh9", "6'sd5", "1'sb1"]
UNSIZED = ["0", "1", "3", "2147483647", "FIVE"]
BINARY = "+ - * & | ^ ~^ == != < <= > >= << >> <<< >>> && || / %".split()  # noqa: SIM905
UNARY = ["~", "-", "!", "&", "|", "^", "~&", "~|", "~^"]
MEMORY = "reg [3:0] m [0:3]; assign y = m[{1}]; always @(posedge clk) m[{0}] <= b;"
# Each place in which an expression can stand. `y` has 40 bits.
PLACES = [
    "assign y = {0};",
    "assign y = {0};",
    "wire [2:0] n = {0}; wire signed [4:0] p = {1}; assign y = {{n, p}};",
    "wire signed [4:0] p = {0}; assign y = p;",
    "reg [5:0] r; assign y = r; always @(posedge clk) if ({0}) r <= {1}; else r <= 6'd9;",
    "reg [5:0] r; assign y = r; always @(posedge clk) case ({0}) 0: r <= a; 1: r <= {1}; default: r <= 9; endcase",
    "reg [5:0] r; assign y = r; always @* begin r = {0}; case (k) TWO, 2'h1: if (e) r = {1}; endcase end",
    "reg [5:0] r; assign y = r; always @* r = {0};",
    "reg [5:0] r, p; assign y = {{r, p}}; always @* begin r = 6'd9; p = 1; if ({0}) r[2:0] = {1}; else p = 2; end",
    "reg [5:0] r; assign y = r; always @* casez ({0}) 4'b1??0: r = {1}; 4'b??1?, 4'h1: r = 2; 4'h?: r = 9; endcase",
    "wire [3:0] n; pass4 i(.d({0}), .q(n)); assign y = n;",
    MEMORY.format("{0}", "k"),
    MEMORY.format("k", "{0}"),
]
PASS = "module pass4(input [3:0] d, output [3:0] q); assign q = d; endmodule\n"


def expression(rng, leaves, depth):
    def operand():
        return expression(rng, rng.choice([UNSIGNED, SIGNED]) if rng.random() < 0.15 else leaves, depth - 1)

    if depth == 0 or rng.random() < 0.15:
        return rng.choice(UNSIZED if rng.random() < 0.12 else leaves)
    forms = [
        *[lambda: f"({operand()} {rng.choice(BINARY)} {operand()})"] * 6,
        lambda: f"({operand()} {rng.choice(BINARY)} {operand()} {rng.choice(BINARY)} {operand()})",
        lambda: f"({rng.choice(UNARY)}{operand()})",
        lambda: f"({rng.choice('~-')}{operand()})",
        lambda: f"({operand()} ? {operand()} : {operand()})",
        lambda: rng.choice(["{{{0}, {1}}}", "{{2{{{0}}}}}", "$signed({0})", "$unsigned({0})"]).format(
            operand(), operand()
        ),
    ]
    return rng.choice(forms)()


def module(name, body):
    return f"module {name}({PORTS}, output [39:0] y); localparam TWO = 2'h2, FIVE = 5; {body} endmodule\n"


def admitted_bodies(seed, count):
    rng, bodies = random.Random(seed), []
    while len(bodies) < count:
        place = PLACES[len(bodies) % len(PLACES)]
        body = place.format(*(expression(rng, rng.choice([UNSIGNED, SIGNED]), rng.randint(1, 3)) for _ in "01"))
        try:
            plain_verilog((PASS + module("m", body)).encode())
        except UnprovableError:
            continue
        bodies.append(body)
    return bodies


def disagreements(bodies, folder):
    """Simulate each body beside the netlist that Yosys makes of it, which it writes with one operator to a wire."""
    (folder / "source.v").write_text(PASS + "".join(module(f"source{i}", body) for i, body in enumerate(bodies)))
    script = "read_verilog -nomem2reg source.v; hierarchy; proc -noopt -norom; flatten; write_verilog -noattr read.v"
    status, output = tools.run(["yosys", "-q", "-p", script], folder, seconds=600)
    assert status == 0, output
    read = (folder / "read.v").read_text().replace("module source", "module read").replace("module pass4", "module p")
    (folder / "read.v").write_text(read)
    pairs = "".join(
        f"wire [39:0] y{i}, z{i}; source{i} s{i}(clk, e, k, a, b, h, s, t, y{i});"
        f"read{i} r{i}(clk, e, k, a, b, h, s, t, z{i});"
        f'always @(negedge clk) if (step > 1 && y{i} !== z{i}) $display("differs {i}");\n'
        for i in range(len(bodies))
    )
    (folder / "bench.v").write_text(
        "module bench; reg clk = 0, e; reg [1:0] k; reg [3:0] a, b, s; reg [5:0] t; reg [32:0] h; integer step;"
        f"{pairs} initial begin for (step = 0; step < 100; step = step + 1) begin"
        "  #1 {e, k, a, b, s, t} = $random; h = step % 4 ? {$random, $random} : -(step % 3); #1 clk = 1; #1 clk = 0;"
        'end $display("finished"); end endmodule'
    )
    command = "iverilog -s bench bench.v source.v read.v && vvp -n a.out"
    status, output = tools.run(["bash", "-c", command], folder, seconds=600)
    assert (status, "finished" in output) == (0, True), output
    return [bodies[index] for index in sorted(set(map(int, re.findall(r"differs (\d+)", output))))]


@pytest.fixture(autouse=True)
def programs(program, icarus, without_trial):
    program("yosys")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))])
def test_what_is_admitted_is_read_alike(seed, tmp_path):
    bodies = admitted_bodies(seed, 400)
    assert len(set(bodies)) > 350
    assert disagreements(bodies, tmp_path) == []


def test_the_comparison_finds_a_known_disagreement(tmp_path):
    widened = MEMORY.format("(k[1] << 1) | k[0]", "k")
    assert disagreements([widened, MEMORY.format("k", "k")], tmp_path) == [widened]
