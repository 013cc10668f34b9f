"""The testbench and the datasheet of cores on APB and AXI4-Lite, in burst mode, and with pipelines."""

import re
from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import FOLDED_KERNEL, FROZEN_KERNEL, SMALL_KERNEL, WIDEST, label, with_reset_weights
from support.driver import run

from svmgen.flow import generate_core
from svmgen.flow.handover.package import handover_files
from svmgen.spec import Design
from svmgen.spec.registers import registers
from svmgen.util import tools

TINY = Design(dim=5, bx=3, bf=3, bw=5, gamma=2**-2, lambda_=2**-2, int_bits=1, arith="behavioral")
APB, FROZEN = replace(TINY, bus="apb"), replace(with_reset_weights(TINY), frozen=True)
DESIGNS = [
    replace(APB, clock_gate=True, counter_bits=0, reset="sync-low"),
    replace(TINY, bus="axi-lite", lanes=2, classes=3, restore=True, gamma_steps=3, counter_bits=4, reset="async"),
    replace(FROZEN, bus="apb"),
    replace(FROZEN, bus="axi", reset="sync-low", counter_bits=3),
    replace(FROZEN_KERNEL, bus="axi-lite"),
    replace(FOLDED_KERNEL, bus="apb", clock_gate=True),
    replace(SMALL_KERNEL, bus="axi-lite", reset="sync-low"),
    replace(WIDEST, bus="apb", arith="behavioral", classes=3, lanes=1),
    replace(WIDEST, bus="axi-lite", arith="behavioral"),
    Design(dim=1, bx=1, bf=1, bw=1, bus="apb", reset="async"),
    replace(APB, dim=300, bx=9, lanes=7),
    replace(TINY, lanes=2, classes=3, pipeline=3, restore=True),
    replace(TINY, lanes=5, pipeline=1),
    replace(FROZEN, arith="ripple", pipeline=2),
    replace(FROZEN_KERNEL, pipeline=32),
    replace(FOLDED_KERNEL, pipeline=4),
    replace(FOLDED_KERNEL, bus="apb", pipeline=2),
    replace(FROZEN, bus="axi-lite", pipeline=32),
    replace(FROZEN_KERNEL, bus="axi", pipeline=3),
    replace(TINY, bus="axi", lanes=2, pipeline=2, gamma_steps=2),
    replace(SMALL_KERNEL, pipeline=3, restore=True),
    replace(TINY, reset="sync-low"),
    replace(TINY, reset="sync-low", lanes=2),
]


def simulate(folder):
    run(folder, "iverilog", "-g2005", "-o", "tb.vvp", "svm_sgd.v", "svm_sgd_tb.v")
    return tools.run(["vvp", "-n", "tb.vvp"], folder, seconds=600)


@pytest.mark.parametrize("design", [DESIGNS[0], *mostly_slow(DESIGNS[1:], 10)], ids=label)
def test_the_testbench_passes_and_suits_verilator(design, tmp_path, icarus, verilator):
    generate_core(design, tmp_path)
    status, output = simulate(tmp_path)
    assert (status, output.split()[0]) == (0, "PASSED:"), output
    run(tmp_path, "verilator", "--lint-only", "--timing", "--top-module", "svm_sgd_tb", "svm_sgd.v", "svm_sgd_tb.v")


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS[:2], ids=label)
def test_the_testbench_passes_in_verilator(design, tmp_path, verilator):
    generate_core(design, tmp_path)
    [command] = re.findall(r"^verilator --binary .*", (tmp_path / "svm_sgd_datasheet.md").read_text(), re.M)
    assert "PASSED: " in run(tmp_path, "bash", "-ec", command)


def output_as(port, value):
    """The testbench sees this in place of the core's output, which is `given`."""
    return (
        rf"(?s)(  svm_sgd core .*?)\.{port}\({port}\)(.*?\);)",
        rf"wire [31:0] given;\1.{port}(given)\2 assign {port} = {value};",
    )


FAULTS = {
    "no interrupt": (APB, *output_as("irq", 0), "has not answered"),
    "a stuck interrupt": (APB, *output_as("irq", 1), "irq is 1"),
    "no interrupt for a flag": (APB, *output_as("irq", "given[0] && svm_sgd_tb.samples < 200"), "irq is 0"),
    "no errors": (APB, *output_as("pslverr", 0), "pslverr"),
    "never ready": (APB, *output_as("pready", 0), "has not answered"),
    "an unsigned score": (APB, *output_as("prdata", "paddr == 128 ? given[15:0] : given"), "score 0: prdata"),
    "no chosen class": (APB, *output_as("prdata", "paddr == 76 ? given[0] : given"), "register events"),
    "a frozen core's counter": (DESIGNS[2], *output_as("prdata", "paddr == 32 ? 0 : given"), "register samples"),
    "tlast within a burst": (replace(TINY, bus="axi", bus_width=64), *output_as("m_axis_tlast", 1), "tlast"),
    "no dropped bit": (DESIGNS[3], *output_as("m_axis_tdata", "given == 256 ? 0 : given"), "dropped sample"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_testbench_finds_a_faulty_port(name, tmp_path, icarus):
    design, pattern, replacement, message = FAULTS[name]
    generate_core(design, tmp_path)
    testbench = tmp_path / "svm_sgd_tb.v"
    testbench.write_text(re.sub(pattern, replacement, testbench.read_text(), count=1))
    status, output = simulate(tmp_path)
    assert (status, bool(re.search(f"^FAILED.*{message}", output, re.M))) == (1, True), output


@pytest.mark.parametrize("design", DESIGNS[:9], ids=label)
def test_the_datasheet_tells_of_what_the_core_has_and_no_more(design):
    files = handover_files(replace(design, name="gesture_detector"))
    sheet, streams = files["gesture_detector_datasheet.md"], "s_axis_tdata" in design.inputs
    assert all(f"| `{port}` |" in sheet for port in design.inputs | design.outputs)
    listed = re.findall(r"^\| (0x\w+) \| `(\w+)`", sheet, re.M)
    assert listed == [(f"0x{each.offset:02X}", name) for name, each in registers(design).items()]
    assert ("`burst`" in sheet, "packet" in sheet, "`irq`" not in sheet) == (streams,) * 3
    assert ("update" in sheet, "Weight i" in sheet) == (design.learns,) * 2
    assert ("Counters wrap" in sheet) == (design.counter_bits > 0)
    code = [text for name, text in files.items() if not name.endswith((".md", ".hex", ".sdc"))]
    assert [line for text in code for line in text.splitlines() if len(line) > 120] == []


def test_the_datasheet_gives_a_pipelines_timing():
    def sheet(design):
        return handover_files(design)["svm_sgd_datasheet.md"]

    assert "edge n + 4 writes its result" in sheet(replace(FROZEN, pipeline=3))
    assert "every load up to edge n + 4." in sheet(replace(SMALL_KERNEL, pipeline=3))
    overlapping = ["works on the one before" in sheet(replace(TINY, lanes=2, pipeline=stages)) for stages in (0, 1)]
    assert overlapping == [False, True]
