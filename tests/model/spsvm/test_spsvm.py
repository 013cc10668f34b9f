"""The solver, against solutions that share no code with it."""

import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from svmgen.model.spsvm import SPSVC, UnscaledDataWarning, margin_system, stopping
from svmgen.spec import InputError, ToolError

pytestmark = pytest.mark.filterwarnings("error")

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1.0},
]
SIGMOID = {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.5}


def rows(count, features=6, classes=2, seed=0):
    x, y = make_classification(count, features, n_informative=4, n_classes=classes, flip_y=0.05, random_state=seed)
    return x / 2, y


def gram(a, b, kernel, **parameters):
    return pairwise_kernels(a, b, metric=kernel, **parameters)


def checkerboard(count, squares, seed):
    x = np.random.default_rng(seed).random((count, 2))
    return x, (x * squares).astype(int).sum(axis=1) % 2


def exact_scores(x, y, cost, probe, kernel):
    """The squared hinge is a hard margin under K + 1/cost, which LIBSVM solves in the dual."""
    peer = SVC(kernel="precomputed", C=1e9, tol=1e-9).fit(gram(x, x, **kernel) + np.diag(1 / cost), y)
    return peer.decision_function(gram(probe, x, **kernel))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each["kernel"])
@pytest.mark.parametrize("c", [0.1, 10])
def test_with_every_row_it_is_the_exact_solution(kernel, c):
    x, y = rows(400)
    weights = np.random.default_rng(1).uniform(0.5, 2, 300)
    model = SPSVC(C=c, n_basis=300, tol=1e-12, class_weight={1: 3}, **kernel).fit(x[:300], y[:300], weights)
    expected = exact_scores(x[:300], y[:300], c * weights * (1 + 2 * y[:300]), x[300:], kernel)
    np.testing.assert_allclose(model.decision_function(x[300:]), expected, atol=2e-4)


def test_conjugate_gradients_in_single_precision_reach_it_too(monkeypatch):
    x, y = rows(3200)
    solved, solve = [], margin_system.solve_margin_system

    def watched(*arguments):
        solved.append(solve(*arguments))
        return solved[-1]

    monkeypatch.setattr("svmgen.model.spsvm.exact.solve_margin_system", watched)
    model = SPSVC(C=0.3, n_basis=3000, tol=1e-7, **KERNELS[0]).fit(x[:3000], y[:3000])
    expected = exact_scores(x[:3000], y[:3000], np.full(3000, 0.3), x[3000:], KERNELS[0])
    assert solved[-1].slack > 0, "the last system was factored"
    np.testing.assert_allclose(model.decision_function(x[3000:]), expected, atol=2e-3)


@pytest.mark.parametrize("kernel", [*KERNELS, SIGMOID], ids=lambda each: each["kernel"])
def test_over_a_small_basis_it_finds_the_minimum(kernel):
    x, y = rows(500)
    model = SPSVC(C=2, n_basis=20, tol=1e-10, **kernel).fit(x, y)
    columns, sign = gram(x, model.support_vectors_, **kernel), 2 * y - 1
    values, vectors = np.linalg.eigh(columns[model.support_])
    regulariser = vectors * np.abs(values) @ vectors.T

    def objective(theta):
        hinge = np.maximum(0, 1 - sign * (columns @ theta[1:] + theta[0]))
        slope = np.append(-2 * hinge @ sign, regulariser @ theta[1:] - 2 * (hinge * sign) @ columns)
        return theta[1:] @ regulariser @ theta[1:] / 2 + hinge @ hinge, slope

    best = minimize(objective, np.zeros(len(model.support_) + 1), jac=True, method="BFGS", options={"gtol": 1e-8})
    assert len(model.support_) == 20
    assert objective(np.append(model.intercept_, model.dual_coef_))[0] == pytest.approx(best.fun, rel=1e-5)
    np.testing.assert_allclose(model.decision_function(x), columns @ model.dual_coef_[0] + model.intercept_, atol=1e-8)


def test_careful_selection_beats_drawing_at_a_small_budget(monkeypatch):
    x, y = load_digits(return_X_y=True)

    def errors():
        models = (SPSVC(C=10, n_basis=12, random_state=seed).fit(x / 16, y > 4) for seed in range(3))
        return np.mean([1 - model.score(x / 16, y > 4) for model in models])

    careful = errors()
    monkeypatch.setattr("svmgen.model.spsvm.growth.CAREFUL_BUDGET", 0)
    assert careful < 0.7 * errors()


def test_it_stops_early_on_easy_data_and_grows_on_hard_data():
    x, y = make_moons(20_000, noise=0.3, random_state=0)
    easy = SPSVC().fit(x[:15_000], y[:15_000])
    assert len(easy.support_) <= 128
    assert easy.score(x[15_000:], y[15_000:]) > 0.905  # the noise allows about 0.915
    hard = SPSVC(C=10, gamma=800).fit(*checkerboard(8000, 16, 0))
    assert len(hard.support_) > 500
    assert hard.score(*checkerboard(2000, 16, 1)) > 0.88


@pytest.mark.parametrize("seed", range(3))
def test_a_pattern_that_small_bases_miss_is_told_from_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([-1.0, 1.0], (4000, 12))
    parity, noise = x[:, :4].prod(axis=1), rng.integers(2, size=30_000)
    assert SPSVC(C=10, gamma=0.1).fit(x[:3000], parity[:3000]).score(x[3000:], parity[3000:]) > 0.98
    assert len(SPSVC().fit(rng.normal(size=(30_000, 12)), noise).support_) <= 128


@pytest.mark.parametrize("lasting", [False, True], ids=["chance", "pattern"])
def test_what_a_few_held_back_rows_show_counts_only_if_the_rest_show_it_too(monkeypatch, lasting):
    measure = stopping.StoppingRule._pattern

    def planted(rule, model, inside, count):
        return (5.0, 0.3) if lasting or count < 1000 else measure(rule, model, inside, count)

    monkeypatch.setattr(stopping.StoppingRule, "_pattern", planted)
    model = SPSVC().fit(*make_moons(15_000, noise=0.3, random_state=1))
    assert (len(model.support_) > 128) == lasting


def test_a_faint_pattern_under_a_wide_kernel_is_not_taken_for_noise():
    x = sparse.random_array((7000, 6000), density=0.004, format="csr", rng=0)
    y = x @ np.random.default_rng(0).normal(size=6000) > 0
    assert SPSVC(C=4, gamma=0.05).fit(x[:6000], y[:6000]).score(x[6000:], y[6000:]) > 0.68


def test_the_basis_stops_growing_when_only_the_noise_is_left_to_fit(monkeypatch):
    monkeypatch.setattr("svmgen.model.spsvm.preparing.COMPILED_LEAST_ROWS", np.inf)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(35_000, 4))
    clean = x[:, 0] * x[:, 1] > 0
    model = SPSVC(C=16, gamma=0.25).fit(x[:30_000], (clean ^ (rng.random(35_000) < 0.15))[:30_000])
    assert len(model.support_) <= 2048  # the optimum takes most of the rows
    assert model.score(x[30_000:], clean[30_000:]) > 0.95


def test_many_classes_are_laid_out_as_in_svc():
    x, y = rows(300, classes=4)
    names = np.array(["d", "b", "a", "c"])[y]
    model = SPSVC(decision_function_shape="ovo", gamma=0.3).fit(x, names)
    for column, pair in enumerate(["ab", "ac", "ad", "bc", "bd", "cd"]):
        own = np.isin(names, list(pair))
        alone = SPSVC(gamma=0.3).fit(x[own], names[own])
        np.testing.assert_allclose(model.decision_function(x)[:, column], -alone.decision_function(x), atol=1e-7)
    assert names[model.support_].tolist() == np.repeat(model.classes_, model.n_support_).tolist()
    assert np.mean(model.predict(x) == SVC(gamma=0.3).fit(x, names).predict(x)) > 0.9


@pytest.mark.parametrize("kernel", [*KERNELS, SIGMOID], ids=lambda each: each["kernel"])
def test_sparse_rows_give_the_dense_result(kernel):
    x = sparse.random_array((300, 800), density=0.01, format="csr", rng=0)
    y = x @ np.random.default_rng(0).normal(size=800) > 0
    models = [SPSVC(n_basis=200, tol=1e-10, **kernel).fit(form[:200], y[:200]) for form in (x, x.toarray())]
    scores = [model.decision_function(form[200:]) for model in models for form in (x, x.toarray())]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 3, atol=1e-5)


def test_a_huge_index_costs_no_memory():
    x = sparse.csr_array(([1.0, 1, 2, 2], [5, 2**31 - 2] * 2, range(5)), shape=(4, 2**31 - 1))
    with Peak() as peak:
        assert SPSVC(gamma=1, C=10).fit(x, [0, 1, 0, 1]).predict(x).tolist() == [0, 1, 0, 1]
    assert peak.megabytes < 5


def test_repeats_are_weights_and_order_does_not_matter():
    x, y = rows(200)
    times = np.random.default_rng(0).integers(4, size=200)
    order = np.random.default_rng(1).permutation(times.sum())
    repeated = SPSVC(n_basis=40).fit(x.repeat(times, axis=0)[order], y.repeat(times)[order])
    weighted = SPSVC(n_basis=40).fit(x, 1 - y, times)
    np.testing.assert_allclose(repeated.decision_function(x), -weighted.decision_function(x), atol=1e-7)


def test_rows_that_contradict_each_other_give_the_weighted_mean():
    model = SPSVC(C=1e6, gamma=1).fit([[0.0]] * 4 + [[5.0]] * 4, [0, 1, 1, 1, 0, 0, 0, 1])
    np.testing.assert_allclose(model.decision_function([[0.0], [5.0]]), [0.5, -0.5], atol=1e-3)


@pytest.mark.parametrize("c", [1e4, 1e8, 1e12])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_very_large_c_does_not_collapse(c, kernel, noise):
    x, y = make_moons(3500, noise=noise, random_state=0)
    scores = [
        SPSVC(C=each, kernel=kernel, coef0=1).fit(x[:2500], y[:2500]).score(x[2500:], y[2500:]) for each in (1, c)
    ]
    assert scores[1] > scores[0] - 0.025


class Peak:
    def __enter__(self):
        tracemalloc.start()
        return self

    def __exit__(self, *details):
        self.megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_memory_stays_under_the_limit_and_changes_no_result(form):
    x, y = rows(20_000, 10)
    x = form(x)
    with Peak() as free:
        roomy = SPSVC(n_basis=300).fit(x, y)
    with Peak() as limited:
        tight = SPSVC(n_basis=300, max_memory=16).fit(x, y)
        found = tight.predict(x)
    assert limited.megabytes < 16 < free.megabytes
    assert np.mean(found == roomy.predict(x)) > 0.995


def test_predicting_many_classes_stays_under_the_limit():
    x, y = load_digits(return_X_y=True)
    model, many = SPSVC(max_memory=8, probability=True, n_basis=10).fit(x[:200], y[:200]), np.tile(x, (10, 1))
    with Peak() as peak:
        shares = model.predict_proba(many)
    assert peak.megabytes < 8 + shares.nbytes / 2**20


def test_a_limit_that_cuts_the_basis_short_warns_and_one_too_small_is_refused(monkeypatch):
    x, y = checkerboard(8000, 16, 0)
    with Peak() as peak:  # the dual needs next to no memory
        whole = SPSVC(C=10, gamma=800, max_memory=5).fit(x, y)
    assert peak.megabytes < 5
    assert whole.score(*checkerboard(2000, 16, 1)) > 0.88
    monkeypatch.setattr("svmgen.model.spsvm.preparing.COMPILED_LEAST_ROWS", np.inf)
    with pytest.warns(ConvergenceWarning, match="memory limit"), Peak() as peak:
        SPSVC(C=10, gamma=800, max_memory=5).fit(x, y)
    assert peak.megabytes < 5
    with pytest.raises(InputError, match="at least 4 MB"):
        SPSVC(max_memory=1).fit(x, y)


def test_it_warns_when_it_runs_out_of_steps():
    with pytest.warns(ConvergenceWarning, match="Newton steps"):
        SPSVC(C=100, max_iter=2).fit(*rows(500))


@pytest.mark.parametrize(
    ("parameters", "gains", "cause"),
    [
        ({}, [1, 1, 1, 1, 1, 1e4], "drowns"),
        ({"gamma": "auto"}, 100, "near zero between"),
        ({"kernel": "linear"}, 1e4, "so large"),
    ],
)
def test_it_warns_of_unscaled_data(parameters, gains, cause):
    x, y = rows(100)
    with pytest.warns(UnscaledDataWarning, match=cause):
        SPSVC(**parameters).fit(x * gains, y)


def test_an_overflow_is_refused():
    x, y = rows(100)
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match="too large"):
        SPSVC(kernel="poly", degree=200, gamma=1e3).fit(x, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_as_good_as_the_true_ones(classes):
    rng = np.random.default_rng(0)
    y, centres = rng.integers(classes, size=5000), 1.5 * np.eye(classes)
    x = centres[y] + rng.normal(size=(5000, classes))
    truth = np.exp(x @ centres)
    shares = SPSVC(probability=True).fit(x[:2000], y[:2000]).predict_proba(x[2000:])
    assert log_loss(y[2000:], shares) < log_loss(y[2000:], (truth / truth.sum(axis=1)[:, None])[2000:]) + 0.03


def test_probabilities_come_from_rows_that_the_model_has_not_seen():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 20)), rng.integers(2, size=300)
    model = SPSVC(C=100, probability=True).fit(x, y)
    assert model.score(x, y) == 1
    assert np.abs(model.predict_proba(x) - 0.5).max() < 0.2


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(ToolError, match=r"no CUDA device|needs PyTorch"):
        SPSVC(device="cuda:99").fit(*rows(50))
