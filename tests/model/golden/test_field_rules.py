from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cores import SMALL
from support.exact import exact_guard, exact_step, field_designs, signed

from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, quantise_weights, real_weights
from svmgen.spec import Design, InputError


def vector(data, bits, length):
    return data.draw(st.lists(signed(bits), min_size=length, max_size=length))


def labels(classes):
    return st.sampled_from([-1, 1]) if classes == 2 else st.integers(0, classes + 1)


@settings(max_examples=300)
@given(st.sampled_from([2, 2, 3]), st.integers(1, 32), st.data())
def test_steps_of_runs_with_different_rules_equal_exact_arithmetic(classes, bx, data):
    several = data.draw(st.lists(field_designs(classes, dim=2, bx=bx), min_size=1, max_size=2))
    weights = [[vector(data, design.bw, 3) for _ in range(design.classifiers)] for design in several]
    model = FixedPointSVM(several)
    model.weights = np.reshape(weights, model.weights.shape)
    leans = [[0] * design.classifiers for design in several]
    for sample in range(4):
        x, gamma_shift = vector(data, bx, 2), data.draw(st.integers(0, 15))
        ys = [data.draw(labels(classes)) for _ in several]
        overflow = model.step([x] * len(several), ys, gamma_shift).overflow
        for run, (design, y) in enumerate(zip(several, ys, strict=True)):
            factor = (design.class_weights or (1,) * classes)[max(y, 0)] if y < classes else 1
            signs = [y] if classes == 2 else [1 if y == k else -1 for k in range(classes)]
            for k, (row, sign) in enumerate(zip(weights[run], signs, strict=True)):
                allowed, leans[run][k] = exact_guard(design, leans[run][k], row, x, sign, factor)
                weights[run][k] = exact_step(design, row, x, sign, sample, factor, gamma_shift)[1] if allowed else row
            assert (np.atleast_1d(model.lean[run]) / max(design.class_weights or [1])).tolist() == leans[run]
            assert np.atleast_2d(model.weights[run]).tolist() == weights[run]
            assert design.has_clamp or not overflow[run].any()


@given(st.sampled_from([2, 2, 4]), st.integers(1, 8) | st.integers(1, 32), st.integers(1, 10), st.data())
def test_designs_side_by_side_learn_and_predict_as_each_does_alone(classes, bx, dim, data):
    different = data.draw(st.lists(field_designs(classes, dim=dim, bx=bx), min_size=1, max_size=4))
    several = different * data.draw(st.sampled_from([3, 17]))
    together, alone = FixedPointSVM(several), list(map(FixedPointSVM, several))
    rng = np.random.default_rng(data.draw(st.integers(0, 9)))
    for core, design in zip(alone, several, strict=True):
        core.weights = rng.integers(-(1 << design.bw - 1), 1 << design.bw - 1, core.weights.shape)
    together.weights = [each.weights for each in alone]
    x = np.array(
        [vector(data, bx, dim) for _ in range(3)] + rng.integers(-(1 << bx - 1), 1 << bx - 1, (5, dim)).tolist()
    )
    y = rng.choice([-1, 1] if classes == 2 else classes + 1, len(x))
    order, labelled = rng.integers(len(x), size=12), rng.random(len(x)) < 0.6

    def history(core):
        core.fit(x, y, order, gamma_shift=1)
        seen = [core.replay(x, y, labelled), *core.step(x[0], y[0]), core.score(x), core.predict(x)]
        return [each.tolist() for each in (*seen, core.weights, core.lean, core.steps_taken)]

    assert history(together) == list(map(list, zip(*map(history, alone), strict=True)))


def test_designs_of_up_to_32_and_64_bits_run_in_lanes_until_each_needs_an_order_of_its_own():
    several = [SMALL, replace(SMALL, bf=30, bw=32, rounding="stochastic"), replace(SMALL, bw=64)] * 3
    core, x, y = FixedPointSVM(several), np.array([[1, -2, 3, 0], [-1, 1, 0, 2]]), [1, -1]
    assert [bank.in_lanes and bank.state.weights.dtype for bank in core._banks] == [np.int32, np.int64, False]
    orders = np.random.default_rng(0).integers(2, size=(9, len(several)))
    alone = [
        FixedPointSVM(each).fit(x, y).fit(x, y, order).weights for each, order in zip(several, orders.T, strict=True)
    ]
    assert np.array_equal(core.fit(x, y).fit(x, y, orders).weights, alone)


@pytest.mark.parametrize("limit", [1, 3, 64])
def test_a_guard_allows_its_limit_from_reset_twice_that_after_the_other_class_and_one_more_for_each_of_its_labels(
    limit,
):
    # A step adds 1 to the bias, and no score leaves the margin.
    core = FixedPointSVM(
        Design(dim=1, bx=2, bf=12, bw=12, gamma=2**-11, lambda_=2**-24, rounding="nearest", decay="step", guard=limit)
    )

    def bias_after(label, count):
        return core.fit([[0]] * count, [label] * count).weights[-1]

    assert bias_after(-1, 500) == -limit
    assert bias_after(1, 500) == limit
    core.weights = [2047, -2048]
    assert core.fit([[-2]], [-1]).weights.tolist() == [2047, -2048]
    core.weights = [0, 0]
    assert bias_after(1, 500) == 1


def test_a_guarded_core_starts_half_way_between_two_values_of_its_classifier():
    plain = Design(dim=2, bx=4, bf=3, bw=6, decay="step", feature_bits=(4, 0))
    assert quantise_weights(plain, [0.3, 0.5, -1]).tolist() == [8, 0, -32]
    assert quantise_weights(replace(plain, guard=1), [0.3, 0.5, -1]).tolist() == [12, 0, -28]
    assert quantise_weights(replace(plain, guard=1, bw=3), [0.3, 0.5, 1]).tolist() == [1, 0, 3]


@pytest.mark.parametrize("order", [[2], [-3]])
@pytest.mark.parametrize("learner", [lambda: FixedPointSVM(SMALL), lambda: FloatSVM(4)])
def test_training_reads_no_row_that_is_not_there(learner, order):
    with pytest.raises(IndexError):
        learner().fit(np.zeros((2, 4), int), [1, -1], order)


def test_a_replay_predicts_each_row_before_it_learns_from_it_and_skips_rows_without_a_label():
    design, x = Design(dim=1, bx=4, bf=8, bw=8, gamma=0.5), [[4]] * 4
    assert FixedPointSVM(design).replay(x, [-1] * 4, [False, True, False, False]).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("decay", ["always", "step"])
@pytest.mark.parametrize("class_weights", [(1, 4), (2, 1, 8)])
def test_floating_point_follows_a_wide_core_under_the_same_rules(decay, class_weights):
    rules = {"classes": len(class_weights), "class_weights": class_weights, "decay": decay}
    design = Design(dim=3, bx=24, bf=32, bw=48, gamma=2**-5, lambda_=2**-3, int_bits=4, **rules)
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, 3))
    y = np.where(x[:, 0] > 0.3, 1, -1) if design.classes == 2 else x.argmax(axis=1)
    core = FixedPointSVM(design).fit(quantise_features(design, x), y)
    in_float = FloatSVM(3, [design.gamma] * 2, design.lambda_, **rules).fit(x, y)
    assert in_float.weights == pytest.approx(np.array([real_weights(design, core.weights)] * 2), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"class_weights": (1, 3)}, "power of two"),
        ({"class_weights": (1, 128)}, "power of two"),
        ({"class_weights": (1, 2, 4)}, "list of 2"),
        ({"gamma_steps": 17}, "1 to 16"),
        ({"decay": "never"}, "always or step"),
        ({"guard": 65, "decay": "step"}, "1 to 64"),
        ({"guard": 0, "decay": "step"}, "1 to 64"),
        ({"guard": 2}, "--decay step"),
        ({"frozen": True, "reset_weights": (0,) * 5, "guard": 2}, "--guard"),
        ({"restore": 1}, "true or false"),
        ({"frozen": True, "reset_weights": (0,) * 5, "decay": "step"}, "--decay"),
        ({"frozen": True, "reset_weights": (0,) * 5, "class_weights": (1, 2)}, "--class-weight"),
    ],
)
def test_rules_that_no_core_has_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        replace(SMALL, **options)
