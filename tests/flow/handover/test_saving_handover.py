"""What the hand-over of a core says and does about its clock gates and its features' bits."""

import re
from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import GATED_FROZEN, SAVING, label, with_reset_weights
from support.models import model_for

from svmgen.flow import generate_core
from svmgen.flow.handover.package import handover_files
from svmgen.model.trained import model_json
from svmgen.spec import Design, DesignFolder, tools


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
