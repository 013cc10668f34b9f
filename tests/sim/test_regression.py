"""Generated cores against the golden model."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import (
    EXTREMES,
    LONGEST,
    OPTIONS,
    PAIRWISE,
    PAPER,
    SATURATING,
    WIDEST,
    label,
    random_design,
    random_options,
)

from svmgen.hdl import generate
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.sim import verify
from svmgen.spec import Design


def passing(design, directory, simulator, **options):
    result = verify(generate(design, directory), simulator=simulator, **options)
    assert [str(mismatch) for check in result.checks for mismatch in check.mismatches] == []
    assert result.missed == ()
    assert result.passed
    assert result.cycles > options.get("random_cycles", 2000) + result.samples
    return result


@pytest.mark.parametrize("design", mostly_slow(PAPER, 5), ids=label)
def test_paper_precisions_learn_as_the_golden_model_does(design, tmp_path, verilator):
    result = passing(design, tmp_path, verilator)
    split = load_data().split()
    order = sample_order(len(split.y_train), result.samples)
    model = FixedPointSVM(design).fit(quantise_features(design, split.x_train), split.y_train, order)
    assert result.learned_error == np.mean(model.predict(quantise_features(design, split.x_test)) != split.y_test)


@pytest.mark.parametrize(
    "design", mostly_slow([*EXTREMES, WIDEST, random_design(1000), random_design(1001)], 14), ids=label
)
def test_extremes(design, tmp_path, verilator):
    passing(design, tmp_path, verilator, samples=200)


@pytest.mark.slow
def test_the_most_features(tmp_path, verilator):
    passing(LONGEST, tmp_path, verilator, samples=20, random_cycles=50)


@pytest.mark.parametrize("design", SATURATING, ids=label)
@pytest.mark.slow
def test_saturation(design, tmp_path, verilator):
    coverage = passing(design, tmp_path, verilator).coverage
    assert min(coverage["saturate_high"], coverage["saturate_low"], coverage["load_hides_saturation"]) > 0


@pytest.mark.parametrize("seed", mostly_slow(range(300), 40))
def test_random_designs_in_four_states(seed, tmp_path, icarus):
    passing(random_design(seed), tmp_path, icarus, samples=50, random_cycles=400, seed=seed)


def test_the_pairwise_designs_cover_every_pair():
    values = [{name: getattr(each, name) for name in OPTIONS} | {"to": not each.reset_weights} for each in PAIRWISE]
    factors = OPTIONS | {"to": [False, True]}
    for a, b in itertools.combinations(factors, 2):
        assert len({(each[a], each[b]) for each in values}) == len(factors[a]) * len(factors[b])


@pytest.mark.parametrize("design", PAIRWISE, ids=label)
def test_options_pairwise(design, tmp_path, icarus):
    passing(design, tmp_path, icarus, samples=20, random_cycles=300)


@pytest.mark.parametrize("seed", mostly_slow(range(120), 120))
def test_random_options(seed, tmp_path, icarus):
    passing(random_options(seed), tmp_path, icarus, samples=20, random_cycles=300, seed=seed)


@pytest.mark.parametrize(
    "design",
    mostly_slow(
        [
            Design(dim=3, bx=17, bf=20, bw=40, lambda_=0.5, lanes=2, bus="axi", bus_width=128, arith="behavioral"),
            replace(WIDEST, dim=3, bus="axi", arith="behavioral"),
            Design(dim=37, bx=9, bf=2, bw=3, gamma=0.5, lanes=6, bus="axi", bus_width=64, arith="behavioral"),
        ],
        3,
    ),
    ids=label,
)
def test_wide_numbers_and_long_packets(design, tmp_path, icarus):
    passing(design, tmp_path, icarus, samples=10, random_cycles=200)


@pytest.mark.parametrize("bus", [None, "axi"])
@pytest.mark.slow
def test_a_folded_core_learns_the_digits_as_the_golden_model_does(bus, tmp_path, verilator):
    from sklearn.datasets import load_digits

    x, y = load_digits(n_class=3, return_X_y=True)
    data = load_data((x, y))
    design = Design(
        dim=64, bx=4, bf=5, bw=12, lambda_=2**-4, classes=3, lanes=3, bus=bus, reset="async" if bus else "sync"
    )
    result = passing(design, tmp_path, verilator, data=data, samples=200, random_cycles=200)
    split = data.split()
    order = sample_order(len(split.y_train), 200)
    model = FixedPointSVM(design).fit(quantise_features(design, split.x_train), split.y_train, order)
    assert result.learned_error == np.mean(model.predict(quantise_features(design, split.x_test)) != split.y_test) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [Design(dim=784, bx=8, bf=8, bw=16), Design(dim=1022, bx=2, bf=2, bw=64, lambda_=0.5)], ids=label
)
def test_large_cores(design, tmp_path, verilator):
    passing(design, tmp_path, verilator, samples=100, random_cycles=200)
