"""The order in which features are dropped, their bits, and the chances that stand in for labels."""

import numpy as np
import pytest

from svmgen.flow import Settings
from svmgen.model.data import load_data
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.features import FeatureOrder, LogisticModel


def test_a_copy_goes_before_a_weak_feature_and_few_values_take_few_bits():
    rng = np.random.default_rng(0)
    strong, weak, flag = rng.uniform(-1, 1, 500), rng.uniform(-1, 1, 500), rng.choice([-1.0, 1.0], 500)
    scores = (2 * strong + 0.4 * weak + flag)[:, None]
    order = FeatureOrder(np.column_stack([strong, strong, weak, flag]), scores, np.ones(500))
    first, second, *others = order.bits(3, 6, 0.0)
    assert (sorted([first, second]), others) == ([0, 6], [6, 1])
    assert order.bits(3, 6, 1.0)[2] == 4  # a fifth of the weight needs two bits fewer
    assert order.bits(2, 6, 0.0)[2:] == (0, 1)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_chances_are_nearer_the_truth_than_labels_where_rows_are_few(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    y = rng.random(rows) < 1 / (1 + np.exp(-1.5 * x[:, 0]))
    evaluator = Evaluator(load_data((x, y)), Settings(samples=100))
    chances, truth = LogisticModel(evaluator).chances(), 1 / (1 + np.exp(-1.5 * evaluator.x[:, 0]))
    if rows > 10_000:
        assert chances is None
    else:
        assert np.abs(chances.values[:, 1] - truth).mean() < np.abs((evaluator.y > 0) - truth).mean() / 4
