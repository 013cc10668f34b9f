"""Training finds curved boundaries, is seeded, and ends in the integers that the golden model computes."""

import numpy as np
import pytest

from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.quantise import quantise
from svmgen.model.tables.ensemble import FEATURE_BITS, Ensemble, TableRecipe
from svmgen.model.tables.path import growing, pruned
from svmgen.spec import Design

X = quantise(np.random.default_rng(0).uniform(-1, 1, (1500, 4)), FEATURE_BITS)
LABELS = {
    "ring": (np.hypot(X[:, 0], X[:, 1]) < 45).astype(int),
    "diagonal": (X[:, 2] - X[:, 0] > 10).astype(int),
    "three": np.where(X[:, 3] > 16, 2, X[:, 0] * X[:, 1] > 0),
}


def path(name, recipe, seed=0):
    y = LABELS[name]
    return pruned([each for [each] in growing([Ensemble(X, y, np.ones(len(y)), y.max() + 1, recipe, seed)])])


def core_of(trained, classes):
    sizes = {"dim": 4, "bx": FEATURE_BITS, "bf": 3, "bw": 3, "classes": classes}
    return FixedPointSVM(Design(tables=trained.part, reset_weights=trained.values, frozen=True, **sizes))


@pytest.mark.parametrize("recipe", [TableRecipe(), TableRecipe(True)], ids=["frozen", "learning"])
@pytest.mark.parametrize("name", LABELS)
def test_the_golden_model_gives_the_scores_that_were_trained(name, recipe):
    y, last = LABELS[name], path(name, recipe)[-1]
    core = core_of(last.finished(), y.max() + 1)
    assert np.mean(core.classify(X) != y) < 0.03
    trained = sum(tree.given.astype(int) for tree in last.trees[-1])
    assert set(core.score(X).reshape(len(y), -1)[:, -1].tolist()) == set(trained.tolist())


def test_a_lower_price_buys_gates_and_lowers_the_loss():
    first, *_, last = path("ring", TableRecipe())
    assert first.gates < last.gates
    assert first.loss > last.loss


def test_a_diagonal_gets_a_difference_and_no_other_feature():
    part = path("diagonal", TableRecipe())[2].finished().part
    assert any(each.sign < 0 for each in part.comparisons)
    assert {each.feature for each in part.comparisons} <= {0, 2}


def test_the_seed_decides_the_tables():
    first, again, other = (path("ring", TableRecipe(), seed)[-1].finished().part for seed in (1, 1, 2))
    assert first == again != other


def test_tables_for_a_drift_read_one_feature_each():
    part = path("ring", TableRecipe(True, drifts=True))[-1].finished().part

    def read(node):
        return set() if isinstance(node, int) else {part.comparisons[node[0]].feature} | read(node[1]) | read(node[2])

    assert not any(each.sign for each in part.comparisons)
    assert max(len(read(tree)) for tree in part.trees[0]) == 1


@pytest.mark.parametrize("lift", [-9, -4, 0, 1, 7])
def test_a_lift_moves_every_score(lift):
    trained = path("diagonal", TableRecipe())[0].finished()
    assert set(core_of(trained.raised(lift), 2).score(X) - core_of(trained, 2).score(X)) == {lift}
