"""The header, the label and the spellings that the reader settles on, and what it says of the columns."""

import logging
import unicodedata

import numpy as np
import pandas as pd
import pytest

from svmgen.model.data import load_data
from svmgen.spec import InputError

ROWS = 60


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def write(tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def to_file(columns, header=True, name="data.csv"):
        frame = pd.DataFrame({key: np.resize(values, ROWS) for key, values in columns.items()})
        frame.to_csv(tmp_path / name, index=False, header=header)
        return tmp_path / name

    return to_file


def warned(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def noise(rng, names="ab"):
    return {name: rng.normal(size=ROWS).round(2) for name in names}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([f"{n} kg" for n in range(20)], "numbers"),
        (["3.3V", "5V", "12V"], "numbers"),
        (["<0.5"] * 40 + [f"{n}.25" for n in range(20)], "numbers"),
        (["<1", "<1", "2", "3"], "numbers"),
        ([hex(n) for n in range(40, 45)], "numbers"),
        ([f"{n:02X}" for n in range(160, 190)], "numbers"),
        ([f"T={n}" for n in range(20)], "numbers"),
        ([f"2024-01-{n:02}" for n in range(1, 31)], "dates or times"),
        (["1/2/24", "1/3/24"], "dates or times"),
        (["03 Jan 2024", "Feb 4, 2024"], "dates or times"),
        ([f"10:00:{n:02}" for n in range(20)], "dates or times"),
        (["red", "green", "blue"], None),
        (["2", "3", "4", "5more"], None),
        (["1st", "2nd", "3rd"], None),
        (["10-19", "20-29", "30-39"], None),
        ([f"antenna_{n}" for n in range(20)], None),
    ],
)
def test_categories_are_counted_and_those_like_numbers_or_times_get_a_warning(values, kind, write, rng, caplog):
    data = load_data(write({**noise(rng), "it": values, "label": [0, 1]}))
    assert data.dim == 2 + len(set(values))
    assert f"column 3 ('it') gives {len(set(values))}." in caplog.text
    found = [f"('it') looks like {kind}" in each and "--drop it" in each for each in warned(caplog)]
    assert found == [True] * bool(kind)


@pytest.mark.parametrize(
    ("values", "trend"),
    [
        (np.arange(ROWS) * 0.02, "rises"),
        (1_700_000_000 + np.arange(ROWS) // 10, "rises"),
        (np.arange(ROWS), "rises"),
        (np.arange(ROWS) * -0.5, "falls"),
        ([0] * 58 + [1, 2], None),
        (np.arange(ROWS) % 30, None),
    ],
)
def test_a_column_that_follows_the_order_of_the_rows_gets_a_warning(values, trend, write, rng, caplog):
    load_data(write({**noise(rng), "t": values, "label": [0] * 30 + [1] * 30}))
    assert [f"only {trend}" in each and "--drop t" in each for each in warned(caplog)] == [True] * bool(trend)


@pytest.mark.parametrize("other", ["SÍ", "sí", unicodedata.normalize("NFD", "Sí"), "Sí.", "Ｓí"])
def test_two_spellings_are_one_class_and_one_category(other, write, rng, caplog):
    values = ["Sí", "No", other, "No", "Sí", "No"]
    data = load_data(write({"a": noise(rng)["a"], "b": values, "label": values}), positive=other)
    assert (data.classes, data.feature_names) == (("No", "Sí"), ["a", "b=No", "b=Sí"])
    assert data.y.tolist() == data.x[:, 2].tolist() == [1, 0] * 30
    assert ["line 4" in each and "10 of 60 rows" in each for each in warned(caplog)] == [True, True]


def test_another_spelling_in_the_first_row_makes_no_header(write, rng):
    data = load_data(write({**noise(rng), "y": ["FAIL", *["pass", "fail"] * 30]}, False))
    assert (data.y.tolist(), data.named) == ([0, 1] * 30, False)


def test_case_can_be_kept(write, rng, caplog):
    path = write({"a": noise(rng)["a"], "b": ["m", "M"], "label": ["a", "A", "b"]})
    assert load_data(path).classes == ("A", "b")
    assert "--case keep" in warned(caplog)[0]
    caplog.clear()
    data = load_data(path, case="keep")
    assert (data.classes, data.dim, data.read_options, warned(caplog)) == (("A", "a", "b"), 3, {"case": "keep"}, [])
    with pytest.raises(InputError, match="fold or keep"):
        load_data(path, case="upper")


def test_values_that_arff_declares_stay_apart(tmp_path):
    (tmp_path / "data").write_text("@relation r\n@attribute x real\n@attribute c {a,A}\n@data\n1,a\n2,A\n")
    assert load_data(tmp_path / "data").classes == ("A", "a")


@pytest.mark.parametrize("labels", [["<=50K.", ">50K."], ["<=50k", ">50k"]])
def test_a_test_file_may_spell_the_labels_otherwise(labels, write, rng):
    test = write({**noise(rng), "y": labels}, False, "test.csv")
    assert load_data(write({**noise(rng), "y": ["<=50K", ">50K"]}, False), test=test).y_test.tolist() == [0, 1] * 30


def test_a_header_of_text_over_text(write, rng):
    columns = {name: rng.choice(list(values), ROWS) for name, values in {"size": "sml", "grade": "ABC"}.items()}
    for header in (True, False):
        data = load_data(write(columns, header))
        assert (len(data.x), data.classes, data.named) == (ROWS, ("A", "B", "C"), header)


@pytest.mark.parametrize(("name", "labels"), [("species", ["ash", "elm", "oak"]), (999, [1, 2, 3])])
def test_a_header_of_numbers_over_numbers(name, labels, write, rng):
    columns = {**noise(rng, [400, 410, 420, 430]), name: labels}
    for header in (True, False):
        data = load_data(write(columns, header))
        assert (len(data.x), len(data.classes), data.named) == (ROWS, 3, header)


def test_an_outlier_in_the_first_row_is_data(write, rng):
    columns = {name: [99, *values[1:]] for name, values in noise(rng, "abcd").items()}
    assert load_data(write({**columns, "y": [1, 2, 3]}, False)).x[0].tolist() == [99] * 4


def test_a_header_that_passes_for_data_gets_the_option_named(write, rng, caplog):
    path = write({**{name: rng.uniform(0, 999, ROWS) for name in (400, 410, 420)}, "species": ["ash", "elm", "oak"]})
    with pytest.raises(InputError, match="--header"):
        load_data(path).split()
    assert "--header" in warned(caplog)[-1]


def test_columns_numbered_with_a_slip_match_a_test_file_without(write, rng):
    paths = [write({**noise(rng, range(1, 12)), 12: [1, 2, 3]}, name=name) for name in ("train", "test")]
    paths[0].write_text(paths[0].read_text().replace("4,5,6", "4,6,6", 1))
    data = load_data(paths[0], test=paths[1])
    assert (len(data.x), data.classes) == (ROWS, ("1", "2", "3"))
    assert data.x_test.tolist() == pd.read_csv(paths[1]).iloc[:, :-1].to_numpy().tolist()


@pytest.mark.parametrize(
    ("first", "last", "label", "doubted"),
    [
        (range(10), [-1] * 30 + list(np.arange(30) / 30), "1", False),
        (range(10), [-1] * 57 + [0.1, 0.2, 0.3], "1", True),
        (range(10), [0], "1", True),
        (range(3), np.arange(ROWS) * 37 % 61 + 300, "1", False),
        (range(10), range(3), "4", False),
        (range(4), range(15), "4", True),
        (range(4), [f"note {n}" for n in range(ROWS)], "1", True),
    ],
)
def test_the_label_is_the_end_that_holds_classes(first, last, label, doubted, write, rng, caplog):
    data = load_data(write({"first": list(first), **noise(rng), "last": list(last)}, False))
    assert (data.label, any("--label" in each for each in warned(caplog))) == (label, doubted)


def test_the_only_text_is_the_label_between_a_subject_and_measurements(write, rng, caplog):
    data = load_data(write({"user": [7, 9, 8, 3], "activity": ["jog", "sit", "walk"], **noise(rng)}))
    assert data.label == "activity"
    assert ["('user') could hold classes too" in each for each in warned(caplog)] == [True]


def test_a_constant_column_after_the_label_is_no_label(write, rng):
    assert load_data(write({**noise(rng), "state": ["on", "off"], "version": ["v2"]})).label == "state"


def test_the_columns_that_cost_the_rows_are_named(write, rng, caplog):
    columns = noise(rng, "abcd")
    columns["b"][:40], columns["d"][20:56], columns["a"][0] = np.nan, np.nan, np.nan
    assert len(load_data(write({**columns, "label": [0, 1]})).x) == 4
    [warning] = warned(caplog)
    assert "40 in column 2 ('b'), 36 in column 4 ('d'), 1 in column 1 ('a')" in warning
    assert "--drop b --drop d, 59 rows" in warning
    columns["c"][50:] = np.nan
    with pytest.raises(InputError, match=r"every row lacks a value.* 10 in column 3 \('c'\)"):
        load_data(write({**columns, "label": [0, 1]}))


@pytest.mark.parametrize(("train", "test"), [(0, 1), (1, 0), (0, 0), (1, 1)])
def test_a_sparse_test_file_that_counts_from_another_index_gets_a_warning(train, test, tmp_path, caplog):
    for name, first in (("train", train), ("test", test)):
        (tmp_path / name).write_text(f"1 {first}:1 {first + 1}:2\n0 {first}:3 {first + 1}:1\n")
    load_data(tmp_path / "train", test=tmp_path / "test")
    assert ("one may count from 0" in caplog.text) == (train != test)


@pytest.mark.parametrize(
    ("name", "test", "shape", "classes"),
    [
        ("sat.trn.gz", "sat.tst.gz", (4435, 36), "1 2 3 4 5 7"),
        ("usps.test.csv.gz", None, (2007, 256), "0 1 2 3 4 5 6 7 8 9"),
        ("mammography.csv.gz", None, (11183, 6), "-1 1"),
    ],
)
def test_public_files_need_no_options(name, test, shape, classes, public_data, caplog):
    data = load_data(public_data(name), test=test and public_data(test))
    assert (data.x.shape, " ".join(data.classes), warned(caplog)) == (shape, classes, [])
