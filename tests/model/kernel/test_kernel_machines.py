"""Training a machine with few vectors, and moving it onto the hardware's grids."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from support.curved import rings

from svmgen.model.golden import quantise_features, quantise_weights, real_weights
from svmgen.model.golden.arrays import decide, signs
from svmgen.model.golden.front_end import real_learner_features, squared_distances
from svmgen.model.kernel.descent import Descent, Recipe, trained
from svmgen.model.kernel.machine import Examples, RbfMachine, first_machine
from svmgen.model.kernel.rounding import Curve, KernelWidths, _RoundedDescent, rounded, table_rounding

RECIPE = Recipe(steps=300, batch=64, cost=16.0, reach=1.0)
PLAIN_ROUNDING = RECIPE._replace(steps=1, pace=1e-9)


def examples_of(classes, count=400):
    x, y = rings(count, classes)
    return Examples(x, y, classes, np.ones(count), count)


def as_batch(x, y, classes):
    rows = np.column_stack([x, np.vecdot(x, x), np.ones(len(x))])
    return rows.astype(np.float32), signs(y, classes).reshape(len(x), -1).astype(np.float32)


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    examples = examples_of(request.param)
    return examples, trained(first_machine(examples, 6, 0), examples, RECIPE)


def test_rows_are_drawn_by_their_weights():
    examples = Examples(np.zeros((4, 1)), np.array([1, -1, 1, -1]), 2, np.array([1.0, 0.0, 4.0, 3.0]), 4)
    assert np.bincount(examples.draw(800, np.random.default_rng(0))).tolist() == [100, 0, 400, 300]


@pytest.mark.parametrize(("classes", "vectors"), [(2, 1), (3, 2), (3, 20), (2, 40)])
def test_the_first_centres_are_distinct_training_rows(classes, vectors):
    examples = examples_of(classes, 40)
    centres = first_machine(examples, vectors, 0).centres
    assert len(set(map(tuple, centres)) & set(map(tuple, examples.x))) == len(centres) == vectors


@pytest.mark.parametrize("classes", [2, 3])
def test_the_slopes_are_those_of_the_loss(classes, monkeypatch):
    examples, rng = examples_of(classes, 50), np.random.default_rng(1)
    start = RbfMachine(rng.uniform(-1, 1, (3, 2)), 1.5, rng.normal(size=(4,) if classes == 2 else (3, 4)))
    monkeypatch.setattr(Descent, "_values", lambda self, exponents: (np.exp(exponents) - 0.2) * 1.25)
    descent = Descent(start, examples, RECIPE._replace(cost=0.1), offset=0.2, gain=1.25)
    descent._find_slopes(*as_batch(examples.x, examples.y, classes))

    def loss(index, change):
        before = descent._all[index]
        descent._all[index] += change
        machine, descent._all[index] = descent.machine, before
        hinges = np.maximum(1 - signs(examples.y, classes) * machine.scores(examples.x), 0)
        return (np.sum(hinges**2) + np.sum(machine.weights[..., :-1] ** 2) / 0.1) / (2 * 50)

    measured = [(loss(index, 1e-3) - loss(index, -1e-3)) / 2e-3 for index in range(len(descent._all))]
    np.testing.assert_allclose(descent._slopes, measured, atol=2e-3)


def test_one_vector_finds_the_middle_of_a_disc_where_no_row_lies():
    x, y = rings(600)
    outer = np.vecdot(x, x) > 0.2
    x, y = x[outer], y[outer]
    examples = Examples(x, y, 2, np.ones(len(y)), len(y))
    machine = trained(first_machine(examples, 1, 0), examples, RECIPE)
    assert np.abs(machine.centres).max() < 0.05
    assert (machine.classify(x) == examples.y).all()


@pytest.mark.parametrize("widths", [(6, 5, 6, 6), (10, 10, 8, 10)])
def test_a_rounded_machine_lies_on_its_grids_and_still_classifies(fitted, widths):
    examples, machine = fitted
    result = rounded(machine, examples, RECIPE._replace(steps=100, pace=0.3), KernelWidths(*widths))
    design = result.design
    assert (design.bx, design.kernel.centre_bits, design.kernel.table_bits, design.bf) == widths
    assert (real_weights(design, quantise_weights(design, result.weights)) == result.weights).all()
    assert np.mean(decide(result.scores(examples.x), design.classes) != examples.y) < 0.04


def test_training_while_rounding_makes_up_for_narrow_widths():
    x, y = load_digits(return_X_y=True)
    examples = Examples(x / 8 - 1, y, 10, np.ones(len(y)), len(y))
    machine = trained(first_machine(examples, 12, 0), examples, RECIPE)
    recipes = (RECIPE._replace(steps=200, pace=0.3), PLAIN_ROUNDING)
    results = (rounded(machine, examples, recipe, KernelWidths(4, 2, 5, 5)) for recipe in recipes)
    in_the_loop, afterwards = (np.mean(decide(each.scores(examples.x), 10) != y) for each in results)
    assert in_the_loop < afterwards - 0.01


def test_training_sees_the_kernel_values_of_the_golden_model(fitted):
    examples, machine = fitted
    descent = _RoundedDescent(machine, examples, RECIPE._replace(steps=20), KernelWidths(6, 4, 6, 6))
    descent.run()
    x, centres = descent._features(examples.x.astype(np.float32)), descent._centres
    exponents = -descent._gamma * np.square(x[:, None] - centres).sum(axis=2)
    assert (descent._values(exponents) == real_learner_features(descent.rounded.design, examples.x)).all()


@settings(max_examples=60)
@given(st.floats(1e-3, 1e4), st.floats(0, 1), st.integers(1, 10), st.integers(2, 10), st.integers(1, 300))
def test_a_table_follows_the_curve_and_ends_where_it_stops_falling(gamma, mean, bx, bits, dim):
    curve, half = Curve.centred(gamma, mean, bits), 2 ** (bits - 1)
    shift, table = curve.table(bx, bits, dim)
    assert 2 <= len(table) <= min(2**bits, 256)
    assert -half <= table.min() <= table.max() < half
    assert len(table) == 2 or table[-2] > table[-1]

    def exact(distances):
        return (np.exp(-gamma * distances / 4 ** (bx - 1)) - curve.offset) * curve.gain * half

    distances = np.geomspace(1, dim * (2**bx - 1) ** 2, 200).astype(np.int64)
    first = (distances >> shift) << shift
    values = table.take(distances >> shift, mode="clip")
    assert (values <= exact(first) + 0.5001).all()
    assert (values >= np.minimum(exact(first + 2**shift - 1) - 0.5001, half - 1)).all()
    assert exact(np.inf) == pytest.approx(round(exact(np.inf)))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_bound_on_a_tables_mismatch_holds_and_both_fall_with_its_width(classes):
    """The centres lie apart. Those that coincide share their errors, which the bound takes for independent."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(13,) if classes == 2 else (3, 13))
    weights[..., -1] = -0.2 * weights.sum(axis=-1)
    machine, rows = RbfMachine(rng.uniform(-1, 1, (12, 2)), 3.0, weights), rng.uniform(-1, 1, (3000, 2))
    result = rounded(machine, examples_of(classes), PLAIN_ROUNDING, KernelWidths(8, 8, 6, 8))
    narrow, own, wide = (table_rounding(result, rows, bits) for bits in (4, 6, 8))
    assert narrow.bound > own.bound > wide.bound > wide.measured
    assert narrow.bound > narrow.measured > own.measured > wide.measured

    design, curve = result.design, result.curve
    distances = squared_distances(design, quantise_features(design, rows)) / 4**7
    values = (np.exp(-curve.gamma * distances) - curve.offset) * curve.gain
    exact = decide(values @ result.weights[..., :-1].T + result.weights[..., -1], design.classes)
    assert own.measured == np.mean(exact != decide(result.scores(rows), design.classes)) <= own.bound
