"""Comments, quotes, line ends and padding, as loggers and other programs write them."""

import gzip
import logging

import openpyxl
import pytest

from svmgen.model.data import delimited, formats, libsvm, load_data, table
from svmgen.spec import InputError

X = [[row * 7 % 11 + 0.5, row * 5 % 13 - 2.25] for row in range(24)]
LABELS = ["idle", "shake"] * 12
ARFF = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute class {idle,shake}\n@data\n"


def lines(form, firsts=range(1, 25)):
    return "".join(form.format(a=a, b=b, y=y, n=n) + "\n" for (a, b), y, n in zip(X, LABELS, firsts, strict=True))


BODY = lines("{a},{b},{y}")


@pytest.fixture
def load(tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def from_text(content, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_data(tmp_path / "data", **options)

    return from_text


def warned(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


QUIET = {
    "single quotes": lines("{a},{b},'{y}'"),
    "all in single quotes": "'a', 'b', 'c'\n" + lines("'{a}', '{b}', '{y}'"),
    "single quotes and spaces": lines("{a} {b} '{y}'"),
    "semicolon after the label": lines("{a},{b},{y};"),
    "semicolon after a number": lines("{y},{a},{b};"),
    "semicolon after most lines": "a,b,c\n" + lines("{a},{b},{y};").replace(";", "", 2),
    "comma and semicolon": lines("{a},{b},{y},;"),
    "semicolon after quotes": lines('{a}\t{b}\t"{y}" ;'),
    "full stop after the label": lines("{a}, {b}, {y}."),
    "full stop after a number": lines("{y},{a},{b}."),
    "comma after tabs": lines("{a}\t{b}\t{y},"),
    "semicolons throughout": lines("{a};{b};{y};"),
    "more comments than rows": "# a note\n" * 40 + BODY,
    "a comment as wide as the table": "a,b,c\n" + BODY + "# tired, hungry, done\n",
    "ARFF comments after rows": ARFF + lines("{a},{b},{y} % it's {{checked}}, twice"),
    "ARFF comments with no space": ARFF + lines("{a},{b},'{y}'%ok"),
    "ARFF comment after values": ARFF.replace("}", '} % was {0, "1"}') + BODY,
    "ARFF with a comma only in a comment": ARFF + lines("{a} {b} {y} % one, two"),
}


@pytest.mark.parametrize("form", QUIET)
def test_a_form_gives_the_clean_result_without_a_warning(form, load, caplog):
    data = load(QUIET[form])
    assert (data.x.tolist(), [data.classes[y] for y in data.y], warned(caplog)) == (X, LABELS, [])


NOTED = {
    "line 26: the file ends in NUL": "a,b,c\n" + BODY + "\0" * 500,
    "line 25: the file ends in NUL": BODY.replace("\n", "\r\n") + "\0" * 500 + "\r\n",
    "'Device ESP32' is taken as a title": "Device,ESP32\n\na,b,c\n" + BODY,
    "row names": '"a","b","c"\n' + lines('"{n}",{a},{b},"{y}"'),
    "those are row names": "a b c\n" + lines('"car {n}" {a} {b} {y}'),
    "looks like data, in line 1": "# idle,1.5,2\n" + lines("{y},{a},{b}"),
    "looks like data, in 2 lines (2, 27)": f"a,b,c\n#1.5,2,idle\n{BODY}# 3,4,shake\n",
}


@pytest.mark.parametrize("words", NOTED)
def test_what_is_left_out_gets_a_warning(words, load, caplog):
    data = load(NOTED[words])
    assert (data.x.tolist(), [data.classes[y] for y in data.y]) == (X, LABELS)
    [warning] = warned(caplog)
    assert words in warning


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (BODY + "1.5,2" + "\0" * 99, "line 25: it holds NUL bytes"),
        (BODY + "\0" * 99 + BODY, "line 25: it holds NUL bytes"),
        ("\0" * 99 + BODY, "line 1: it holds NUL bytes"),
        ("a,c\n" + BODY, "line 1, column 3: the row has 2 values"),  # measurements are no row names
    ],
)
def test_a_damaged_line_is_named(content, words, load):
    with pytest.raises(InputError, match=words):
        load(content)


@pytest.mark.parametrize("header", ["bay,a,b,c\n", "#bay,a,b,c\n", ""])
@pytest.mark.parametrize("bays", [["#1", "dock", "dock", "#2"], ["#A1", "#A1", "#B2", "yard"], ["#ff0000", "#001122"]])
def test_a_first_value_may_start_with_a_hash(header, bays, load, caplog):
    data = load(
        "# by a logger\n" + header + lines("{n},{a},{b},{y}", bays * (24 // len(bays))) + "# end\n", label=4, keep=1
    )
    assert (data.x[:, -2:].tolist(), data.columns[0].categories) == (X, tuple(sorted(set(bays))))
    assert data.named == bool(header)
    assert f"comments are passed over in 2 lines (1, {26 + bool(header)})" in caplog.text


def test_a_repeated_header_is_counted(load, caplog):
    assert len(load(("a,b,c\n" + BODY) * 2).x) == 48
    assert "the header stands again in line 26" in caplog.text


def test_single_quotes_hold_a_delimiter_and_an_apostrophe_is_text(load):
    places = ["'yard, north'", "'90s", "dogs'", "'it''s'", "\"a, 'b', c\"", "'6\" pipe'"]
    data = load("a,place,label\n" + lines("{a},{n},{y}", places * 4))
    assert set(data.columns[1].categories) == {"yard, north", "'90s", "dogs'", "it's", "a, 'b', c", '6" pipe'}


def test_a_percent_sign_in_an_arff_value_is_no_comment(load):
    head = ARFF.replace("b numeric", "b {'5 % off','none'} % why")
    data = load(head + lines("{a},{n},{y} % 5", ["'5 % off'", "none", "none"] * 8))
    assert data.columns[1].categories == ("5 % off", "none")


@pytest.mark.parametrize("nan", ["-nan", "-NaN", "+nan", "-nan(ind)", "nan(0x400000)", "-1.#IND00", "1.#QNAN"])
def test_what_printf_makes_of_nan_is_a_missing_value(nan, load):
    data = load(f"{nan},1,idle\n{BODY}2,{nan},idle\n")
    assert (data.x.tolist(), data.dropped_rows) == (X, 2)


@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_an_id_and_a_clock_time_are_no_libsvm_row(delimiter, load):
    data = load(lines("{n},10:{n:02},{a},{b},{y}").replace(",", delimiter), drop=[1, 2])
    assert (data.x.tolist(), data.sparse) == (X, False)


@pytest.mark.parametrize(("row", "column"), [(2**20, 2**14), (3, 2**14), (1, 6)])
def test_a_stray_cell_in_a_worksheet_is_named_and_passed_over(row, column, tmp_path, caplog):
    book = openpyxl.Workbook()
    for cells in [["a", "b", "c"], *([*x, y] for x, y in zip(X, LABELS, strict=True))]:
        book.active.append(cells)
    book.active.cell(row, column, "x")
    book.save(tmp_path / "data.xlsx")
    data = load_data(tmp_path / "data.xlsx")
    assert (data.x.tolist(), data.feature_names) == (X, ["a", "b"])
    assert f"The first is 'x', in row {row}, column {column}" in caplog.text


@pytest.mark.parametrize("content", [BODY, BODY.replace(",", "  "), ARFF + BODY, lines("1 1:{a} 2:{b}")])
def test_too_many_cells_are_refused_before_the_rows_are_split(content, load, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 71)
    for module, name in ((delimited, "filled_rows"), (formats, "filled_rows"), (formats, "parse_rows")):
        monkeypatch.delattr(module, name)
    with pytest.raises(InputError, match="limit of 71 cells"):
        load(gzip.compress(content.encode()))


def test_delimiters_in_quotes_do_not_count_toward_the_limit(load, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 72)
    assert len(load(lines('{a},{b},"{y}, or, so"')).x) == 24


def test_sparse_rows_are_refused_as_soon_as_they_pass_the_limit(load, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 1000)
    monkeypatch.setattr(libsvm, "_BATCH_CHARACTERS", 10)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        load(lines("1 100:{a}") + "a line that is never reached\n")
