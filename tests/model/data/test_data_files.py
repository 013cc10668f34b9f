"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff, savemat
from sklearn.datasets import load_svmlight_file

from svmgen.model.data import formats, load_data, table
from svmgen.spec import InputError

X = np.array([[1.5, -2, 1000.25], [0.125, 3, 20.5], [-7.75, 0, 1234.5], [2.5, 11, 0.5]] * 3) + np.arange(12)[:, None]
Y = [0, 1, 1, 0] * 3
FRAME = pd.DataFrame(X, columns=["größe", "b", "c"]).assign(result=np.array(["no", "yes"])[Y])
CLEAN = FRAME.to_csv(index=False)
HEAD, BODY = CLEAN.split("\n", 1)
LIBSVM = "".join(
    f"{2 * y - 1:+} " + " ".join(f"{i}:{v}" for i, v in enumerate(x, 1) if v) + "\n" for x, y in zip(X, Y, strict=True)
)
ARFF = """% note
@RELATION r
@attribute 'größe x' numeric
@attribute b REAL
@attribute c real
@attribute r {no,'yes'}
@data
"""


def load(tmp_path, content, name="data", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_data(tmp_path / name, **options)


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def grouped(point, comma, separator):
    marks = str.maketrans(".,", point + comma)
    return FRAME.to_csv(index=False, sep=separator, float_format=lambda value: f"{value:,}".translate(marks))


FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": FRAME.to_string(index=False),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "decimal commas without header": FRAME.to_csv(index=False, sep=";", decimal=",", header=False),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": grouped(".", ",", ","),
    "German thousands": grouped(",", ".", ";"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n", 3) + "  \n",
    "title": "Trial 7, exported on Monday\n\n" + CLEAN,
    "padded titles": "Trial 7,,,\nBy:,me,,\n,,,\n" + CLEAN,
    "comments": "# made by a logger\n# " + CLEAN + "# end\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("yes\n", f"yes\n{HEAD}\n", 1),
    "pandas' default names": "0,1,2,3\n" + BODY,
    "Unicode minus": CLEAN.replace("-", "−"),
    "Unicode minus without header": BODY.replace("-", "−"),
    "gzip": gzip.compress(CLEAN.encode()),
    "LIBSVM": LIBSVM,
    "LIBSVM from zero, with comments": "# note\n\n" + re.sub(r"(\d):", lambda index: f"{int(index[1]) - 1}:", LIBSVM),
    "ARFF": ARFF + BODY.replace("yes", "'yes'") + "% end\n",
    "NPZ": saved(lambda file: np.savez(file, X=X, y=Y)),
    "NPZ without names": saved(lambda file: np.savez_compressed(file, X, FRAME.result.to_numpy(str))),
    "NPY": saved(lambda file: np.save(file, np.column_stack([X, Y]))),
    "NPY with names": saved(lambda file: np.save(file, FRAME.assign(result=Y).to_records(index=False))),
    "Parquet": saved(FRAME.to_parquet),
    "Parquet with a clock": saved(FRAME.set_index(pd.date_range("2024-01-01", periods=12)).to_parquet),
    "units under the header": f"{HEAD}\ng,m/s2,°C,\n{BODY}",
    "units in brackets, in joined files": f"{HEAD}\n[g],[-],[V],[-]\n"
    + BODY.replace("yes\n", f"yes\n{HEAD}\n[g],[-],[V],[-]\n", 1),
    "units but none for the label": f"{HEAD}\ng,m/s2,°C\n{BODY}",
    "a last line that was cut off": CLEAN + "20.5,1.",
    "Campbell's TOA5": f'"TOA5","Pump","CR1000","12"\n{HEAD}\nmm,l,bar,\nAvg,Avg,Avg,Smp\n{BODY}',
    "a last name without cells": f"{HEAD},Comment\n" + BODY.replace("yes\n", "yes,door open\n", 1),
    "a column of rare comments": f"{HEAD},note\n" + BODY.replace("\n", ",\n").replace(",\n", ",restart\n", 2),
    "LabVIEW": "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\n"
    + "Samples\t12\t12\t12\t12\t\n***End_of_Header***\n"
    + FRAME.to_csv(sep="\t", decimal=",", index_label="X_Value").replace("result", "result\tComment"),
    "notes beside the table": CLEAN.replace("\n", ",,,\n").replace("yes,,,", "yes,,Mean,1.02", 3) + ",,,,,Sum,7\n",
    "notes beside rows that are not padded": CLEAN.replace("yes\n", "yes,,Mean,1.02\n", 3),
    "units in the cells": FRAME.to_csv(index=False, float_format="%s m/s²"),
    "units without a space": FRAME.to_csv(index=False, float_format="%smV", header=False),
    "units and decimal commas": FRAME.to_csv(index=False, float_format="%s °C", sep=";").replace(".", ","),
    "names in the cells": "".join(f"ax:{a},ay={b},az: {c},label:{y}\n" for (a, b, c), y in zip(X, Y, strict=True)),
    "a serial monitor's stamps": re.sub(r"^(?=.)", "14:02:00.007 -> ", CLEAN, flags=re.M),
    "xlsx": saved(lambda file: FRAME.to_excel(file, index=False)),
    "xlsx with margins, gzipped": gzip.compress(
        saved(lambda file: FRAME.to_excel(file, index=False, startrow=2, startcol=1))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, tmp_path):
    data = load(tmp_path, FORMS[form])
    assert (data.x.tolist(), data.y.tolist(), data.dropped_rows) == (X.tolist(), Y, 0)


@pytest.mark.parametrize("form", ["clean", "Windows-1252", "UTF-16", "BOM and CRLF", "comments", "title", "xlsx"])
def test_names_survive(form, tmp_path):
    assert load(tmp_path, FORMS[form]).feature_names == ["größe", "b", "c"]


def with_line(number, text, content=CLEAN):
    lines = content.split("\n")
    lines[number - 1] = text
    return "\n".join(lines)


BROKEN = {
    "data is empty": " \n\n",
    "holds no rows": HEAD + "\n",
    r"line 4, column 4: the row has 3 values, where the others have 4": with_line(4, "1,2,yes"),
    r"line 5, column 5: the row has 5 values": with_line(5, "1,2,3,4,yes"),
    r"line 1, column 3: the row has 2 values": with_line(1, "1,2", BODY),
    r"line 8, column 2 \('b'\): the value is infinite": "title\n\n" + with_line(6, "1,-Inf,3,no"),
    r"line 6, column 3 \('c'\): the value is infinite": with_line(6, "1,2,1e999,no"),
    r"line 3, column 2 \('b'\): '1O' is not a number": with_line(3, "1,1O,3,no"),
    r"lines 2 to 13, column 4 \('result'\): every label is 'no'": CLEAN.replace("yes", "no"),
    r"line 7, column 4 \('result'\): 'yse' is a third label": with_line(7, "1,2,3,yse"),
    r"line 2, column 1 \('a'\): '1,234' could be 1234 or 1.234": "a;y\n1,234;0\n17;1\n",
    r"line 3, column 3: '2:x' is not index:value": with_line(3, "1 1:1 2:x", LIBSVM),
    r"line 9, column 3: the index in '1:4' is out of order": with_line(9, "1 2:1 1:4", LIBSVM),
    r"line 2, column 2: the value is infinite": with_line(2, "1 2:inf", LIBSVM),
    r"2,000,000,000 columns": with_line(2, "1 2000000000:1", LIBSVM),
    r"line 9, column 5: the row has 5 values": ARFF + with_line(2, "1,2,3,no,4", BODY),
    r"line 9, column 4 \('r'\): 'maybe' is not among the declared": ARFF + with_line(2, "1,2,3,maybe", BODY),
    "damaged or incomplete gzip": gzip.compress(CLEAN.encode())[:-20],
    "is damaged": FORMS["xlsx"][:-50],
    "more than plain arrays": saved(lambda file: np.savez(file, X=X.astype(object), y=Y)),
    "12 rows of features, but its labels are 11 × 1": saved(lambda file: np.savez(file, X=X, y=Y[1:])),
    "is not CSV, TSV": bytes(range(256)),
    "is a MATLAB file": saved(lambda file: savemat(file, {"X": X, "y": Y})),
    "in the .ts format": "# about\n@problemName Taps\n@classLabel true 1 2\n@data\n1.4,-2.5:2\n1.0,-0.3:1\n",
    "is a JSON file": FRAME.to_json(orient="records", lines=True),
    "is a Python pickle": saved(FRAME.to_pickle),
    "is an Arrow or Feather file": saved(FRAME.to_feather),
    "is compressed by bzip2": bz2.compress(CLEAN.encode()),
    "damaged, or holds more": FORMS["Parquet"][:-50],
    "is damaged, or": FORMS["NPY"][:-50],
    "must be a table": saved(lambda file: np.save(file, X.reshape(2, 6, 3))),
    r"line 2, column 2 \('b'\): 'g' is not a number": with_line(2, "1,g,3,no"),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_named_with_its_place(message, tmp_path):
    with pytest.raises(InputError, match=message) as error:
        load(tmp_path, BROKEN[message])
    assert str(error.value).startswith(str(tmp_path / "data"))


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_an_ambiguous_number_follows_the_option(decimal, value, tmp_path):
    assert load(tmp_path, "a;y\n1,234;0\n17;1\n", decimal=decimal).x[0, 0] == value


def test_an_ambiguous_number_follows_the_rest_of_the_file(tmp_path):
    assert load(tmp_path, "a;b;y\n1.234;0,5;0\n17;2;1\n").x[0].tolist() == [1234, 0.5]


def test_limits_stop_the_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 2**20)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("X.npy", bytes(2**21))
    for content in (CLEAN * 10_000, gzip.compress(CLEAN.encode() * 10_000), archive.getvalue()):
        with pytest.raises(InputError, match="limit of 1 MiB"):
            load(tmp_path, content)
    monkeypatch.setattr(table, "MAX_CELLS", 30)
    for content in (CLEAN, LIBSVM):
        with pytest.raises(InputError, match="limit of 30 cells"):
            load(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "rows", "features", "classes"),
    [
        ("breast-cancer-wisconsin.data", 683, 9, 2),
        ("breast-cancer_scale", 683, 9, 2),
        ("heart_scale", 270, 13, 2),
        ("svmguide1", 3089, 4, 2),
        ("svmguide1.t", 4000, 4, 2),
        ("a9a.gz", 32561, 123, 2),
        ("a9a.t.gz", 16281, 123, 2),
        ("cod-rna_zscored.gz", 59535, 8, 2),
        ("Skin_NonSkin.txt.gz", 245057, 3, 2),
        ("letter.csv.gz", 20000, 16, 26),
        ("spambase.csv", 4601, 57, 2),
        ("sonar.csv", 208, 60, 2),
        ("ionosphere.arff", 351, 34, 2),
        ("credit-g.arff", 1000, 61, 2),
        ("segment-challenge.arff", 1500, 19, 7),
        ("segment-test.arff", 810, 19, 7),
    ],
)
def test_public_files_agree_with_their_usual_readers(name, rows, features, classes, public_data):
    path = public_data(name)
    data = load_data(path)
    assert (*data.x.shape, len(data.classes)) == (rows, features, classes)
    assert data.left_out == ("--keep 1",) * name.startswith("breast")
    if name.endswith(".arff"):
        frame = pd.DataFrame(arff.loadarff(path)[0]).map(
            lambda cell: cell.decode() if isinstance(cell, bytes) else cell
        )
    elif re.search(r"\.(csv|data|txt)", name):
        frame = pd.read_csv(path, header=0 if data.named else None, na_values="?").dropna()
    else:
        x, y = load_svmlight_file(path)
        frame = pd.DataFrame(x.toarray()).assign(label=y.astype(int))
    labels = frame.pop(frame.columns[0 if name.startswith("letter") else -1])
    assert np.array(data.classes)[data.y].tolist() == labels.astype(str).tolist()
    frame = pd.get_dummies(frame.iloc[:, len(data.left_out) :], prefix_sep="=")
    assert np.array_equal(data.x, frame[data.feature_names] if name.startswith("credit") else frame)
