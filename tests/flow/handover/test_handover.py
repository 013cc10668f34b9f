"""The files beside the Verilog, each in the tool that it is for."""

import gzip
import html
import re
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import FIELD, GUARDED, SMALL, WIDEST, label, random_options, with_reset_weights
from support.models import AWKWARD, NARROW, model_for

from svmgen.flow import generate_core
from svmgen.flow.activity.samples import Samples
from svmgen.flow.handover.package import handover_files
from svmgen.flow.handover.stimulus import HandoverStimulus
from svmgen.flow.handover.text import wrapped
from svmgen.flow.handover.weights import weights_text, with_weights_from
from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import model_json
from svmgen.sim.coverage import points, unreachable
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.registers import registers
from svmgen.util import tools

KINDS = {
    "parallel": SMALL,
    "folded": with_reset_weights(replace(SMALL, classes=3, lanes=3, reset="async")),
    "axi": replace(SMALL, classes=3, lanes=2, bus="axi", bus_width=16),
}
EXTREMES = [
    Design(dim=1, bx=1, bf=1, bw=1, bus="axi", bus_width=8, name="on"),
    replace(WIDEST, arith="behavioral"),
    with_reset_weights(replace(WIDEST, arith="behavioral", classes=3, lanes=1, bus="axi", bus_width=1024)),
]


def shell(folder, command):
    cached = {"OBJCACHE": "ccache"} if tools.find("ccache") else {}
    return tools.run(["bash", "-ec", command], folder.path, cached, seconds=600)


def documented(folder, start):
    """The datasheet's own command."""
    [command] = re.findall(rf"^{start} .*", (folder.path / f"{folder.design.name}_datasheet.md").read_text(), re.M)
    return shell(folder, command)


def plant(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.S)
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize("design", [*map(random_options, (0, 2, 4, 5, 9, 11, 13)), *EXTREMES], ids=range(10))
def test_the_testbench_passes_in_icarus_and_suits_verilator(design, tmp_path, icarus, verilator):
    folder = generate_core(design, tmp_path / "my core")
    status, output = documented(folder, "iverilog")
    assert (status, output.split()[0]) == (0, "PASSED:"), output
    stimulus = HandoverStimulus(design)
    stimulus.record(design.reset_weights or (0,), None)
    clamps = stimulus.host.hits["saturate_low"] + stimulus.host.hits["saturate_high"] > 0
    # Rounding can leave a clamp to chance. With truncation, the two bounds are the same.
    assert ("saturate_low" in set(points(design)) - unreachable(design)) <= clamps <= design.has_clamp
    status, output = shell(folder, f"verilator --lint-only --timing --top-module {design.name}_tb *.v")
    assert status == 0, output


@pytest.mark.parametrize("design", [*FIELD[:2], *mostly_slow([*GUARDED, *FIELD[2:]], 100)], ids=label)
def test_the_testbench_uses_the_options_for_the_field(design, tmp_path, icarus, verilator):
    folder = generate_core(design, tmp_path)
    status, output = documented(folder, "iverilog")
    assert (status, output.split()[0]) == (0, "PASSED:"), output
    assert shell(folder, "verilator --lint-only --timing --top-module svm_sgd_tb *.v")[0] == 0
    testbench = tmp_path / "svm_sgd_tb.v"
    whole = testbench.read_text()
    for option in ["gamma_shift"] * (design.gamma_steps > 1) + ["restore"] * design.restore:
        if design.bus:  # its writes go to the register `samples`
            address = "paddr" if design.bus == "apb" else "s_axil_awaddr"
            offsets = (registers(design)[name].offset for name in (option, "samples"))
            plant(testbench, rf"\.{address}\({address}", r"\g<0> == {} ? {} : ".format(*offsets) + address)
        else:
            plant(testbench, rf"\((weight_)?{option}\)", "(0)")
        assert "FAILED" in documented(folder, "iverilog")[1]
        testbench.write_text(whole)


def stuck(port, value):
    """The core drives a dummy in place of the port."""
    return "_tb.v", rf"\.{port}\({port}\)(.*?\);)", rf".{port}()\1 assign {port} = {value};"


CARRY = (".v", r"generated \| propagated", "generated")
FAULTS = [
    *((kind, *CARRY, "should be") for kind in KINDS),
    ("parallel", *stuck("saturated", 0), "saturated is 0"),
    ("parallel", *stuck("y_hat", "1'bx"), "y_hat is X"),
    ("parallel", *stuck("out_valid", 0), "out_valid is 0"),
    ("parallel", *stuck("weights", 0), "weight "),
    ("parallel", "_tb.v", r"\.rst\(rst\)", ".rst(rst && $time < 50)", "weight "),
    ("folded", *stuck("out_valid", 0), "out_valid is 0"),
    ("folded", *stuck("out_valid", 1), "out_valid is 1"),
    ("folded", *stuck("weight_ready", "1'bx"), "has not answered"),
    ("folded", "_tb.v", r"\.out_ready\(out_ready\)", ".out_ready(1'b1)", "out_valid is 0"),
    ("axi", *stuck("s_axis_tready", 0), "has not answered"),
    ("axi", *stuck("m_axis_tlast", 0), "tlast"),
    ("axi", *stuck("s_axil_rdata", 0), "register magic"),
    ("axi", *stuck("s_axil_bresp", 2), "bresp"),
    ("axi", "_vectors.hex", r"\w+\n$", "", "missing, incomplete"),
    ("axi", "_vectors.hex", r"\n9 0\n", "\nb 0\n", "is damaged"),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: generate_core(design, tmp_path_factory.mktemp(kind)) for kind, design in KINDS.items()}


@pytest.fixture
def copy(folders, tmp_path):
    def of(kind):
        for path in folders[kind].path.iterdir():
            (tmp_path / path.name).write_bytes(path.read_bytes())
        return DesignFolder.open(tmp_path)

    return of


@pytest.mark.parametrize(("kind", "ending", "pattern", "replacement", "message"), FAULTS, ids=range(len(FAULTS)))
def test_the_testbench_fails_visibly(kind, ending, pattern, replacement, message, copy, icarus):
    folder = copy(kind)
    plant(folder.path / f"svm_sgd{ending}", pattern, replacement)
    status, output = documented(folder, "iverilog")
    assert status == 1
    assert re.search(f"^FAILED.*{message}", output, re.M), output
    assert "PASSED" not in output


def test_the_testbench_needs_its_own_vectors(copy, folders, icarus):
    folder = copy("parallel")
    (folder.path / "svm_sgd_vectors.hex").rename(folder.path / "moved away.hex")
    status, output = documented(folder, "iverilog")
    assert (status, "FAILED: svm_sgd_vectors.hex is missing" in output) == (1, True)
    assert shell(folder, "vvp -n tb.vvp '+vectors=moved away.hex'")[1].startswith("PASSED")
    assert shell(folder, f"vvp -n tb.vvp +vectors={folders['axi'].path}/svm_sgd_vectors.hex")[0] == 1


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind != "folded")) for kind in KINDS])
@pytest.mark.slow
def test_the_testbench_passes_and_fails_in_verilator(kind, copy, verilator):
    folder = copy(kind)
    status, output = documented(folder, "verilator --binary")
    assert (status, "PASSED: " in output) == (0, True), output
    plant(folder.path / "svm_sgd_vectors.hex", r" 3 (\w+) 0 0 ", r" 3 \1 0 1 ")
    for arguments, message in (("", "should be 1"), ("+vectors=nowhere", "nowhere is missing")):
        status, output = shell(folder, f"tb_build/tb {arguments}")
        assert (status != 0, message in output, "PASSED" in output) == (True, True, False), output


@pytest.mark.parametrize("target", ["lint", "sim", pytest.param("sim_verilator", marks=pytest.mark.slow)])
def test_the_fusesoc_targets_pass_and_fail(target, copy, icarus, verilator, program):
    program("fusesoc")
    folder, command = copy("axi"), f"XDG_CACHE_HOME=$PWD fusesoc --cores-root . run --target {target} ::svm_sgd"
    status, output = shell(folder, command)
    assert (status, "PASSED: " in output) == (0, target != "lint"), output
    plant(folder.verilog, CARRY[1], CARRY[2])  # which also leaves a wire unused
    status, output = shell(folder, command)
    assert (status != 0, ("UNUSED" if target == "lint" else "FAILED") in output) == (True, True), output


@pytest.mark.parametrize("kind", ["parallel", "folded", "axi"])
def test_opensta_reads_the_constraints_and_finds_nothing_unconstrained(kind, copy, program, freepdk45):
    program("yosys"), program("sta")
    folder = copy(kind)
    (folder.path / "cells.lib").symlink_to(freepdk45("gscl45nm.lib"))
    synthesis = "synth -flatten -top svm_sgd; dfflibmap -liberty cells.lib; abc -fast -liberty cells.lib; splitnets"
    (folder.path / "run.tcl").write_text(
        "read_liberty cells.lib; read_verilog gates.v; link_design svm_sgd; read_sdc svm_sgd.sdc\n"
        "check_setup -verbose -no_input_delay -no_output_delay -no_clock -loops; report_checks -path_group clk\n"
    )
    commands = f"yosys -q -p '{synthesis}; clean -purge; write_verilog -noattr gates.v' svm_sgd.v > /dev/null 2>&1"
    status, output = shell(folder, f"{commands}; sta -no_splash -exit run.tcl")
    assert (status, "slack (MET)" in output) == (0, True), output
    assert [line for line in output.splitlines() if re.match("Warning|Error", line) and "cells.lib" not in line] == []


def test_a_designed_cores_testbench_runs_its_data_and_trained_weights(tmp_path, icarus):
    model, x = model_for(NARROW), np.arange(20).reshape(4, 5)
    folder = generate_core(NARROW, tmp_path, model)
    for name, text in handover_files(NARROW, model, Samples(x, np.array([0, 1, 2, 1]), "", "", 0)).items():
        (tmp_path / name).write_text(text)
    # The top bit of each byte is noise, and the port is low in the gaps between them.
    vectors = (tmp_path / "svm_sgd_vectors.hex").read_text()
    beats = re.findall(rf" 1 {re.search(r'(.)=s_axis_tdata', vectors)[1]} 1 (\w+) ", vectors.replace("\n", " "))
    assert bytes([2, 10, 11, 12, 13, 14]) in bytes(int(each, 16) % 128 for each in beats if each != "0")
    assert documented(folder, "iverilog")[1].startswith("PASSED: 108 samples")

    (tmp_path / "read.v").write_text(
        'module m; reg signed [9:0] w [0:17]; integer i; initial begin $readmemh("svm_sgd_weights.hex", w);'
        'for (i = 0; i < 18; i = i + 1) $display(w[i]); $writememh("again.hex", w); end endmodule'
    )
    trained = tuple(model.load_values.ravel().tolist())
    assert tuple(map(int, shell(folder, "iverilog read.v; vvp a.out")[1].split())) == trained
    for name in ("svm_sgd_weights.hex", "again.hex"):
        assert with_weights_from(tmp_path / name, NARROW)[0].reset_weights == trained


def test_the_datasheet_has_every_port_and_field_and_keeps_names_as_text():
    sheet = handover_files(NARROW, model_for(NARROW))["svm_sgd_datasheet.md"]
    for direction, ports in (("in", NARROW.inputs), ("out", NARROW.outputs)):
        assert all(f"| `{port}` | {direction} | {width} |" in sheet for port, width in ports.items())
    for register in registers(NARROW).values():
        assert f"| 0x{register.offset:02X} | `{register.name}` |" in sheet
        assert all(f"`{field.name}`" in sheet for field in register.fields)
    assert "| Score S | 15 | 2^-11 | -8 ≤ value < 8 |" in sheet
    assert "| From one sample to the next | 31 | 40 |" in sheet
    assert "stands at 0x80 + 0x20·k + 4·i" in sheet
    labels = re.findall(r"^\| \d \| ([^|<*\\\n]*) \|$", sheet.partition("## Data")[2], re.M)
    assert tuple(map(html.unescape, labels)) == AWKWARD


TINY = Design(dim=2, bx=4, bf=4, bw=6)
CLEAN = weights_text(TINY, [1, -1, -32])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.upper().encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        b"@0 0_1 /* 00\n00 */ 3F // 00\n\n@2\t20",
    ],
    ids=["Windows", "UTF-16", "gzip", "by hand"],
)
def test_weights_are_read_as_people_save_them(content, tmp_path):
    (tmp_path / "w").write_bytes(content)
    assert with_weights_from(tmp_path / "w", TINY) == (replace(TINY, reset_weights=(1, -1, -32)), None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds 0 weights, and this core has 3"),
        (CLEAN + "00", "more than the 3 weights"),
        ("/*\n*/ 01\n40 00", "line 3: '40' is not a weight of 6 bits"),
        *((f"01 {word} 00", "hexadecimal digits") for word in ("1", "-1", "001", "0x", "0.5", "xx", "٠١")),
        ("01 @2 00 00", "next address, which is @1"),
        (CLEAN.replace("bw=6", "bw=7"), "with --bw 7, and this one has 6"),
        (CLEAN.replace("bw=6", "bw=7").upper(), "with --bw 7"),
        (CLEAN.replace("int-bits=0", "int-bits=1"), "with --int-bits 1"),
        (CLEAN.replace("version=1", "version=2"), "format version 2"),
        ("{}", '"format"'),
        (model_json(model_for(NARROW)), "is for 5 features and 3 classes"),
    ],
    ids=lambda value: value[:20],
)
def test_other_weights_are_refused(text, message, tmp_path):
    (tmp_path / "w").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        with_weights_from(tmp_path / "w", TINY)


def test_a_models_weights_and_scaler_go_to_a_core_of_other_widths(tmp_path, svmgen, refused):
    made_for = replace(NARROW, int_bits=1)
    (tmp_path / "model.json").write_text(model_json(replace(model_for(made_for), weights=np.full((3, 6), -1.25))))
    sizes = ("--dim", 5, "--classes", 3, "--bx", 3, "--bf", 5, "--bw", 7, "--bus", "axi", "--lanes", 1)
    command = ("generate", *sizes, "--weights", tmp_path / "model.json", "-o", tmp_path / "core")
    assert "give --int-bits 1" in refused(*command)
    assert svmgen(*command, "--int-bits", 2)[0] == 0
    assert DesignFolder.open(tmp_path / "core").design.reset_weights == (-20,) * 18
    assert "svm_sgd_scale(" in (tmp_path / "core/svm_sgd_driver.c").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "rounded down"),
        ({"rounding": "nearest"}, "rounded to nearest"),
        ({"rounding": "stochastic", "rounding_seed": 7}, "from seed 7"),
    ],
)
def test_the_datasheet_names_the_rounding(options, words, tmp_path):
    generate_core(replace(SMALL, **options), tmp_path)
    assert words in (tmp_path / "svm_sgd_datasheet.md").read_text()


@pytest.mark.parametrize(("shift", "learns"), [(7, True), (8, False)])
def test_a_core_whose_steps_round_away_says_so(shift, learns, tmp_path, caplog):
    design = replace(SMALL, gamma=2.0**-shift, rounding="nearest")
    assert FixedPointSVM(design).fit([[-8, 7, -8, 7]] * 2, [1, -1]).weights.any() == learns
    generate_core(design, tmp_path)
    datasheet = (tmp_path / "svm_sgd_datasheet.md").read_text()
    assert ("cannot learn" in caplog.text, "cannot learn" in datasheet) == (not learns, not learns)
    assert ("The decay is always below half" in datasheet) == learns


@pytest.mark.parametrize("design", [*KINDS.values(), *EXTREMES], ids=range(6))
def test_generated_code_stays_within_120_columns(design):
    files = handover_files(replace(design, name="gesture_detector"))
    code = [text for name, text in files.items() if not name.endswith((".md", ".hex"))]
    assert [line for text in code for line in text.splitlines() if len(line) > 120] == []


def test_long_lines_break_between_phrases_and_never_in_a_string_or_a_directive():
    text, directive = '"' + "a, " * 30 + '"', "#define LIST " + "1, " * 50 + "1\n"
    assert wrapped(f"  f({text}, {text});\n{directive}") == f"  f({text},\n      {text});\n{directive}"
