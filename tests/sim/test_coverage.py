"""A point is called unreachable only if it is, and the directed corners reach all the others."""

import itertools
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from support.cores import with_feature_bits, with_reset_weights
from support.exact import designs, exact_step, field_designs
from support.tables import random_tables
from support.windows import random_window

from svmgen.sim.coverage import POINTS, points, unreachable
from svmgen.sim.interfaces import host_of
from svmgen.spec import Design


def values(bits):
    return range(-(1 << bits - 1), 1 << bits - 1)


def corner_hits(design):
    host = host_of(design, 0)
    for _ in host.corners():  # it counts as it plans
        pass
    return set(+host.hits)


@given(designs())
def test_corners_hit_exactly_the_reachable_points(design):
    assert corner_hits(design) == set(points(design)) - unreachable(design)


@settings(max_examples=40)
@given(designs(), st.integers(3, 6), st.booleans())
def test_corners_hit_the_points_of_many_classes(design, classes, trained):
    design = replace(
        design, classes=classes, dim=min(design.dim, 3), bx=min(design.bx, 6), bf=min(design.bf, 6), int_bits=0
    )
    design = with_reset_weights(design) if trained else design
    assert corner_hits(design) == set(points(design)) - unreachable(design)


@given(designs(), st.sampled_from(["nearest", "stochastic"]))
def test_corners_hit_the_points_of_each_rounding(design, rounding):
    design = replace(design, rounding=rounding)
    assert corner_hits(design) & set(points(design)) == set(points(design)) - unreachable(design)


@settings(max_examples=40)
@given(field_designs(2) | field_designs(3, dim=2, bx=2), st.booleans(), st.booleans())
def test_corners_hit_the_points_of_the_options_for_the_field(design, restore, trained):
    design = replace(with_reset_weights(design) if trained else design, restore=restore)
    assert corner_hits(design) & set(points(design)) == set(points(design)) - unreachable(design)


@settings(max_examples=60)
@given(designs() | field_designs(2) | field_designs(3, dim=3, bx=3), st.integers(0, 999), st.booleans())
def test_corners_hit_the_points_of_features_with_their_own_bits(design, seed, restore):
    design = with_feature_bits(replace(design, restore=restore), seed)
    assert corner_hits(design) & set(points(design)) == set(points(design)) - unreachable(design)


def test_margins_above_one_by_brute_force():
    cases = 0
    for dim, bx, bits in itertools.product([1, 2, 3], range(1, 5), range(1, 5)):
        scores = {f << bx - 1 for f in values(bits)}
        for _ in range(dim):
            scores = {score + f * x for score in scores for f in values(bits) for x in values(bx)}
        for int_bits in range(bits):
            design = Design(dim=dim, bx=bx, bf=bits, bw=bits, int_bits=int_bits)
            above = (1 << bx + bits - 2 - int_bits) + 1
            assert ("margin_above_one_positive" in unreachable(design)) == (above not in scores)
            assert ("margin_above_one_negative" in unreachable(design)) == (-above not in scores)
            assert corner_hits(design) == set(points(design)) - unreachable(design)
            cases += 1
    assert cases == 3 * 4 * 10


def test_saturation_by_brute_force():
    cases = 0
    for bw, g, decay in itertools.product(range(1, 5), range(1, 4), range(4)):
        for int_bits in range(min(bw, 2)):
            design = Design(dim=1, bx=2, bf=3, bw=bw, gamma=2.0**-g, lambda_=2.0**-decay, int_bits=int_bits)
            states = itertools.product(values(bw), values(bw), values(2), [1, -1])
            seen = {way for weight, bias, x, y in states for way in exact_step(design, [weight, bias], [x], y)[2]}
            assert ("saturate_high" in unreachable(design)) == (1 not in seen)
            assert ("saturate_low" in unreachable(design)) == (-1 not in seen)
            cases += 1
    assert cases == 7 * 3 * 4


def test_every_point_of_a_core_has_a_meaning_for_its_report():
    designs = [random_tables(seed) for seed in range(12)] + [random_window(seed) for seed in range(6)]
    assert [name for design in designs for name in points(design) if not POINTS.get(name)] == []
