"""SP-SVM through PyTorch, against NumPy. The cases for a GPU are collected only where there is one."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_classification
from sklearn.exceptions import ConvergenceWarning

from svmgen.cli.spsvm import predict_main, train_main
from svmgen.model.spsvm import SPSVC, UnscaledDataWarning
from svmgen.model.spsvm.backend import Backend, GpuBackend, TorchBackend
from svmgen.model.spsvm.kernels import KernelRows
from svmgen.spec import InputError, ToolError

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("error")

HAS_GPU = torch.cuda.is_available()
KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "degree": 3, "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.5},
]


@pytest.fixture(params=["torch:cpu", "cuda"] if HAS_GPU else ["torch:cpu"])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def small_problems_stay_on_the_gpu(monkeypatch):
    monkeypatch.setattr(GpuBackend, "least_pair_rows", 0)


def rows(count, features=6, classes=2):
    x, y = make_classification(count, features, n_informative=4, n_classes=classes, flip_y=0.05, random_state=0)
    return x / 2, y


def checkerboard(count):
    x = np.random.default_rng(0).random((count, 2))
    return x, (x * 16).astype(int).sum(axis=1) % 2


@pytest.mark.parametrize(
    ("count", "parameters"),
    [
        *((300, {**kernel, "n_basis": budget}) for kernel in KERNELS for budget in (20, None)),
        (3000, {"n_basis": 300, "cache_size": 1}),
        (3000, {"n_basis": 3000, "C": 0.3}),
    ],
    ids=str,
)
def test_pytorch_gives_the_numpy_result(device, count, parameters, monkeypatch):
    x, y = rows(count)
    expected = SPSVC(tol=1e-8, **parameters).fit(x, y)
    with monkeypatch.context() as patch:
        if device == "torch:cpu":  # as on a GPU, a tensor may reach NumPy only by an explicit copy
            to_numpy = torch.Tensor.numpy
            patch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("a tensor was taken for an array"))
            patch.setattr(torch.Tensor, "cpu", lambda tensor: to_numpy(tensor))
        model = SPSVC(tol=1e-8, device=device, **parameters).fit(x, y)
    np.testing.assert_allclose(model.decision_function(x), expected.decision_function(x), atol=5e-3)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each["kernel"])
def test_pytorch_takes_sparse_rows(device, kernel, monkeypatch):
    monkeypatch.setattr(GpuBackend, "least_density", Backend.least_density)  # so that these columns stay sparse
    x, y = sparse.random_array((200, 800), density=0.01, format="csr", rng=0), np.arange(200) % 2
    scores = [SPSVC(tol=1e-8, device=each, **kernel).fit(x, y).decision_function(x) for each in ("cpu", device)]
    np.testing.assert_allclose(*scores, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_weighted_classes_get_the_numpy_probabilities(device, classes):
    x, y = rows(300, classes=classes)
    weights = np.random.default_rng(0).integers(3, size=300)
    models = [SPSVC(tol=1e-8, probability=True, class_weight={1: 3}, device=each) for each in ("cpu", device)]
    np.testing.assert_allclose(*(model.fit(x, y, weights).predict_proba(x) for model in models), atol=1e-5)


def test_bad_data_is_met_as_on_the_cpu(device):
    x, y = rows(100)
    with pytest.warns(UnscaledDataWarning, match="near zero between"):
        SPSVC(gamma="auto", device=device).fit(100 * x, y)
    with pytest.warns(UnscaledDataWarning), pytest.raises(InputError, match="too large"):
        SPSVC(kernel="poly", degree=200, gamma=1e5, device=device).fit(x, y)


@pytest.mark.parametrize(("count", "classes", "uses_it"), [(9000, 2, True), (3000, 2, False), (9000, 3, False)])
def test_classes_that_would_leave_a_gpu_idle_train_on_the_cpu(count, classes, uses_it, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(TorchBackend, "least_pair_rows", GpuBackend.least_pair_rows)
    with mock.patch.object(TorchBackend, "to_host", autospec=True, side_effect=TorchBackend.to_host) as copied:
        SPSVC(n_basis=8, device="torch:cpu").fit(*rows(count, classes=classes))
    assert copied.called == uses_it


def precision_settings():
    backends = torch.backends
    return [each.fp32_precision for each in (backends, backends.cuda.matmul, backends.mkldnn.matmul)]


@pytest.fixture
def rounding_products(monkeypatch):
    """Products obey the setting on every processor, as they do on one that has TF32."""
    matmul = torch.matmul

    def rounded(a, b, **out):
        if a.dtype == torch.float32 and not a.is_cuda and precision_settings()[2] not in ("none", "ieee"):
            a, b = a.half().float(), b.half().float()  # which has TF32's ten bits
        return matmul(a, b, **out)

    monkeypatch.setattr(torch, "matmul", rounded)
    yield
    torch.set_float32_matmul_precision("highest")
    for each in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
        each.fp32_precision = "none"


FAST_PRODUCTS = {
    "high": lambda: torch.set_float32_matmul_precision("high"),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
    "allow_tf32": lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
    "fp32_precision": lambda: setattr(torch.backends, "fp32_precision", "tf32"),
}


def single_precision_fit(device):
    return SPSVC(n_basis=24, device=device).fit(*rows(2000)).dual_coef_


@pytest.mark.parametrize("choice", FAST_PRODUCTS)
@pytest.mark.usefixtures("rounding_products")
def test_a_programs_choice_of_fast_products_changes_nothing_and_is_kept(device, choice):
    expected = single_precision_fit(device)
    FAST_PRODUCTS[choice]()
    chosen = precision_settings()
    np.testing.assert_array_equal(single_precision_fit(device), expected)
    assert precision_settings() == chosen
    with pytest.raises(InputError):
        SPSVC(device=device, max_memory=1).fit(*rows(50))
    assert precision_settings() == chosen


@pytest.mark.usefixtures("rounding_products")
def test_fits_in_threads_all_keep_full_precision_and_the_setting_can_be_taken_back(device):
    expected, before = single_precision_fit(device), precision_settings()
    FAST_PRODUCTS["fp32_precision"]()
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_allclose(list(pool.map(single_precision_fit, [device] * 4)), [expected] * 4, rtol=1e-6)
    torch.backends.fp32_precision = "none"
    assert precision_settings() == before


def test_autocast_changes_nothing(device):
    expected = single_precision_fit(device)
    with torch.autocast(device.removeprefix("torch:")):
        np.testing.assert_array_equal(single_precision_fit(device), expected)


def test_running_out_of_memory_gives_a_sentence(monkeypatch):
    def fail(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(KernelRows, "block", fail)
    with pytest.raises(ToolError, match="ran out of memory"):
        SPSVC(device="torch:cpu").fit(*rows(50))


@contextlib.contextmanager
def gpu_memory_of(megabytes):
    """Cap what PyTorch gives this process."""
    torch.cuda.empty_cache()
    total = torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + megabytes * 2**20) / total)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


class TestOnGpu:
    __test__ = HAS_GPU

    @pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each["kernel"])
    @pytest.mark.parametrize("budget", [64, 512])
    def test_many_rows_get_the_numpy_labels_and_a_fit_repeats(self, kernel, budget):
        x, y = rows(30_000, 10)
        expected, model, again = (
            SPSVC(n_basis=budget, device=each, **kernel).fit(x, y) for each in ("cpu", "cuda", "cuda:0")
        )
        assert np.mean(model.predict(x) == expected.predict(x)) > 0.99
        np.testing.assert_array_equal(model.dual_coef_, again.dual_coef_)

    @pytest.mark.parametrize(("megabytes", "budget"), [(32, 300), (128, 1024), (400, 20_000)])
    def test_memory_stays_under_the_limit_and_is_freed(self, megabytes, budget):
        x, y = rows(20_000, 10)
        roomy = SPSVC(n_basis=budget, device="cuda").fit(x, y)
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        tight = SPSVC(n_basis=budget, max_memory=megabytes, device="cuda").fit(x, y)
        assert 0 < torch.cuda.max_memory_allocated() - before < megabytes * 2**20
        assert torch.cuda.memory_allocated() == before
        assert np.mean(tight.predict(x) == roomy.predict(x)) > 0.995

    @pytest.mark.parametrize("count", [8000, 30_000])
    def test_the_optimum_is_that_of_the_cpu_whether_it_is_factorised_or_iterated(self, count):
        x, y = rows(count, 10)
        models = (SPSVC(n_basis=count, gamma=2, tol=1e-5, device=each).fit(x, y) for each in ("cpu", "cuda"))
        np.testing.assert_allclose(*(model.decision_function(x[:2000]) for model in models), atol=0.02)

    def test_more_sparse_columns_are_dense_than_on_the_cpu_with_the_same_result(self):
        x, y = sparse.random_array((2000, 5000), density=0.002, format="csr", rng=0), np.arange(2000) % 2
        models = (SPSVC(n_basis=2000, tol=1e-8, device=each).fit(x, y) for each in ("cpu", "cuda"))
        np.testing.assert_allclose(*(model.decision_function(x) for model in models), atol=5e-3)

    def test_a_limit_that_cuts_the_basis_short_warns(self):
        with pytest.warns(ConvergenceWarning, match="memory limit"):
            SPSVC(C=10, gamma=800, max_memory=5, device="cuda").fit(*checkerboard(8000))

    def test_a_full_gpu_gives_a_sentence_and_a_limit_then_helps(self):
        x, y = rows(200_000)
        with gpu_memory_of(256):
            with pytest.raises(ToolError, match="ran out of memory"):
                SPSVC(n_basis=1024, max_memory=4000, device="cuda").fit(x, y)
            assert SPSVC(n_basis=1024, max_memory=150, device="cuda").fit(x, y).score(x, y) > 0.8

    def test_the_gpu_flag_gives_the_same_labels(self, tmp_path):
        data, model, labels = (str(tmp_path / name) for name in ("rows", "model", "labels"))
        dump_svmlight_file(*rows(3000, classes=3), data, zero_based=False)
        found = []
        for flags in ([], ["--gpu"]):
            torch.cuda.reset_peak_memory_stats()
            assert train_main([*flags, "-b", "1", data, model]) == predict_main(["-b", "1", data, model, labels]) == 0
            assert (torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()) == bool(flags)
            found.append(np.loadtxt(labels, skiprows=1)[:, 0])
        assert np.mean(found[0] == found[1]) > 0.99
