"""SP-SVM as a scikit-learn estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from svmgen.model.spsvm import SPSVC
from svmgen.spec import InputError

IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("parameters", [{}, {"kernel": "linear"}, {"probability": True}, {"n_basis": 16}], ids=str)
@pytest.mark.filterwarnings("ignore")
def test_it_passes_check_estimator(parameters):
    results = check_estimator(SPSVC(**parameters), on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.filterwarnings("ignore:The data looks unscaled")
def test_it_works_in_a_grid_search_over_a_pipeline():
    grid = {"spsvc__C": [1e-4, 1], "spsvc__gamma": ["scale", 1.5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SPSVC()), grid, cv=3, error_score="raise")
    search.fit(*load_breast_cancer(return_X_y=True))
    assert search.best_params_ == {"spsvc__C": 1, "spsvc__gamma": "scale"}
    assert search.best_score_ > 0.96


@pytest.mark.parametrize(("rule", "value"), [("scale", 1 / (4 * IRIS[0].var())), ("auto", 1 / 4)])
def test_the_rules_for_gamma_are_those_of_svc(rule, value):
    scores = [SPSVC(gamma=gamma).fit(*IRIS).decision_function(IRIS[0]) for gamma in (rule, value)]
    np.testing.assert_allclose(*scores, atol=1e-8)


def test_a_linear_model_has_its_weights():
    model = SPSVC(kernel="linear", decision_function_shape="ovo").fit(*IRIS)
    np.testing.assert_allclose(IRIS[0] @ model.coef_.T + model.intercept_, model.decision_function(IRIS[0]), atol=1e-8)


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": 0},
        {"C": np.inf},
        {"gamma": -1},
        {"gamma": "big"},
        {"kernel": "precomputed"},
        {"n_basis": 2.5},
        {"tol": "1"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(InputError, match=f"^{next(iter(parameters))} must be"):
        SPSVC(**parameters).fit(*IRIS)


def test_a_model_from_pytorch_predicts_without_it_or_any_hardware_tool():
    pytest.importorskip("torch")
    model = SPSVC(device="torch:cpu").fit(*IRIS)
    script = """
import pickle, sys
model, x = pickle.load(sys.stdin.buffer)
print(model.predict(x).tolist(), sorted({"torch", "amaranth", "cocotb"} & sys.modules.keys()))"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((model, IRIS[0])))
    assert printed.decode() == f"{model.predict(IRIS[0]).tolist()} []\n"


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("trained_on", [np.asarray, sparse.csr_array])
def test_one_row_in_any_form_gets_the_score_that_it_gets_among_many(kernel, trained_on):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 4, (200, 300)) * (rng.random((200, 300)) < np.geomspace(0.9, 0.001, 300))
    model = SPSVC(kernel=kernel, decision_function_shape="ovo").fit(trained_on(x[:100]), np.arange(100) % 3)
    assert x[100:120, ~x[:100].any(axis=0)].any(), "no row has a feature that training never saw"
    stored, expected = pickle.dumps(model), model.decision_function(x[100:])

    def in_halves(row):
        columns = np.tile(np.flatnonzero(row), 2)
        return sparse.csr_array((row[0, columns] / 2, columns, [0, len(columns)]), row.shape)

    for form in (np.asarray, np.float32, np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array, in_halves):
        found = [model.decision_function(form(row[None]))[0] for row in x[100:120]]
        np.testing.assert_allclose(found, expected[:20], rtol=0, atol=1e-12)
    assert pickle.dumps(model) == stored


def test_one_row_is_checked_as_many_are():
    x, y = load_iris(return_X_y=True, as_frame=True)
    model = SPSVC().fit(x, y)
    assert model.predict(x[-1:]) == [2]
    for row, words in ((x.iloc[:1, ::-1], "same order"), (x[:1] * np.nan, "NaN"), (x[:0], "0 sample")):
        with pytest.raises(ValueError, match=words):
            model.predict(row)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(x[:1].to_numpy())
    model.fit(*IRIS)
    for row, words in (
        ([[1, 2, 3]], "3 features"),
        ([1, 2, 3, 4], "2D"),
        (sparse.csr_array([[np.inf] * 4]), "infinity"),
    ):
        with pytest.raises(ValueError, match=words):
            model.predict(row)
    with pytest.warns(UserWarning, match="has feature names"):
        model.predict(x[:1])


def test_weights_that_sum_to_one_give_the_probabilities_of_whole_ones():
    x, y = load_iris(return_X_y=True)
    whole = SPSVC(gamma=0.5, probability=True).fit(x, y)
    shares = SPSVC(C=len(y), gamma=0.5, probability=True).fit(x, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert shares.predict_proba(x) == pytest.approx(whole.predict_proba(x), abs=1e-4)
