"""Labels, categories, scaling and splitting."""

import logging

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from svmgen.model.data import Scaling, load_data
from svmgen.spec import InputError

PEOPLE = """patient id,age,town,doors,outcome
101,30,Aix,2,+
102,41,Ulm,5more,-
103,?,Aix,4,-
104,52,Ulm,5more,+
105,63,,2,+
106,74,None,4,-
"""


@pytest.fixture
def write(tmp_path):
    def to_file(text, name="data.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return to_file


def test_categories_missing_values_and_ids(write, caplog):
    caplog.set_level(logging.INFO)
    assert load_data(write(PEOPLE)).left_out == ("--keep 'patient id'",)
    assert "The label is column 5 ('outcome')" in caplog.text
    assert "2 of 6 rows lack a value" in caplog.text
    data = load_data(write(PEOPLE), drop="Patient ID")
    assert data.feature_names == ["age", "town=Aix", "town=None", "town=Ulm", "doors=2", "doors=4", "doors=5more"]
    assert data.x[:2].tolist() == [[30, 1, 0, 0, 1, 0, 0], [41, 0, 0, 1, 0, 0, 1]]
    assert (data.classes, data.y.tolist(), data.dropped_rows) == (("+", "-"), [0, 1, 0, 1], 2)


def test_a_dropped_column_may_hold_anything(write):
    assert load_data(write("a,b,y\n1,inf,0\n2,,1\n3,x,1\n"), drop=[2]).x.tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (["10", "9", "10.0", "+9"], None, ("9", "10")),
        (["-1", "1", "-1", "+1"], "-1.0", ("1", "-1")),
        (["spam", "ham", "spam", "ham"], None, ("ham", "spam")),
        (["spam", "ham", "spam", "ham"], "ham", ("spam", "ham")),
    ],
)
def test_the_label_that_sorts_last_is_positive(labels, positive, classes, write):
    text = "a,b\n" + "".join(f"0.{row}5,{label}\n" for row, label in enumerate(labels))
    assert load_data(write(text), positive=positive).classes == classes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "weight"}, "no column 'weight' for --label"),
        ({"drop": [6]}, "a position from 1 to 5"),
        ({"label": "outcome", "drop": ["5"]}, "is the label, so it cannot be dropped"),
        ({"drop": [1, 2, 3, 4]}, "needs a label and at least one feature"),
        ({"keep": "town", "drop": 3}, "given to --keep and to another option"),
        ({"shuffle": True, "ordered": True}, "--shuffle splits row by row, and --ordered does not"),
        ({"positive": "yes"}, "not among the labels"),
        ({"label": "age", "keep": "patient id"}, "only one row of the class '30'.* check that 'age' is the label"),
    ],
)
def test_wrong_options(options, message, write):
    with pytest.raises(InputError, match=message):
        load_data(write(PEOPLE), **options).split()


def test_three_to_128_classes_are_numbered_and_more_are_refused():
    def rows(classes):
        return np.random.default_rng(0).normal(size=(5 * classes, 1)), np.arange(5 * classes) // 5 * 10

    for classes in (3, 128):
        split = load_data(rows(classes)).split()
        assert split.y_test.tolist() == list(range(classes))
        assert split.y_train.tolist() == np.repeat(np.arange(classes), 4).tolist()
    assert load_data(rows(3), test=([[1.0], [2.0]], [20, 0])).split().y_test.tolist() == [2, 0]
    with pytest.raises(InputError, match=r"has 129 values .* check --label"):
        load_data(rows(129)).split()


def test_a_test_file_is_matched_by_name_and_adds_no_category(write):
    test = write("outcome,doors,town,age\n-,2,Rome,20\n", "test.csv")
    data = load_data(write(PEOPLE), test=test, drop=1)
    assert (data.x_test.tolist(), data.y_test.tolist()) == ([[20, 0, 0, 0, 1, 0, 0]], [1])
    for text, message in [
        ("outcome,age\n-,20\n", "lacks the column 'town'"),
        (PEOPLE.replace("4,-", "4,o"), "line 7.*'o'"),
    ]:
        with pytest.raises(InputError, match=message):
            load_data(write(PEOPLE), test=write(text, "test.csv"), drop=1)


def test_a_sparse_test_file_may_have_fewer_or_more_features(write):
    training = write("1 1:1 3:2\n-1 2:5\n", "train")
    assert load_data(training, test=write("1 1:4\n", "short")).x_test.tolist() == [[4, 0, 0]]
    assert load_data(training, test=write("-1 3:4 9:1\n", "long")).x_test.tolist() == [[0, 0, 4]]


def test_arrays_and_frames():
    x, y = np.array([[1.234, 0], [np.nan, 1], [3, 2], [0, 5]]), [True, True, False, True]
    frame = pd.DataFrame(x, columns=["p", "q"])
    for source in ((x, y), (scipy.sparse.csr_array(x), y), (frame, pd.Series(y)), frame.astype(object).assign(ok=y)):
        data = load_data(source)
        assert (data.x.tolist(), data.y.tolist(), data.dropped_rows) == ([[1.234, 0], [3, 2], [0, 5]], [1, 0, 1], 1)
    assert load_data((frame.astype({"q": "category"}), y)).feature_names == ["p", "q=0", "q=1", "q=2", "q=5"]


def test_the_split_is_seeded_and_stratified():
    data = load_data()
    split = data.split(seed=1)
    assert (len(split.y_train), len(split.y_test), (split.y_test > 0).sum()) == (456, 113, 42)
    assert np.array_equal(split.x_test, data.split(seed=1).x_test)
    assert not np.array_equal(split.x_test, data.split(seed=2).x_test)


@pytest.mark.parametrize(
    ("scaling", "train", "test"),
    [
        (Scaling("minmax"), [[-1, 0], [1, 0]], [[0.5, 0], [1, 0]]),
        (Scaling("standard"), [[-0.5, 0], [0.5, 0]], [[0.25, 0], [1, 0]]),
        (Scaling("none"), [[0, 0.1], [1, 0.1]], [[1, 1], [1, -1]]),
    ],
)
def test_scaling_is_fitted_on_training_rows_alone(scaling, train, test):
    split = load_data(([[0, 0.1], [4, 0.1]], [0, 1]), test=([[3, 9], [100, -9]], [0, 1])).split(scaling)
    assert (split.x_train.tolist(), split.x_test.tolist(), split.y_train.tolist()) == (train, test, [-1, 1])


@pytest.mark.parametrize(("decimal", "values"), [(",", [1.234, 2345]), (".", [1234, 2.345])])
def test_the_decimal_mark_holds_for_text_in_memory(decimal, values):
    frame = pd.DataFrame({"text": ["1,234", "2.345"], "mixed": [1.234, "7"], "label": [0, 1]})
    for source in (frame, (frame[["text", "mixed"]], frame["label"])):
        assert load_data(source, decimal=decimal).x.T.tolist() == [values, [1.234, 7]]
    with pytest.raises(InputError, match="decimal mark"):
        load_data(frame, decimal="comma")
