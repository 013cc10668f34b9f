"""A stored model keeps its label, classes and categories, whatever the reader would guess of its file today."""

import json

import numpy as np
import pytest

from svmgen.hdl import generate
from svmgen.model.trained import TrainedModel, load_for_folder
from svmgen.sim import verify
from svmgen.spec import Design


def store(folder, classes, columns, label_position, read_options=None):
    """A core, and a model whose class k wins where feature k is largest. Of two classes, feature 1 decides."""
    dim = sum(len(categories or [0]) for _, _, categories in columns)
    design = Design(dim=dim, classes=len(classes), bx=4, bf=4, bw=6, gamma=0.25, lambda_=0.5, int_bits=0)
    generate(design, folder)
    weights = np.eye(len(classes), dim + 1)[1 if len(classes) == 2 else slice(None)] / 2
    weights[..., -1] = -1 / 8
    parameters = json.loads((folder / "design.json").read_text())
    parameters = {key: value for key, value in parameters.get("design", parameters).items() if key != "format"}
    model = {
        "format": "svmgen-model",
        **(parameters | {"version": 1} if len(classes) == 2 else {"version": 2, "design": parameters}),
        "samples": 20,
        "seed": 0,
        "classes": classes,
        "file_columns": len(columns) + 1,
        "label_position": label_position,
        "read_options": read_options or {},
        "columns": [dict(zip(("name", "position", "categories"), column, strict=True)) for column in columns],
        "scaler": {"method": "minmax", "divisor": 2.0, "offset": [0] * dim, "gain": [1] * dim},
        "weights": weights.tolist(),
        "load_values": (32 * weights).astype(int).tolist(),
    }
    (folder / "model.json").write_text(json.dumps(model))


def numbers(*names, first=1):
    return [(name, position, None) for position, name in enumerate(names, start=first)]


# The rows of a file, then the classes, columns and label's position of its model.
STORED = {
    "labels in two cases": (
        "a,b,c,y\n" + "1,0,0,No\n0,1,0,Yes\n0,0,1,yes\n" * 5,
        ["No", "Yes", "yes"],
        numbers(*"abc"),
        4,
    ),
    "categories in two cases": ("a,y\n" + "Red,no\nred,yes\n" * 5, ["no", "yes"], [("a", 1, ["Red", "red"])], 2),
    "quoted labels": ("1,-1,'-1'\n0,1,'1'\n" * 5, ["'-1'", "'1'"], numbers("1", "2"), 3),
    "quoted names and categories": (
        "'a','b'\n" + "'p','n'\n'q','y'\n" * 5,
        ["'n'", "'y'"],
        [("'a'", 1, ["'p'", "'q'"])],
        2,
    ),
    "closing full stops": ("1,-1,no.\n0,1,yes.\n" * 5, ["no.", "yes."], numbers("1", "2"), 3),
    "closing semicolons": ("1,-1,0;\n0,1,1;\n" * 5, ["0;", "1;"], numbers("1", "2"), 3),
    "rows that were comments": (
        "a,b,y\n" + "#1,-1,no\ndock,1,yes\ndock,-1,no\n" * 5,
        ["no", "yes"],
        [("a", 1, ["dock"]), ("b", 2, None)],
        3,
    ),
    "a header that was a row": (
        "size,grade\n" + "l,A\nm,B\ns,C\n" * 5,
        ["A", "B", "C", "grade"],
        [("1", 1, ["l", "m", "s", "size"])],
        2,
    ),
    "a row that was a header": ("1,0,NO\n" + "1,-1,no\n0,1,yes\n" * 5, ["no", "yes"], numbers("1", "0"), 3),
    "another column as the label": (
        "".join(f"{row % 3},{row % 12 / 16},{row % 12}.5\n" for row in range(24)),
        [f"{row}.5" for row in range(12)],
        numbers("1", "2"),
        3,
    ),
}


@pytest.mark.parametrize("case", STORED)
def test_the_file_of_a_stored_model_is_read_as_it_was(case, tmp_path):
    text, *stored = STORED[case]
    store(tmp_path, *stored)
    (tmp_path / "data.csv").write_text(text)
    model, data = TrainedModel.load(tmp_path), load_for_folder(tmp_path, tmp_path / "data.csv")
    assert (data.classes, data.columns, data.label_position) == (model.classes, model.columns, model.label_position)
    assert len(data.split().y_train) > 0
    if case != "another column as the label":
        assert model.predict(tmp_path / "data.csv") == [data.classes[y] for y in data.y]


def test_verify_loads_the_weights_of_a_model_with_labels_in_two_cases(tmp_path, svmgen, icarus):
    text, *stored = STORED["labels in two cases"]
    store(tmp_path, *stored)
    (tmp_path / "data.csv").write_text(text)
    quick = ["--sim", icarus, "--random-cycles", 0, "--json"]
    status, output, errors = svmgen("verify", tmp_path, "--data", tmp_path / "data.csv", *quick)
    assert (status, json.loads(output)["loaded_error"]) == (0, 0)
    assert "Warning" not in errors
    assert verify(tmp_path, tmp_path / "data.csv", simulator=icarus, random_cycles=0).loaded_error == 0


def test_other_data_is_read_by_itself(tmp_path):
    store(tmp_path, *STORED["quoted labels"][1:])
    (tmp_path / "data.csv").write_text("a,b,label\n" + "1,-1,on\n0,1,off\n" * 5)
    assert load_for_folder(tmp_path, tmp_path / "data.csv").classes == ("off", "on")


@pytest.mark.parametrize(("options", "features"), [({}, [0, 7]), ({"case": "keep"}, [0, 0])])
def test_new_rows_follow_the_stored_case(options, features, tmp_path):
    store(tmp_path, ["no", "yes"], [("a", 1, ["blue", "red"])], 2, options)
    assert TrainedModel.load(tmp_path).quantise([["RED"]]).tolist() == [features]


def test_new_rows_with_the_models_numeric_names_have_a_header(tmp_path):
    store(tmp_path, ["no", "yes"], numbers("400", "410"), 3)
    (tmp_path / "new.csv").write_text("410,400\n1,0\n-1,0\n")
    assert TrainedModel.load(tmp_path).predict(tmp_path / "new.csv") == ["yes", "no"]
