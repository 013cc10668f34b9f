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
    "values",
    [
        ["red", "green", "blue"],
        ["2", "3", "4", "5more"],
        ["1st", "2nd", "3rd"],
        ["10-19", "20-29", "30-39"],
        [f"antenna_{n}" for n in range(20)],
    ],
)
def test_categories_are_counted(values, write, rng, caplog):
    data = load_data(write({**noise(rng), "it": values, "label": [0] * 30 + [1] * 30}))
    assert (data.dim, warned(caplog)) == (2 + len(values), [])
    assert f"column 3 ('it') gives {len(values)}." in caplog.text


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([f"{n} {'kg' if n % 2 else 'g'}" for n in range(ROWS)], "numbers with other text"),
        (["<0.5"] * 40 + [f"{n}.25" for n in range(20)], "numbers with other text"),
        (["<1", "<1", "2", "3"], "numbers with other text"),
        ([f"{n:02X}" for n in range(160, 190)], "numbers with other text"),
        ([hex(n) for n in range(40, 45)], "hexadecimal"),
        ([f"0x{n:04X}" for n in range(ROWS)], "hexadecimal"),
        ([f"[10:00:{n:02}] {n % 7}" for n in range(ROWS)], "a time stamp and a number"),
        ([f"2024-01-01 10:00:{n:02}.5 > -{n % 7}.25" for n in range(ROWS)], "a time stamp and a number"),
    ],
)
def test_numbers_become_categories_only_on_request(values, cause, write, rng):
    path = write({**noise(rng), "it": values, "label": [0, 1]})
    with pytest.raises(InputError, match=rf"\('it'\) holds {cause}.*--drop it.*--keep it"):
        load_data(path)
    assert load_data(path, keep="it").dim == 2 + len(set(values))


def test_a_unit_is_read_in_a_few_values_and_in_new_rows(write, rng):
    data = load_data(
        write({"v": ["3.3V", "5V", "12V"], "label": [0, 1]}), test=pd.DataFrame({"v": ["9 V"], "label": 1})
    )
    assert (data.x[:3, 0].tolist(), data.x_test.tolist()) == ([3.3, 5, 12], [[9]])


@pytest.mark.parametrize("other", ["SÍ", "sí", unicodedata.normalize("NFD", "Sí"), "Sí.", "Ｓí"])
def test_two_spellings_are_one_class_and_one_category(other, write, rng, caplog):
    values = ["Sí", "No", other, "No", "Sí", "No"]
    data = load_data(write({"a": noise(rng)["a"], "b": values, "label": values}), positive=other, keep="b")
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
        data = load_data(write(columns, header), label=2)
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


RNG = np.random.default_rng(1)
COLUMNS = {
    "reading": RNG.normal(size=ROWS).round(2),
    "counts": RNG.normal(0, 4, ROWS).round(),
    "resting": 1000 + RNG.integers(3, size=ROWS),
    "corner": [-1] * 57 + [0.1, 0.2, 0.3],
    "serial": np.arange(ROWS),
    "day": np.repeat(["2024-01-01", "2024-01-02"], 30),
    "flag": [0, 1],
    "digit": list(range(10)),
    "word": ["sit", "run", "walk"],
    "same": ["on"],
    "none": [np.nan],
}


def table_of(write, columns):
    """Each column is a kind, or name=kind. Without any name there is no header."""
    pairs = [
        (name.split("=")[0] if "=" in name else f"c{at}", name.split("=")[-1])
        for at, name in enumerate(columns.split())
    ]
    return write({name: COLUMNS[kind] for name, kind in pairs}, header="=" in columns)


@pytest.mark.parametrize(
    ("columns", "position"),
    [
        ("reading reading word", 3),
        ("digit reading corner", 1),
        ("digit reading resting", 1),
        ("serial word reading reading", 2),
        ("day reading flag", 3),
        ("reading flag reading", 2),
        ("reading word reading flag", 4),
        ("reading word reading word flag", 5),
        ("word Class=digit reading flag", 2),
        ("x=reading y=flag z=word", 2),
        ("word reading side=flag state=word", 4),
    ],
)
def test_the_label_is_the_one_column_that_could_be_it(columns, position, write):
    assert load_data(table_of(write, columns)).label_position == position


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ("reading reading Activity=word subject=digit", "--label Activity or --label subject"),
        ("reading reading word word", "--label 3 or --label 4"),
        ("user=digit activity=word reading reading", "--label user or --label activity"),
        ("serial flag reading word reading word", "--label 2 or --label 6"),
        ("word word word flag", "--label 1 or --label 4"),
        ("reading flag reading gesture=word hand=flag", "--label gesture or --label hand"),
        ("reading occupied=flag reading operator=word", "--label occupied or --label operator"),
        ("posture=word reading status=flag", "--label posture or --label status"),
        ("reading target=word reading fault=flag", "--label target or --label fault"),
        ("reading label=flag class=word", "--label label or --label class"),
        ("reading hand=flag state=same note=reading", "--label hand or --label state"),
    ],
)
def test_two_columns_that_could_be_the_label_are_both_named(columns, options, write):
    with pytest.raises(InputError, match=f"could each be the label: give {options}.$"):
        load_data(table_of(write, columns))


@pytest.mark.parametrize(
    "columns", ["reading reading", "counts counts counts", "x=counts y=counts z=resting", "day reading serial"]
)
def test_a_reading_is_never_the_label(columns, write):
    with pytest.raises(InputError, match="no column looks like a label"):
        load_data(table_of(write, columns))


def test_no_other_column_stands_in_for_an_empty_label(write):
    with pytest.raises(InputError, match=r"every row lacks a value.*'label'"):
        load_data(table_of(write, "reading flag label=none"))


@pytest.mark.parametrize(("outputs", "label"), [("@inputs x, side\n@outputs kind\n", "kind"), ("", "side")])
def test_the_label_of_an_arff_file_is_the_one_it_declares_or_its_last(outputs, label, tmp_path):
    head = "@relation k\n@attribute kind {a,b}\n@attribute x real [0, 9]\n@attribute side {l,r}\n"
    (tmp_path / "data").write_text(f"{head}{outputs}@data\na,1,l\nb,5,l\na,2,r\nb,7,r\n")
    assert load_data(tmp_path / "data").label == label


def test_a_constant_column_after_the_label_is_no_label(write, rng):
    assert load_data(write({**noise(rng), "state": ["on", "off"], "version": ["v2"]})).label == "state"


def test_the_columns_that_cost_the_rows_are_named(write, rng, caplog):
    columns = noise(rng, "abcd")
    columns["b"][:30], columns["d"][28:56], columns["a"][0] = np.nan, np.nan, np.nan
    assert len(load_data(write({**columns, "label": [0, 1]})).x) == 4
    [warning] = warned(caplog)
    assert "30 in column 2 ('b'), 28 in column 4 ('d'), 1 in column 1 ('a')" in warning
    assert "--drop b --drop d, 59 rows" in warning
    columns["c"][50:] = np.nan
    with pytest.raises(InputError, match=r"every row lacks a value.* 10 in column 3 \('c'\)"):
        load_data(write({**columns, "label": [0, 1]}))


def test_a_column_that_is_mostly_empty_is_left_out_and_costs_no_row(write, rng, caplog):
    columns = noise(rng, "abc") | {"label": [0, 1]}
    columns["b"][:40] = np.nan
    assert load_data(write(columns)).x.shape == (ROWS, 2)
    assert "has a value in only 20 of 60 rows" in warned(caplog)[0]
    assert load_data(write(columns), keep="b").x.shape == (20, 3)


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
