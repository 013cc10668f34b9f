"""SP-SVM's threads change its speed and nothing else."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from svmgen.model.spsvm import SPSVC
from svmgen.model.spsvm.threads import Threads, _blas_limit, threads_in_place_of_blas


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(
    ("count", "classes", "parameters"),
    [(4000, 2, {}), (12_000, 2, {"n_basis": 300}), (5000, 4, {}), (3000, 2, {"kernel": "poly", "coef0": 1})],
    ids=str,
)
def test_the_model_does_not_depend_on_the_number_of_threads(count, classes, parameters):
    x, y = make_classification(count, 60, n_informative=8, n_classes=classes, random_state=0)
    models = []
    for threads in (1, 3):
        with threadpool_limits(threads, "blas"):
            models.append(SPSVC(**parameters).fit(x, y))
            assert blas_threads() == {threads}
    np.testing.assert_array_equal(models[0].dual_coef_, models[1].dual_coef_)


def test_blas_gets_its_threads_back_when_the_last_of_overlapping_fits_ends():
    with threadpool_limits(2, "blas"):
        first, second = threads_in_place_of_blas(), threads_in_place_of_blas()
        assert first.__enter__().count == second.__enter__().count == 2
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_blas_gets_its_threads_back_when_a_fit_in_another_thread_ends_last():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        second = threads_in_place_of_blas()
        with threads_in_place_of_blas():
            assert other.submit(second.__enter__).result().count == 2
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == {2}


@pytest.mark.parametrize(("allowed", "count"), [("3", 3), ("", joblib.cpu_count())])
def test_without_a_blas_to_ask_the_threads_are_those_allowed(allowed, count, monkeypatch):
    monkeypatch.setattr(_blas_limit, "_pools", ThreadpoolController().select(user_api="none such"))
    monkeypatch.setenv("OMP_NUM_THREADS", allowed)
    with threads_in_place_of_blas() as threads:
        assert threads.count == count


def test_spsvc_needs_no_fcntl_and_takes_the_arguments_of_svc():
    code = "import sys; sys.modules['fcntl'] = None; from svmgen.model.spsvm import SPSVC; "
    code += "print(SPSVC(shrinking=False, verbose=True).fit([[0], [1], [4], [5]], list('aabb')).predict([[6]])[0])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "b\n"


def test_a_thread_that_is_held_up_leaves_its_share_to_the_others():
    threads, last_is_done = Threads(2), threading.Event()

    def work(part):
        if part == 19:
            last_is_done.set()
        return part > 0 or last_is_done.wait(60)

    assert threads.map(work, range(20)) == [True] * 20
    threads.close()


def test_work_may_share_out_its_own_work_and_an_error_reaches_the_caller():
    threads = Threads(3)
    products = threads.map(lambda a: threads.map(lambda b: a * b, range(9)), range(9))
    assert products == np.outer(range(9), range(9)).tolist()
    with pytest.raises(ZeroDivisionError):
        threads.map(lambda part: 1 / part, range(-50, 50))
    threads.close()
