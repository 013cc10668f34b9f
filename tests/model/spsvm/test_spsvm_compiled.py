"""The compiled kernel and the solver for the dual, against scikit-learn's kernel and LIBSVM's optimum."""

import logging
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from svmgen.model.spsvm import SPSVC, compiled
from svmgen.model.spsvm.backend import Backend
from svmgen.model.spsvm.kernels import Kernel
from svmgen.model.spsvm.rows import augmented

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def dual_log(caplog):
    caplog.set_level(logging.DEBUG, "svmgen.model.spsvm.dual")
    return lambda: {message.split(" after")[0] for message in caplog.messages if message.startswith("The dual")}


def noisy_rows(count, features=6, classes=2):
    x, y = make_classification(count, features, n_informative=4, n_classes=classes, flip_y=0.05, random_state=0)
    return x / 2, y


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("common", [None, np.array([1, 4]), np.array([], int)], ids=["dense", "mixed", "sparse"])
def test_kernel_values_are_right_at_every_edge_of_a_tile(dtype, tolerance, common):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 7)) * (rng.random((150, 7)) < 0.6)
    laid_out = augmented(x if common is None else sparse.csr_array(x), np.arange(150), 0.25, dtype, common)
    rows, expected = compiled.CompiledRows(Kernel("rbf", 0.3), laid_out, Backend(), 1e6), rbf_kernel(x, gamma=0.3)
    for height, width in [(1, 1), (3, 63), (4, 64), (65, 65), (150, 130), (5, 0), (0, 5)]:
        which, centres, factors = rng.permutation(150)[:height], rng.permutation(150)[:width], rng.normal(size=width)
        block, packed = expected[np.ix_(which, centres)], rows.centres(centres)
        assert packed.is_packed
        np.testing.assert_allclose(rows.block(which, packed), block, rtol=0, atol=tolerance)
        np.testing.assert_allclose(rows.times(packed, factors, which), block @ factors, rtol=0, atol=4 * tolerance)
        rough = rows.times(packed, factors, which, rough=True)
        assert (np.abs(rough - block @ factors) <= 1.1e-4 * block @ np.abs(factors)).all()
    some = rows.subset(np.arange(149, 0, -2)).subset(slice(5, None))
    for double in (False, True):
        found = some.against(some.centres(slice(3), double))
        np.testing.assert_allclose(found, expected[139::-2, 139:134:-2], rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distant_rows_give_a_value_that_is_tiny_and_not_subnormal(dtype):
    x = np.array([[0.0], [10.0], [1e4], [-1e9]])
    rows = compiled.CompiledRows(Kernel("rbf", 1.0), augmented(x, np.arange(4), 0.0, dtype), Backend(), 1e6)
    first, *others = rows.block(slice(0, 1), rows.centres(slice(None)))[0]
    assert first == 1
    assert all(np.finfo(dtype).tiny < each <= np.finfo(dtype).eps ** 2 for each in others)


def wide_sparse(x):
    return sparse.hstack([x, sparse.random_array((len(x), 3000), density=0.001, rng=0)], format="csr")


CASES = {
    "one working set": (1200, 6, np.asarray, {}),
    "rounds": (3000, 6, np.asarray, {}),
    "one working set of costly lines": (2100, 80, np.asarray, {}),
    "kept lines": (2100, 520, np.asarray, {}),
    "some kept lines": (2100, 80, np.asarray, {"cache_size": 2}),
    "sparse": (2100, 40, lambda x: sparse.csr_array(x * (np.abs(x) > 0.7)), {}),
    "too wide to pack": (1500, 6, wide_sparse, {}),
}


def check_optimum(count, features, form, parameters):
    """The squared hinge is a hard margin under K + 1/cost."""
    x, y = noisy_rows(count + 200, features)
    x, gamma, weights = form(x), 2 / features, np.random.default_rng(1).uniform(0.5, 2, count)
    kernel = rbf_kernel(x, x[:count], gamma=gamma)
    peer = SVC(kernel="precomputed", C=1e9).fit(kernel[:count] + np.diag(1 / weights / (1 + y[:count])), y[:count])
    for tolerance, allowed in ((1e-3, 0.1), (1e-5, 0.01)):
        model = SPSVC(gamma=gamma, tol=tolerance, class_weight={1: 2}, **parameters).fit(x[:count], y[:count], weights)
        found = model.decision_function(x[count:])
        np.testing.assert_allclose(found, peer.decision_function(kernel[count:]), rtol=0, atol=allowed)
        assert abs(model.dual_coef_.sum()) < 1e-9
        assert ((model.dual_coef_[0] > 0) == y[model.support_]).all()


@pytest.mark.parametrize("case", CASES)
def test_the_dual_reaches_libsvms_optimum(case, dual_log):
    check_optimum(*CASES[case])
    assert dual_log() == {"The dual converged"}


@pytest.mark.parametrize(
    "form", [np.asarray, lambda x: sparse.csr_array(x * (np.abs(x) > 0.7))], ids=["dense", "sparse"]
)
def test_pairs_of_packed_classes_reach_it_too_whatever_the_classes_are_called(form, dual_log):
    x, y = noisy_rows(1100, 12, classes=3)
    x, weights = form(x), np.random.default_rng(1).uniform(0.5, 2, 1100)
    scores, renamed = (
        SPSVC(gamma=0.2, tol=1e-5, decision_function_shape="ovo").fit(x, each, weights).decision_function(x)
        for each in (y, 2 - y)
    )
    kernel = rbf_kernel(x, gamma=0.2)
    peer = SVC(kernel="precomputed", C=1e9, decision_function_shape="ovo").fit(kernel + np.diag(1 / weights), y)
    np.testing.assert_allclose(scores, peer.decision_function(kernel), rtol=0, atol=0.01)
    np.testing.assert_allclose(scores, -renamed[:, ::-1], rtol=0, atol=1e-12)
    assert dual_log() == {"The dual converged"}


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+avx2,+fma"], ids=["plain", "avx2"])
def test_the_loops_are_right_on_processors_with_narrower_registers(features, tmp_path):
    if features and not (platform.machine() == "x86_64" and "+avx2" in get_host_cpu_features()):
        pytest.skip("this processor lacks AVX2")
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "every_edge or distant_rows or libsvms_optimum"]
    subprocess.run(command, env=os.environ | settings, check=True)


@pytest.mark.parametrize(("count", "classes"), [(1000, 2), (3000, 2), (1000, 3)])
def test_where_the_dual_gives_up_newtons_method_takes_over(count, classes, dual_log):
    x, y = noisy_rows(count + 1000, classes=classes)
    scores = [SPSVC(C=c, gamma=0.01).fit(x[:count], y[:count]).score(x[count:], y[count:]) for c in (1e6, 1)]
    assert dual_log() == {"The dual gave up", "The dual converged"}
    assert scores[0] > scores[1]


@pytest.mark.slow
def test_the_seed_does_not_decide_between_a_small_model_and_a_large_one(public_data):
    x, y = load_svmlight_file(public_data("cod-rna_zscored.gz"))
    x, _, y, _ = train_test_split(x.toarray(), y, test_size=0.2, random_state=0)
    sizes = [len(SPSVC(C=8, gamma=1 / 8, random_state=seed).fit(x, y).support_) for seed in range(20)]
    assert max(sizes) <= 2 * min(sizes)


def test_a_weight_too_small_for_single_precision_is_as_good_as_none():
    x, y = noisy_rows(2100)
    np.testing.assert_allclose(SPSVC(class_weight={0: 1e-44}).fit(x, y).decision_function(x), 1, atol=0.01)


def test_a_large_problem_hands_over_to_the_dual_if_it_needs_many_vectors(dual_log):
    x = np.random.default_rng(0).random((9000, 2))
    y = (x * 16).astype(int).sum(axis=1) % 2
    assert SPSVC(C=10, gamma=800).fit(x[:8000], y[:8000]).score(x[8000:], y[8000:]) > 0.88
    assert dual_log() == {"The dual converged"}
