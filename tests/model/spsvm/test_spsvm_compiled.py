"""The compiled kernel and the solver for the dual, against scikit-learn's kernel and LIBSVM's optimum."""

import logging
import platform

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from svmgen.model.spsvm import SPSVC, compiled
from svmgen.model.spsvm.backend import Backend
from svmgen.model.spsvm.kernels import Kernel
from svmgen.model.spsvm.rows import augmented

pytestmark = pytest.mark.filterwarnings("error")

AVX2 = ("-mavx2", "-mfma")


@pytest.fixture
def reloaded(monkeypatch):
    compiled.library.cache_clear()
    yield monkeypatch
    compiled.library.cache_clear()


@pytest.fixture(params=["widest", "avx2", "plain"])
def instructions(request, reloaded):
    """Each width of vector that this processor can run. Without AVX2, the last two are the same."""
    widest = compiled.instruction_flags()
    flags = {"widest": widest, "avx2": AVX2 if widest else (), "plain": ()}[request.param]
    reloaded.setattr(compiled, "instruction_flags", lambda: flags)


@pytest.fixture
def dual_log(caplog):
    caplog.set_level(logging.DEBUG, "svmgen.model.spsvm.dual")
    return lambda: {message.split(" after")[0] for message in caplog.messages if message.startswith("The dual")}


def noisy_rows(count, features=6, classes=2):
    x, y = make_classification(count, features, n_informative=4, n_classes=classes, flip_y=0.05, random_state=0)
    return x / 2, y


@pytest.mark.usefixtures("instructions")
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
    "kept lines": (2100, 80, np.asarray, {}),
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


@pytest.mark.usefixtures("instructions")
def test_it_does_so_at_every_width_of_vector(dual_log):
    check_optimum(*CASES["rounds"])
    assert dual_log() == {"The dual converged"}


@pytest.mark.parametrize("count", [1000, 3000])
def test_where_the_dual_gives_up_newtons_method_takes_over(count, dual_log):
    x, y = noisy_rows(count + 1000)
    scores = [SPSVC(C=c, gamma=0.01).fit(x[:count], y[:count]).score(x[count:], y[count:]) for c in (1e6, 1)]
    assert dual_log() == {"The dual gave up", "The dual converged"}
    assert scores[0] > scores[1]


def test_a_large_problem_hands_over_to_the_dual_if_it_needs_many_vectors(dual_log):
    x = np.random.default_rng(0).random((9000, 2))
    y = (x * 16).astype(int).sum(axis=1) % 2
    assert SPSVC(C=10, gamma=800).fit(x[:8000], y[:8000]).score(x[8000:], y[8000:]) > 0.88
    assert dual_log() == {"The dual converged"}


def test_without_a_compiler_it_trains_in_numpy(reloaded, tmp_path, dual_log):
    x, y = noisy_rows(2500)
    for name in ("PATH", "XDG_CACHE_HOME"):
        reloaded.setenv(name, str(tmp_path))
    reloaded.delenv("CC", raising=False)
    reloaded.setattr("svmgen.spec.tools.find", lambda _: None)
    reloaded.setattr(compiled, "instruction_flags", lambda: ("-DNEVER_COMPILED_BEFORE",))
    score = SPSVC().fit(x[:1500], y[:1500]).score(x[1500:], y[1500:])
    assert dual_log() == set()
    assert score > SVC().fit(x[:1500], y[:1500]).score(x[1500:], y[1500:]) - 0.015


def test_a_processor_of_another_family_gets_no_flags_for_this_one(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert compiled.instruction_flags() == ()
