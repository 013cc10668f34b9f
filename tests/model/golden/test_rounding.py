"""Run this file to print the figures on rounding in bench/results/accuracy.md."""

import copy
import functools
import json
from dataclasses import replace

import numpy as np
import pytest
from support.exact import exact_offset, exact_step

from svmgen.flow import Settings, choose_design
from svmgen.model.bounds import least_bw
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.spec import Design, DesignFolder

NARROW = Design(dim=30, bx=6, bf=6, bw=6, gamma=2**-5, lambda_=2**-3, int_bits=1, rounding="stochastic")
RUNS, SAMPLES = 200, 4000


@functools.cache
def learn(source):
    """Each weight's summed rounding error in standard deviations of unbiased rounding, and each run's error."""
    split = load_data().split()
    x, y = quantise_features(NARROW, split.x_train), split.y_train
    if source in ("chip", "ideal"):
        cores = FixedPointSVM([replace(NARROW, rounding_seed=seed) for seed in range(RUNS)])
    else:
        cores = FixedPointSVM(replace(NARROW, rounding=source), RUNS)
    ideal = np.random.default_rng(0)
    steps = np.column_stack([x / 32, np.ones(len(x))]) * y[:, None] * NARROW.gamma * 16
    drift, variance = np.zeros((2, RUNS, NARROW.dim + 1))
    for rows in np.transpose([sample_order(len(y), SAMPLES, seed) for seed in range(RUNS)]):
        decayed = cores.weights * (1 - NARROW.gamma * NARROW.lambda_)
        if source == "ideal":  # NumPy's PCG64, with a number of its own for each weight
            [bank] = cores._banks
            bank.design[2][...] = bank.packed(ideal.integers(1 << NARROW.rounding_bits, size=decayed.shape))
        step = cores.step(x[rows], y[rows])
        exact = decayed + step.inside_margin[:, None] * steps[rows]
        drift += cores.weights + step.overflow - exact
        variance += (exact % 1) * (1 - exact % 1)
    return drift / np.sqrt(variance), (cores.predict(x) != y).mean(axis=1)


@pytest.mark.parametrize("source", ["chip", "ideal"])
def test_single_weights_drift_as_unbiased_rounding_makes_them(source):
    drift, _ = learn(source)
    assert np.sqrt(np.mean(drift**2)) == pytest.approx(1, abs=0.06)
    assert np.abs(drift).max() < 5
    # No weight's index brings a bias of its own.
    assert np.abs(drift.mean(axis=0)).max() < 4 / np.sqrt(RUNS)


@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
def test_that_measure_shows_a_biased_rounding(rounding):
    assert np.sqrt(np.mean(learn(rounding)[0] ** 2)) > 3


def test_the_generator_learns_as_well_as_an_ideal_source():
    chip, ideal = learn("chip")[1], learn("ideal")[1]
    assert abs(chip.mean() - ideal.mean()) < 3 * np.sqrt((chip.var() + ideal.var()) / RUNS)
    assert chip.mean() < learn("nearest")[1].mean()


@pytest.mark.parametrize("bits", [1, 18, 19, 31, 32, 48])  # around the most that one shift can make, and each length
def test_the_stream_is_that_of_the_docs(bits):
    gamma_shift = min(bits, 24)
    design = replace(NARROW, bw=64, gamma=2.0**-gamma_shift, lambda_=2.0 ** (gamma_shift - bits), rounding_seed=7)
    core, rng = FixedPointSVM(design), np.random.default_rng(0)
    for sample in range(12):
        # With no step, a weight of r·2^n stays as it is, and the next larger one decays.
        offsets = [int(exact_offset(design, sample, index) * 2**bits) for index in range(31)]
        core.weights = weights = np.add(offsets, above := rng.integers(2, size=31))
        core.step([0] * 30, 1)
        assert (weights - core.weights)[:30].tolist() == above[:30].tolist()


def test_only_training_moves_the_generator_and_a_copy_takes_it_along():
    design, x = replace(NARROW, dim=8), [3, -7, 11, 20, -31, 1, 5, -2]
    core = FixedPointSVM(design).fit([x], [1], [0] * 5)
    core.weights = weights = [1, 2, 3, 4, -1, -2, -3, -4, 0]
    core.predict(x)
    twin = copy.deepcopy(core)
    for sample in range(5, 25):
        weights = exact_step(design, weights, x, -1, sample)[1]
        for each in (core, twin):
            each.step(x, -1)
            assert each.weights.tolist() == weights


def test_rounding_lets_design_go_below_equation_11():
    rates = {"scaling": "minmax", "gamma": 2**-6, "lambda_": 2**-4, "samples": 3000}
    truncated = choose_design(None, Settings(**rates)).design
    rounded = choose_design(None, Settings(**rates, rounding="stochastic", rounding_seed=3)).design
    assert (rounded.rounding, rounded.rounding_seed) == ("stochastic", 3)
    assert rounded.bw < least_bw(rounded.bx, rounded.gamma, rounded.int_bits) <= truncated.bw


def test_the_flags_reach_the_design(svmgen, refused, tmp_path):
    sizes = ("generate", "--dim", 2, "--bx", 3, "--bf", 3, "--bw", 5, "-o", tmp_path, "--json")
    status, output, _ = svmgen(*sizes, "--arith", "carry-save", "--rounding", "stochastic", "--rounding-seed", 9)
    design = DesignFolder.open(tmp_path).design
    assert (status, json.loads(output)["rounding"]) == (0, "stochastic")
    assert (design.arith, design.rounding, design.rounding_seed) == ("carry-save", "stochastic", 9)
    assert "Only stochastic rounding has a seed" in refused(*sizes, "--rounding-seed", 9)
    assert "Only stochastic rounding has a seed" in refused("design", "-o", tmp_path, "--rounding-seed", 9)


if __name__ == "__main__":
    for name in ("chip", "ideal", "nearest", "truncate"):
        drifts, errors = learn(name)
        error = f"{100 * errors.mean():.2f} ± {100 * errors.std(ddof=1) / np.sqrt(RUNS):.2f}%"
        print(f"| {name} | {drifts.mean():+.2f} | {np.sqrt(np.mean(drifts**2)):.2f} | {error} |")
