"""From data to a table core, through each command."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.cases import mostly_slow
from support.tables import random_tables
from support.windows import write_logs

from svmgen.flow import Search, Settings, choose_design, explore_designs, export_core, generate_core
from svmgen.model.data import load_recordings
from svmgen.model.trained import TrainedModel
from svmgen.spec import DesignFolder, InputError
from svmgen.util import tools

TABLES = Settings(kernel="table", samples=3000)


def frame(rule, count=1500):
    x = np.random.default_rng(0).uniform(-1, 1, (count, 3))
    return pd.DataFrame(x, columns=["a", "b", "noise"]).assign(label=np.where(rule(*x.T[:2]), "in", "out"))


BOX = frame(lambda a, b: (abs(a) < 0.6) & (abs(b) < 0.7))


@pytest.fixture(scope="module")
def box():
    return choose_design(BOX, TABLES)


def test_a_learner_passes_the_trial_reads_what_counts_and_says_that_it_ignores_drift(box):
    assert box.test.loaded_error < 0.03
    assert (box.field_trial.passed, box.unused_columns) == (True, ["noise"])
    assert box.field_trial.drift.recovered > 0.1
    assert any("follows changed labels, and not a drifting sensor" in each for each in box.caveats)


def test_it_does_follow_changed_labels(box):
    swapped = BOX.assign(label=BOX.label.map({"in": "out", "out": "in"}))
    online = box.model.online().partial_fit(swapped)
    assert np.mean(online.predict(swapped) == swapped.label) > 0.95


def test_a_linear_core_recovers_from_the_drift():
    drift = choose_design(frame(lambda a, b: a + b > 0), Settings(adapt=True, scaling="standard", samples=3000)).drift
    assert drift.moved > 0.15 > 0.08 > drift.recovered


def test_for_adapting_tables_are_held_to_the_linear_core():
    choice = choose_design(BOX, replace(TABLES, adapt=True))
    assert choice.front.linear_recovery == choose_design(BOX, replace(TABLES, adapt=True, kernel=None)).drift.recovered
    for lead, ignores in ((0.019, False), (0.021, True)):
        front = replace(choice.front, linear_recovery=choice.drift.recovered - lead)
        caveats = replace(choice, start=replace(choice.start, front=front)).caveats
        assert any("not recommended for adapting" in each for each in caveats) == ignores


@pytest.mark.parametrize("frozen", [True, False])
def test_a_sensitivity_is_met(frozen):
    rows = frame(lambda a, b: a * a + b * b + np.random.default_rng(1).normal(0, 0.2, len(a)) < 0.9)
    choice = choose_design(rows, replace(TABLES, min_sensitivity=0.95, frozen=frozen))
    assert choice.on_training.recall[1] >= 0.95
    assert choice.on_training.recall[0] > 0.5


def test_the_balanced_metric_finds_a_rare_class():
    rows = frame(lambda a, b: a + np.random.default_rng(1).normal(0, 0.4, len(a)) > 1.1, 4000)
    plain, balanced = (choose_design(rows, replace(TABLES, frozen=True, metric=each)) for each in ("error", "balanced"))
    assert balanced.on_training.recall[0] > 0.8 > 0.6 > plain.on_training.recall[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"lanes": 2}, "fold"), ({"gamma": 0.5}, "leave out --gamma"), ({"pipeline": 1}, "pipelined")],
)
def test_what_tables_cannot_do_is_refused_and_auto_leaves_them_out(options, reason):
    with pytest.raises(InputError, match=reason):
        replace(TABLES, **options)
    assert not Settings(kernel="auto", **options).tries_tables


def test_design_writes_a_verified_core_that_generate_and_export_take(svmgen, tmp_path, icarus):
    BOX.to_csv(data := tmp_path / "box.csv", index=False)
    quick = ("--samples", "500", "--sim", "icarus")
    assert svmgen("design", data, "--kernel", "table", "--frozen", "-o", tmp_path / "core", *quick)[0] == 0
    report = json.loads((tmp_path / "core/report.json").read_text())
    assert report["passed"]
    assert report["gain"]["kernel"]["error"] < 0.05 < report["gain"]["linear"]["error"]
    assert "| Passes if | Features |" in (tmp_path / "core/svm_sgd_datasheet.md").read_text()
    sizes = ("--dim", 3, "--bx", 7, "--bf", 3, "--bw", 5, "--weights", tmp_path / "core/model.json")
    assert svmgen("generate", *sizes, "-o", tmp_path / "again")[0] == 0
    assert DesignFolder.open(tmp_path / "again").design.learns
    first, again = (TrainedModel.load(tmp_path / each).predict(BOX) for each in ("core", "again"))
    assert first == again
    project = export_core(tmp_path / "again", "tiny-tapeout", tmp_path / "chip").directory
    assert "PASS=1" in tools.run(["make"], project / "test")[1]


@pytest.mark.slow
def test_compare_shows_all_three_cores_beside_sp_svm(svmgen, tmp_path):
    BOX.to_csv(data := tmp_path / "box.csv", index=False)
    printed = svmgen("compare", data, "--kernel", "auto", "--samples", "1000", "-o", tmp_path / "out")[1]
    assert all(each in printed for each in ("SP-SVM", "Linear core", "Kernel core", "entries"))


@pytest.mark.slow
def test_auto_puts_all_kinds_on_one_front(tmp_path):
    found = explore_designs(BOX, tmp_path, Search(kernel="auto", candidates=100, samples=3000, error=0.03), jobs=1)
    assert {each.design.kind for each in found.costed} == {"linear", "kernel", "table"}
    assert (found.recommended.design.kind, found.recommended.verify["passed"]) == ("table", True)


def test_tables_stand_behind_a_window(tmp_path):
    logs = load_recordings(write_logs(tmp_path / "logs"), window=32, names="{label}/{group}.csv")
    choice = choose_design(logs, replace(TABLES, frozen=True))
    assert choice.shipped.design.window
    assert choice.test.loaded_error < 0.15
    assert np.mean(np.array(choice.shipped.predict(tmp_path / "logs/shake/p0.csv")) == "shake") > 0.8


@pytest.mark.parametrize("seed", mostly_slow(range(24), 12))
def test_the_testbench_that_is_handed_over_passes(seed, tmp_path, icarus):
    generate_core(random_tables(seed), tmp_path)
    assert tools.run(["iverilog", "-g2005", "-o", "tb", "svm_sgd.v", "svm_sgd_tb.v"], tmp_path) == (0, "")
    assert tools.run(["vvp", "-n", "tb"], tmp_path)[1].startswith("PASS")


@pytest.mark.slow
def test_tables_may_adapt_where_no_linear_core_can(tmp_path):
    ring = frame(lambda a, b: a * a + b * b < 0.6, 2000)
    found = explore_designs(ring, tmp_path, Search(kernel="table", adapt=True, candidates=100), jobs=1)
    assert (found.recommended.design.kind, found.recommended.design.learns) == ("table", True)
    assert not any("give --adapt" in each for each in found.caveats)
