import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.exact import designs, exact_step, signed

from svmgen.model.golden import (
    FixedPointSVM,
    FloatSVM,
    quantise_features,
    quantise_weights,
    real_weights,
    sample_order,
)
from svmgen.spec import Design, InputError
from svmgen.spec.options import ROUNDINGS


def vector(data, bits, length):
    return data.draw(st.lists(signed(bits), min_size=length, max_size=length))


@settings(max_examples=900)
@given(designs(roundings=ROUNDINGS), st.data())
def test_steps_equal_exact_arithmetic(design, data):
    weights = vector(data, design.bw, design.dim + 1)
    model = FixedPointSVM(design)
    model.weights = weights
    for sample in range(3):
        x, y = vector(data, design.bx, design.dim), data.draw(st.sampled_from([1, -1]))
        score, weights, overflow = exact_step(design, weights, x, y, sample)
        assert int(model.score(x)) == score
        assert model.predict([x]).tolist() == [1 if score >= 0 else -1]
        step = model.step(x, y)
        assert (int(step.score), model.weights.tolist(), step.overflow.tolist()) == (score, weights, overflow)
        assert -(1 << design.score_bits - 1) <= score < 1 << design.score_bits - 1
        assert design.has_clamp or not any(overflow)


@given(st.integers(1, 32), st.data())
def test_runs_with_different_designs_and_orders_are_independent(bx, data):
    several = data.draw(st.lists(designs(dim=2, bx=bx, roundings=ROUNDINGS), min_size=1, max_size=4))
    rows, labels = [vector(data, bx, 2) for _ in range(3)], [1, -1, 1]
    order = np.stack([sample_order(3, 8, seed) for seed in range(len(several))], axis=1)
    model = FixedPointSVM(several).fit(rows, labels, order)
    for run, design in enumerate(several):
        weights = [0, 0, 0]
        for sample, row in enumerate(order[:, run]):
            _, weights, _ = exact_step(design, weights, rows[row], labels[row], sample)
        assert model.weights[run].tolist() == weights
        assert model.score(rows)[run].tolist() == [exact_step(design, weights, row, 1)[0] for row in rows]


@settings(max_examples=200)
@given(designs(roundings=ROUNDINGS), st.integers(3, 5), st.data())
def test_each_class_learns_against_the_rest_from_its_reset_weights(design, classes, data):
    weights = [vector(data, design.bw, design.dim + 1) for _ in range(classes)]
    model = FixedPointSVM(replace(design, classes=classes, reset_weights=np.array(weights)))
    for sample in range(3):
        x, label = vector(data, design.bx, design.dim), data.draw(st.integers(0, classes + 1))
        ys = [1 if label == k else -1 for k in range(classes)]
        exact = [exact_step(design, row, x, y, sample) for row, y in zip(weights, ys, strict=True)]
        scores, weights, overflow = map(list, zip(*exact, strict=True))
        assert model.score(x).tolist() == scores
        assert model.score([x, x]).tolist() == [scores] * 2
        assert model.predict(x) == scores.index(max(scores))
        assert model.predict([x]).shape == (1,)
        step = model.step(x, label)
        assert (step.score.tolist(), model.weights.tolist(), step.overflow.tolist()) == (scores, weights, overflow)
        unit = 2**design.score_fraction_bits
        assert step.inside_margin.tolist() == [y * score <= unit for y, score in zip(ys, scores, strict=True)]


@pytest.mark.parametrize("runs", [3, 4])  # as many as the classes, and as the weights: no axis may stand for another
def test_runs_of_many_classes_equal_two_class_runs(runs):
    rng = np.random.default_rng(0)
    real, labels = rng.uniform(-1, 1, (30, 3)), rng.integers(0, 4, 30)
    order = np.stack([sample_order(30, 90, seed) for seed in range(runs)], axis=1)
    plain = [Design(dim=3, bx=5, bf=4 + run, bw=12 + run, gamma=2.0 ** (-2 - run), lambda_=0.25) for run in range(runs)]
    plain = [replace(each, rounding=ROUNDINGS[run % 3]) for run, each in enumerate(plain)]
    x, gammas = quantise_features(plain[0], real), [each.gamma for each in plain]
    fixed = FixedPointSVM([replace(each, classes=3) for each in plain]).fit(x, labels, order)
    floating = FloatSVM(3, gammas, 0.25, classes=3).fit(real, labels, order)
    losses = []
    for k in range(3):
        y = np.where(labels == k, 1, -1)
        one_fixed, one_float = FixedPointSVM(plain).fit(x, y, order), FloatSVM(3, gammas, 0.25).fit(real, y, order)
        assert np.array_equal(fixed.weights[:, k], one_fixed.weights)
        assert np.array_equal(fixed.score(x)[..., k], one_fixed.score(x))
        assert floating.score(real)[..., k] == pytest.approx(one_float.score(real))
        losses.append(one_float.loss(real, y))
    assert floating.loss(real, labels) == pytest.approx(np.mean(losses, axis=0))
    assert np.array_equal(floating.predict(real), floating.score(real).argmax(axis=2))


def test_the_lowest_class_wins_a_tie_and_signs_are_no_class_numbers():
    model = FixedPointSVM(Design(dim=1, bx=4, bf=4, bw=4, classes=4))
    assert model.predict([3]) == 0
    model.weights = [[0, -1], [1, 0], [1, 0], [-1, 0]]
    assert model.predict([[3], [0], [-3]]).tolist() == [1, 1, 3]
    with pytest.raises(InputError, match="class numbers"):
        model.step([3], -1)
    with pytest.raises(InputError, match=r"shape \(4, 2\)"):
        model.weights = [1, 0]


def test_two_classes_start_at_their_reset_weights():
    design = Design(dim=1, bx=4, bf=4, bw=64, reset_weights=(-(2**63), 5))
    assert FixedPointSVM(design, runs=2).weights.tolist() == [[-(2**63), 5]] * 2
    assert FixedPointSVM([replace(design, reset_weights=None), design]).weights.tolist() == [[0, 0], [-(2**63), 5]]


@given(designs(), st.data())
def test_a_frozen_core_reads_only_the_top_bits_of_each_feature(design, data):
    kept = data.draw(st.lists(st.integers(0, design.bx), min_size=design.dim, max_size=design.dim))
    weights, x = vector(data, design.bw, design.dim + 1), vector(data, design.bx, design.dim)
    model = FixedPointSVM(replace(design, frozen=True, reset_weights=weights, feature_bits=kept))
    units = [2 ** (design.bx - bits) for bits in kept]
    read = [value // unit * unit if bits else 0 for value, unit, bits in zip(x, units, kept, strict=True)]
    assert int(model.score(x)) == exact_step(design, weights, read, 1)[0]
    for train in (lambda: model.step(x, 1), lambda: model.fit([x], [1])):
        with pytest.raises(InputError, match="only predicts"):
            train()


def test_a_frozen_core_has_each_feature_rounded_to_its_own_bits():
    design = Design(dim=4, bx=4, bf=4, bw=4, frozen=True, reset_weights=[1] * 5, feature_bits=[0, 1, 2, 4])
    rows = [[0.3] * 4, [-0.7] * 4, [1.0] * 4]
    assert quantise_features(design, rows).tolist() == [[0, 0, 4, 2], [0, -8, -4, -6], [0, 0, 4, 7]]
    with pytest.raises(InputError, match="4 features"):
        quantise_features(design, [0.0] * 3)


def test_the_largest_score_is_exact():
    model = FixedPointSVM(Design(dim=4096, bx=32, bf=32, bw=64))
    model.weights = [-(2**63)] * 4096 + [2**63 - 1]
    assert int(model.score([-(2**31)] * 4096)) == 4096 * 2**62 + (2**31 - 1) * 2**31


def test_a_step_worked_by_hand():
    model = FixedPointSVM(Design(dim=1, bx=3, bf=3, bw=5, gamma=0.25))
    model.weights = [7, -3]  # F = (1, -1), so S = 1·(-4) - 1·4
    step = model.step([-4], -1)
    assert (step.score, step.inside_margin) == (-8, True)
    assert model.weights.tolist() == [9, -7]  # floor(5.25 + 4), floor(-2.25 - 4)


@given(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1, 1), st.integers(1, 32))
def test_features_round_to_nearest_then_saturate(value, bits):
    limit = 1 << bits - 1
    expected = max(-limit, min(limit - 1, math.floor(Fraction(value) * limit + Fraction(1, 2))))
    assert quantise_features(Design(dim=1, bx=bits, bf=1, bw=1), [value]).tolist() == [expected]


def test_ties_go_upward_and_near_ties_do_not():
    values = [0.125, -0.125, -0.375, np.nextafter(0.125, 0), np.nextafter(-0.125, -1), 1.0, -1.0]
    assert quantise_features(Design(dim=1, bx=3, bf=1, bw=1), values).tolist() == [1, 0, -1, 0, -1, 3, -4]


def test_loaded_weights_are_rounded_to_the_classifier_and_padded():
    design = Design(dim=2, bx=4, bf=4, bw=64, int_bits=1)
    weights = quantise_weights(design, [0.4, 5.0, -5.0])
    assert weights.tolist() == [2 << 60, 7 << 60, -8 << 60]
    assert real_weights(design, weights).tolist() == [0.5, 1.75, -2.0]


def test_float_training_follows_equation_4():
    model = FloatSVM(1, gamma=0.5, lambda_=[0.5, 0.0]).fit([[1.0]], [1], order=[0, 0, 0])
    # Margins 0 and exactly 1 both step, and the third only decays.
    assert model.weights.tolist() == [[0.65625, 0.65625], [1.0, 1.0]]
    assert model.loss([[0.0]], [-1]).tolist() == [0.65625**2 + 1.65625, 2.0]


def test_wide_fixed_point_tracks_floating_point():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (200, 6))
    y = np.where(x[:, 0] > x[:, 1], 1, -1)
    design = Design(dim=6, bx=32, bf=32, bw=48, lambda_=2**-4, int_bits=3)
    fixed = FixedPointSVM(design).fit(quantise_features(design, x), y)
    assert real_weights(design, fixed.weights) == pytest.approx(FloatSVM(6, 2**-5, 2**-4).fit(x, y).weights, abs=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.step([0.5, 0.5], 1), "must be integers"),
        (lambda model: model.step([8, 0], 1), "4 signed bits"),
        (lambda model: model.step([1, 1], 2), r"\+1 or -1"),
        (lambda model: model.score([1, 1, 1]), "2 features"),
        (lambda model: model.fit([[1, 1]], [1, 1]), "one label for each row"),
        (lambda model: setattr(model, "weights", [0, 0, 8]), "4 signed bits"),
        (lambda model: setattr(model, "weights", [0, 0]), "bias last"),
    ],
)
def test_wrong_arrays_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(FixedPointSVM(Design(dim=2, bx=4, bf=4, bw=4)))


@pytest.mark.parametrize("make", [lambda: FixedPointSVM(Design(dim=2, bx=4, bf=6, bw=10)), lambda: FloatSVM(2)])
def test_of_two_classes_0_means_the_same_as_minus_1(make):
    x = np.random.default_rng(0).integers(-8, 8, (60, 2))
    labels = (x[:, 0] > x[:, 1]).astype(int)
    numbered, with_signs = make().fit(x, labels), make().fit(x, 2 * labels - 1)
    assert numbered.weights.tolist() == with_signs.weights.tolist()
    assert set(numbered.classify(x)) == {0, 1}
    assert (2 * numbered.classify(x) - 1).tolist() == numbered.predict(x).tolist()


def test_sample_order_visits_every_row_in_each_epoch():
    order = sample_order(7, 17, seed=3)
    assert sorted(order[:7]) == sorted(order[7:14]) == list(range(7))
    assert order.tolist() == sample_order(7, 30, seed=3)[:17].tolist()


@pytest.mark.parametrize("shared", [True, False])
def test_many_float_runs_at_once_follow_equation_4(shared):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (90, 30)), rng.integers(4, size=90)
    gammas, lambdas = np.repeat([0.5, 2**-4, 2**-9], 3), np.tile([2, 2**-9, 0.3], 3)
    order = rng.integers(90, size=150 if shared else (150, 9))
    expected = np.zeros((9, 4, 31))
    for run, w in enumerate(expected):
        for row in order if shared else order[:, run]:
            sample, signs = np.append(x[row], 1), np.where(np.arange(4) == y[row], 1, -1)
            steps = signs * (signs * (w @ sample) <= 1)
            w[...] = (1 - gammas[run] * lambdas[run]) * w + gammas[run] * np.outer(steps, sample)
    together = FloatSVM(30, gammas, lambdas, classes=4).fit(x, y, order[:70]).fit(x, y, order[70:])
    assert together.weights == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("bx", "bf"), [(9, 9), (25, 25), (25, 26), (26, 26), (32, 32), (1, 32), (32, 16)])
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_are_exact_on_both_sides_of_64_bits(bx, bf, classes):
    rng, design = np.random.default_rng(0), Design(dim=4096, bx=bx, bf=bf, bw=bf, classes=classes)

    def extreme_and_random(bits, width):
        half = 1 << bits - 1
        return np.array([[half - 1] * width, rng.integers(-half, half, width), [-half] * width])

    core, weights, x = FixedPointSVM(design), extreme_and_random(bf, 4097), extreme_and_random(bx, 4096)
    core.weights = weights[0] if classes == 2 else weights
    exact = np.column_stack([x, [1 << bx - 1] * 3]).astype(object) @ core.weights.astype(object).T
    assert core.score(x).tolist() == exact.tolist()
    assert core.score(x[1]).tolist() == np.asarray(exact[1], object).tolist()
