"""Choosing a design for many classes, and with the hardware options."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from sklearn.datasets import load_digits

from svmgen.flow import Settings, choose_design, tabulate_bounds
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM
from svmgen.model.search.baselines import Baselines
from svmgen.model.search.evidence import trace_convergence
from svmgen.spec import InputError, TargetError

QUICK = Settings(samples=1000)


def clusters(classes, rows=300, dim=4):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    return rng.normal(size=(rows, dim)) + 2.5 * np.eye(classes, dim)[y], y


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    x, y = clusters(3)
    np.savez(path := tmp_path_factory.mktemp("three") / "three.npz", X=x, y=y)
    return path


def test_digits_keep_their_accuracy():
    choice = choose_design(load_digits(return_X_y=True))
    design, test = choice.design, choice.test
    row = tabulate_bounds(choice).at(design.bx, design.bf)
    assert (design.classes, choice.model.weights.shape) == (10, (10, 65))
    assert [each for each in choice.caveats if "has no guard" not in each] == []
    assert row.measured <= row.per_sample <= 0.01
    assert max(test.float_error, test.loaded_error, test.learned_error) < 0.07


def test_segment_keeps_its_accuracy_and_its_labels(public_data):
    data = load_data(public_data("segment-challenge.arff"), test=public_data("segment-test.arff"))
    choice = choose_design(data)
    assert choice.test.mismatch <= 0.01
    assert max(choice.test.loaded_error, choice.test.learned_error) < 0.12
    named = choice.model.predict(public_data("segment-test.arff"))
    assert np.mean(np.array(named) != np.array(data.classes)[data.y_test]) == choice.test.loaded_error


def test_bounds_json_can_be_checked_from_its_own_weights(svmgen, three):
    status, output, _ = svmgen("bounds", three, "--json", "--scale", "minmax", "--samples", 1000, "--classes", 3)
    record = json.loads(output)
    x = choose_design(three, replace(QUICK, scaling="minmax")).split.x_train
    w, bias, limit = np.array(record["weights"]), np.array(record["bias"]), 2 ** record["int_bits"]
    [row] = [row for row in record["table"] if (row["bx"], row["bf"]) == (3, 5)]

    def rounded(values, step, limit):
        return np.clip(np.floor(values / step + 0.5) * step, -limit, limit - step)

    scores = rounded(x, 1 / 4, 1) @ rounded(w, limit / 16, limit).T + rounded(bias, limit / 16, limit)
    assert (status, w.shape, bias.shape, record["choice"]["classes"]) == (0, (3, 4), (3,), 3)
    assert row["measured"] == np.mean(scores.argmax(axis=1) != (x @ w.T + bias).argmax(axis=1)) > 0
    assert all(each["certified"] <= 1 - each["measured"] + 1e-12 for each in record["table"])


def test_noise_and_a_rare_class_get_their_caveats():
    x, y = clusters(4, rows=600)
    y = np.where(np.arange(600) < 10, 4, np.random.default_rng(0).permutation(y))
    caveats = " ".join(choose_design((x, y), replace(QUICK, metric="error")).caveats)
    assert "This core is not recommended" in caveats
    x, y = clusters(4, rows=600)
    kept = (y > 0) | (np.cumsum(y == 0) <= 15)
    assert "The rarest class has 3.2" in " ".join(
        choose_design((x[kept], y[kept]), replace(QUICK, metric="error")).caveats
    )


def test_software_is_compared_even_where_a_fold_lacks_a_class():
    x, y = clusters(2, rows=80)
    y[:2] = 2
    choice = choose_design((x, y), QUICK)
    baselines = Baselines(choice)
    for model in (baselines.linear(), baselines.kernel()[-1]):
        assert np.mean(model.predictions != choice.split.test_labels) < 0.3


def test_on_much_data_the_kernel_baseline_stops_at_the_largest_size(three, monkeypatch):
    monkeypatch.setattr("svmgen.model.search.baselines.BASIS_SIZES", (2, 5))
    baselines = Baselines(choose_design(three, replace(QUICK, scaling="minmax")))
    assert baselines.kernel()[-1].vectors > 3 * 5
    monkeypatch.setattr("svmgen.model.search.baselines._GROWING_WORK", 0)
    smaller, largest = baselines.kernel()
    assert smaller.vectors <= 3 * 2 < largest.vectors <= 3 * 5


def test_options_change_no_figure_and_learning_still_starts_from_zero(three):
    options = {"lanes": 3, "bus": "axi", "bus_width": 16, "arith": "behavioral", "reset": "async"}
    plain, other = (choose_design(three, each) for each in (QUICK, replace(QUICK, **options, reset_to="trained")))
    assert other.design == replace(plain.design, **options, reset_weights=plain.model.load_values)
    assert FixedPointSVM(other.design).weights.tolist() == other.model.load_values.tolist()
    assert (other.test, other.trials) == (plain.test, plain.trials)
    assert trace_convergence(other) == trace_convergence(plain)
    assert tabulate_bounds(other) == tabulate_bounds(plain)


def test_a_feature_fits_in_a_beat(three):
    tight = replace(QUICK, mismatch=1e-5)
    assert choose_design(three, tight).design.bx > 8
    with pytest.raises(TargetError, match=r"within 8 bits: .* raise --bus-width"):
        choose_design(three, replace(tight, bus="axi", bus_width=8))


def test_folding_lifts_the_limit_on_a_port():
    data = clusters(40, rows=200, dim=2000)
    settings = Settings(samples=100, gamma=2**-5, lambda_=2**-5, scaling="minmax", mismatch=0.2)
    with pytest.raises(InputError, match="2,000 features and 40 classes: fold it with --lanes"):
        choose_design(data, settings)
    design = choose_design(data, replace(settings, lanes=8)).design
    assert design.weight_count * design.bw > 65_536


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--classes", 4], "--classes is 4, but the label column 'label'"),
        (["--classes", 1], "classes must be a whole number from 2 to 128"),
        (["--lanes", 5], "from 1 to 4, the number of features"),
        (["--lanes", 0], "lanes must be"),
        (["--bus-width", 64], "needs a bus"),
        (["--bus", "axi", "--bus-width", 24], "power of two"),
        (["--reset", "async", "--name", "rst_n"], "rst_n"),
        (["--positive", 1], "--positive is for two"),
    ],
)
def test_senseless_options_are_refused_before_the_search(refused, three, tmp_path, monkeypatch, options, words):
    monkeypatch.setattr("svmgen.model.search.choosing.tune", None)
    assert words in refused("design", three, "-o", tmp_path / "core", *options)
    assert not (tmp_path / "core").exists()


@pytest.mark.parametrize(
    ("rounding", "words"), [("nearest", "rounded to nearest"), ("stochastic", "rounded at random")]
)
@pytest.mark.slow
def test_the_summary_and_the_report_name_the_arithmetic_and_the_rounding(svmgen, icarus, tmp_path, rounding, words):
    y = np.arange(100) % 2
    np.savez(tmp_path / "rows.npz", x=np.random.default_rng(0).normal(size=(100, 2)) + 3 * y[:, None], y=y)
    options = ("--arith", "carry-save", "--rounding", rounding, "--samples", 200, "--sim", icarus)
    status, output, _ = svmgen("design", tmp_path / "rows.npz", *options, "-o", tmp_path)
    report = BeautifulSoup((tmp_path / "report.html").read_text(), "html.parser").text
    assert (status, words in report, "truncated" in report) == (0, True, False)
    for text in (output, report):
        assert re.search(f"Options: carry-save arithmetic, .*{rounding}", text)


def test_settings_refuse_an_unknown_reset():
    with pytest.raises(InputError, match="reset_to must be zero or trained"):
        Settings(reset_to="ones")


def test_the_paper_takes_two_classes(refused, three, tmp_path):
    assert "for two classes" in refused("paper", three, "-o", tmp_path / "paper")


def test_a_frozen_core_keeps_its_bus():
    design = choose_design(clusters(2), replace(QUICK, frozen=True, bus="apb", counter_bits=0, pipeline=2)).design
    assert (design.frozen, design.bus, design.counter_bits, design.pipeline) == (True, "apb", 0, 2)
