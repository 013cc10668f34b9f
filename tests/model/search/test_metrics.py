"""Recall, the metrics that follow it, and the caveats that the test rows raise."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, recall_score
from support.people import wearers

from svmgen.flow import Settings, choose_design
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.search.evaluator import balanced_weights
from svmgen.model.search.metric import Metric, Tally
from svmgen.model.search.tuning import settled_metric
from svmgen.spec import TargetError

QUICK = Settings(samples=1500, scaling="minmax", lambda_=2**-8)


def rare(rows=2500, share=0.06, distance=1.3, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, 2)) + distance * y[:, None], y


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2, 3]])
def test_a_tally_agrees_with_scikit_learn(labels):
    y, predicted = np.random.default_rng(0).choice(labels, (2, 200))
    tally = Tally.of(predicted, y, len(labels))
    assert np.array_equal(tally.confusion, confusion_matrix(y, predicted))
    assert tally.recall == pytest.approx(recall_score(y, predicted, average=None))
    assert tally.balanced_error == pytest.approx(1 - balanced_accuracy_score(y, predicted))
    assert tally.error == np.mean(y != predicted)


def test_a_class_without_rows_has_no_recall_and_no_part_in_the_balanced_error():
    tally = Tally.of(np.array([0, 2, 2, 2]), np.array([0, 0, 2, 2]), 3)
    assert (tally.recall, tally.balanced_error) == ([0.5, None, 1.0], 0.25)


def test_each_metric_and_what_guessing_gives():
    wrong, rows = [9, 2], [90, 10]
    metrics = [Metric(), Metric(balanced=True), Metric(min_sensitivity=0.8), Metric(min_sensitivity=0.9)]
    assert [each.figure(wrong, rows) for each in metrics] == pytest.approx([0.11, 0.15, 0.1, 1.1])
    assert [each.guess(rows)[0] for each in metrics] == pytest.approx([0.1, 0.5, 0.8, 0.9])
    assert (balanced_weights([900, 100, 1]), balanced_weights([50, 45])) == ((1, 8, 64), (1, 1))


@pytest.mark.parametrize("frozen", [False, True])
def test_the_balanced_metric_finds_the_class_that_the_error_hides(frozen):
    plain, balanced = (
        choose_design(rare(), replace(QUICK, metric=each, frozen=frozen)) for each in ("error", "balanced")
    )
    assert plain.test.loaded.recall[1] < 0.45 < 0.7 < balanced.test.loaded.recall[1]
    assert ["--metric balanced" in " ".join(each.caveats) for each in (plain, balanced)] == [True, False]
    assert balanced.design.class_weights == (None if frozen else (1, 16))


@pytest.mark.parametrize(("wanted", "frozen"), [(0.6, True), (0.93, True), (0.9, False)])
def test_a_sensitivity_is_met_with_few_false_alarms(wanted, frozen):
    from scipy.stats import norm

    choice = choose_design(
        load_data(rare(), test=rare(20_000, seed=1)), replace(QUICK, min_sensitivity=wanted, frozen=frozen)
    )
    specificity, sensitivity = choice.test.loaded.recall
    assert wanted - 0.07 < sensitivity < wanted + 0.09
    assert specificity > norm.cdf(1.3 * np.sqrt(2) - norm.ppf(sensitivity)) - 0.02  # the best possible
    assert frozen or choice.test.learned.recall[1] > 0.8


def test_a_sensitivity_out_of_reach_names_one_that_can_be_had():
    with pytest.raises(TargetError, match=r"alarms at random, while \d+\.00% takes"):
        choose_design(rare(distance=0.2), replace(QUICK, min_sensitivity=0.99, frozen=True))


def test_a_core_is_frozen_if_learning_would_lose_the_sensitivity():
    choice = choose_design(rare(), replace(QUICK, min_sensitivity=0.9, class_weight={"1": 1}, gamma=0.25))
    assert (choice.design.frozen, choice.field_trial) == (True, None)
    assert "So this core is frozen" in " ".join(choice.caveats)


@pytest.mark.parametrize(
    ("data", "given", "metric"),
    [
        (rare(), {}, "balanced"),
        (rare(), {"error": 0.2}, "error"),
        (rare(), {"metric": "error"}, "error"),
        (rare(distance=5), {}, "error"),
        (rare(share=0.5), {}, "error"),
    ],
)
def test_the_metric_is_balanced_only_where_the_error_would_hide_a_class(data, given, metric):
    assert settled_metric(load_data(data), replace(QUICK, **given)) == metric


@pytest.mark.parametrize("command", ["bounds", "compare", "design"])
def test_a_core_that_misses_a_class_is_status_1_with_the_reason(svmgen, tmp_path, icarus, command):
    x, y = rare(600, distance=0.4)
    np.savez(path := tmp_path / "faint.npz", X=x, y=y)
    flags = ["--metric", "error", "--samples", 200, "--scale", "minmax", "--frozen"]
    status, output, _ = svmgen(command, path, *flags, *["-o", tmp_path, "--sim", icarus] * (command != "bounds"))
    assert status == 1
    assert "not recommended. It finds none of the" in " ".join(output.split())


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"reset_to": "zero"}, "--reset-to zero has no effect"),
        ({"metric": "error", "min_sensitivity": 0.8}, "--metric error has no effect"),
        ({"metric": "balanced", "min_sensitivity": 0.8}, "--metric balanced has no effect"),
        ({"min_sensitivity": 0.8}, None),
    ],
)
def test_an_option_that_another_overrides_is_named(given, words):
    caveats = choose_design(rare(600, 0.5), replace(QUICK, frozen=True, **given)).caveats
    assert [words in each for each in caveats if "has no effect" in each] == [True] * bool(words)


def test_a_shift_is_told_only_where_there_is_one():
    x, y = rare(600, 0.5, 3.0)
    same, shifted = (choose_design(load_data((x[:400], y[:400]), test=(x[400:] + by, y[400:])), QUICK) for by in (0, 4))
    assert ("shifted" in " ".join(same.caveats), same.has_shifted, shifted.has_shifted) == (False, False, True)
    assert "svmgen adapt" in " ".join(shifted.caveats)


def test_a_random_split_has_never_shifted():
    x, y = rare(600, 0.5, 3.0)
    held_out = np.isin(x[:, 0], unscaled_split(load_data((x, y)), 0).x_test[:, 0])
    choice = choose_design((x + 4 * held_out[:, None], y), QUICK)
    assert choice.test.loaded_error > 0.3
    assert not choice.has_shifted


def test_the_command_gives_each_group_and_class(svmgen, tmp_path):
    wearers(15, alarms=0.08).to_csv(path := tmp_path / "rows.csv", index=False)
    flags = ["bounds", path, "--group", "who", "--samples", 300, "--class-weight", "FALL=4", "--metric", "error"]
    record = json.loads(svmgen(*flags, "--json")[1])
    test, errors = record["test"], [each["loaded_error"] for each in record["test"]["groups"]]
    assert record["choice"]["class_weights"] == [1, 4]
    assert (len(errors), errors, test["worst_group"]["loaded_error"]) == (3, sorted(errors, reverse=True), max(errors))
    for how in ("loaded", "learned"):
        total = np.sum([each[f"{how}_confusion"] for each in test["groups"]], axis=0)
        assert total.tolist() == test[f"{how}_confusion"]
        assert test[f"{how}_recall"] == pytest.approx(np.diag(total) / total.sum(axis=1))
    assert "'fall' has fewer than 20 test rows" in " ".join(record["caveats"])
    output = svmgen(*flags)[1]
    assert f"{100 * test['loaded_sensitivity']:.2f}% sensitivity" in output
    assert test["worst_group"]["name"] in output


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--class-weight", "benign"], "LABEL=N"),
        (["--class-weight", "benign=3"], "power of two"),
        (["--class-weight", "other=2"], "not among the labels"),
        (["--class-weight", "benign=2", "--class-weight", "BENIGN=4"], "two weights"),
        (["--class-weight", "benign=2", "--class-weight", "balanced"], "balanced alone"),
        (["--min-sensitivity", "85"], "such as 0.9"),
        (["--labels", "0"], "above 0"),
        (["--adapt", "--frozen"], "cannot adapt"),
        (["--adapt", "--reset-to", "zero"], "trained weights"),
    ],
)
def test_bad_goals_are_refused(refused, flags, words):
    assert words in refused("bounds", *flags)


def test_generate_takes_class_weights_by_the_value_on_y(svmgen, refused, tmp_path):
    core = ["generate", "--dim", 1, "--bx", 2, "--bf", 2, "--bw", 4, "--classes", 3, "-o", tmp_path, "--class-weight"]
    assert json.loads(svmgen(*core, "2=8", "--json")[1])["class_weights"] == [1, 1, 8]
    assert "needs data" in refused(*core, "balanced")
    assert "from 0 to 2" in refused(*core, "3=2")
