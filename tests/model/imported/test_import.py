"""Imported models, against the predictions of the programs and estimators that made them."""

import gzip
import json
import pickle
import subprocess
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from svmgen.flow import Settings, choose_design, tabulate_bounds
from svmgen.model.data import load_data
from svmgen.model.imported import read_imported
from svmgen.spec import InputError, TargetError

# So tight that the core may differ from the model on none of the rows, which are all training rows.
EXACT = Settings(samples=100, gamma=2**-4, lambda_=2**-6, mismatch=1e-3)
LIBLINEAR = "solver_type L2R_LR\nnr_class 2\nlabel 7 3\nnr_feature 2\nbias 2\nw\n0.5 \n-1.25 \n0.125 \n"
LIBSVM = (
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho -0.25\nlabel 7 3\nnr_sv 1 1\nSV\n"
    "0.5 1:1 \n-1.25 2:1 \n"
)


def rows(labels):
    """Overlapping classes, on features that are off centre and unlike in size. The first row has the first label."""
    rng, index = np.random.default_rng(0), np.arange(240) % len(labels)
    x = (rng.normal(size=(240, 4)) + 1.5 * np.eye(4)[index] + [2, -1, 0, 3]) * [1, 4, 0.3, 2]
    return x.round(3), np.array(labels)[index]


def core_labels(data, model, features, settings=EXACT):
    choice = choose_design(load_data(data, test=data), settings, model=model)
    assert choice.test.mismatch == 0
    return choice.model.predict(features)


@pytest.fixture
def tool(program, tmp_path):
    """Train with a real program, and return the model file and what the program predicts from it."""

    def run(family, options, data, on=None):
        model, output = tmp_path / "my model", tmp_path / "predicted"
        subprocess.run([program(f"{family}-train"), "-q", *options.split(), data, model], check=True)
        subprocess.run([program(f"{family}-predict"), "-q", on or data, model, output], check=True)
        return model, output.read_text().split()

    return run


@pytest.fixture
def sparse_file(tmp_path):
    def write(x, y, name="rows", zero_based=False):
        dump_svmlight_file(x, y, str(tmp_path / name), zero_based=zero_based)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("family", "options", "labels"),
    [
        *(("liblinear", f"-s {solver} -B 1", (7, 3)) for solver in range(8)),
        ("liblinear", "-s 2", (3, 7)),
        ("liblinear", "-s 2 -B 10", (-1, 1)),
        ("liblinear", "-s 2 -B 0", (1, 0)),
        ("liblinear", "-s 4 -B 0.5", (3, 7)),
        ("liblinear", "-s 2 -B 10", (10, -4, 2)),
        ("liblinear", "-s 0", (2, 0, 3, 1)),
        ("liblinear", "-s 4 -B 3", (2, 0, 3, 1)),
        ("svm", "-t 0", (7, 3)),
        ("svm", "-t 0", (3, 7)),
        ("svm", "-t 0 -s 1", (-1, 1)),
    ],
)
def test_the_core_predicts_as_the_program_does(tool, sparse_file, family, options, labels):
    data = sparse_file(*rows(labels))
    model, predicted = tool(family, options, data)
    assert len(set(predicted)) == len(labels)
    assert core_labels(data, model, data) == predicted


@pytest.mark.parametrize(("family", "options"), [("liblinear", "-s 2 -B 5"), ("svm", "-t 0 -b 1")])
@pytest.mark.parametrize("zeros_in", ["the model's rows", "the data"])
def test_a_last_feature_may_be_absent_on_either_side(tool, sparse_file, family, options, zeros_in, caplog):
    x, y = rows((1, 2))
    x[:, 3] -= x[:, 3].mean()
    full, cut = sparse_file(x, y, "full"), sparse_file(x[:, :3], y, "cut")
    trained_on, data = (full, cut) if zeros_in == "the data" else (cut, full)
    model, predicted = tool(family, options, trained_on, on=data)
    assert core_labels(data, model, data) == predicted
    assert "zero" in caplog.text


def test_libsvm_may_count_from_zero(tool, sparse_file):
    data = sparse_file(*rows((1, 2)), zero_based=True)
    model, predicted = tool("svm", "-t 0", data)
    assert core_labels(data, model, data) == predicted


def test_a_model_file_fits_the_same_rows_as_csv_with_either_label_positive(tool, sparse_file, tmp_path):
    x, y = rows((7, 3))
    model, predicted = tool("liblinear", "-s 2 -B 1", sparse_file(x, y))
    pd.DataFrame(x).add_prefix("f").assign(zero=0, label=y).to_csv(path := tmp_path / "rows.csv", index=False)
    for positive in (3, 7):
        assert (
            choose_design(load_data(path, test=path, positive=positive), EXACT, model=model).model.predict(path)
            == predicted
        )


def test_a_model_of_scaled_rows_fits_those_and_is_doubted_on_the_raw_ones(tool, sparse_file, program, tmp_path):
    raw, scaled = sparse_file(*rows((1, 2))), tmp_path / "scaled"
    scaled.write_bytes(subprocess.run([program("svm-scale"), raw], check=True, capture_output=True).stdout)
    model, predicted = tool("svm", "-t 0", scaled)
    assert core_labels(scaled, model, scaled) == predicted
    assert "svm-scale" in choose_design(raw, Settings(samples=1000), model=model).caveats[0]


@pytest.mark.parametrize(
    ("family", "options", "labels", "words"),
    [
        ("svm", "-t 0", (1, 2, 3), "lets each pair of its 3 classes vote"),
        ("svm", "-t 2", (1, 2), "the kernel 'rbf'"),
        ("svm", "-t 0 -s 2", (1, 2), "one-class"),
        ("svm", "-t 0 -s 3", (1, 2), "regression"),
        ("liblinear", "-s 11", (1, 2), "regression"),
    ],
)
def test_what_a_core_cannot_compute_is_refused(tool, sparse_file, refused, family, options, labels, words):
    data = sparse_file(*rows(labels))
    assert words in refused("bounds", data, "--model", tool(family, options, data)[0])


@pytest.mark.parametrize("text", [LIBLINEAR, LIBSVM])
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").rstrip().encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text, saved):
    (tmp_path / "model").write_bytes(saved(text))
    model = read_imported(tmp_path / "model")
    assert (model.labels, model.weights.tolist(), model.biases.tolist()) == ((3, 7), [[0.5, -1.25]], [0.25])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.125 \n", "", "ends after 2 of its 3 lines"),
        ("0.125 \n", "0.125\n1\n", "line 10: there are more"),
        ("-1.25", "nan", "line 8: each weight here must be a finite number"),
        ("-1.25", "-1,25", "line 8"),
        ("-1.25", "1 2", "line 8: it has 2 weights"),
        ("label 7 3", "label 7 7", "stands twice"),
        ("bias 2\n", "", "without bias"),
        ("L2R_LR", "OTHER", "none of LIBLINEAR's classifiers"),
        ("nr_feature 2", "nr_feature 2000000000", "at most 4,096"),
        ("0.5 \n-1.25", "0\n0", "every weight is zero"),
        ("label 7 3", "label 7 4", "'4' is not in the data"),
        ("solver_type", "type", "is not a LIBLINEAR or LIBSVM model"),
    ],
)
def test_a_damaged_file_gets_one_sentence(refused, sparse_file, tmp_path, old, new, words):
    x, y = rows((7, 3))
    (tmp_path / "model").write_text(LIBLINEAR.replace(old, new))
    assert words in refused("design", sparse_file(x[:, :2], y), "--model", tmp_path / "model", "-o", tmp_path / "core")
    assert not (tmp_path / "core").exists()


@pytest.mark.parametrize("how", [0, 2, 5, "zlib", "gzip", "bz2", "xz"])
def test_the_command_line_loads_no_pickle(refused, tmp_path, how):
    estimator, path = LinearSVC().fit(*rows((1, 2))), tmp_path / "model"
    if isinstance(how, int):
        path.write_bytes(pickle.dumps(estimator, how))
    else:
        joblib.dump(estimator, path, compress=(how, 3))
    assert "pickle, which svmgen does not load because" in refused("design", "--model", path, "-o", tmp_path / "core")


@pytest.mark.parametrize("labels", [("yes", "no"), ("10", "9", "x")])
@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(intercept_scaling=10),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(with_mean=False), RidgeClassifier(fit_intercept=False)),
        make_pipeline(MinMaxScaler((-3, 1)), "passthrough", SGDClassifier(random_state=0)),
        make_pipeline(RobustScaler(), make_pipeline(MaxAbsScaler(), LinearDiscriminantAnalysis())),
        GridSearchCV(make_pipeline(StandardScaler(), OneVsRestClassifier(SVC(kernel="linear"))), {}, cv=2),
    ],
)
def test_the_core_predicts_as_the_estimator_does(estimator, labels):
    x, y = rows(labels)
    fitted = clone(estimator).fit(x, y)
    assert core_labels((x, y), fitted, x) == fitted.predict(x).tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        CalibratedClassifierCV(LinearSVC(class_weight="balanced", C=1e-4), ensemble=False),
        make_pipeline(
            StandardScaler(),
            CalibratedClassifierCV(SVC(kernel="linear", C=1e-3), method="isotonic", ensemble=False),
        ),
        FixedThresholdClassifier(make_pipeline(MinMaxScaler(clip=True), LogisticRegression()), threshold=0.7),
        FixedThresholdClassifier(LinearSVC(), threshold=0.5, pos_label="no"),
        TunedThresholdClassifierCV(
            CalibratedClassifierCV(LinearSVC(), ensemble=False),
            scoring=make_scorer(fbeta_score, beta=5, pos_label="yes"),
        ),
    ],
)
def test_a_wrapper_brings_its_threshold(estimator):
    x, y = rows(("yes", "no"))
    fitted = clone(estimator).fit(x, y)
    assert np.mean(fitted.predict(x) != LinearSVC().fit(x, y).predict(x)) > 0.01
    assert core_labels((x, y), fitted, x, replace(EXACT, scaling="minmax")) == fitted.predict(x).tolist()


def test_a_model_that_needs_a_column_that_was_left_out_gets_the_option_named():
    x, y = rows((0, 1))
    x = np.column_stack([np.arange(len(y)), x])
    with pytest.raises(InputError, match="give --keep 1"):
        choose_design((x, y), EXACT, model=LinearSVC().fit(x, y))


@pytest.mark.parametrize(
    ("labels", "texts"), [((True, False), ["False", "True"]), ((10.0, 9.0), ["9", "10"]), (("10", "9"), ["10", "9"])]
)
def test_labels_match_by_value_and_not_by_their_order(labels, texts):
    x, y = rows(labels)
    fitted = SVC(kernel="linear").fit(x, y)
    assert core_labels((x, y), fitted, x) == [
        texts[place] for place in np.searchsorted(fitted.classes_, fitted.predict(x))
    ]


def test_a_scaler_that_clips_is_followed():
    x, y = rows((0, 1))
    fitted = make_pipeline(MinMaxScaler(clip=True), LinearSVC()).fit(x[:12], y[:12])
    predicted = fitted.predict(x)
    assert core_labels((x, y), fitted, x) == predicted.astype(str).tolist()
    assert (fitted.set_params(minmaxscaler__clip=False).predict(x) != predicted).any()


def test_features_match_by_name():
    x, y = rows((0, 1))
    frame = pd.DataFrame(x[:, :3], columns=[*"abc"]).assign(kind=np.where(x[:, 1] > 0, "p", "q"))
    fitted = make_pipeline(StandardScaler(), LinearSVC()).fit(seen := pd.get_dummies(frame, dtype=float), y)
    data = frame.iloc[:, ::-1].assign(unused=x[:, 3], label=y)
    assert core_labels(data, fitted, data) == fitted.predict(seen).astype(str).tolist()
    with pytest.raises(InputError, match="lacks the feature 'b'"):
        choose_design(data.drop(columns="b"), EXACT, model=fitted)


def test_the_mismatch_is_against_the_model_itself_and_so_counts_clipping():
    x, y = rows((0, 1))
    fitted, far = LinearSVC().fit(x, y), x.mean(axis=0) + 30 * (x - x.mean(axis=0))
    choice = choose_design(load_data((x, y), test=(far, y)), EXACT, model=fitted)
    differing = np.mean(np.array(choice.model.predict(far), int) != fitted.predict(far))
    assert choice.test.float_error == np.mean(fitted.predict(far) != y)
    assert tabulate_bounds(choice).at(choice.design.bx, choice.design.bf).test_mismatch == differing > 0.02
    assert choice.test.mismatch == differing
    with pytest.raises(TargetError, match="clipping alone changes"):
        choose_design((x, y), replace(EXACT, scaling="none"), model=fitted)


class Shifted(LinearSVC):
    def predict(self, X):
        return (self.decision_function(X) > 0.5).astype(int)


@pytest.mark.parametrize(
    ("estimator", "classes", "words"),
    [
        (SVC(), 2, "kernel 'rbf'"),
        (SVC(kernel="linear"), 3, "each pair of its 3 classes"),
        (LinearRegression(), 2, "not a classifier"),
        (DecisionTreeClassifier(), 2, "not a linear classifier"),
        (make_pipeline(PCA(), LinearSVC()), 2, "cannot do the pipeline's PCA"),
        (make_pipeline(StandardScaler(), PolynomialFeatures(), LinearSVC()), 2, "pipeline's PolynomialFeatures"),
        (CalibratedClassifierCV(LinearSVC(), ensemble=True), 2, "averages 5 models.*ensemble=False"),
        (CalibratedClassifierCV(LinearSVC(), ensemble=False), 3, r"give the classifier inside it"),
        (FixedThresholdClassifier(LogisticRegression(), threshold=1.5), 2, "all rows one label"),
        (Shifted(), 2, "not the arg-max of its linear scores"),
    ],
)
def test_an_estimator_that_a_core_cannot_follow_is_refused(estimator, classes, words):
    data = rows(range(classes))
    with pytest.raises(InputError, match=words):
        choose_design(data, EXACT, model=clone(estimator).fit(*data))


def test_an_estimator_matches_the_file_whose_quotes_pandas_kept(tmp_path):
    x, y = rows(("'-1'", "'1'"))
    frame = pd.DataFrame(x, columns=["'a'", "'b'", "'c'", "'d'"])
    frame.assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    model = LinearDiscriminantAnalysis().fit(frame, y)
    assert core_labels(tmp_path / "data.csv", model, frame) == [label.strip("'") for label in model.predict(frame)]


def test_an_estimator_that_tells_two_cases_apart_gets_the_option_named():
    data = rows(("a", "A", "b"))
    with pytest.raises(InputError, match="--case keep"):
        choose_design(data, EXACT, model=LinearDiscriminantAnalysis().fit(*data))


def test_a_model_of_other_data_or_of_none_is_refused():
    x, y = rows((0, 1))
    for model, words in [
        (LinearSVC(), "not fitted"),
        ([1.0, 2.0], "not a list"),
        (LinearSVC().fit(x[:, :3], y), "gives 4 features, and the LinearSVC has 3"),
        (LinearSVC().fit(x, y + 1), "'2' is not in the data"),
    ]:
        with pytest.raises(InputError, match=words):
            choose_design((x, y), EXACT, model=model)


def test_design_verifies_and_reports_an_imported_model(tool, sparse_file, svmgen, icarus, tmp_path):
    x, y = rows((7, 3))
    data = sparse_file(x, y)
    model, predicted = tool("liblinear", "-s 2 -B 1", data)
    options = ["--test", data, "--model", model, "--samples", 200, "--sim", icarus, "-o", tmp_path / "core", "--json"]
    status, output, _ = svmgen("design", data, *options)
    record = json.loads(output)
    errors = {each["kind"]: each["test_error"] for each in record["compare"]["models"]}
    assert (status, "sgd" in errors, record["imported"]["source"]) == (0, False, f"the LIBLINEAR model {model}")
    assert errors["imported"] == record["test"]["float_error"] == np.mean(np.array(predicted, int) != y)
    assert abs(errors["rtl_loaded"] - errors["imported"]) <= record["test"]["mismatch"] + 1e-12 < 0.01
    assert "may have been trained on the test rows" in (tmp_path / "core" / "report.html").read_text()
