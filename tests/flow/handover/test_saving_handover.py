"""What the hand-over of a core says and does about its clock gates and its features' bits."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import GATED_FROZEN, SAVING, label, with_reset_weights
from support.models import model_for

from svmgen.flow import generate_core
from svmgen.flow.handover.package import handover_files
from svmgen.model.trained import model_json
from svmgen.spec import Design, DesignFolder
from svmgen.util import tools


@pytest.mark.parametrize("design", mostly_slow([*SAVING, GATED_FROZEN], 100), ids=label)
def test_the_testbench_passes(design, tmp_path, icarus):
    generate_core(design, tmp_path)
    assert tools.run(["iverilog", "-g2005", "-o", "tb.vvp", "svm_sgd.v", "svm_sgd_tb.v"], tmp_path) == (0, "")
    assert tools.run(["vvp", "-n", "tb.vvp"], tmp_path)[1].startswith("PASSED")


def test_the_datasheet_names_the_features_that_need_no_sensor():
    datasheet = handover_files(SAVING[0])["svm_sgd_datasheet.md"]
    assert [line for line in datasheet.splitlines() if line.startswith("- Feature")] == ["- Feature 0", "- Feature 3"]
    assert "0, 2, 3, 0, 1" in datasheet
    assert "| `scan_enable` | in | 1 |" in datasheet
    assert "scan_enable" not in "".join(handover_files(replace(SAVING[0], clock_gate=False)).values())


@pytest.mark.parametrize(
    ("model_is_frozen", "flags", "carried", "warning"),
    [
        (False, ["--bx", 3], True, ""),
        (False, ["--bx", 4], False, "are for --bx 3"),
        (False, ["--bx", 3, "--frozen"], True, "predictions may differ"),
        (True, ["--bx", 3], False, "are for a frozen core"),
        (True, ["--bx", 3, "--frozen"], True, ""),
    ],
)
def test_a_models_feature_bits_are_carried_over_or_a_warning_says_why_not(
    model_is_frozen, flags, carried, warning, tmp_path, svmgen
):
    bits = (0, 2, 3, 0, 1)
    made_for = replace(with_reset_weights(Design(dim=5, bx=3, bf=4, bw=6)), frozen=model_is_frozen, feature_bits=bits)
    (tmp_path / "model.json").write_text(model_json(model_for(made_for)))
    sizes, output = ("--dim", 5, "--bf", 4, "--bw", 6, *flags), tmp_path / "core"
    status, _, errors = svmgen("generate", *sizes, "--weights", tmp_path / "model.json", "-o", output)
    assert (status, DesignFolder.open(output).design.feature_bits) == (0, bits if carried else None)
    assert warning in errors if warning else not errors


@pytest.mark.parametrize("flatten", ["", "-flatten"])
def test_gate_setup_makes_an_integrated_gates_enable_early_and_nothing_else(flatten, tmp_path, program, freepdk45):
    program("yosys"), program("sta")
    library = freepdk45("../sky130/sky130hd_tt.lib.gz")
    (tmp_path / "cells.lib").write_bytes(gzip.decompress(library.read_bytes()))
    folder = generate_core(SAVING[0], tmp_path)
    cell = "sky130_fd_sc_hd__sdlclkp_1 icg (.CLK(clk), .GATE(enable), .SCE(scan_enable), .GCLK(gated_clk));"
    folder.verilog.write_text(re.sub(r"reg passing;.*?& passing;", cell, folder.verilog.read_text(), flags=re.S))
    synthesis = (
        f"read_liberty -lib cells.lib; synth -noabc {flatten} -top svm_sgd; dfflibmap -liberty cells.lib; "
        "abc -fast -liberty cells.lib; splitnets; clean -purge; write_verilog -noattr gates.v"
    )
    assert tools.run(["yosys", "-q", "-p", synthesis, "svm_sgd.v"], tmp_path, {"TMPDIR": "."})[0] == 0
    constraints, slacks = (tmp_path / "svm_sgd.sdc").read_text(), []
    for early in ("0.0", "3.0"):
        (tmp_path / "svm_sgd.sdc").write_text(constraints.replace("gate_setup 0.0", f"gate_setup {early}"))
        ends = ("[get_pins -hierarchical */GATE]", "[all_registers -edge_triggered -data_pins]", "[all_outputs]")
        (tmp_path / "run.tcl").write_text(
            "read_liberty cells.lib; read_verilog gates.v; link_design svm_sgd; read_sdc svm_sgd.sdc\n"
            + "".join(f"report_checks -to {end} -digits 3\n" for end in ends)
        )
        output = tools.run(["sta", "-no_splash", "-exit", "run.tcl"], tmp_path)[1]
        assert not re.search("(Warning|Error).*sdc", output), output
        slacks.append([float(each) for each in re.findall(r"(\S+) +slack", output)])
    assert np.subtract(*slacks) == pytest.approx([3, 0, 0], abs=0.002)


@pytest.mark.slow
def test_opensta_checks_the_enables_by_the_constraints(tmp_path, program, freepdk45):
    program("yosys"), program("sta")
    generate_core(SAVING[0], tmp_path)
    (tmp_path / "cells.lib").symlink_to(freepdk45("gscl45nm.lib"))
    (tmp_path / "latch.v").write_text(
        "module \\$_DLATCH_N_ (input E, D, output Q); LATCH l(.CLK(~E), .D(D), .Q(Q)); endmodule"
    )
    synthesis = (
        "read_liberty -lib cells.lib; synth -flatten -top svm_sgd; techmap -map latch.v; techmap; "
        "dfflibmap -liberty cells.lib; abc -fast -liberty cells.lib; splitnets; clean -purge; "
        "write_verilog -noattr gates.v"
    )
    assert tools.run(["yosys", "-q", "-p", synthesis, "svm_sgd.v"], tmp_path, {"TMPDIR": "."})[0] == 0
    (tmp_path / "run.tcl").write_text(
        "read_liberty cells.lib; read_verilog gates.v; link_design svm_sgd; read_sdc svm_sgd.sdc\n"
        "check_setup -verbose -no_input_delay -no_output_delay -no_clock -loops; report_checks\n"
    )
    output = tools.run(["sta", "-no_splash", "-exit", "run.tcl"], tmp_path)[1]
    assert "clock gating setup time" in output
    assert [line for line in output.splitlines() if re.match("Warning|Error", line) and "cells.lib" not in line] == []
