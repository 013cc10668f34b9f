import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from svmgen.model.bounds import (
    MismatchBound,
    certified_rows,
    confidence_interval,
    error_bound,
    geometric_bound,
    least_bw,
    least_bx,
    monotone_error_bound,
)
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.spec import Design, InputError

# D = 4 and ‖w‖ = 1, with rows of norm 1 and 2 whose scores are 1/2 and 2.
WEIGHTS = [0.5, 0.5, 0.5, 0.5, 0.0]
NEAR, FAR = [1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 1.0, 1.0]


def test_theorem_3_1_by_hand():
    # 2·1 / (1 - (1 + 2·1)/4) = 8, and B_X must be above its logarithm.
    assert geometric_bound(WEIGHTS, NEAR, bf=2) == 3
    assert least_bx(WEIGHTS, NEAR, bf=2) == 4
    assert geometric_bound(WEIGHTS, NEAR, bf=3) == pytest.approx(math.log2(16 / 5))
    assert least_bx(WEIGHTS, NEAR, bf=3) == 2


def test_corollary_3_1_1_takes_the_longest_row():
    # 2·1 / (1 - (1 + 2·2)/8) = 16/3
    assert geometric_bound(WEIGHTS, [NEAR, FAR], bf=3) == pytest.approx(math.log2(16 / 3))
    assert least_bx(WEIGHTS, [NEAR, FAR], bf=3) == 3
    assert least_bx(WEIGHTS, [NEAR, FAR], bf=2) is None


def test_an_integer_bit_costs_one_bit_of_bf():
    assert geometric_bound(WEIGHTS, NEAR, bf=3, int_bits=1) == 3
    assert MismatchBound(WEIGHTS, [NEAR, FAR], int_bits=1).eq9(2, 4) == MismatchBound(WEIGHTS, [NEAR, FAR]).eq9(2, 3)


def test_the_bias_is_not_part_of_the_norm():
    assert geometric_bound([*WEIGHTS[:-1], 0.9], NEAR, bf=2) == 3


def test_theorem_3_2_by_hand():
    # Δ_x = 1/2 and Δ_f = 1/4. The rows give (1/4 + 2/16)/(1/4) = 3/2 and (1/4 + 5/16)/4 = 9/64.
    bound = MismatchBound(WEIGHTS, [NEAR, FAR])
    assert bound.eq9(2, 3) == pytest.approx((3 / 2 + 9 / 64) / 2 / 24)
    assert bound.per_sample(2, 3) == bound.eq9(2, 3)


def test_the_cap_survives_a_row_on_the_boundary():
    bound = MismatchBound(WEIGHTS, [NEAR, [1.0, -1.0, 0.0, 0.0]])
    assert bound.eq9(2, 3) == math.inf
    assert bound.per_sample(2, 3) == pytest.approx((3 / 2 / 24 + 1 / 2) / 2)
    assert bound.cheapest(0.3, capped=False) is None
    assert bound.cheapest(0.2) is None


def test_theorem_3_3_by_hand():
    assert error_bound(0.95, 0.01) == pytest.approx(0.06)
    assert monotone_error_bound(0.95, 0.01) == pytest.approx(0.06)
    assert error_bound(0.6, 0.9) == pytest.approx(0.7)
    assert monotone_error_bound(0.6, 0.9) == 1


def test_theorem_3_4_by_hand():
    assert [least_bw(6, 2**-5), least_bw(5, 2**-5), least_bw(6, 2**-5, int_bits=1)] == [11, 10, 12]


@pytest.mark.parametrize(("seed", "capped"), list(itertools.product(range(4), (True, False))))
def test_the_inverse_finds_the_smallest_multiplier(seed, capped):
    rng = np.random.default_rng(seed)
    bound = MismatchBound(rng.uniform(-1, 1, 6), rng.uniform(-1, 1, (50, 5)), int_bits=seed % 2)
    value = bound.per_sample if capped else bound.eq9
    pairs = itertools.product(range(1, 33), range(seed % 2 + 1, 33))
    cheapest = min((bx * bf, bx, bf) for bx, bf in pairs if value(bx, bf) <= 0.0625)[1:]
    assert bound.cheapest(0.0625, capped) == cheapest
    assert bound.cheapest_for_error(0.1875, 0.875, capped) == cheapest
    assert bound.cheapest_for_error(0.1, 0.875, capped) is None


def test_certificate_by_hand():
    # The weight 1/2 is exact and a feature is off by 1/8 at most, so the score must pass 1/16.
    design = Design(dim=1, bx=3, bf=3, bw=3)
    sure = certified_rows(design, [0.5, 0.0], [[0.12], [0.13], [-0.13], [0.9]], [1, 1, -1, -1])
    assert sure.tolist() == [False, True, True, False]


def test_certificate_knows_that_weights_and_features_saturate():
    design = Design(dim=1, bx=2, bf=4, bw=4)
    assert not certified_rows(design, [5.0, -0.75], [[0.5]], [1])[0]  # the core's weight is 7/8
    assert not certified_rows(design, [0.875, -0.5], [[1.0]], [1])[0]  # and its feature 1/2


REALS = st.one_of(st.floats(-1.2, 1.2), st.integers(-64, 64).map(lambda units: units / 64))


@given(st.data())
def test_no_certified_row_is_misclassified(data):
    dim, bx, bf, bw = (data.draw(st.integers(1, highest)) for highest in (5, 8, 8, 10))
    design = Design(dim=dim, bx=bx, bf=bf, bw=bw, int_bits=data.draw(st.integers(0, min(bf, bw, 3) - 1)))
    weights = np.array(data.draw(st.lists(REALS, min_size=dim + 1, max_size=dim + 1))) * 2**design.int_bits
    drawn = data.draw(st.lists(st.lists(REALS, min_size=dim, max_size=dim), min_size=1, max_size=5))
    x = np.vstack([drawn, np.random.default_rng(0).uniform(-1.1, 1.1, (300, dim))])
    core = FixedPointSVM(design)
    core.weights = quantise_weights(design, weights)
    wrong_labels = -core.predict(quantise_features(design, x))
    assert not certified_rows(design, weights, x, wrong_labels).any()


def test_a_wide_core_certifies_nearly_every_row():
    rng = np.random.default_rng(0)
    weights, x = rng.uniform(-0.9, 0.9, 6), rng.uniform(-1, 1, (1000, 5))
    sure = certified_rows(Design(dim=5, bx=12, bf=12, bw=12), weights, x, np.sign(x @ weights[:-1] + weights[-1]))
    assert sure.mean() > 0.99


def test_confidence_interval_puts_the_tail_at_each_end():
    low, high = confidence_interval(3, 113)
    assert (binom.sf(2, 113, low), binom.cdf(3, 113, high)) == pytest.approx((0.025, 0.025))
    assert confidence_interval(0, 100) == pytest.approx((0, 1 - 0.025 ** Fraction(1, 100)))
    assert confidence_interval(100, 100) == pytest.approx((0.025 ** Fraction(1, 100), 1))


def test_weights_that_do_not_fit_the_rows_are_refused():
    with pytest.raises(InputError, match="bias last"):
        MismatchBound(WEIGHTS[:-1], [NEAR])
