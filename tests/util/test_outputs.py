"""No job loses a user's file, and no two jobs mix their results in one folder."""

import errno
import hashlib
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.pins import unpack

from svmgen.energy import estimate_energy
from svmgen.flow import Settings, design_core, measure_activity, write_energy
from svmgen.hdl import generate
from svmgen.model.trained import TrainedModel
from svmgen.sim import verify
from svmgen.spec import DesignFolder, InputError
from svmgen.util.outputs import RECORD, claim, save_results

QUICK = ("--samples", 200, "--sim", "icarus")
SIZES = ("--dim", 4, "--bx", 5, "--bf", 6, "--bw", 9, "--int-bits", 4)


@pytest.fixture
def designed(tmp_path):
    return unpack("5c550f6", "parallel", tmp_path)


@pytest.fixture
def no_search(monkeypatch):
    for search in ("job.choose_design", "explore.job.select", "paper.job.verify"):
        monkeypatch.setattr(f"svmgen.flow.{search}", lambda *_, **__: pytest.fail("the search began"))


def copies(directory):
    return {path.name: path.read_text() for path in directory.rglob("*.bak")}


def in_another_job(work, *arguments):
    with ThreadPoolExecutor() as other:
        return other.submit(work, *arguments).result()


def test_only_recorded_bytes_are_replaced_without_a_copy(tmp_path):
    save_results(tmp_path, {"ours": "1", "edited": "1", "old": "1", "old and edited": "1"})
    for name in ("edited", "old and edited", "theirs"):
        (tmp_path / name).write_text("1 and mine")
    save_results(tmp_path, dict.fromkeys(["ours", "edited", "theirs"], "2"), remove=["old", "old and edited"])
    assert copies(tmp_path) == {f"{name}.1.bak": "1 and mine" for name in ("edited", "old and edited", "theirs")}
    assert [path.name for path in tmp_path.glob("old*")] == ["old and edited.1.bak"]


@pytest.mark.parametrize("damage", ["", "[1", "[]", '{"sha256": 3}', '{"sha256": {"a": []}}'])
def test_a_damaged_record_loses_nothing(damage, tmp_path):
    save_results(tmp_path, {"a": "1"})
    (tmp_path / RECORD).write_text(damage)
    for text in "23":
        save_results(tmp_path, {"a": text})
    assert copies(tmp_path) == {"a.1.bak": "1"}


@pytest.mark.usefixtures("no_search", "icarus")
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("design", "energy.csv"),
        ("design", "verify/results.xml"),
        ("compare", "core/energy.csv"),
        ("explore", "front.csv"),
        ("paper", "claims.csv"),
    ],
)
def test_data_with_the_name_of_a_result_is_refused(command, name, designed, refused, monkeypatch):
    monkeypatch.chdir(designed)
    (designed / name).parent.mkdir(exist_ok=True)
    (designed / name).write_text(rows := (designed.parent / "two.csv").read_text())
    before = sorted(designed.rglob("*"))
    assert f"{name} is an input" in refused(command, name, "-o", ".", "--sim", "icarus")
    assert ((designed / name).read_text(), sorted(designed.rglob("*"))) == (rows, before)


def test_energy_does_not_write_over_its_data(designed, refused):
    (designed / "energy.csv").write_text(rows := (designed.parent / "two.csv").read_text())
    assert "is an input" in refused("energy", designed, "--data", designed / "energy.csv")
    assert (designed / "energy.csv").read_text() == rows


def test_a_users_files_in_a_design_folder_are_kept_once(designed, icarus):
    (designed / "verify").mkdir()
    names = ("energy.csv", "energy.png", "report.json", "verify/results.xml", "verify/build.log")
    for name in names:
        (designed / name).write_text("dir,name,svmgen: mine")
    design_core(designed.parent / "two.csv", designed, Settings(samples=200, mismatch=0.05), simulator=icarus)
    kept = copies(designed)
    assert [kept[f"{name.split('/')[-1]}.1.bak"] for name in names] == ["dir,name,svmgen: mine"] * len(names)
    verify(designed, samples=10, random_cycles=10, simulator=icarus)
    write_energy([estimate_energy(designed)], designed)
    assert copies(designed) == kept

    digest = hashlib.sha256((designed / "svm_sgd.v").read_bytes()).hexdigest()
    report = json.loads((designed / "report.json").read_text())
    assert report["verify"]["verilog_sha256"] == report["energy"]["designs"][0]["verilog_sha256"] == digest
    assert all(digest in (designed / name).read_text() for name in ("report.html", "energy.csv", "verify/results.xml"))


@pytest.mark.parametrize("weights", ["model.json", "svm_sgd_weights.hex"])
def test_generate_leaves_the_weights_that_it_reads(weights, designed, svmgen):
    design, content = DesignFolder.open(designed).design, (designed / weights).read_bytes()
    sizes = ("--dim", 4, "--bx", 7, "--bf", 7, "--bw", design.bw, "--int-bits", design.int_bits)
    assert svmgen("generate", *sizes, "--name", "renamed", "--weights", designed / weights, "-o", designed)[0] == 0
    assert (designed / weights).read_bytes() == content


@pytest.mark.parametrize("output", ["parallel", "elsewhere"])
def test_a_core_from_a_model_keeps_its_scaler(output, designed, svmgen):
    model, core, data = TrainedModel.load(designed), designed.parent / output, designed.parent / "two.csv"
    (designed / "model.json").write_text((designed / "model.json").read_text().replace('"seed": 0', '"seed": 7'))
    assert svmgen("generate", *SIZES, "--weights", designed / "model.json", "-o", core)[0] == 0
    activity = measure_activity(core, data, samples=5)
    assert (activity.scaling, activity.seed) == (str(model.scaler.scaling), 7)
    assert TrainedModel.load(core).scaler.gain.tolist() == model.scaler.gain.tolist()


def test_no_other_job_enters_a_folder_while_design_works(designed, refused, icarus, monkeypatch):
    def try_the_others(*_arguments):
        for command in (("generate", *SIZES, "-o"), ("verify", "--sim", icarus), ("energy",), ("design", "-o")):
            assert "Another svmgen run" in in_another_job(refused, *command, designed)
        raise KeyboardInterrupt

    monkeypatch.setattr("svmgen.flow.job.tabulate_bounds", try_the_others)
    with pytest.raises(KeyboardInterrupt):
        design_core(designed.parent / "two.csv", designed, Settings(samples=200), simulator=icarus)
    assert generate(DesignFolder.open(designed).design, designed)


def test_jobs_that_only_add_results_share_a_folder(core, svmgen):
    with claim(core):
        assert in_another_job(svmgen, "energy", core)[0] == 0
        with pytest.raises(InputError, match="Another svmgen run"):
            in_another_job(generate, core.design, core)


def test_an_edit_during_design_gives_no_report(designed, icarus, monkeypatch):
    def edit_and_cost(folder, technology, vdd):
        folder.verilog.write_text(folder.verilog.read_text().replace("a ^ b", "a | b"))
        return estimate_energy(folder, technology)

    monkeypatch.setattr("svmgen.flow.core.estimate_energy", edit_and_cost)
    monkeypatch.setattr("svmgen.flow.core.activity_if_possible", lambda *_: None)
    with pytest.raises(InputError, match="changed while svmgen was working"):
        design_core(designed.parent / "two.csv", designed, Settings(samples=200, mismatch=0.05), simulator=icarus)
    assert not (designed / "report.html").exists()


@pytest.mark.usefixtures("no_search", "icarus")
@pytest.mark.parametrize("command", ["design", "compare", "explore", "paper"])
def test_a_folder_that_cannot_be_written_is_found_before_the_search(command, designed, refused, monkeypatch):
    arguments = (command, designed.parent / "two.csv", "--sim", "icarus", "-o")
    assert "Cannot" in refused(*arguments, designed / "design.json/below")

    def read_only(**_options):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    assert "Read-only" in refused(*arguments, designed / "new/deeper")
    assert not (designed / "new").exists()


@pytest.mark.usefixtures("no_search", "icarus")
@pytest.mark.parametrize(("name", "make"), [("report.html", "mkdir"), ("verify", "touch")])
def test_a_name_that_is_in_the_way_is_found_before_the_search(name, make, designed, refused):
    getattr(designed / name, make)()
    assert f"{name} is a f" in refused("design", designed.parent / "two.csv", *QUICK, "-o", designed)
