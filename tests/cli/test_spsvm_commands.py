"""spsvm-train and spsvm-predict, against LIBSVM's own programs."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_classification

from svmgen.cli.spsvm import predict_main, train_main
from svmgen.model.spsvm import libsvm_files
from svmgen.spec import InputError

MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 7 -3
nr_sv 1 1
SV
1 1:1 3:0.5
-1 2:1
"""
ROWS = "7 1:1\n-3 2:1\n7 1:0.5 3:1\n-3 2:2 3:0.25\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my folder").mkdir()
    monkeypatch.chdir(tmp_path / "my folder")


@pytest.fixture
def run(capsys, program):
    """Run one of ours or one of LIBSVM's, and return what it printed."""

    def call(line, status=0):
        name, *arguments = line.split()
        if name.startswith("svm-"):
            return subprocess.check_output([program(name), *arguments], text=True)
        capsys.readouterr()
        found = {"spsvm-train": train_main, "spsvm-predict": predict_main}[name](arguments)
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return call


def write_rows(labels):
    x, y = make_classification(400, 7, n_informative=5, n_classes=len(labels), class_sep=1.5, random_state=0)
    x[np.abs(x) < 0.5] = 0
    x[5::50] = 0  # rows that are only a label
    y = np.array(labels)[y]
    dump_svmlight_file(x[:250, :6] / 2, y[:250], "train", zero_based=False)
    dump_svmlight_file(x[250:] / 2, y[250:], "test", zero_based=False)  # with a feature that training never saw


def header(path):
    return dict(line.partition(" ")[::2] for line in Path(path).read_text().partition("\nSV\n")[0].splitlines())


@pytest.mark.parametrize("trainer", ["spsvm-train", "svm-train"])
@pytest.mark.parametrize("labels", [(-1, 1), (30, -2, 7, 0)], ids=str)
@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-c 8 -g 0.3", "-t 3 -g 0.05 -r -0.5"])
def test_both_predictors_agree_on_a_model(trainer, labels, kernel, run):
    write_rows(labels)
    run(f"{trainer} -s 0 -b 1 -q -h 0 -m 40 -e 0.001 {kernel} train")
    theirs, ours = (run(f"{name}-predict test train.model {name}") for name in ("svm", "spsvm"))
    assert Path("spsvm").read_text() == Path("svm").read_text()
    assert ours == theirs.splitlines(keepends=True)[-1]
    assert float(re.match(r"Accuracy = (.*)%", ours)[1]) > 100 / len(labels) + 20

    assert len({run(f"{name}-predict -b 1 test train.model {name}") for name in ("svm", "spsvm")}) == 1
    assert len({Path(name).read_text().partition("\n")[0] for name in ("svm", "spsvm")}) == 1
    np.testing.assert_allclose(*(np.loadtxt(name, skiprows=1) for name in ("svm", "spsvm")), atol=2e-6)


@pytest.mark.parametrize("labels", [(-1, 1), (1, -1), (0, 1), (1, 0), (30, -2, 7, 0)], ids=str)
def test_the_defaults_and_the_order_of_labels_are_libsvms(labels, run):
    write_rows(labels)
    run("svm-train -t 1 train theirs")
    assert run("spsvm-train -t 1 train ours") == f"Total nSV = {header('ours')['total_sv']}\n"
    theirs, ours = header("theirs"), header("ours")
    assert list(ours) == list(theirs)
    assert float(ours["gamma"]) == pytest.approx(float(theirs["gamma"]))
    same = ("svm_type", "kernel_type", "degree", "coef0", "nr_class", "label")
    assert [ours[key] for key in same] == [theirs[key] for key in same]


def test_a_class_weight_multiplies_c(run):
    write_rows((-1, 1))
    run("spsvm-train -c 6 -w1 0.5 train a")
    assert "No row has the label 5" in run("spsvm-train -w+1 3 -w-1 2 -w-1 3 -w5 1 train b")
    run("spsvm-train -c 6 train c")
    assert Path("a").read_text() == Path("b").read_text() != Path("c").read_text()


def test_cross_validation_holds_rows_out_and_saves_nothing(run):
    rng = np.random.default_rng(0)
    dump_svmlight_file(rng.normal(size=(200, 10)), rng.integers(2, size=200), "noise", zero_based=False)
    printed = run("spsvm-train -q -c 1000 -v 5 noise")
    assert 35 < float(re.fullmatch(r"Cross Validation Accuracy = (.*)%\n", printed)[1]) < 65
    assert [path.name for path in Path().iterdir()] == ["noise"]


def test_libsvms_grid_search_drives_it(run, program):
    write_rows((-1, 1))
    shutil.copy(program("svm-grid"), "grid.py")
    options = ["-log2c", "-9,3,12", "-log2g", "-1,-1,1", "-gnuplot", "null", "-svmtrain", program("spsvm-train")]
    printed = subprocess.check_output([program("python"), "grid.py", *options, "train"], text=True)
    c, gamma, accuracy = printed.splitlines()[-1].split()
    assert (c, gamma) == ("8.0", "0.5")
    assert f"= {accuracy.removesuffix('.0')}%" in run("spsvm-train -c 8 -g 0.5 -v 5 train")


@pytest.mark.parametrize("trainer", ["spsvm-train", "svm-train"])
@pytest.mark.parametrize("rows", ["4 1:1\n4 2:1\n", "4\n5\n5\n", "1 0:1\n2 0:-1 2000000:1\n"])
def test_files_at_the_edge_work_both_ways(trainer, rows, run):
    Path("rows").write_text(rows)
    run(f"{trainer} rows")
    assert run("spsvm-predict rows rows.model ours").startswith(run("svm-predict rows rows.model theirs"))
    assert Path("ours").read_text() == Path("theirs").read_text()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: ("\ufeff" + text.replace("\n", " \r\n") + "\r\n").encode(),
        lambda text: ("# mine\n" + text.replace(" ", "\t").rstrip()).encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them_give_the_same(resave, run):
    Path("rows").write_text(ROWS)
    Path("saved").write_bytes(resave(ROWS))
    run("spsvm-train rows")
    run("spsvm-train saved")
    assert Path("saved.model").read_text() == Path("rows.model").read_text()
    Path("model").write_bytes(resave(MODEL))
    assert run("spsvm-predict saved model out") == "Accuracy = 100% (4/4) (classification)\n"


def test_a_long_file_is_read_whole_and_a_late_fault_has_its_line(run, monkeypatch):
    monkeypatch.setattr("svmgen.model.data.libsvm._BATCH_CHARACTERS", 10)
    Path("rows").write_text(ROWS)
    assert libsvm_files.read_data(Path("rows")).x.toarray()[:, 3].tolist() == [0, 0, 1, 0.25]
    Path("rows").write_text(ROWS * 9 + "\n7 1:")
    assert "rows, line 38, column 2" in run("spsvm-train rows", status=2)


@pytest.mark.parametrize("row", ["3", "+1e0 0:0\t7:-.5E-3", "1 qid:3 2:1", "1 qid:3", "1 007:1. +9:1_0"])
def test_unusual_rows_are_read_as_scikit_learn_reads_them(row):
    Path("rows").write_text(f"{row}\n\n{ROWS}{row}")
    (x, labels, lines), (theirs, y) = libsvm_files.read_data(Path("rows")), load_svmlight_file("rows", zero_based=True)
    assert (x.toarray().tolist(), x.indices.tolist()) == (theirs.toarray().tolist(), theirs.indices.tolist())
    assert (labels.tolist(), lines.tolist()) == (y.tolist(), [1, 3, 4, 5, 6, 7])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2:1 2:1", "column 3: the index in '2:1' is out of order"),
        ("1 qid:3 2:1 1:1", "column 4: the index in '1:1' is out of order"),
        ("1 -1:1", "column 2: the index in '-1:1' is out of order or range"),
        ("1 2147483648:1", "column 2: the index in '2147483648:1' is out of order or range"),
        ("1 1:1e", "column 2: '1:1e' is not index:value"),
        ("1 1.0:1", "column 2: '1.0:1' is not index:value"),
        ("1 1:2:3 4", "column 2: '1:2:3' is not index:value"),
        ("1 1:1e999", "a value is infinite"),
        ("- 1:1", "column 1: '-' is not a numeric label"),
    ],
)
def test_a_faulty_row_is_named(row, message):
    Path("rows").write_text(f"{ROWS}{row}\n{ROWS}")
    with pytest.raises(InputError, match=f"line 5.*{message}"):
        libsvm_files.read_data(Path("rows"))


def test_a_small_job_imports_no_large_library():
    write_rows((-1, 1))
    script = """
import sys
from svmgen.cli.spsvm import predict_main, train_main
print(train_main(["-q", "train"]), predict_main(["-q", "test", "train.model", "out"]))
print(sorted({"numba", "pandas", "sklearn", "scipy.special"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 0\n[]\n"


@pytest.mark.slow
def test_a_first_run_says_that_it_compiles_and_needs_no_compiler_or_sound_cache(program):
    dump_svmlight_file(*make_classification(1000, random_state=0), "rows", zero_based=False)
    command, settings = [program("spsvm-train"), "rows"], {"NUMBA_CACHE_DIR": str(Path("cache").resolve()), "PATH": ""}

    def train():
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True)
        return done.stderr.count("Compiling"), Path("rows.model").read_text()

    first, second = train(), train()
    for entry in Path("cache").rglob("*.nbc"):
        entry.write_bytes(entry.read_bytes()[:-100])
    assert [first, second, train()] == [(1, first[1]), (0, first[1]), (1, first[1])]


@pytest.mark.parametrize("width", [2, 3])  # with index 0, the second has as many columns as the model uses
def test_rows_may_lack_the_last_features_of_the_model(width):
    rows = np.random.default_rng(0).normal(size=(60, 4)).round(2)

    def write(name, x):
        cells = (" ".join(f"{index}:{value}" for index, value in enumerate(row, 1)) for row in x)
        Path(name).write_text("".join(f"{int(row[0] > row[1])} {each}\n" for row, each in zip(x, cells, strict=True)))

    write("whole", rows)
    write("short", rows[:, :width])
    write("padded", rows * (np.arange(4) < width))
    assert train_main(["-q", "whole", "four.model"]) == 0
    assert [predict_main(["-q", name, "four.model", f"{name}.out"]) for name in ("short", "padded")] == [0, 0]
    assert Path("short.out").read_text() == Path("padded.out").read_text()


def test_indices_from_zero_against_a_model_from_one_get_a_warning(run):
    Path("model").write_text(MODEL)
    Path("rows").write_text("7 0:1\n")
    assert "count from 0" in run("spsvm-predict -q rows model /dev/null")


@pytest.mark.parametrize(("rows", "warned"), [("1 1:1 2:2\n", True), ("1 1:1\n" * 20, True), ("1 1:1\n", False)])
def test_indices_from_one_against_a_model_from_zero_get_a_warning(rows, warned, run):
    Path("train").write_text("1 0:1 1:2\n0 0:3 1:1\n")
    Path("rows").write_text(rows)
    run("spsvm-train -q train model")
    assert ("count from 0" in run("spsvm-predict -q rows model /dev/null")) == warned


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("c_svc", "nu_svr", "line 1: only c_svc is supported, and this model is 'nu_svr'"),
        ("rbf", "precomputed", "line 2: the kernel must be"),
        ("gamma 0.5\n", "", "line 8: the header ends without gamma"),
        ("0.5\nnr", "0,5\nnr", "line 3: each value here must be a finite number, and '0,5' is not"),
        ("rho 0.25", "rho 1 2", "line 6: it has 2 values, and needs 1"),
        ("rho 0.25", "rho 1\nrho 2", "line 7: 'rho' stands twice"),
        ("rho 0.25", "rho 1\nprobA 2", "line 10: the header ends without probB"),
        ("nr_class 2", "nr_class 2000000000", "line 7: it has 2 values"),
        ("7 -3", "7 7", "line 7: a label stands twice"),
        ("7 -3", "7 1.5", "line 7: label takes whole numbers"),
        ("nr_sv 1 1", "nr_sv 1 2", "line 8: these add up to 3"),
        ("SV\n", "", "line 9: '1' starts no line"),
        ("-1 2:1\n", "", "line 10: the file ends after 1 of its 2 vectors"),
        ("-1 2:1\n", "-1 2:1\n1 1:1\n", "line 12: there are more vectors"),
        ("-1 2:1", "2:1", "line 11: each coefficient here must be a finite number, and '2:1' is not"),
        ("-1 2:1", "-1 1 2:1", "line 11, column 2: '1' is not index:value"),
        ("-1 2:1", "-1 2:nan", "line 11: a value is infinite or not a number"),
        (MODEL, "", "line 1: the file ends before"),
    ],
)
def test_a_damaged_model_gets_its_line(old, new, words, run):
    Path("rows").write_text(ROWS)
    Path("model").write_text(MODEL.replace(old, new))
    Path("out").write_text("mine")
    assert f"Error: model, {words}" in run("spsvm-predict rows model out", status=2)
    assert Path("out").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "extra", "words"),
    [
        ("spsvm-train -s 3 rows", "", "-s 3 is epsilon-SVR"),
        ("spsvm-train -t 4 rows", "", "precomputed"),
        ("spsvm-train -c 0 rows", "", "-c must be"),
        ("spsvm-train -g nan rows", "", "-g must be"),
        ("spsvm-train -wx 2 rows", "", "as in -w1 5"),
        ("spsvm-train -v 1 rows", "", "-v"),
        ("spsvm-train rows rows", "", "is an input"),
        ("spsvm-train rows no/model", "", "folder does not exist"),
        ("spsvm-train absent", "", "Cannot read absent"),
        ("spsvm-train rows", "\n0.5 1:1", "line 6: a label must be a whole number"),
        ("spsvm-train rows", "7 2:1 1:1", "line 5, column 3"),
        ("spsvm-train rows", "7 1:inf", "line 5: a value is infinite"),
        ("spsvm-train rows", "1,2,3", "line 5, column 1"),
        ("spsvm-predict -b 1 rows model out", "", "train it with -b 1"),
        ("spsvm-predict rows model model", "", "is an input"),
        ("spsvm-predict model rows out", "", "rows, line 1"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(line, extra, words, run):
    files = {"rows": ROWS + extra, "model": MODEL}
    for name, text in files.items():
        Path(name).write_text(text)
    [message] = run(line, status=2).splitlines()
    assert words in message
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


@pytest.mark.parametrize("command", ["spsvm-train", "spsvm-predict"])
def test_a_call_with_no_arguments_fails(command, run):
    assert "Missing argument" in run(command, status=2)


def test_an_empty_file_gets_only_its_own_message(run, caplog):
    Path("empty").touch()
    assert run("spsvm-train empty", status=2) == "Error: empty holds no rows of data.\n"
    assert not caplog.text
