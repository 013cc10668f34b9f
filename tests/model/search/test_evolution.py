"""The space of the evolutionary search, and its strategy on errors that need no training."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmgen.model.data import Scaling
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evolution import Evolution, Genes, Space, promising
from svmgen.spec import Design

Y = np.tile([1, -1], 60)
X = np.random.default_rng(0).normal(size=(120, 2)) + 0.7 * Y[:, None]
SCALERS = [Scaling(method).fit(X) for method in ("minmax", "standard")]
TEMPLATE = Design(dim=2, bx=1, bf=1, bw=1, name="mine", reset="async")


def energy(candidate):
    return candidate.design.bx


@given(st.integers(0, 2**32), st.booleans())
def test_mutations_stay_in_the_space_and_keep_what_is_given(seed, fixing):
    rng = np.random.default_rng(seed)
    space = Space(
        TEMPLATE,
        SCALERS,
        *rng.integers(1, 17, 2).tolist(),
        int(rng.integers(9)),
        {"gamma_shift": 3, "int_bits": 2} if fixing else {},
    )
    candidate = space.drawn(rng)
    for _ in range(20):
        design = candidate.design
        assert (design.name, design.reset, design.bw <= 24) == ("mine", "async", True)
        assert space.nearest_to(Genes.of(design, SCALERS.index(candidate.scaler))) == candidate
        assert not fixing or (design.gamma, design.int_bits) == (2**-3, 2)
        candidate = space.near(candidate, rng)


@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
@pytest.mark.parametrize(("bx", "bw"), [(2, 8), (5, 7), (4, 4)])
def test_a_lambda_that_is_pruned_learns_as_the_one_that_is_kept(rounding, bx, bw):
    kept, scaler, _ = Space(TEMPLATE, SCALERS, 8, 8, 3).nearest_to(Genes(1, bx, 3, bw, 2, 16, 1, rounding, None, None))
    cores = FixedPointSVM([kept, replace(kept, lambda_=2**-16)]).fit(quantise_features(kept, scaler.transform(X)), Y)
    assert kept.lambda_shift < 16
    assert cores.weights[0].tolist() == cores.weights[1].tolist()


def test_the_cheapest_within_the_tolerance_is_the_most_promising():
    by_bits = {16: 0.05, 2: 0.058, 3: 0.052, 5: 0.04, 4: 0.053}
    errors = {Candidate(replace(TEMPLATE, bx=n, bf=n, bw=n), SCALERS[0]): error for n, error in by_bits.items()}
    assert [each.design.bx for each in promising(errors, energy, 0.05, 1, 1.0)] == [3]
    assert set(promising(errors, energy, 0.05, 9, 1.0)) == set(errors)


def test_evolution_tries_each_candidate_once_and_finds_a_planted_best():
    best, asked = (5, 6, 14, 4, 3, 1), []

    def validate(generation):
        asked.extend(generation)
        return {each: np.abs(np.subtract(Genes.of(each.design, 0)[1:7], best)).sum() for each in generation}

    errors = Evolution(validate, energy, np.random.default_rng(0), 1.0).run(
        Space(TEMPLATE, SCALERS, 8, 8, 3), [], 400, None
    )
    assert len(asked) == len(errors) == 400
    assert min(errors.values()) == 0 < min(errors[each] for each in asked[:100])


def test_a_candidate_of_another_space_is_never_a_parent():
    stranger = Space(TEMPLATE, SCALERS, 8, 8, 3).drawn(np.random.default_rng(1)).changed(name="other")

    def validate(generation):
        return dict.fromkeys(generation, 0.5) | {stranger: 0.0}

    evolution = Evolution(validate, energy, np.random.default_rng(0), 1.0)
    errors = evolution.run(Space(TEMPLATE, SCALERS, 8, 8, 3), [], 60, None)
    assert (len(errors), stranger in errors) == (60, False)
