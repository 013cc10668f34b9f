"""Every kind of core on every bus, against the golden model."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from support.cases import mostly_slow
from support.cores import ON_BUSES, SMALL, label, random_on_bus

from svmgen.hdl import generate
from svmgen.sim import prove, verify
from svmgen.sim.coverage import points, unreachable
from svmgen.util import tools


def check(design, directory, simulator, seed=0):
    result = verify(generate(design, directory), simulator=simulator, samples=10, random_cycles=300, seed=seed)
    assert [str(mismatch) for each in result.checks for mismatch in each.mismatches] == []
    assert (result.missed, result.passed) == ((), True)


@pytest.mark.parametrize("design", [*ON_BUSES[:2], *mostly_slow(ON_BUSES[2:], 99)], ids=label)
def test_it_verifies(design, tmp_path, icarus):
    check(design, tmp_path, icarus)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_random_designs_verify(seed, tmp_path, icarus):
    check(random_on_bus(seed), tmp_path, icarus, seed)


@pytest.mark.slow
@pytest.mark.parametrize("design", ON_BUSES[:2], ids=label)
def test_it_verifies_from_random_power_on_values(design, tmp_path, verilator):
    check(design, tmp_path, verilator)


@pytest.mark.parametrize("design", mostly_slow(ON_BUSES[:12], 6), ids=label)
def test_it_proves(design, tmp_path, program):
    program("yosys")
    assert prove(generate(design, tmp_path)).proved


@pytest.mark.parametrize("bus", ["axi", "axi-lite", "apb"])
def test_cocotbext_axi_agrees_with_our_reading_of_the_bus(bus, tmp_path, icarus, monkeypatch):
    folder = generate(replace(SMALL, arith="behavioral", lanes=2, bus=bus), tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PATH", tools.search_path())
    runner = get_runner(icarus)
    runner.build(sources=[folder.verilog], hdl_toplevel="svm_sgd", build_dir=tmp_path, timescale=("1ns", "1ps"))
    results = runner.test("independent_masters", "svm_sgd", extra_env={"CORE": str(tmp_path)})
    assert get_results(results) == (1, 0)


# By name: the bus, the output, what stands on it in place of the core's `given`, and part of the message.
WRONG_OUTPUTS = {
    "it follows an input": ("axi", "s_axis_tready", "given & s_axis_tvalid", "s_axis_tready before the next edge"),
    "it is unknown between offers": ("axi", "m_axis_tlast", "m_axis_tvalid ? given : 1'bx", "expected no X or Z"),
    "it moves while it waits": ("axi", "m_axis_tlast", "given ^ waited", "m_axis_tlast while it waits"),
    "it comes past its bound": ("apb", "pready", "given & (paddr != 0 || &waited)", "the wait of a transfer"),
}
_STATE = {
    "axi": "reg waited = 0; always @(posedge clk) waited <= !rst & m_axis_tvalid & !m_axis_tready;",
    "apb": "reg [5:0] waited = 0; always @(posedge clk) waited <= penable ? waited + 1 : 0;",
}


@pytest.mark.parametrize("name", WRONG_OUTPUTS)
def test_an_output_that_breaks_the_protocol_is_caught(name, tmp_path, icarus):
    bus, output, value, message = WRONG_OUTPUTS[name]
    folder = generate(design := replace(SMALL, arith="behavioral", bus=bus), tmp_path)
    ports = design.interface.ports
    declared = ", ".join(f"{'in' if port.is_input else 'out'}put [{port.width - 1}:0] {port.name}" for port in ports)
    connected = ", ".join(f".{port.name}({'given' if port.name == output else port.name})" for port in ports)
    wrapper = f"module svm_sgd({declared}); wire given; {_STATE[bus]} inner core({connected});"
    inner = re.sub(r"module svm_sgd\b", "module inner", folder.verilog.read_text())
    folder.verilog.write_text(f"{inner}{wrapper} assign {output} = {value}; endmodule\n")
    assert message in str(verify(tmp_path, simulator=icarus, samples=1, random_cycles=100).checks[0].mismatches[0])


def test_each_mistake_of_a_host_is_a_point_that_must_be_hit():
    def required(design):
        return set(points(design)) - unreachable(design)

    mistakes = {"access_refused", "partial_strobes", "header_in_mid_sample", "features_without_header"}
    for bus in ("apb", "axi-lite"):
        assert mistakes | {"header_bad_label", "irq_masked", "irq_raised"} <= required(replace(SMALL, bus=bus))
    assert {"burst_of_samples", "burst_ends_in_mid_sample"} <= required(replace(SMALL, bus="axi"))
    assert mistakes <= required(ON_BUSES[2])
    assert "header_bad_label" not in points(ON_BUSES[2])
