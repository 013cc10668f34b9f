"""`svmgen compare`, on data whose right answer is known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_circles
from sklearn.svm import LinearSVC

from svmgen.flow import Settings, choose_design, compare_models, design_core
from svmgen.flow.comparison import compare_with_software
from svmgen.flow.describe.views import report_html
from svmgen.model.data import load_data
from svmgen.model.search.baselines import Baselines

QUICK = Settings(samples=500, mismatch=0.05)
RINGS = make_circles(500, noise=0.1, factor=0.4, random_state=0)


def clouds(count):
    rng = np.random.default_rng(0)
    y = np.arange(count) % 2
    return rng.normal(size=(count, 3)) + y[:, None], y


@pytest.fixture(scope="module")
def rings(tmp_path_factory, icarus):
    return design_core(RINGS, tmp_path_factory.mktemp("rings"), QUICK, simulator=icarus)


def test_the_report_says_when_a_linear_core_is_the_wrong_tool(rings):
    comparison = rings.comparison
    assert comparison.wrong_tool
    assert "svmgen explore --kernel auto" in comparison.verdict
    assert comparison.entries[0].test_error < 0.05
    assert comparison.losses["linearity"] > 0.25
    assert "A linear core is the wrong tool" in rings.report.read_text().partition("Software against hardware")[0]
    assert json.loads((rings.folder.path / "report.json").read_text())["compare"]["wrong_tool"] is True


def test_the_rtl_figures_come_from_the_simulation(rings):
    run = replace(rings.verification, loaded_error=0.07, learned_error=None)
    errors = {entry.kind: entry.test_error for entry in compare_with_software(rings.choice, run).entries}
    assert errors["rtl_loaded"] == 0.07 != errors["golden_loaded"]
    assert "rtl_learned" not in errors


def test_a_dropped_feature_costs_no_multiplication(rings):
    model = rings.choice.model
    narrow = replace(model, design=replace(model.design, feature_bits=(0, 1)))
    for weights, in_float in ((model.weights, 2), (model.weights * [0, 1, 1], 1)):
        choice = replace(rings.choice, model=replace(narrow, weights=weights))
        costs = {each.kind: each.multiplications for each in compare_with_software(choice, rings.verification).entries}
        assert (costs["linear"], costs["sgd"], costs["golden_loaded"], costs["rtl_loaded"]) == (2, in_float, 1, 1)


def test_a_simulation_of_fewer_samples_gives_no_learned_figure(rings):
    comparison = compare_with_software(rings.choice, replace(rings.verification, samples=120))
    assert [entry.kind for entry in comparison.entries][-3:] == ["golden_loaded", "rtl_loaded", "golden_learned"]
    assert "trained on 120 of the 500 samples" in report_html(replace(rings, comparison=comparison))
    shorter = replace(comparison, verification=replace(comparison.verification, loaded_error=None))
    assert "only some test rows" in report_html(replace(rings, comparison=shorter))
    assert "trained on" not in rings.report.read_text()


def test_the_command_on_linear_data(tmp_path, svmgen, icarus, monkeypatch):
    x, y = clouds(600)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(x).add_prefix("f").assign(label=y).to_csv("rows.csv", index=False)
    status, output, _ = svmgen("compare", "rows.csv", "--samples", 500, "--scale", "minmax", "--sim", icarus, "--json")
    record = json.loads(output)
    models = {each["kind"]: each for each in record["models"]}  # of SP-SVM, the smallest stays
    assert (status, record["wrong_tool"], record["verify"]["passed"]) == (0, False, True)
    assert (models["spsvm"]["vectors"], models["spsvm"]["multiplications"], models["sgd"]["multiplications"]) == (
        4,
        16,
        3,
    )
    for how in ("loaded", "learned"):
        assert models[f"rtl_{how}"]["test_error"] == models[f"golden_{how}"]["test_error"]
    first, last = record["models"][0], record["models"][-1]
    assert sum(record["losses"].values()) == pytest.approx(last["test_error"] - first["test_error"])
    assert (tmp_path / record["plot"]).read_bytes().startswith(b"\x89PNG")

    split, linear = choose_design("rows.csv", Settings(samples=500, scaling="minmax")).split, models["linear"]
    again = LinearSVC(C=linear["settings"]["C"], loss=linear["settings"]["loss"], random_state=0).fit(
        split.x_train, split.y_train
    )
    wrong = int(np.sum(again.predict(split.x_test) != split.y_test))
    assert linear["test_error"] == wrong / 120
    assert linear["interval"] == pytest.approx(list(binomtest(wrong, 120).proportion_ci()))


def test_the_table_is_printed(tmp_path, svmgen, icarus):
    np.savez(tmp_path / "rings.npz", X=RINGS[0], y=RINGS[1])
    arguments = ["--samples", 200, "--mismatch", 0.05, "--sim", icarus, "-o", tmp_path / "my plot"]
    (tmp_path / "my plot").mkdir()
    (tmp_path / "my plot/compare.png").write_text("a drawing")
    status, output, _ = svmgen("compare", tmp_path / "rings.npz", *arguments)
    assert (status, (tmp_path / "my plot/compare.png.1.bak").read_text()) == (1, "a drawing")
    assert "This core is not recommended" in output  # no line divides rings
    for words in ("SP-SVM, 4 vectors", "Best linear SVM", "RTL in Icarus, learned", "by quantisation", "wrong tool"):
        assert words in " ".join(output.split())


def test_a_shift_is_not_blamed_on_linearity(rings):
    (x, y), run = RINGS, rings.verification
    straight = clouds(800)[0][:, :2] + 2 * (np.arange(800) % 2)[:, None], np.arange(800) % 2
    moved = straight[0][600:] + np.where(straight[1][600:, None], [5, -14], 0), straight[1][600:]
    shifted = compare_with_software(
        choose_design(load_data((straight[0][:600], straight[1][:600]), test=moved), QUICK), run
    )
    assert (shifted.choice.has_shifted, shifted.wrong_tool, "svmgen adapt" in shifted.verdict) == (True, False, True)
    mostly_one = np.flatnonzero((y == 0) | (np.arange(500) < 40))
    noise = choose_design((np.random.default_rng(0).normal(size=x[mostly_one].shape), y[mostly_one]), QUICK)
    assert "no better than" in compare_with_software(noise, run).verdict


def test_test_rows_change_no_setting():
    (x, y), settings = RINGS, []
    for test in ((x[400:], y[400:]), (3 * x[400:], 1 - y[400:])):
        baselines = Baselines(choose_design(load_data((x[:400], y[:400]), test=test), QUICK))
        settings.append([(each.settings, each.vectors) for each in (baselines.linear(), *baselines.kernel())])
    assert settings[0] == settings[1]


def test_a_class_with_one_training_row_is_compared(tmp_path, icarus):
    x, _ = clouds(30)
    comparison = compare_models((x, np.arange(30) < 2), tmp_path, QUICK, simulator=icarus)
    assert not comparison.wrong_tool
