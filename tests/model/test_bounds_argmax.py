"""The bounds for three classes or more."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmgen.model.bounds import MismatchBound, certified_rows, geometric_bound, least_bx
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.search.candidate import mismatches
from svmgen.spec import Design, InputError

# On the row (1, 0) the scores are 0, 1/2 and -1/2. The winner's squared distances to the others are 1/2 and 1.
WEIGHTS = [[0.0, 0.5, 0.0], [0.5, 0.0, 0.0], [-0.5, 0.0, 0.0]]


def test_the_bound_by_hand():
    # Δ_x = 1/2, Δ_f = 1/4 and ‖x‖² + 1 = 2. The rivals give (1/8 + 4/16)/(1/4) and (1/4 + 4/16)/1.
    bound = MismatchBound(WEIGHTS, [[1.0, 0.0]])
    assert bound.eq9(2, 3) == bound.per_sample(2, 3) == pytest.approx((3 / 2 + 1 / 2) / 24)


def test_a_tie_costs_a_half_for_each_rival_and_one_at_most():
    assert MismatchBound(WEIGHTS, [[1.0, 1.0]]).per_sample(20, 20) == pytest.approx(1 / 2)
    level = MismatchBound([*WEIGHTS, [0.0, -0.5, 0.0]], [[0.0, 0.0]])
    assert (level.per_sample(20, 20), level.eq9(20, 20)) == (1, math.inf)


@pytest.mark.parametrize(("bx", "bf"), [(3, 12), (12, 3), (4, 4), (6, 6)])
def test_under_independent_noise_no_row_changes_more_often_than_its_bound(bx, bf):
    rng, draws = np.random.default_rng(bx), 20_000
    weights, shares = rng.uniform(-0.9, 0.9, (5, 4)), []
    noisy_weights = weights + rng.uniform(-1, 1, (draws, 5, 4)) * 2.0**-bf
    for row in rng.uniform(-1, 1, (150, 3)):
        noisy_rows = np.column_stack([row + rng.uniform(-1, 1, (draws, 3)) * 2.0**-bx, np.ones(draws)])
        winners = np.einsum("nkd,nd->nk", noisy_weights, noisy_rows).argmax(axis=1)
        changed = np.mean(winners != np.argmax(weights @ [*row, 1]))
        bound = MismatchBound(weights, row).per_sample(bx, bf)
        assert changed <= bound + 3 * math.sqrt(bound / draws)
        shares.append(changed / bound)
    assert max(shares) > 0.55  # so half of this bound would be none


@pytest.mark.parametrize(("bx", "bf"), [(3, 8), (8, 3), (5, 5), (8, 8)])
def test_over_many_models_the_bit_exact_core_stays_within_the_bound(bx, bf):
    rng, design = np.random.default_rng(0), Design(dim=12, bx=bx, bf=bf, bw=bf, classes=6)
    measured = bound = 0
    for _ in range(60):
        weights, x = rng.uniform(-0.75, 0.75, (6, 13)), rng.uniform(-0.75, 0.75, (300, 12))
        measured += mismatches([design], weights, x)[0].mean()
        bound += MismatchBound(weights, x).per_sample(bx, bf)
    assert bound / 5 < measured < bound


def test_the_geometric_bound_by_hand():
    # The farthest classes are 1 apart: √2·(1/2) / (1 - (1 + √2)/4)
    assert geometric_bound(WEIGHTS, [1.0, 0.0], bf=2) == pytest.approx(math.log2(2 * 2**0.5 / (3 - 2**0.5)))
    assert least_bx(np.ones((3, 3)), [1.0, 0.0], bf=2) == 1  # equal weights feel no error of a feature


@pytest.mark.parametrize("seed", range(5))
def test_the_geometric_bound_keeps_a_lead_of_two_under_the_worst_errors(seed):
    rng, bf, int_bits = np.random.default_rng(seed), 8, 3
    weights, x = rng.uniform(-8, 8, (4, 6)), rng.uniform(-1, 1, (200, 5))
    bx = least_bx(weights, x, bf, int_bits)
    apart = np.abs(weights[:, None, :-1] - weights[:, :-1]).sum(axis=-1).max()

    def most_lost(bits):
        return apart * 2.0**-bits + 2 * (1 + np.abs(x).sum(axis=1).max()) * 2.0 ** (int_bits - bf)

    assert most_lost(bx) < 2 < most_lost(bx - 2)


@given(st.data())
def test_no_certified_row_gets_another_class(data):
    dim, bx, bf, classes = (data.draw(st.integers(*ends)) for ends in ((1, 4), (1, 7), (1, 7), (3, 5)))
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    designs = [Design(dim=dim, bx=bx, bf=bits, bw=bits, classes=classes) for bits in (bf, bf + 2)]
    weights, x = rng.uniform(-1.2, 1.2, (classes, dim + 1)), rng.uniform(-1.1, 1.1, (300, dim))
    cores = FixedPointSVM(designs)
    cores.weights = [quantise_weights(design, weights) for design in designs]
    predicted, claimed = cores.predict(quantise_features(designs[0], x)), rng.integers(classes, size=300)
    assert not (certified_rows(designs, weights, x, claimed) & (predicted != claimed)).any()


def test_a_wide_core_certifies_nearly_every_row_but_no_tie():
    rng, design = np.random.default_rng(0), Design(dim=5, bx=12, bf=12, bw=12, classes=4)
    weights, x = rng.uniform(-0.9, 0.9, (4, 6)), rng.uniform(-1, 1, (1000, 5))
    assert certified_rows(design, weights, x, (x @ weights[:, :-1].T + weights[:, -1]).argmax(axis=1)).mean() > 0.99
    assert not certified_rows(design, np.tile(weights[0], (4, 1)), x, np.full(1000, 3)).any()


def test_weights_for_another_number_of_classes_are_refused():
    with pytest.raises(InputError, match="one vector for two classes"):
        MismatchBound(WEIGHTS[:2], [[1.0, 0.0]])
    with pytest.raises(InputError, match="3 classes"):
        certified_rows(Design(dim=2, bx=4, bf=4, bw=4), WEIGHTS, [[1.0, 0.0]], [1])
