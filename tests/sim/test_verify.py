"""What `verify` reports, caches and refuses."""

import json
import re
import shlex
import tempfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support.cases import mostly_slow
from support.models import NARROW, model_for

from svmgen.flow import generate_core
from svmgen.hdl import generate
from svmgen.sim import regression, verify
from svmgen.sim.coverage import points
from svmgen.sim.runner.units import expected_result, operand_pairs, units_in
from svmgen.spec import Design
from svmgen.util import tools

QUICK = ("--samples", 30, "--random-cycles", 100)


def test_a_pass_gives_json_and_junit(core, svmgen, icarus):
    status, output, _ = svmgen("verify", core, "--sim", icarus, "--json", *QUICK)
    result = json.loads(output)
    assert (status, result["passed"], result["mismatches"], result["unreachable"]) == (0, True, 0, [])
    assert (result["seed"], result["samples"], result["scaling"]) == (0, 30, "standard (z-scores / 2, clipped)")
    cases = {check["name"]: check["cases"] for check in result["checks"]}
    assert result["cycles"] == cases["corners"] + cases["random"] + cases["learned"]
    assert cases["multiplier_4x5"] == 2**9
    suite = ElementTree.parse(result["junit"]).find("testsuite")
    assert (suite.get("failures"), [case.get("name") for case in suite.iter("testcase")]) == ("0", [*cases, "coverage"])


@pytest.mark.parametrize("simulator", mostly_slow(["icarus", "verilator"], 2))
def test_a_failure_replays_with_waves(simulator, core, edit, svmgen, request, tmp_path):
    data = tmp_path / "it's my data.csv"
    data.write_text("".join(f"{row},{row % 3},{row % 5},{row % 7},{row % 4},{row % 2}\n" for row in range(20)))
    edit("lane_bias", "load ? load_value : clamped", "learning ? clamped : load_value")
    options = (
        "--data",
        data,
        "--drop",
        1,
        "--label",
        6,
        "--keep",
        5,
        "--sim",
        request.getfixturevalue(simulator),
        "--seed",
        5,
        *QUICK,
    )
    status, output, _ = svmgen("verify", core, *options)
    first = re.search(r"Mismatch in corners, cycle \d+ \(\d+ ns\): weight 4 is -16, expected -128", output)
    assert status == 1
    assert first
    assert "weight 4 is -16" in ElementTree.parse(core.path / "verify/results.xml").find(".//failure").get("message")

    status, replayed, _ = svmgen(*shlex.split(output.partition("Replay with waves: ")[2])[1:])
    assert status == 1
    assert first[0] in replayed
    assert "stepping" in (core.path / "verify/waves.vcd").read_text()


def test_an_unchanged_design_is_not_compiled_again(core, edit, verilator):
    def run(**options):
        result = verify(core, simulator=verilator, samples=10, random_cycles=50, **options)
        return result.compiled, result.passed

    assert run() == (True, True)
    (core.path / "verify/build/mine").write_text("mine")
    assert run(seed=1) == (False, True)
    edit("", "if (rst) saturated <= 1'h0;\n    else ", "")
    assert run() == (True, False)
    assert len(list((core.path / "verify/build").glob("[!.]*"))) == 2


def test_a_missed_coverage_point_fails_the_run(core, icarus, monkeypatch):
    monkeypatch.setattr(regression, "points", lambda design: [*points(design), "never_driven"])
    result = verify(core, simulator=icarus, samples=10, random_cycles=10)
    assert (result.passed, result.mismatches, result.missed) == (False, 0, ("never_driven",))
    assert "never_driven was not hit" in result.junit.read_text()


def test_a_correct_edit_passes(core, edit, icarus):
    edit("fa", "generated | propagated", "(a + b + cin) / 2")
    core.verilog.write_text(core.verilog.read_text().replace("svm_sgd_multiplier_4x5", "my_multiplier"), newline="\r\n")
    assert verify(core, simulator=icarus, samples=10, random_cycles=100).passed


def test_wide_units_get_corners_and_random_operands():
    [multiplier] = units_in(Design(dim=1, bx=32, bf=32, bw=32), {"svm_sgd_multiplier_32x32"})
    pairs = operand_pairs(multiplier, seed=0, random_pairs=500)
    assert {(-(2**31), -(2**31)), (2**31 - 1, -(2**31)), (-1, -1), (2**30, -1)} <= set(pairs)
    assert len(set(pairs)) > 700
    assert expected_result(multiplier, -1, 1) == 2**64 - 1


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_verilog_that_does_not_fit_is_bad_input(simulator, core, edit, refused, request, tmp_path):
    options = ("--sim", request.getfixturevalue(simulator), *QUICK)
    edit("", "assign y_n = ~ y;", "assign y_n = ~ ;")
    assert re.search(r"cannot compile .*svm_sgd.v at line \d+", refused("verify", core, *options))
    core.verilog.write_bytes(generate(replace(core.design, dim=5), tmp_path).verilog.read_bytes())
    assert re.search("The port x .* has 20 bits, but design.json calls for 16", refused("verify", core, *options))


def test_a_simulation_that_ends_early_is_no_pass(core, edit, svmgen, refused, icarus):
    assert svmgen("verify", core, "--sim", icarus, *QUICK)[0] == 0
    edit("", "assign y_n", "initial #500 $finish;\n  assign y_n")
    assert "stopped before the bench had finished" in refused("verify", core, "--sim", icarus, *QUICK)
    assert not (core.path / "verify/results.xml").exists()


def test_the_built_in_rows_give_no_test_errors_for_a_core_of_other_data(tmp_path, icarus, svmgen):
    design = replace(NARROW, bus=None, bus_width=None, lanes=None, arith="behavioral")
    for name, model in (("designed", model_for(design)), ("generated", None)):
        folder = generate_core(design, tmp_path / name, model)
        result = json.loads(svmgen("verify", folder, "--sim", icarus, "--json", *QUICK)[1])
        assert (result["passed"], result["learned_error"] is None, result["loaded_error"]) == (True, bool(model), None)


def test_data_of_another_width_is_refused(core, refused, tmp_path):
    (tmp_path / "two.csv").write_text("1,2,a\n3,4,b\n5,6,a\n7,8,b\n")
    assert "gives 2 features, and the core has 4" in refused("verify", core, "--data", tmp_path / "two.csv")


def test_missing_simulators(core, svmgen, refused, icarus, monkeypatch):
    find = tools.find
    monkeypatch.setattr(tools, "find", lambda name: None if name == "verilator" else find(name))
    assert "Verilator is missing: install it" in refused("verify", core, "--sim", "verilator")
    status, _, errors = svmgen("verify", core, *QUICK)
    assert status == 0
    assert "runs on Icarus" in errors
    monkeypatch.setattr(tools, "find", lambda name: None)
    assert "Verilator is missing" in refused("verify", core)
    assert "Icarus Verilog is missing" in refused("verify", core, "--sim", "icarus")


def test_verilator_builds_when_the_temporary_folder_has_spaces(core, verilator, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(core.path))
    assert verify(core, simulator=verilator, scaling="minmax", samples=10, random_cycles=10).passed
