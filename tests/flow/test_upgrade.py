"""`svmgen upgrade` on the folders that releases wrote."""

import json
import re
import zipfile

import pytest
from support.interface import STORED
from support.pins import unpack

from svmgen.flow.activity.budget import Duty
from svmgen.flow.activity.samples import saved_samples
from svmgen.flow.handover.package import handover_files
from svmgen.model.trained import TrainedModel
from svmgen.sim import prove
from svmgen.sim.outdated import is_outdated
from svmgen.spec import DesignFolder
from svmgen.spec.folder import is_edited

QUICK = [("d88df0d", "parallel"), ("5c550f6", "axi"), ("9acea65", "gated")]
ALL = [
    (path.stem, each.name)
    for path in sorted(STORED.glob("releases/*.zip"))
    for each in zipfile.Path(path).iterdir()
    if each.is_dir()
]


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir() if each.is_file() and each.name[0] != "."}


@pytest.mark.parametrize(
    ("release", "name"), [pytest.param(*each, marks=() if each in QUICK else pytest.mark.slow) for each in ALL]
)
def test_a_stored_folder_becomes_todays_and_loses_nothing(release, name, tmp_path, svmgen, icarus, program):
    program("yosys")
    path = unpack(release, name, tmp_path / "my cores")
    before, old, expected = (
        contents(path),
        DesignFolder.open(path),
        json.loads((path.parent / f"{name}.json").read_text()),
    )
    old_samples = saved_samples(old)
    status, output, _ = svmgen("upgrade", path, "--sim", icarus, "--json")
    [upgraded] = json.loads(output)["folders"]
    assert (status, upgraded["verify"]["passed"], upgraded["backup"]) == (0, True, str(path / "before-upgrade"))
    assert contents(path / "before-upgrade") == before
    assert not list(path.glob("*.bak"))

    new = DesignFolder.open(path)
    assert (new.design, is_outdated(new), prove(new).proved) == (old.design, False, True)
    assert [json.loads((path / file).read_text())["version"] for file in ("design.json", "model.json")] == [4, 4]
    assert TrainedModel.load(path).predict(path.parent / expected["data"]) == expected["predictions"]
    if old_samples:
        samples = saved_samples(new)
        assert (samples.x.tolist(), samples.y.tolist()) == (old_samples.x.tolist(), old_samples.y.tolist())
        assert "before-upgrade" in (path / f"{new.design.name}_datasheet.md").read_text()


def test_the_refusal_of_a_proof_names_the_command(tmp_path, refused, program):
    program("yosys")
    path = unpack("5c550f6", "folded", tmp_path / "my cores")
    assert f"run `svmgen upgrade '{path}'`" in refused("prove", path)


def test_each_folder_of_a_search_is_upgraded_once_and_keeps_its_clock(tmp_path, svmgen, icarus):
    first, second = (unpack("9acea65", name, tmp_path) for name in ("parallel", "adapting"))
    constraints = handover_files(DesignFolder.open(second).design, duty=Duty(rate=2.5, labels=0))["svm_sgd.sdc"]
    (second / "svm_sgd.sdc").write_text(constraints)
    assert svmgen("upgrade", tmp_path, "--sim", icarus)[0] == 0
    assert (second / "svm_sgd.sdc").read_text() == constraints
    upgraded = contents(first)
    status, output, _ = svmgen("upgrade", tmp_path, "--sim", icarus)
    assert (status, len(re.findall("is up to date", output)), contents(first)) == (0, 2, upgraded)
    assert sorted(each.parent.name for each in tmp_path.glob("*/before-upgrade*")) == ["adapting", "parallel"]


def test_edited_verilog_in_any_folder_stops_it_before_it_changes_one(tmp_path, refused):
    first, second = (unpack("9acea65", name, tmp_path) for name in ("adapting", "parallel"))
    (second / "svm_sgd.v").write_text((second / "svm_sgd.v").read_text() + "// mine\n")
    before = contents(first), contents(second)
    assert f"{second / 'svm_sgd.v'} has been edited" in refused("upgrade", tmp_path)
    assert (contents(first), contents(second)) == before
    assert not list(tmp_path.glob("*/before-upgrade"))


def test_edited_verilog_that_was_moved_away_is_written_anew(tmp_path, svmgen, icarus):
    path = unpack("9acea65", "parallel", tmp_path)
    (path / "svm_sgd.v").rename(tmp_path / "mine.v")
    assert svmgen("upgrade", path, "--sim", icarus)[0] == 0
    assert not is_edited(DesignFolder.open(path))


def test_a_failure_of_an_edited_earlier_core_may_not_be_the_edits(tmp_path, svmgen, icarus, program):
    program("yosys")
    path = unpack("5c550f6", "axi", tmp_path)
    (path / "svm_sgd.v").write_text((path / "svm_sgd.v").read_text() + "// mine\n")
    for command in (["verify", path, "--sim", icarus, "--samples", 10], ["prove", path]):
        status, _, errors = svmgen(*command)
        assert (status, "your edits may not be why" in errors, "svmgen upgrade" in errors) == (1, True, True)


def test_edited_constraints_are_kept_and_named(tmp_path, svmgen, icarus):
    path = unpack("9acea65", "parallel", tmp_path)
    (path / "svm_sgd.sdc").write_text("set clock_period 7.5\n")
    errors = svmgen("upgrade", path, "--sim", icarus)[2]
    assert re.findall(r"You had edited \S+/(\S+),", errors) == ["svm_sgd.sdc"]
    assert (path / "before-upgrade/svm_sgd.sdc").read_text() == "set clock_period 7.5\n"


def test_a_folder_without_a_design_is_refused(tmp_path, refused):
    assert "holds no design.json" in refused("upgrade", tmp_path)
