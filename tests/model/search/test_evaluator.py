"""The evaluator's figures, against runs of the golden model that are made one at a time."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from svmgen.flow import Settings
from svmgen.flow.explore.tasks import held_out_errors
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, sample_order
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evaluator import Chances, Evaluator, checkpoints
from svmgen.spec import Design

SETTINGS = Settings(samples=100, seed=3)


def blobs(classes, rows=90):
    y = np.arange(rows) % classes
    return np.random.default_rng(0).normal(size=(rows, 2)) + 1.4 * np.column_stack([np.cos(2 * y), np.sin(2 * y)]), y


@pytest.fixture(params=[2, 3])
def evaluator(request):
    return Evaluator(load_data(blobs(request.param)), SETTINGS)


def candidates(evaluator):
    design = Design(dim=2, bx=3, bf=4, bw=8, classes=evaluator.classes)
    designs = [
        replace(design, gamma=2**-3, lambda_=2**-2, int_bits=1),
        replace(design, bf=3, bw=5, gamma=2**-2, lambda_=2**-4, rounding="nearest"),
        replace(design, bw=4, gamma=2**-3, lambda_=2**-3, int_bits=1, rounding="stochastic"),
    ]
    return [Candidate(each, evaluator.scalers[2]) for each in designs]


def validated_alone(evaluator, candidate, repeats, in_float):
    (design, scaler, _), y, classes = candidate, evaluator.y, evaluator.classes
    x = scaler.transform(evaluator.x) if in_float else quantise_features(design, scaler.transform(evaluator.x))
    wrong, loss, weights = [], [], []
    for folds in map(evaluator.folds, repeats):
        for order, rows in zip(folds.orders, folds.validation, strict=True):
            model = FloatSVM(2, design.gamma, design.lambda_, classes=classes) if in_float else FixedPointSVM(design)
            signs, done = 2 * y[rows] - 1 if classes == 2 else 2 * np.eye(classes)[y[rows]] - 1, 0
            for stop in checkpoints(evaluator.samples):
                scores, done = model.fit(x, y, order[done:stop]).score(x[rows]), stop
                hinge = np.maximum(0, 1 - signs * scores / (1 if in_float else 2**design.score_fraction_bits))
                loss += list(hinge if classes == 2 else hinge.sum(axis=1) / 2)
                wrong += list(model.classify(x[rows]) != y[rows])
                weights.append(model.weights.copy())
    by_fold = np.reshape(weights, (5 * len(repeats), -1, *model.weights.shape)).mean(axis=1)
    return np.mean(wrong), np.mean(loss), by_fold, np.abs(weights).max()


@pytest.mark.parametrize("in_float", [True, False])
@pytest.mark.parametrize("most_rows", [1000, 40])
def test_validation_together_equals_single_runs(evaluator, in_float, most_rows, monkeypatch):
    monkeypatch.setattr("svmgen.model.search.folds.MAX_ROWS", most_rows)
    together = evaluator.validate(candidates(evaluator), in_float)
    for candidate, found in zip(candidates(evaluator), together, strict=True):
        for figure, expected in zip(found[:4], validated_alone(evaluator, candidate, [0], in_float), strict=True):
            assert figure == pytest.approx(expected)


def test_screening_equals_single_runs_and_counts_chances_in_place_of_labels(evaluator):
    even = Chances(np.full((len(evaluator.y), evaluator.classes), 0.25))
    for candidate, found in zip(
        candidates(evaluator), evaluator.screen(candidates(evaluator), range(1, 3), even), strict=True
    ):
        assert found.error == pytest.approx(validated_alone(evaluator, candidate, range(1, 3), False)[0])
        assert found.expected == pytest.approx(1 - 1 / evaluator.classes)
        assert 0.1 < found.stepping < 1


def test_a_fold_is_judged_on_rows_that_it_did_not_see_with_each_class_in_its_share(evaluator):
    folds = evaluator.folds()
    assert sorted(np.concatenate(folds.validation)) == list(range(len(evaluator.y)))
    for fitting, order, rows in zip(folds.fitting, folds.orders, folds.validation, strict=True):
        assert set(order) == set(fitting) == set(folds.rows) - set(rows)
        assert np.ptp(np.unique(evaluator.y[rows], return_counts=True)[1]) <= 1
    assert set(evaluator.folds(1).validation[0]) != set(folds.validation[0])


def test_every_order_is_tested_on_the_rows_that_were_set_aside(evaluator):
    for candidate in candidates(evaluator):
        design, split = candidate.design, evaluator.data.split(candidate.scaler.scaling, 3)
        _, errors = held_out_errors(evaluator, candidate.changed(reset_weights=(3,) * design.weight_count))
        assert len(errors) == 30
        for seed in (3, 12, 32):
            core = FixedPointSVM(design).fit(
                quantise_features(design, split.x_train), split.y_train, sample_order(72, 100, seed)
            )
            assert errors[seed - 3] == np.mean(core.predict(quantise_features(design, split.x_test)) != split.y_test)


def test_the_balanced_metric_serves_validation_and_screening():
    x, y = blobs(2, 200)
    kept = (y == 0) | (np.arange(200) < 60)
    evaluator = Evaluator(load_data((x[kept], y[kept])), replace(SETTINGS, metric="balanced"))
    validated, screened = (
        evaluator.validate(candidates(evaluator)),
        evaluator.screen(candidates(evaluator), range(1), None),
    )
    for one, other in zip(validated, screened, strict=True):
        assert one.error == pytest.approx(one.class_errors.mean()) == other.error
        assert one.error != pytest.approx(one.class_errors @ evaluator.shares)


def test_it_travels_without_what_it_can_work_out_again():
    evaluator = Evaluator(load_data(blobs(2, rows=5000)), SETTINGS)
    packed = pickle.dumps(evaluator)
    assert len(packed) < 1.1 * len(pickle.dumps(evaluator.data))
    assert pickle.loads(packed).x.tolist() == evaluator.x.tolist()


@pytest.mark.parametrize(("rows", "samples", "folds"), [(100, 10_000, 5), (2500, 20_000, 3), (20_000, 100_000, 2)])
def test_the_schedule_follows_the_size_of_the_data(rows, samples, folds):
    evaluator = Evaluator(load_data(blobs(2, rows)), Settings())
    assert np.shape(evaluator.folds().orders) == (folds, samples)
