"""Folds of whole groups, and folds in time order."""

import numpy as np
import pytest
from support.recordings import people

from svmgen.flow import Settings
from svmgen.model.data import load_data
from svmgen.model.golden import sample_order
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.folds import Folds
from svmgen.spec import InputError


def labels(rows):
    return np.random.default_rng(0).choice([-1, 1], rows)


def check_shape(folds, samples):
    for fitting, validation, later, order in zip(
        folds.fitting, folds.validation, folds.later, folds.orders, strict=True
    ):
        assert all((np.diff(rows) > 0).all() for rows in (fitting, validation, later))
        assert set(validation) <= set(later) == set(folds.rows) - set(fitting)
        assert len(order) == samples
        assert set(order) <= set(fitting)


@pytest.mark.parametrize(("rows", "count"), [(53, 5), (1500, 3), (60_000, 2)])
def test_folds_without_options_are_as_released(rows, count):
    y, rng = labels(rows), np.random.default_rng([7, 1])
    shuffled = rng.permutation(rows)[:50_000]
    used = shuffled[np.argsort(y[shuffled], kind="stable")]
    folds, part = Folds(y, 100, 7), np.arange(len(used)) % 5
    assert (folds.count, folds.rows.tolist()) == (count, used.tolist())
    for fold in range(count):
        fitting = used[part != fold]
        assert np.array_equal(folds.validation[fold], used[part == fold])
        assert np.array_equal(folds.later[fold], np.sort(used[part == fold]))
        assert np.array_equal(folds.orders[fold], fitting[sample_order(len(fitting), 100, int(rng.integers(2**31)))])
    assert Folds(y, 100, 7, all_parts=True).count == 5


@pytest.mark.parametrize(("groups", "count"), [(2, 2), (4, 4), (5, 5), (40, 5)])
def test_each_group_is_validated_whole_and_once(groups, count):
    group_of = 3 * np.random.default_rng(1).integers(groups, size=600)
    folds = Folds(labels(600), 50, 0, group_of)
    check_shape(folds, 50)
    assert folds.count == count
    assert sorted(np.concatenate(folds.validation)) == list(range(600))
    for fitting, validation in zip(folds.fitting, folds.validation, strict=True):
        assert not set(group_of[fitting]) & set(group_of[validation])
        assert abs(len(validation) - 600 / count) < 30


def test_groups_of_one_class_are_spread_over_the_folds_by_the_seed():
    groups = np.repeat(np.arange(50), 4)
    y = np.where(groups < 5, 1, -1)
    first, second = (Folds(y, 10, seed, groups) for seed in (0, 1))
    assert [(len(rows), (y[rows] == 1).sum()) for rows in first.validation] == [(40, 4)] * 5
    assert set(first.validation[0]) != set(second.validation[0])


def test_a_large_set_validates_on_more_parts_until_it_has_every_class():
    y = np.where(np.arange(12_000) < 5000, labels(12_000), -1)
    assert [rows[0] for rows in Folds(y, 10, 0, ordered=True).validation] == [10_000, 8000, 6000, 4000]


def test_ordered_folds_fit_on_all_that_came_before():
    folds = Folds(labels(1200), 50, 0, ordered=True, all_parts=True)
    check_shape(folds, 50)
    for start, fitting, validation in zip(range(1000, 0, -200), folds.fitting, folds.validation, strict=True):
        assert (fitting.tolist(), validation.tolist()) == (list(range(start)), list(range(start, start + 200)))
    assert [rows[0] for rows in Folds(labels(1200), 50, 0, ordered=True).validation] == [1000, 800, 600]


def test_an_ordered_fold_that_would_not_see_every_class_is_left_out():
    y = np.where(np.arange(60) < 35, -1, labels(60))
    assert [rows[0] for rows in Folds(y, 10, 0, ordered=True).validation] == [50, 40]


def test_ordered_groups_are_cut_between_groups():
    folds = Folds(labels(100), 10, 0, np.repeat([4, 2, 9], [50, 45, 5]), ordered=True)
    assert [(rows[0], rows[-1]) for rows in folds.validation] == [(95, 99), (50, 94)]


@pytest.mark.parametrize(("size", "ordered"), [(20, False), (1000, False), (None, True), (20, True), (1000, True)])
def test_large_sets_are_capped_with_their_groups_order_and_rare_classes(monkeypatch, size, ordered):
    monkeypatch.setattr("svmgen.model.search.folds.MAX_ROWS", 600)
    y, groups = np.resize([0, 1], 6000), size and np.arange(6000) // size
    y[[3, 2501]] = 2
    folds = Folds(y, 10, 0, groups, ordered, all_parts=True)
    check_shape(folds, 10)
    assert 500 < len(folds.rows) <= 600
    for fitting, later in zip(folds.fitting, folds.later, strict=True):
        assert set(y[fitting]) == {0, 1, 2}
        assert not ordered or fitting[-1] < later[0]
        assert not size or not set(groups[fitting]) & set(groups[later])
        if size == 20:
            assert len(later) == 20 * len(set(groups[later]))
        if ordered and size != 1000:
            assert later.tolist() == list(range(later[0], 6000))


def test_the_evaluator_folds_as_the_data_asks():
    evaluator = Evaluator(load_data(people([12] * 5), group="who", ordered=True), Settings())
    assert [set(evaluator.groups[rows]) for rows in evaluator.folds().validation] == [{3}, {2}, {1}]


FOUR = people([20] * 4)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (FOUR[:40], {"group": "who"}, "only the group.*three groups, or two and a --test file"),
        (FOUR[:20], {"group": "who", "test": FOUR[20:]}, "only the group 'p0'.*two groups"),
        (FOUR.assign(state=FOUR.state.where(FOUR.index < 40, "calm")), {"group": "who"}, "class 'fall'.*three groups"),
        (FOUR.assign(state=FOUR.state.where(FOUR.index > 58, "calm")), {"ordered": True}, "53 rows.*class 'fall'"),
        (FOUR.assign(who=[*"xxyy" * 15, *"z" * 20]), {"group": "who", "ordered": True}, "groups are interleaved"),
    ],
)
def test_training_rows_that_cannot_be_divided_are_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        Evaluator(load_data(rows, **options), Settings())
