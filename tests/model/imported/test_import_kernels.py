"""Imported RBF models, against the predictions of the programs and estimators that made them."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC
from support.curved import rings

from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.imported import is_kernel, read_imported
from svmgen.model.imported.matching import match
from svmgen.model.kernel import CompactSVC
from svmgen.model.spsvm import SPSVC
from svmgen.spec import InputError


def matched_labels(model, rows):
    data = load_data(rows, test=rows)
    split, foreign = unscaled_split(data, 0), read_imported(model)
    assert is_kernel(foreign)
    predicted = match(foreign, data, split.x_train, split.train_labels).classify(split.x_test)
    return [data.classes[each] for each in predicted]


@pytest.mark.parametrize(
    ("labels", "options", "zero_based", "extra"),
    [((7, 3), "", False, 0), ((-1, 1), "-s 1", True, 0), ((5, -2, 1), "-b 1", False, 0), ((1, 2), "", False, 1)],
)
def test_a_libsvm_model_labels_rows_as_svm_predict_does(program, tmp_path, labels, options, zero_based, extra):
    """A feature that the model has never seen still adds to its distances."""
    x, y = rings(200, len(labels))
    trained_on, rows, model, output = (tmp_path / name for name in ("trained on", "rows", "model", "output"))
    dump_svmlight_file(x, np.array(labels)[y], str(trained_on), zero_based=zero_based)
    dump_svmlight_file(np.hstack([x, x[::-1, :extra]]), np.array(labels)[y], str(rows), zero_based=zero_based)
    subprocess.run([program("svm-train"), "-q", "-g", "2", *options.split(), trained_on, model], check=True)
    subprocess.run([program("svm-predict"), "-q", rows, model, output], check=True)
    assert matched_labels(model, rows) == output.read_text().split()
    assert len(set(output.read_text().split())) == len(labels)


@pytest.mark.parametrize(
    "estimator",
    [make_pipeline(StandardScaler(), SVC()), NuSVC(), OneVsRestClassifier(SVC()), SPSVC(), CompactSVC(n_steps=50)],
    ids=lambda each: type(each).__name__,
)
def test_an_estimator_finds_its_features_by_name(estimator):
    x, y = rings(200, 3)
    frame, labels = pd.DataFrame(x * [1, 2] + [0, 1], columns=["a", "b"]), np.array(["in", "between", "out"])[y]
    model = clone(estimator).fit(frame, labels)
    assert matched_labels(model, frame[["b", "a"]].assign(label=labels)) == model.predict(frame).tolist()


def test_other_kernels_are_refused_and_a_linear_model_is_no_kernel_model(tmp_path):
    x, y = rings(50)
    assert not is_kernel(read_imported(LinearSVC().fit(x, y)))
    (tmp_path / "model").write_text("svm_type c_svc\nkernel_type sigmoid\n")
    for model in (SVC(kernel="poly").fit(x, y), OneVsRestClassifier(SVC(kernel="poly")).fit(x, y), tmp_path / "model"):
        with pytest.raises(InputError, match=r"kernel '(poly|sigmoid)'.*RBF"):
            read_imported(model)
