"""What a table core's parameters mean, by hand, and which are refused."""

from dataclasses import replace

import pytest
from support.cores import SMALL_KERNEL
from support.tables import PART, table_core

from svmgen.hdl import generate
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import DesignFolder, InputError, TableComparison, TableFrontEnd

WEIGHTS = [-16, 4, 15, -5, 9, 3, 0]  # of which a score sees -4, 1, 3, -2, 2 and 0


@pytest.mark.parametrize(
    ("x", "score"), [([2, -9, 0, 0], -4 - 2), ([2, -8, -4, 9], 1 + 2), ([3, 0, 1, 0], 3 + 2), ([3, 0, 8, 0], -4 - 2)]
)
def test_a_score_is_the_sum_of_the_addressed_top_bits(x, score):
    assert FixedPointSVM(table_core(reset_weights=WEIGHTS)).score(x) == score


def test_the_addressed_counters_step_by_one_within_the_margin_and_saturate():
    core = FixedPointSVM(table_core(reset_weights=WEIGHTS))
    core.step([3, 0, 1, 0], 1)  # a score of 5 is outside the margin of 2
    assert core.weights.tolist() == WEIGHTS
    assert core.step([3, 0, 1, 0], 0).overflow.tolist() == [0] * 7
    assert core.weights.tolist() == [-16, 4, 14, -5, 8, 2, 0]
    core.weights = [-16, 0, 0, 15, 0, 15, 9]
    assert core.step([2, -9, 0, 0], 0).overflow.tolist() == [-1, 0, 0, 0, 0, 0, 0]
    assert core.weights.tolist() == [-16, 0, 0, 14, 0, 14, 0]


def test_only_the_bits_that_decide_a_comparison_are_read():
    assert table_core().used_bits == (5, 3, 4, 0)


def test_a_folder_keeps_the_tables(tmp_path):
    design = table_core(reset_weights=WEIGHTS, guard=2)
    assert DesignFolder.open(generate(design, tmp_path).path).design == design


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"lanes": 2}, "no multipliers to fold"),
        ({"serial": True}, "no multipliers to fold"),
        ({"pipeline": 1}, "cannot be pipelined"),
        ({"rounding": "stochastic"}, "nothing to round"),
        ({"gamma_steps": 2}, "cannot be halved"),
        ({"class_weights": (1, 2)}, "cannot have class weights"),
        ({"class_weights": 2}, "class_weights must be a list of 2 numbers"),
        ({"class_weights": [[1], [1]]}, "A class weight must be a power of two"),
        ({"rounding": "up"}, "rounding must be truncate or nearest or stochastic"),
        ({"decay": "never"}, "decay must be always or step"),
        ({"feature_bits": (1,) * 6}, "no feature_bits"),
        ({"kernel": SMALL_KERNEL.kernel, "dim": SMALL_KERNEL.dim}, "no kernel"),
        ({"classes": 3}, "needs 3 lists of trees"),
        ({"bw": 2}, "With tables, bw"),
        ({"dim": 2}, "A comparison's feature"),
        ({"bx": 3}, "to pass and to fail"),
    ],
)
def test_other_combinations_are_refused_with_the_reason(options, reason):
    with pytest.raises(InputError, match=reason):
        table_core(**options)


@pytest.mark.parametrize("trees", [[], [[]], [[1]], [[0, 0]], [[(4, 0, 1)]], [[(0, 1)]], [["0"]], None, [3]])
def test_damaged_trees_are_refused(trees):
    with pytest.raises(InputError):
        replace(PART, trees=trees)


@pytest.mark.parametrize("given", [[], [{"feature": 0}], [TableComparison(0, 1, 0, 1)], [TableComparison(0, 0.5)], 7])
def test_damaged_comparisons_are_refused(given):
    with pytest.raises(InputError):
        TableFrontEnd(comparisons=given, trees=[[0]])
