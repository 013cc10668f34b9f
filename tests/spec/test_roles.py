from dataclasses import replace

import pytest
from support.cores import PAIRWISE, SMALL, label, with_reset_weights

from svmgen.hdl.arith.cells import FULL_ADDER, HALF_ADDER
from svmgen.hdl.top import checked_census
from svmgen.spec.roles import ROLES, Role, in_report_order, role_of

FROZEN = [replace(with_reset_weights(replace(SMALL, classes=classes)), frozen=True) for classes in (2, 3)]


@pytest.mark.parametrize("design", [*PAIRWISE, *FROZEN], ids=label)
def test_every_block_has_a_role_in_the_table(design):
    """The adder cells count toward the block that holds them."""
    names = {block.module_name(design.name) for block in checked_census(design).keys() - {FULL_ADDER, HALF_ADDER}}
    titles = {role.title for role in ROLES.values()}
    assert design.name in names
    assert [name for name in names if role_of(design, name).title not in titles] == []


def test_a_role_follows_from_what_the_core_has():
    folded, on_a_bus = replace(SMALL, lanes=2), replace(SMALL, bus="axi")
    assert role_of(SMALL, "svm_sgd") == role_of(on_a_bus, "svm_sgd_core") == ROLES["core"]
    assert role_of(on_a_bus, "svm_sgd") == ROLES["bus"]
    assert [role_of(design, "svm_sgd_lane_bias") for design in (SMALL, folded)] == [ROLES["lane"], ROLES["clamp"]]
    assert [role_of(design, "svm_sgd").may_compare for design in (SMALL, folded)] == [False, True]


def test_a_module_of_the_users_own_is_datapath_and_is_reported_last():
    assert role_of(SMALL, "svm_sgd_filter_low") == Role("filter", is_control=False, may_compare=False)
    assert in_report_order(["filter", "clamps", "multipliers"]) == ["multipliers", "clamps", "filter"]
