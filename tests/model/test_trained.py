"""New rows and recordings for a trained model, and the options that it remembers."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from support.recordings import model_of, people

from svmgen.cli.reading import Reading
from svmgen.hdl import generate
from svmgen.model.bounds import MismatchBound
from svmgen.model.data import load_data
from svmgen.model.data.loading import load_recording
from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import MODEL_FILE, TrainedModel, load_for_folder, model_json
from svmgen.sim.regression import _replay
from svmgen.spec import InputError

ROWS = people([6, 6, 6, 6, 6]).assign(note="-", room=np.resize(["east", "west", "west"], 30))
ROWS = ROWS[["who", "a", "note", "b", "room", "state"]]
DATA = load_data(ROWS, group="who", drop="note", positive="calm")
MODEL = model_of(DATA)


def saved(frame, tmp_path, **options):
    frame.to_csv(tmp_path / "rows.csv", index=False, **options)
    return tmp_path / "rows.csv"


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("absent", ["", "who", "state", "who state", "who note", "who note state"])
def test_new_rows_may_lack_the_columns_that_the_core_does_not_use(tmp_path, absent, header):
    path = saved(ROWS.drop(columns=absent.split()), tmp_path, header=header)
    assert MODEL.quantise(path).tolist() == MODEL.quantise(ROWS).tolist()
    if "state" not in absent:
        recording = load_recording(MODEL, path)
        assert (recording.x.tolist(), recording.y.tolist()) == (DATA.x.tolist(), DATA.y.tolist())
        assert (recording.classes, recording.groups) == (("fall", "calm"), None)


def test_unnamed_rows_that_could_lack_either_the_group_or_the_label_are_refused():
    rows = np.array([[group, step % 3, step % 2, step // 2 % 2] for group in range(3) for step in range(8)])
    model = model_of(load_data(rows, group=1, label=4))
    assert model.quantise([[9, 2, 0.5]]).tolist() == model.quantise([[2, 0.5]]).tolist()
    with pytest.raises(InputError, match="not clear which"):
        model.quantise([[2, 1, 0]])


def test_a_recording_keeps_the_models_classes_and_categories_though_it_has_one_of_each():
    chosen = ((ROWS.state == "calm") & (ROWS.room == "west")).to_numpy()
    rows = ROWS[chosen].assign(state="CALM")[["state", "room", "b", "a", "who"]]
    recording = load_recording(MODEL, rows, group="who")
    assert (recording.x.tolist(), set(recording.y)) == (DATA.x[chosen].tolist(), {1})
    assert [recording.group_names[index] for index in recording.groups] == list(rows.who)


def test_column_names_may_differ_in_case_where_that_leaves_no_doubt(caplog):
    recording = load_recording(MODEL, ROWS.rename(columns=str.upper), group="who")
    assert (recording.x.tolist(), recording.y.tolist()) == (DATA.x.tolist(), DATA.y.tolist())
    assert "only in case" in caplog.text
    with pytest.raises(InputError, match="lacks the column 'room'"):
        MODEL.predict(ROWS.rename(columns={"room": "Room", "note": "ROOM"}))
    with pytest.raises(InputError, match="lacks the column 'a'"):
        model_of(load_data(ROWS[["a", "b", "state"]].rename(columns={"b": "A"}))).predict(
            ROWS.rename(columns=str.upper)
        )


def test_a_recording_may_have_a_group_that_the_model_never_saw(tmp_path, caplog):
    model = model_of(data := load_data(ROWS[["state", "a", "b"]]))
    rows = ROWS[["state", "who", "a", "b"]]
    for source, group in ((rows, "who"), (saved(rows, tmp_path, header=False), 2)):
        recording = load_recording(model, source, group=group)
        assert (recording.x.tolist(), recording.y.tolist()) == (data.x.tolist(), data.y.tolist())
        assert recording.groups.tolist() == DATA.groups.tolist()
    assert "no use" not in caplog.text
    assert load_recording(model, rows).label == "state"
    assert "no use for 'who'" in caplog.text


def test_a_pair_has_its_label_last_wherever_the_models_stood():
    model = model_of(data := load_data(ROWS[["state", "a", "b"]], label="state"))
    recording = load_recording(model, pair := (data.x, ROWS.state.to_numpy()))
    assert (recording.x.tolist(), recording.y.tolist()) == (data.x.tolist(), data.y.tolist())
    assert model.predict(pair) == model.predict(ROWS)


def test_a_recording_drops_rows_with_gaps_and_says_so(caplog):
    recording = load_recording(MODEL, ROWS.assign(b=ROWS.b.mask(ROWS.index < 6)), group="who")
    assert (recording.dropped_rows, recording.group_names[0], len(recording.groups)) == (6, "p1", 24)
    assert "6 of 30 rows" in caplog.text
    assert "--drop" not in caplog.text


def test_a_libsvm_recording_is_matched_by_index(tmp_path, caplog):
    (tmp_path / "early").write_text("1 1:0.5 3:2\n2 2:4\n")
    (tmp_path / "later").write_text("2 2:8\n2 1:3\n")
    recording = load_recording(model_of(load_data(tmp_path / "early")), tmp_path / "later")
    assert (recording.x.tolist(), recording.y.tolist()) == ([[0, 8, 0], [3, 0, 0]], [1, 1])
    assert "up to the index 2" in caplog.text
    with pytest.raises(InputError, match="LIBSVM"):
        MODEL.predict(tmp_path / "later")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS.rename(columns={"b": "c"}), {}, "lacks the column 'b'"),
        (ROWS.drop(columns="state"), {}, "needs a column with the labels 'fall', 'calm'"),
        (ROWS.replace("fall", "trip"), {}, "row 2.*'trip' is not among the training labels"),
        (ROWS.assign(guess="calm"), {}, "each of 'state', 'guess' could be the label"),
        (ROWS, {"label": "room"}, "is a feature"),
        (ROWS, {"group": "subject"}, "no column 'subject' for --group"),
        (ROWS, {"group": "state", "label": "state"}, "is the label"),
        (ROWS[["a", "state"]].to_numpy(), {}, "needs the 3 that the core uses and the label"),
    ],
)
def test_a_recording_that_does_not_fit_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        load_recording(MODEL, rows, **options)


def test_a_folder_splits_its_data_again_as_it_was_designed(tmp_path):
    path = saved(ROWS, tmp_path)
    model = model_of(data := Reading(group="who", ordered=True, drop=["note"]).load(path))
    folder = generate(model.design, tmp_path)
    (tmp_path / MODEL_FILE).write_text(model_json(model))
    assert TrainedModel.load(tmp_path).read_options == {"drop": ["note"], "group": "who", "ordered": True}
    again = [reading.load_as_designed(path, folder) for reading in (Reading(), Reading(ordered=True))]
    for each in (*again, load_for_folder(tmp_path, path)):
        assert each.split().x_test.tolist() == data.split().x_test.tolist()
    assert {"--group=who", "--ordered"} < set(shlex.split(_replay(folder, data, [])))


def test_a_folder_from_explore_gives_its_recommended_core(tmp_path):
    with pytest.raises(InputError, match=f"Cannot read {tmp_path / MODEL_FILE}"):
        TrainedModel.load(tmp_path)
    (tmp_path / "recommended").mkdir()
    (tmp_path / "recommended" / MODEL_FILE).write_text(model_json(MODEL))
    assert model_json(TrainedModel.load(tmp_path)) == model_json(MODEL)


def test_damaged_reading_options_are_refused_on_loading(tmp_path):
    (tmp_path / MODEL_FILE).write_text(model_json(replace(MODEL, read_options={"case": "upper"})))
    with pytest.raises(InputError, match="damaged: The case must be fold or keep"):
        TrainedModel.load(tmp_path)


def test_the_weights_of_two_classes_may_be_given_as_a_matrix():
    assert model_json(replace(MODEL, weights=MODEL.weights[None])) == model_json(MODEL)
    core, x = FixedPointSVM(MODEL.design), MODEL.scaler.transform(DATA.x)
    core.weights = MODEL.load_values[None]
    assert core.weights.tolist() == MODEL.load_values.tolist()
    assert MismatchBound(MODEL.weights[None], x).eq9(4, 4) == MismatchBound(MODEL.weights, x).eq9(4, 4)
