"""The kernel machine as a scikit-learn estimator."""

import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.utils.estimator_checks import check_estimator
from support.curved import rings

from svmgen.model.kernel import CompactSVC
from svmgen.model.spsvm.libsvm_files import read_model
from svmgen.spec import InputError

X, Y = rings(300)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_check_estimator():
    results = check_estimator(CompactSVC(n_basis=6, n_steps=40), on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-6, 0), (1e3, 1e9)])
def test_it_follows_rings_of_any_size_and_place(factor, offset):
    (x, y), (x_test, y_test) = rings(400, 3), rings(400, 3, seed=1)
    model = CompactSVC(n_basis=6).fit(factor * x + offset, y)
    assert (model.centres_.shape, model.weights_.shape) == ((6, 2), (3, 6))
    assert model.score(factor * x_test + offset, y_test) > 0.97


@pytest.mark.parametrize("labels", [(-1, 1), (7, 3), (0.0, 1.0)])
def test_svm_predict_gives_its_labels(program, tmp_path, labels):
    model = CompactSVC(n_basis=5, n_steps=100).fit(X + 2, np.array(labels)[Y])
    model.save_libsvm(path := tmp_path / "my model")
    rows = np.random.default_rng(1).uniform(1, 3, (500, 2))
    dump_svmlight_file(rows, np.zeros(500), str(tmp_path / "rows"), zero_based=False)
    subprocess.run([program("svm-predict"), "-q", tmp_path / "rows", path, tmp_path / "labels"], check=True)
    assert (np.loadtxt(tmp_path / "labels") == model.predict(rows)).all()
    scores = read_model(path).machine.scores(np.column_stack([np.zeros(500), rows]))
    np.testing.assert_allclose(scores[:, 0], model.decision_function(rows), atol=1e-9)


@pytest.mark.parametrize(("y", "words"), [(np.arange(300) % 3, "not of 3"), (np.array(["a", "b"])[Y], "whole numbers")])
def test_what_libsvm_cannot_hold_is_not_written(tmp_path, y, words):
    with pytest.raises(InputError, match=words):
        CompactSVC(n_basis=2, n_steps=1).fit(X, y).save_libsvm(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("given", [{"n_basis": 0}, {"n_basis": 2.5}, {"C": -1}, {"jitter": -1}, {"n_steps": "many"}])
def test_a_bad_parameter_is_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        CompactSVC(**given).fit(X, Y)
