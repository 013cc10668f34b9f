"""`--adapt` and `svmgen adapt`, on made-up people."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from support.faults import edit_module
from support.people import wearers

from svmgen.flow import Settings, adapt_core, choose_design, generate_core
from svmgen.flow.core import write_core
from svmgen.model.data import load_data
from svmgen.model.search.metric import Tally
from svmgen.spec import DesignFolder
from svmgen.util import tools

QUICK = Settings(adapt=True, samples=500, scaling="minmax", mismatch=0.03)
GUIDE = Path(__file__).parents[2] / "docs/guide/adapt.md"


@pytest.fixture(scope="module")
def choice():
    return choose_design(load_data(wearers(10, spread=1.5), group="who"), QUICK)


@pytest.fixture(scope="module")
def folder(choice, tmp_path_factory):
    return write_core(choice, tmp_path_factory.mktemp("my core"))


def by_hand(model, rows, every):
    """Each predictor's labels, from the Python model one row at a time."""
    frozen, adapting, last = model.predict(rows), {}, {}
    for _, own in rows.groupby("who"):
        core, told = model.online(), frozen[own.index[0]]
        for count, index in enumerate(own.index):
            [adapting[index]], last[index] = core.predict(rows.loc[[index]]), told
            if count % every == 0:
                core.partial_fit(rows.loc[[index]])
                told = rows["label"][index]
    return {
        "frozen": frozen,
        "adapting": list(map(adapting.get, rows.index)),
        "last_label": list(map(last.get, rows.index)),
    }


def test_the_figures_are_those_of_a_replay_by_hand(choice, folder, svmgen, icarus, tmp_path):
    rows = wearers(2, 35, spread=2, seed=5).sample(frac=1, random_state=0).reset_index(drop=True)  # interleaved
    rows.to_csv(path := tmp_path / "new people.csv", index=False)
    flags = ["adapt", folder, path, "--group", "who", "--labels", 0.1, "--sim", icarus, "-o", tmp_path / "out"]
    status, output, _ = svmgen(*flags, "--json")
    record = json.loads(output)
    assert (status, record["verify"]["passed"], record["verify"]["samples"]) == (0, True, 8)
    for name, predicted in by_hand(choice.model, rows, 10).items():
        expected = confusion_matrix(rows["label"], predicted)
        assert record[name]["confusion"] == expected.tolist()
        assert record[name]["error"] == pytest.approx(np.mean(rows["label"] != predicted))
        for parts in ("groups", "over_time"):
            assert np.sum([each[name]["confusion"] for each in record[parts]], axis=0).tolist() == expected.tolist()
    assert json.loads((tmp_path / "out/adapt.json").read_text()) == {"format": "svmgen-adapt", "version": 1, **record}

    calm = rows.sort_values("who", key=lambda who: who != rows["who"][0], kind="stable").query("label == 'calm'")
    core = choice.model.online()
    core.partial_fit(calm.iloc[np.arange(6000) % len(calm)])
    left = np.mean(np.array(core.predict(rows.query("label == 'fall'"))) == "fall")
    worst, stage = record["forgetting"][0], record["field_trial"]["stages"][0]
    assert (worst["class"], worst["recall_after"]) == ("calm", pytest.approx(stage["recall_after"]))
    assert worst["recall_after"][1] <= left  # that run is one of those that the trial takes the worst of
    assert "Repeating the last label" in svmgen(*flags)[1]


def test_a_core_that_learns_wrongly_fails(folder, tmp_path, icarus):
    broken = DesignFolder.open(shutil.copytree(folder, tmp_path / "copy"))
    edit_module(broken, "fa", "propagate ^ cin", "propagate | cin")
    assert not adapt_core(broken, wearers(1, 30), simulator=icarus).verification.passed


def test_adapting_is_chosen_without_the_test_rows_and_helps_new_people():
    known, new = wearers(8, spread=1.5), wearers(4, 150, spread=2, seed=1).assign(who=lambda rows: "new" + rows["who"])
    flipped = new.assign(label=new["label"].map({"calm": "fall", "fall": "calm"}))
    true, other = (choose_design(load_data(known, test=each, group="who"), QUICK) for each in (new, flipped))
    assert true.design == other.design
    assert list(true.design.reset_weights) == true.model.load_values.tolist()
    assert true.adaptation.helps
    assert true.adaptation.overall.adapting.error < 0.6 * true.adaptation.overall.frozen.error


def test_without_drift_a_frozen_core_would_do():
    same = choose_design(load_data(wearers(10, 100, spread=0), group="who"), QUICK)
    assert "a frozen core would do" in same.adaptation.verdict


def test_a_core_that_adapts_for_the_worse_is_said_to_do_harm(choice):
    found = choice.adaptation
    frozen, adapting = Tally(((89, 11), (11, 89))), Tally(((82, 18), (18, 82)))
    said = replace(found, overall=found.overall._replace(frozen=frozen, adapting=adapting)).verdict
    assert "does harm" in said
    assert "as well" not in said


def test_a_rare_class_survives_a_long_run_of_the_other():
    rows = wearers(8, 200, alarms=0.1, spread=0.4)
    alarms, quiet = (rows[rows["label"] == label] for label in ("fall", "calm"))

    def lost(settings):
        core = choose_design(load_data(rows, group="who"), settings).model.online()
        before = np.mean(np.array(core.predict(alarms)) == "fall")
        core.partial_fit(pd.concat([quiet] * 4))
        return before - np.mean(np.array(core.predict(alarms)) == "fall")

    assert lost(QUICK) <= 0.08
    assert lost(replace(QUICK, adapt=False, gamma=2**-3, lambda_=2**-8)) > 0.3


def test_what_cannot_be_replayed_is_refused(choice, folder, core, refused, tmp_path):
    rows, path = wearers(2, 20), tmp_path / "rows.csv"
    frozen = replace(choice.design, frozen=True, decay="always", guard=None, class_weights=None)
    cases = [
        (core, rows, [], "svmgen design --adapt"),
        (generate_core(frozen, tmp_path / "frozen", choice.model), rows, [], "is frozen"),
        (folder, rows, ["--group", "nobody"], "nobody"),
        (folder, rows, ["--labels", "2"], "up to 1"),
        (folder, rows.drop(columns="a"), [], "'a'"),
        (folder, rows.replace({"fall": "trip"}), [], "trip"),
    ]
    for directory, recording, flags, words in cases:
        recording.to_csv(path, index=False)
        assert words in refused("adapt", directory, path, *flags, "-o", tmp_path / "out")
        assert not (tmp_path / "out").exists()


def test_the_guide_gives_a_core_that_improves_for_a_new_person_in_verilator(tmp_path, verilator):
    for code in re.findall(r"^```sh\n(.*?)^```", GUIDE.read_text(), re.M | re.S):
        status, output = tools.run(["bash", "-euo", "pipefail", "-c", code], tmp_path)
        assert status == 0, output
    record = json.loads((tmp_path / "core/adapt/adapt.json").read_text())
    assert (record["verify"]["passed"], record["verify"]["simulator"].split()[0]) == (True, verilator)
    assert record["adapting"]["error"] < 0.5 * record["frozen"]["error"]
    assert (record["field_trial"]["passed"], record["caveats"]) == (True, [])
    assert "Adapting in the field" in (tmp_path / "core/report.html").read_text()
    assert "sensitivity" in (tmp_path / "core/svm_sgd_datasheet.md").read_text()
