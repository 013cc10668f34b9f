import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from svmgen.flow import generate_core
from svmgen.hdl import generate
from svmgen.spec import Design, DesignFolder
from svmgen.util.outputs import RECORD

GENERATE = ("generate", "--dim", 2, "--bx", 4, "--bf", 4, "--bw", 6)


@pytest.mark.parametrize("gamma", ["2^-5", "0.03125", "2**-5", "1/32", "3.125e-2", " 2^(-5) "])
def test_generate_takes_a_power_of_two_in_any_spelling(gamma, tmp_path, svmgen):
    status, output, _ = svmgen(*GENERATE, "--gamma", gamma, "--lambda", "2^-24", "-o", tmp_path, "--json")
    assert (status, json.loads(output)["gamma"]) == (0, 0.03125)
    assert DesignFolder.open(tmp_path).design == Design(dim=2, bx=4, bf=4, bw=6, gamma=2**-5, lambda_=2**-24)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--dim", 0, "dim must be a whole number from 1 to 4096"),
        ("--dim", 10**30, "dim must be"),
        ("--bx", 33, "bx must be a whole number from 1 to 32"),
        ("--bf", -1, "bf must be"),
        ("--bw", 65, "from 1 to 64"),
        ("--bw", "six", "--bw"),
        ("--int-bits", 4, "from 0 to 3, below min(bf, bw)"),
        *(("--gamma", value, "power of two") for value in ("0.03", "1", "2^-25", "nan", "1/0", "2^99999", "-0.5")),
        ("--lambda", "2", "power of two from 2^-24 to 2^0"),
        *(("--name", name, "no Verilog identifier") for name in ("9lives", "a b", "../up", "a\n", "größe", "")),
        ("--name", "logic", "reserved word"),
        ("--name", "score", "ports"),
        ("--name", "n" * 65, "limit is 64"),
        ("--classes", 0, "classes must be a whole number from 2 to 128"),
        ("--lanes", 3, "from 1 to 2, the number of features"),
        ("--bus-width", 64, "needs a bus"),
        ("--reset-to", "trained", "add --weights FILE"),
        ("--weights", "nowhere.hex", "Cannot read nowhere.hex"),
        ("--colour", "red", "--colour"),
    ],
)
def test_bad_parameters_get_one_sentence(option, value, message, tmp_path, refused):
    assert message in refused(*GENERATE, option, value, "-o", tmp_path / "core")
    assert list(tmp_path.iterdir()) == []


def test_numpy_integers_do_not_overflow():
    design = Design(dim=np.int64(3), bx=np.int8(32), bf=np.int8(32), bw=np.int8(64))
    assert design.outputs["weights"] == 256


@pytest.mark.parametrize("command", ["verify", "energy"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:40], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[]", '"format"'),
        (lambda text: text.replace('"version": ', '"version": 9'), "upgrade svmgen"),
        (lambda text: text.replace('"bx": 4,', ""), 'lacks "bx"'),
        (lambda text: text.replace('"bx": 4', '"bx": 4, "bx": 5'), "stands twice"),
        (lambda text: text.replace('"bx": 4', '"bx": true'), "bx must be"),
        (lambda text: text.replace('"svm_sgd"', '"../other"'), "no Verilog identifier"),
        (lambda text: text.replace('"svm_sgd"', '"other"'), "other.v is missing"),
    ],
)
def test_a_damaged_manifest_gets_one_sentence(command, damage, message, core, refused):
    manifest = core.path / "design.json"
    manifest.write_text(damage(manifest.read_text()))
    assert message in refused(command, core)


def test_wrong_paths_get_one_sentence(tmp_path, refused):
    (tmp_path / "file").write_text("mine")
    assert "is not a folder" in refused("verify", tmp_path / "nowhere")
    assert "holds no design.json" in refused("energy", tmp_path)
    assert "is a file" in refused(*GENERATE, "-o", tmp_path / "file")
    assert "Cannot" in refused(*GENERATE, "-o", tmp_path / "file/below")


def test_version_1_of_the_manifest_opens(tmp_path):
    (tmp_path / "core.v").touch()
    (tmp_path / "design.json").write_text(
        '{"format": "svmgen-design", "version": 1, "name": "core", "dim": 9, "bx": 5, "bf": 6, "bw": 10,'
        ' "gamma": 0.03125, "lambda": 0.25, "int_bits": 1, "verilog_sha256": ""}',
        encoding="utf-8-sig",
    )
    expected = Design(dim=9, bx=5, bf=6, bw=10, lambda_=0.25, int_bits=1, name="core")
    assert DesignFolder.open(tmp_path).design == expected


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.path.iterdir() if path.name != RECORD}


def test_generating_again_loses_nothing_of_the_users(core):
    (core.path / "notes.txt").write_text("mine")
    generate(replace(core.design, bx=5), core)
    assert contents(core).keys() == {"notes.txt", "design.json", "svm_sgd.v"}
    for number in (1, 2):
        core.verilog.write_text(f"// edit {number}")
        generate(core.design, core)
    (core.path / "design.json").write_text("another tool's")
    generate(core.design, core)
    kept = {name: content for name, content in contents(core).items() if name.endswith(".bak")}
    assert kept == {
        "svm_sgd.v.1.bak": b"// edit 1",
        "svm_sgd.v.2.bak": b"// edit 2",
        "design.json.1.bak": b"another tool's",
    }


@pytest.mark.parametrize(("step", "survivor"), [("write_bytes", 4), ("replace", 7)])
def test_an_interruption_leaves_the_old_design_or_the_new_one(core, monkeypatch, step, survivor):
    original, interrupted = getattr(Path, step), []

    def interrupt_at_the_manifest(path, *arguments):
        if "design.json" in path.name and not interrupted:
            interrupted.append(path)
            raise KeyboardInterrupt
        return original(path, *arguments)

    monkeypatch.setattr(Path, step, interrupt_at_the_manifest)
    with pytest.raises(KeyboardInterrupt):
        generate(replace(core.design, bx=7), core)
    assert contents(core).keys() == {"design.json", "svm_sgd.v"}
    assert DesignFolder.open(core).design.bx == survivor
    assert f"B_X = {survivor}," in core.verilog.read_text()


def test_results_of_an_earlier_design_are_named(core, caplog):
    (core.path / "energy.csv").touch()
    generate(core.design, core)
    assert caplog.text == ""
    generate(replace(core.design, dim=2), core)
    assert "of the earlier design: energy.csv." in caplog.text


def test_generate_takes_every_option(tmp_path, svmgen, refused):
    (tmp_path / "w.hex").write_text("01 3f 20\n" * 3)
    options = ("--classes", 3, "--lanes", 1, "--bus", "axi", "--bus-width", 16, "--arith", "behavioral")
    command = (*GENERATE, *options, "--reset", "async", "--weights", tmp_path / "w.hex", "-o", tmp_path / "core")
    assert "cannot go with --reset-to zero" in refused(*command, "--reset-to", "zero")
    status, output, _ = svmgen(*command, "--json")
    folder, record = DesignFolder.open(tmp_path / "core"), json.loads(output)
    expected = Design(dim=2, bx=4, bf=4, bw=6, classes=3, lanes=1, bus="axi", bus_width=16, arith="behavioral")
    assert (status, record["reset_to"]) == (0, "trained")
    assert folder.design == replace(expected, reset="async", reset_weights=(1, -1, -32) * 3)
    assert contents(folder).keys() == {"design.json", "svm_sgd.v", *record["files"]}


def test_no_file_outlives_its_design_and_no_edit_is_lost(tmp_path, caplog):
    plain = Design(dim=1, bx=2, bf=2, bw=3)
    expected = contents(generate_core(plain, tmp_path / "fresh"))
    folder = generate_core(replace(plain, bus="axi", name="old"), tmp_path / "used")
    (folder.path / "old_driver.c").write_text("my driver")
    (folder.path / "svm_sgd.sdc").write_text("mine before")
    old_core = folder.verilog.read_bytes()
    generate_core(plain, folder)
    assert "of the earlier design: old.v." in caplog.text
    kept = {"old.v": old_core, "old_driver.c.1.bak": b"my driver", "svm_sgd.sdc.1.bak": b"mine before"}
    assert contents(folder) == expected | kept

    # Verilog alone keeps the rest for the same design, and removes it for another.
    (folder.path / "svm_sgd.sdc").write_text("my period")
    generate(plain, folder)
    assert contents(folder) == expected | kept | {"svm_sgd.sdc": b"my period"}
    generate_core(plain, folder)
    kept["svm_sgd.sdc.2.bak"] = b"my period"
    assert contents(folder) == expected | kept
    generate(replace(plain, bx=3), folder)
    assert contents(folder).keys() == {"design.json", "svm_sgd.v", *kept}


@pytest.mark.parametrize("listed", [{"../notes.txt": "", "notes.txt": "", "svm_sgd.v": ""}, ["notes.txt"], 7])
def test_a_manifest_cannot_have_other_files_removed(listed, core):
    notes, manifest = [core.path / "notes.txt", core.path.parent / "notes.txt"], core.path / "design.json"
    for path in notes:
        path.write_text("mine")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"files_sha256": listed}))
    generate(replace(core.design, name="other"), core)
    assert all(path.exists() for path in [*notes, core.verilog])
