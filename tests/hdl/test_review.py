"""The Verilog is fit for a design review."""

import re
from dataclasses import replace

import pytest
from support.cores import SMALL, with_reset_weights

from svmgen.hdl import generate, to_verilog
from svmgen.sim import prove
from svmgen.spec import Design
from svmgen.spec.registers import MAGIC, registers
from svmgen.util import tools


def module(text, name):
    return re.search(rf"^module svm_sgd_{name}\(.*?^endmodule", text, re.M | re.S)[0]


@pytest.fixture(scope="module")
def on_a_bus():
    design = replace(SMALL, lanes=2, bus="axi")
    return design, to_verilog(design)


def test_the_clock_is_the_first_port(on_a_bus):
    lists = [
        re.findall(r"(\w+),?\n", ports) for ports in re.findall(r"^module \w+\((.*?)\);", on_a_bus[1], re.M | re.S)
    ]
    assert [ports.index("clk") for ports in lists if "clk" in ports] == [0] * 10


def test_the_register_map_is_a_case_on_byte_offsets(on_a_bus):
    design, text = on_a_bus
    arms = dict(re.findall(r"\d+'h(\w+): register_value = (.*);", module(text, "bus_registers")))
    assert [int(label, 16) for label in arms] == [register.offset for register in registers(design).values()]
    assert arms["00"] == f"32'h{MAGIC:x}"


@pytest.mark.parametrize("name", ["control_sequencer", "control_access", "bus_receiver"])
def test_sequencers_have_named_states(name, on_a_bus):
    text = module(on_a_bus[1], name)
    states = re.findall(r"localparam \S+ (\w+) =", text)
    assert len(states) >= 4
    assert re.findall(r"(\w+): next_state", text) == [*states, "default"]
    assert not re.search(r"\b(next_)?state\b.*'h", text)


@pytest.mark.parametrize("options", [{}, {"arith": "carry-save"}, {"lanes": 2}, {"reset": "async"}])
def test_other_weights_rename_no_module(options):
    design = replace(SMALL, **options)
    trained = [with_reset_weights(design, 1), replace(design, reset_weights=(0, 0, 5, 0, -16))]
    first, second = (re.findall(r"^module \w+", to_verilog(each), re.M) for each in trained)
    assert first == second


@pytest.mark.parametrize("options", [{}, {"arith": "carry-save", "clock_gate": True}])
def test_trained_weights_add_no_module_and_uneven_bits_no_tiles(options):
    def modules(design):
        return re.findall(r"^module svm_sgd_(\w+)", to_verilog(design), re.M)

    design = replace(SMALL, dim=8, classes=3, **options)
    assert modules(with_reset_weights(design)) == modules(design)
    uneven = with_reset_weights(replace(design, feature_bits=(4, 1, 2, 2, 0, 3, 4, 2)))
    assert [name for name in modules(uneven) if name.startswith("tile")] == ["tile_2_2bit", "tile_8_bias"]


def test_statements_follow_the_data():
    lane = module(to_verilog(SMALL), "lane_feature")
    steps = ["feature <= x", " multiplier (", " update (", "assign clamped", "assign written", "weights <= written"]
    assert sorted(steps, key=lane.index) == steps


def test_long_names_words_and_legends_fit_the_lines(tmp_path, verilator, program):
    program("yosys")
    design = with_reset_weights(Design(dim=20, bx=2, bf=2, bw=61, lanes=10, name="n" * 64, arith="behavioral"))
    folder = generate(design, tmp_path)
    assert max(map(len, to_verilog(design, {"é" * 80: "µ " * 80}).splitlines())) <= 120
    assert tools.run(["verilator", "--lint-only", "-Wall", "--quiet", folder.verilog.name], tmp_path) == (0, "")
    assert prove(folder).proved
