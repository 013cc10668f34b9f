"""From a folder of logs to a core that takes raw samples, and all that a user then does with it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.cases import mostly_slow
from support.cores import label
from support.driver import STRICT, run
from support.windows import random_window, write_logs

from svmgen.flow import Search, Settings, choose_design, design_core, explore_designs, generate_core, measure_activity
from svmgen.flow.activity.budget_text import clock_text
from svmgen.flow.wording import si
from svmgen.model.data import Scaling, load_recordings
from svmgen.model.golden import quantise_features
from svmgen.model.golden.front_end import learner_features
from svmgen.model.search.window_table import window_table
from svmgen.model.trained import TrainedModel, recordings_like
from svmgen.spec import Design, InputError

NAMES = "{label}/{group}.csv"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return write_logs(tmp_path_factory.mktemp("my logs"))


@pytest.fixture(scope="module")
def recordings(logs):
    return load_recordings(logs, window=16, names=NAMES)


@pytest.fixture(scope="module")
def designed(recordings, tmp_path_factory, icarus):
    settings = Settings(serial=True, samples=100, rate=50, guard="auto", clock_gate=True)
    return design_core(recordings, tmp_path_factory.mktemp("core"), settings, simulator=icarus, technology="sky130")


def test_the_core_is_fed_raw_samples_and_agrees_with_the_search(designed, program):
    program("yosys")
    assert (designed.passed, designed.proved) == (True, True)
    assert designed.verification.loaded_error == designed.choice.test.loaded_error < 0.05
    assert "hum" in designed.choice.unused_columns
    record = json.loads((designed.folder.path / "report.json").read_text())
    assert [record["choice"]["window"][key] for key in ("samples", "channels")] == [16, 3]
    assert all(name in designed.report.read_text() for name in record["windows"]["names"])


def test_the_rate_is_the_sensor_s(designed):
    draw = designed.budget.draw
    assert draw.power_w == pytest.approx(draw.energy_j * 50 / 16)
    latency = designed.folder.design.interface.timing.latency.training
    assert 50 * latency < draw.clock_hz < 50 * (latency + 10)
    again = measure_activity(designed.folder, technology="sky130", sample_rate=50)
    assert again.budget.draw.energy_j == pytest.approx(draw.energy_j)


def test_the_model_counts_and_predicts_new_logs(designed, logs):
    model, path = TrainedModel.load(designed.folder.path), logs / "shake/p1.csv"
    assert model.quantise(path).tolist() == (pd.read_csv(path) * [1, 1, 4]).to_numpy().tolist()
    assert model.predict(path) == ["shake"] * 25
    assert len(model.predict(pd.read_csv(path)[:47])) == 2
    assert model.predict(pd.read_csv(path)[:15]) == []
    by_name = model.online().partial_fit(path, ["rest"] * 25).weights
    assert (by_name != model.load_values).any()
    with pytest.raises(InputError, match="Each whole window needs one label, and there are 3 for 25"):
        model.online().partial_fit(path, ["rest"] * 3)


def test_new_logs_may_lack_an_unread_channel_and_are_warned_of_another_unit(designed, logs, tmp_path, caplog):
    model, whole = TrainedModel.load(designed.folder.path), pd.read_csv(logs / "shake/p1.csv")
    (tmp_path / "shake").mkdir()
    for name in ("p1", "p2"):
        whole.drop(columns="hum").to_csv(tmp_path / f"shake/{name}.csv", index=False)
    assert model.predict(tmp_path) == ["shake"] * 50
    assert recordings_like(model, tmp_path).windows(16).y.tolist() == [1] * 50
    assert "saturate" not in caplog.text
    model.predict(whole * 1000)
    assert "saturate" in caplog.text
    with pytest.raises(InputError, match=r"name each file after its class, as in 'rest/1\.csv'"):
        recordings_like(model, (tmp_path / "shake/p1.csv").rename(tmp_path / "monday.txt"))


def test_adapt_replays_raw_recordings(designed, tmp_path, svmgen, icarus):
    new = write_logs(tmp_path / "new", samples=40, people=2)
    status, *_ = svmgen("adapt", designed.folder.path, new, "--window", "auto", "--sim", icarus, "-o", tmp_path / "out")
    record = json.loads((tmp_path / "out/adapt.json").read_text())
    assert (status, record["rows"], len(record["groups"])) == (0, 12, 2)


def test_generate_takes_the_window_from_a_model(designed, tmp_path, svmgen, refused):
    design, model = designed.choice.design, designed.folder.path / "model.json"
    sizes = ("--bx", design.bx, "--bf", design.bf, "--bw", design.bw, "--int-bits", design.int_bits, "--classes", 3)
    assert svmgen("generate", "--dim", design.dim, *sizes, "--weights", model, "--bus", "apb", "-o", tmp_path)[0] == 0
    assert TrainedModel.load(tmp_path).design.window == designed.folder.design.window
    assert f"give --dim {design.dim}" in refused("generate", "--dim", 40, *sizes, "--weights", model, "-o", tmp_path)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("bx", [1, 3, 8, 16])
def test_the_chip_s_scaler_gives_just_what_the_search_saw(recordings, bx, frozen):
    table = window_table(recordings, Settings(lanes=4))
    design = Design(dim=table.dim, bx=bx, bf=4, bw=4, classes=3, reset_weights=[1] * 3 * (table.dim + 1))
    if frozen:
        design = replace(design, frozen=True, feature_bits=[1 + index % bx for index in range(table.dim)])
    for scaling in (Scaling("minmax"), Scaling("standard", 1.0)):
        scaler, unread = table.fitted(scaling, table.x), bx - np.array(design.read_bits)
        on_chip = learner_features(table.whole(design, scaler), table.windows.test.x.reshape(-1, 3))
        assert np.array_equal(on_chip >> unread, quantise_features(design, scaler.transform(table.x_test)) >> unread)


def test_no_choice_sees_the_held_out_samples(logs):
    recordings = load_recordings(logs, window="auto", names=NAMES)
    first = window_table(recordings, Settings())
    assert len(first.tried) > 1
    held_out = np.repeat(np.isin(recordings.stretches.group, first.groups_test), recordings.stretches.length)
    spoiled = replace(recordings, counts=np.where(held_out[:, None], 0, recordings.counts))
    assert window_table(spoiled, Settings()).tried == first.tried


def test_auto_keeps_a_window_within_five_seconds(logs):
    tried = window_table(load_recordings(logs, window="auto", names=NAMES), Settings(rate=4)).tried
    assert [each.samples for each in tried] == [8, 16]


def test_a_class_of_one_person_is_trained_and_validated(tmp_path):
    write_logs(tmp_path)
    for person in (1, 2, 3):
        (tmp_path / f"rest/p{person}.csv").unlink()
    choice = choose_design(load_recordings(tmp_path, window=16, names=NAMES), Settings(frozen=True, samples=1000))
    assert (choice.class_errors[0], choice.test.loaded.rows[0]) == (0, 0)


def test_a_frozen_core_keeps_a_class_that_lies_between_two_others():
    """Each against the rest, the middle of three levels has no line to itself."""
    rng, levels = np.random.default_rng(0), np.repeat(np.tile([0, 1, 2], 5), 400)
    log = pd.DataFrame({"level": np.round(10 * levels + rng.normal(0, 20, len(levels))), "label": levels})
    choice = choose_design(load_recordings(log, window=16), Settings(frozen=True, samples=2000))
    assert choice.start.by_softmax
    assert min(choice.test.loaded.recall) > 0.5


def test_a_class_that_the_new_logs_lose_is_a_caveat(logs, tmp_path):
    new = write_logs(tmp_path / "new", people=1)
    (new / "sway/p0.csv").write_bytes((new / "rest/p0.csv").read_bytes())
    choice = choose_design(load_recordings(logs, test=new, window=16, names="{label}/{}"), Settings(frozen=True))
    assert (choice.test.loaded.recall[2], choice.unfit) == (0, None)
    assert "none of the 25 test rows of 'sway'. Record that class" in choice.caveats[0]


def test_the_clock_that_is_stated_is_fast_enough(designed, svmgen):
    given, stated = (designed.folder.path, "--tech", "sky130", "--rate", 50), clock_text(designed.budget)
    status, _, errors = svmgen("energy", *given, "--clock", designed.budget.draw.clock_hz - 1)
    assert (status, f"that rate needs {stated}" in " ".join(errors.split())) == (1, True)
    assert si(1664, "Hz", upward=True) == "1.67 kHz"


def test_options_that_do_not_suit_recordings_are_refused(logs, recordings, designed, refused, tmp_path):
    given = (logs, "--window", 16, "--names", NAMES, "-o", tmp_path)
    assert "leave out --window" in refused("paper", *given)
    assert "takes windows of 16 samples" in refused("adapt", designed.folder.path, logs, "--window", 32)
    with pytest.raises(InputError, match="cannot be none"):
        choose_design(recordings, Settings(scaling="none"))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"rate": 50}, {"frozen": True}, {"kernel": 4, "bus": "axi-lite"}, {"adapt": True}])
def test_explore_takes_recordings(options, recordings, tmp_path, verilator):
    found = explore_designs(recordings, tmp_path, Search(candidates=100, front=1, **options), jobs=1)
    assert (found.passed, found.recommended.verify["proved"]) == (True, True)
    assert found.recommended.test_error < 0.05
    assert {each.design.window.samples for each in found.costed} == {16}


@pytest.mark.parametrize("design", mostly_slow(list(map(random_window, range(12))), 12), ids=label)
def test_the_hand_over_passes_its_testbench(design, tmp_path, icarus, program):
    program("cc")
    generate_core(design, tmp_path)
    run(tmp_path, "iverilog", "-g2005", "-o", "tb", "svm_sgd.v", "svm_sgd_tb.v")
    assert "PASSED" in run(tmp_path, "vvp", "-n", "tb")
    if design.bus:
        run(tmp_path, "cc", *STRICT, "-c", "svm_sgd_driver.c")
    if design.arith != "behavioral":
        assert measure_activity(tmp_path, samples=3).prediction.meop.energy_j > 0
