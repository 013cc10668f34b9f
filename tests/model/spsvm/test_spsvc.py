"""SP-SVM as a scikit-learn estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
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


def test_weights_that_sum_to_one_give_the_probabilities_of_whole_ones():
    x, y = load_iris(return_X_y=True)
    whole = SPSVC(gamma=0.5, probability=True).fit(x, y)
    shares = SPSVC(C=len(y), gamma=0.5, probability=True).fit(x, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert shares.predict_proba(x) == pytest.approx(whole.predict_proba(x), abs=1e-4)
