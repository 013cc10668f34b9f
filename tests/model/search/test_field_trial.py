"""The field trial, against streams that are run by hand."""

from dataclasses import replace

import numpy as np
import pytest

from svmgen.flow import Settings, choose_design
from svmgen.flow.render.records import trial_record
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.search.field_trial import BRIEF, FULL, FieldRows
from svmgen.model.search.metric import Metric
from svmgen.spec import Design

PAPER = Design(dim=2, bx=6, bf=8, bw=16, gamma=2**-5, lambda_=2**-10, int_bits=2, rounding="nearest")
GUARDED = replace(PAPER, decay="step", guard=1)
Y = np.where(np.random.default_rng(0).random(900) < 0.15, 1, -1)
X = quantise_features(PAPER, np.random.default_rng(1).normal(size=(900, 2)) / 4 + 0.3 * Y[:, None])
STORED = quantise_weights(PAPER, np.array([3.0, 3.0, -0.3]))


def tried(designs, effort=FULL, labels=None):
    return FieldRows(designs[0], X, np.maximum(Y, 0), Metric(), 500, labels, effort).trials(
        designs, np.array([STORED] * len(designs))
    )


def errors(design, stored):
    core = FixedPointSVM(design)
    core.weights = stored
    return [np.mean(core.predict(X[label == Y]) != label) for label in (-1, 1)]


def test_the_papers_rule_forgets_the_rare_class_and_a_guard_keeps_it():
    [paper], [guarded] = tried([PAPER]), tried([GUARDED])
    assert (paper.passed, guarded.passed, guarded.rare) == (False, True, 1)
    assert paper.stages[0].after[1] > 0.5 > 0.2 > guarded.stages[0].after[1]
    assert "has no guard" in paper.verdict(PAPER, ["calm", "fall"])
    stages = trial_record(guarded, ["calm", "fall"])["stages"]
    assert [each["class"] or each["kind"] for each in stages] == ["calm", "fall", "ordered", "shuffled", "enrolment"]
    assert [each["labels"] for each in stages[2:4]] == [100 * len(Y), 100 * 500]


def test_each_figure_is_that_of_the_weights_at_its_look():
    for stage in tried([GUARDED])[0].stages:
        assert (stage.before, stage.after) == tuple(pytest.approx(errors(GUARDED, w)) for w in (STORED, stage.weights))


def test_a_loose_guard_fails_and_no_longer_run_does_worse_than_the_trial_says():
    loose = replace(GUARDED, guard=64)
    [trial], core = tried([loose]), FixedPointSVM(loose)
    core.weights = STORED
    held = [core.fit(X[Y < 0], Y[Y < 0]).weights.copy() for _ in range(12)]
    assert held[-2].tolist() == held[-1].tolist()
    assert errors(loose, STORED)[1] + 0.08 < errors(loose, held[-1])[1] <= trial.stages[0].after[1]
    assert trial.stages[0].strain > 1


@pytest.mark.parametrize("labels", [None, 0.5])
def test_a_trial_does_not_depend_on_the_designs_beside_it(labels):
    designs = [GUARDED, replace(GUARDED, guard=16, gamma=0.25)]
    together, apart = tried(designs, BRIEF, labels), [tried([each], BRIEF, labels)[0] for each in designs]
    strains = [[[stage.strain for stage in trial.stages] for trial in trials] for trials in (together, apart)]
    assert strains[0] == strains[1]


def test_a_core_from_data_resets_to_its_weights_unless_zero_is_asked_for():
    quick = Settings(samples=300, scaling="minmax")
    data = replace(load_data((X, Y)), split_by="rows")  # equal rows are rounded ones, and no copies
    trained, zero = (choose_design(data, each) for each in (quick, replace(quick, reset_to="zero")))
    from_reset = FixedPointSVM(trained.design).predict(quantise_features(trained.design, trained.split.x_test))
    assert np.mean(from_reset != trained.split.y_test) == trained.test.loaded_error < 0.1
    assert zero.design.reset_weights is None


def test_a_core_that_an_unfamiliar_row_would_undo_fails_though_its_own_rows_do_it_no_harm():
    design, y = replace(GUARDED, dim=4, gamma=0.5), np.repeat([0, 1], 30)
    # Every row lies outside the margin, and the features that all rows share make one step move every score far.
    apart = np.where(y, np.linspace(0.15, 0.95, 60), -0.55)
    x = quantise_features(design, np.column_stack([apart, np.full((60, 3), 0.9)]))
    stored = quantise_weights(design, np.array([2.0, 0, 0, 0, 0]))

    def failed(copies):
        rows = FieldRows(design, np.tile(x, (copies, 1)), np.tile(y, copies), Metric(), 500, None, FULL)
        [trial] = rows.trials([design], stored[None])
        return [each.kind for each in trial.stages if each.strain > 1]

    assert failed(1) == ["unfamiliar"]
    assert failed(4) == []  # so many rows have shown what their classes can be
