"""A long file is read in bulk, and must give what reading it cell by cell gives."""

import numpy as np
import pytest

from svmgen.model.data import delimited, load_data
from svmgen.spec import InputError

ROWS = 700
HEADER = "a,b,kind,who,label"


def lines():
    rng = np.random.default_rng(0)
    texts = ["up", "down"], ["1.1", "1.10", "2", "3", "4"], ["yes", "no"]
    return [f"{rng.normal():.3f},{rng.integers(9000)}," + ",".join(map(rng.choice, texts)) for _ in range(ROWS)]


def at(line, new):
    return lambda rows: [*rows[:line], new, *rows[line:]]


def each(old, new):
    return lambda rows: [row.replace(old, new) for row in rows]


IN_BULK = {
    "plain": list,
    "no header": lambda rows: rows[1:],
    "title and units": lambda rows: ["Logger 7", "", rows[0], "V,mA,,,", *rows[1:]],
    "tabs": each(",", "\t"),
    "spaces": each(",", " "),
    "padded": each(",", ", "),
    "quoted": each("yes", '"yes"'),
    "closing marks": lambda rows: [f"{row};" for row in rows],
    "row names": lambda rows: [rows[0], *(f'"{number}",{row}' for number, row in enumerate(rows[1:]))],
    "gaps": lambda rows: at(9, "NA,1,up,2,no")(at(650, "1,,up,2,no")(rows)),
    "early word": at(9, "oops,1,up,2,no"),
    "early header": at(9, HEADER),
    "exponents": at(650, "-1E-3,+.5e2,up,2,no"),
}
BY_CELL = {
    "late word": at(650, "oops,1,up,2,no"),
    "late header": at(650, HEADER),
    "sampled header": at(300, HEADER),
    "comment": at(650, "#1,1,up,2,no"),
    "blank line": at(650, ""),
    "blank row": at(650, ",,,,"),
    "short row": at(650, "1,2,up"),
    "infinity": at(650, "inf,1,up,2,no"),
    "thousands": at(650, '1,"1,200",up,2,no'),
    "early comma": at(9, '"1,5",1,up,2,no'),
    "two lines in a cell": at(650, '1,1,"u\np",2,no'),
    "semicolons": each(",", ";"),
}


def outcome(path, **options):
    try:
        data = load_data(path, **options)
    except InputError as error:
        return str(error)
    groups = data.group_names, data.groups is None or data.groups.tolist()
    return data.x.tolist(), data.y.tolist(), data.classes, data.columns, data.warnings, groups


def read_both_ways(path, monkeypatch, **options):
    read_bulk, found = delimited.read_bulk, []
    monkeypatch.setattr(delimited, "read_bulk", lambda *given: found.append(read_bulk(*given)) or found[-1])
    quickly = outcome(path, **options)
    monkeypatch.setattr(delimited, "read_bulk", lambda *_: None)
    assert quickly == outcome(path, **options)
    return quickly, any(found)


@pytest.mark.parametrize("case", IN_BULK | BY_CELL)
def test_both_ways_give_the_same_rows_and_messages(case, tmp_path, monkeypatch):
    (path := tmp_path / "long.txt").write_text("\n".join((IN_BULK | BY_CELL)[case]([HEADER, *lines()])) + "\n")
    assert read_both_ways(path, monkeypatch, label=5)[1] == (case in IN_BULK)


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize("strays", [{10: 4}, {10: 1}, {650: 4}, {ROWS - 1: 4}, {10: 4, 20: 4}, {650: 2, 652: 2}])
def test_a_stray_quote_takes_no_row_away(strays, ending, tmp_path):
    rows = [row.split(",") for row in [HEADER, *lines()]]
    for row, column in strays.items():
        rows[row][column] = f'"{rows[row][column]}'
    (path := tmp_path / "long.csv").write_text("\n".join(map(",".join, rows)) + ending)
    assert f"line {min(strays) + 1}: a quote opens here" in outcome(path, label=5)


def test_groups_keep_the_names_that_they_are_written_with(tmp_path, monkeypatch):
    (path := tmp_path / "long.csv").write_text("\n".join([HEADER, *lines()]))
    (*_, (names, _)), in_bulk = read_both_ways(path, monkeypatch, label="label", group="who")
    assert (in_bulk, sorted(names)) == (True, ["1.1", "1.10", "2", "3", "4"])


def test_a_repeated_header_of_numbers_and_a_word_is_no_row(tmp_path, monkeypatch):
    rows = [f"{number % 7}.25,{number % 5}.5,{'ab'[number % 2]}" for number in range(ROWS)]
    (path := tmp_path / "spectra.csv").write_text("\n".join(at(650, "350,351,label")(["350,351,label", *rows])))
    assert read_both_ways(path, monkeypatch, header=True)[0][2] == ("a", "b")


def test_a_given_decimal_comma_holds_in_a_long_file(tmp_path):
    (path := tmp_path / "long.csv").write_text("\n".join(f"1.{row % 9}00,{'ab'[row % 2]}" for row in range(ROWS)))
    assert load_data(path, label=2, decimal=",").x[1].tolist() == [1100]
