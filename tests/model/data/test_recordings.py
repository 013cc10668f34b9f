"""Raw recordings are read as they were saved, and no window crosses a file, a group, a gap or a split."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from svmgen.cli.reading import Reading
from svmgen.model.data import folders, load_data, load_recordings
from svmgen.model.data.counts import find_step
from svmgen.model.data.layout import ReadOptions
from svmgen.model.data.logs import load_raw_samples, load_recordings_like
from svmgen.spec import InputError


def samples(rows=200, seed=0, **more):
    return pd.DataFrame(np.random.default_rng(seed).integers(-500, 500, (rows, 3)), columns=[*"xyz"]).assign(**more)


def halves(rows=200):
    return np.repeat(["rest", "walk"], rows // 2)


def save(root, frames, **how):
    for name, frame in frames.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(root / name, index=False, **how)
    return root


def named(root, *names, rows=200):
    return save(root, {name: samples(rows, seed) for seed, name in enumerate(names)})


def people(root, count=5, **how):
    frames = {f"p{n}.csv": samples(seed=n, label=np.repeat([1, 2], 100)) for n in range(1, count + 1)}
    for frame in frames.values():
        frame.insert(0, "time", 20 * np.arange(200))
    return save(root, frames, **how)


def like(model, source, **options):
    return load_recordings_like(model, model.steps, model.sample_bits, source, **options)


def test_a_folder_gives_its_counts_unchanged_in_natural_order(tmp_path):
    named(tmp_path, "walk/2.csv", "walk/10.csv", "rest/1.csv")
    for name, text in {"README": "1,2", "walk/notes.csv": "On the wrist", "walk/._2.csv": "\0", "a.txt": "1"}.items():
        (tmp_path / name).write_text(text)
    data = load_recordings(tmp_path, window="64", names="{label}/{}.csv")
    assert (data.classes, data.feature_names, data.sample_bits) == (("rest", "walk"), [*"xyz"], 10)
    assert data.file_names == ("rest/1.csv", "walk/2.csv", "walk/10.csv")
    assert (data.file_columns, data.label_position) == (4, 4)
    assert json.loads(json.dumps(data.read_options)) == {"window": 64, "names": "{label}/{}.csv"}
    assert ["'a.txt'" in data.warnings[0], "'walk/notes.csv'" in data.warnings[1]] == [True, True]
    found = data.windows(64)
    assert (found.start.tolist(), found.y.tolist()) == ([0, 64, 128] * 3, [0] * 3 + [1] * 6)
    assert found.x.dtype == np.int16
    assert np.array_equal(found.x[7], samples(seed=1)[64:128])


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{label}_{group}.mat", "12k/drive/OR007@6_3.MAT", {"label": "OR007@6", "group": "3"}),
        ("{label}{}.csv", "Child’s Pose 2.csv", {"label": "Child’s Pose"}),
        ("{label}{}.csv", "Child’s Pose.csv", {"label": "Child’s Pose"}),
        ("{label}{}.csv", "walk (12).csv", {"label": "walk"}),
        ("S{group}R{}.txt", "S02R01.txt", {"group": "02"}),
        ("{group}/{}", "07/left/1_raw.txt", {"group": "07"}),
        ("{}{group}.csv", "subject12.csv", {"group": "12"}),
        ("{}_{label}.csv", "2024_05_walk.csv", {"label": "walk"}),
        ("{label}\\p{group}_{}.csv", "run/p3_left_2.csv", {"label": "run", "group": "3"}),
    ],
)
def test_patterns(tmp_path, pattern, path, fields):
    [found] = folders.find_sources(named(tmp_path, path), pattern, "")
    assert {"label": found.label, "group": found.group} == {"label": None, "group": None} | fields


def test_numbered_copies_of_a_class_get_the_pattern_that_joins_them(tmp_path):
    data = load_recordings(named(tmp_path, "a.csv", "a 2.csv", "b.csv"), window=8, names="{label}.csv")
    assert len(data.classes) == 3
    assert "--names '{label}{}.csv'" in data.warnings[0]


def test_windows_that_are_left_out_are_counted():
    frame = samples(320, label=np.repeat(["a", "b", "idle", "a"], [100, 92, 64, 64]), time=10.0 * np.arange(320))
    frame.loc[20:, "time"] += 10  # within a window
    frame.loc[48:, "time"] += 500  # between two
    frame.loc[130, "y"] = np.nan
    data = load_recordings(frame, window=16, ignore="IDLE")
    assert sorted({*range(0, 320, 16)} - {*data.windows(16).start}) == [16, 96, 128, 192, 208, 224, 240]
    assert data.split(16, 0).sentence() == (
        "There are 9 training windows of 16 samples, and 3 test windows from a long block of each class. Windows left "
        "out: 1 for mixed labels, 2 for gaps, 4 for an ignored label and 1 for spanning training and test samples."
    )


STEPS = np.arange(4000)
RNG = np.random.default_rng(1)
CLOCKS = {
    "rounded": ("n", np.array([float(f"{each:.5g}") for each in STEPS + 98_000])),
    "irregular": ("time", np.cumsum(RNG.choice([1, 2, 3, 18], 4000, p=[0.95, 0.03, 0.018, 0.002]))),
    "jittery": ("time", np.cumsum(RNG.uniform(2, 38, 4000))),
    "64 Hz": ("time", STEPS * 1000 // 64),
    "whole seconds": ("timestamp", 1_700_000_000 + STEPS // 50),
    "wrapping": ("counter", STEPS % 256),
    "dates": ("when", pd.date_range("2024-01-31 23:59:30", periods=4000, freq="20ms").astype(str)),
    "times of day": ("when", pd.date_range("2024-01-31 10:00", periods=4000, freq="20ms").strftime("%H:%M:%S.%f")),
}


@pytest.mark.parametrize(("name", "times"), CLOCKS.values(), ids=CLOCKS)
def test_only_lost_samples_are_a_gap(name, times):
    frame = samples(4000, label=halves(4000))
    frame.insert(0, name, times)
    data = load_recordings(frame.drop(range(1010, 1210)), window=8)
    assert (data.feature_names, np.flatnonzero(data.after_gap).tolist()) == ([*"xyz"], [1010])


@pytest.mark.parametrize(("name", "times"), [("time", 20 * STEPS), ("counter", STEPS)])
def test_a_steady_clock_shows_each_of_many_lost_samples(name, times):
    frame = samples(4000, label=halves(4000), **{name: times}).drop(range(25, 4000, 50))
    assert load_recordings(frame, window=8).after_gap.sum() == 80
    assert load_recordings(frame, window=8, drop=name).after_gap.sum() == 0


@pytest.mark.parametrize("form", ["%d/%m/%Y %X", "%d.%m.%Y %X", "%m/%d/%Y %X"])
def test_gaps_show_on_both_sides_of_midnight_before_the_13th(form):
    times = pd.date_range("2024-01-12 23:58", periods=300, freq="s").strftime(form)
    frame = samples(300, time=times, label=halves(300)).drop([*range(50, 60), *range(200, 210)])
    assert np.flatnonzero(load_recordings(frame, window=8).after_gap).tolist() == [50, 190]


@pytest.mark.parametrize("form", ["{}.5-", "<{}", "0x{:02x}"])
def test_unreadable_readings_are_refused_though_they_have_few_values(form):
    frame = samples(label=halves())
    with pytest.raises(InputError, match=r"column 1 \('x'\) holds .*numbers"):
        load_recordings(frame.assign(x=(frame.x % 40).map(form.format)), window=8)
    flags = load_recordings(frame.assign(x=(frame.x % 3).map(form.format)), window=8)
    assert flags.feature_names == ["y", "z"]


def test_a_minus_after_the_number_is_shown_in_the_refusal():
    frame = samples(label=halves())
    with pytest.raises(InputError, match=r"such as .*\.5-'"):
        load_recordings(frame.assign(x=[f"{x % 20}.5-" if x < 200 else f"9{x % 20}.5" for x in frame.x]), window=8)


COUNTS = np.r_[RNG.normal(0, 300, 3000).round(), 20_000]


@pytest.mark.parametrize(
    ("readings", "step", "bits"),
    [
        ([-2048, 2047], 1, 12),
        ([0, 10, 4090], 1, 13),
        ([0, 0], 1, 2),
        ([0, 1, 65535], 4, 16),
        (70 * COUNTS, 70, 16),
        (np.arange(-128, 128) * 1e-5, 1e-5, 8),
        ([float(f"{each:.6g}") for each in 0.00875 * COUNTS], 0.00875, 16),
        (np.float32(0.000061 * COUNTS), 0.000061, 16),
        ([0.13, 0.57, 2.5, np.nan], 0.01, 9),
        (np.r_[RNG.uniform(-1, 1, 999), 2.047], 0.001, 12),
        (np.r_[RNG.uniform(980, 982, 999), 983.01], 0.0301, 16),
    ],
)
def test_steps(readings, step, bits):
    assert find_step(np.array(readings, float)) == (pytest.approx(step, rel=0.006 if bits == 12 else 1e-9), bits)


def test_test_data_saturates_at_the_bits_of_the_training_data():
    data = load_recordings(samples(label=halves()), test=samples(label=halves(), x=9000)[::-1], window=8)
    split = data.split(8, 0)
    assert (split.held_out, data.sample_bits, len(split.train.y), len(split.test.y)) == ("test", 10, 24, 24)
    assert (split.test.x[..., 0] == 511).all()
    assert "200 reading(s)" in data.warnings[0]


def test_a_wild_value_that_flattens_a_channel_is_named():
    frame = samples(label=halves())
    frame.loc[7, "z"] = 2**31 - 1
    assert "column 3 ('z') lie within 4 counts" in load_recordings(frame, window=8).warnings[0]


def test_a_row_of_totals_does_not_widen_the_counts():
    frame = samples(label=halves())
    data = load_recordings(pd.concat([frame, frame[[*"xyz"]].abs().sum().to_frame().T]), window=8)
    assert (data.steps.tolist(), data.sample_bits, len(data.windows(8).y)) == ([1, 1, 1], 10, 24)
    assert "row 201: the last row has no time or no label" in data.warnings[0]


def places(windows):
    size = windows.x.shape[1]
    return {(file, start + at) for file, start in zip(windows.file, windows.start, strict=True) for at in range(size)}


@pytest.mark.parametrize(
    ("count", "options", "kind"),
    [
        (5, {"names": "p{group}.csv"}, "groups"),
        (5, {}, "files"),
        (1, {}, "blocks"),
        (5, {"ordered": True}, "latest"),
        (5, {"ordered": True, "names": "p{group}.csv"}, "latest"),
    ],
)
def test_no_length_trains_on_a_sample_that_another_tests_on(tmp_path, count, options, kind):
    data = load_recordings(people(tmp_path, count), window="auto", **options)
    for seed in range(3):
        splits = [data.split(length, seed) for length in (4, 8, 16)]
        train, test = (set().union(*(places(split[side]) for split in splits)) for side in (0, 1))
        assert not train & test
        assert len(test) == pytest.approx(40 * count, rel=0.1)
        assert (splits[0].held_out, splits[0].train.groups is None) == (kind, count == 1 or options == {"ordered": 1})
        assert kind != "latest" or min(test) == (4, 0)
        again = like(data, tmp_path).split(16, seed)
        assert all(map(np.array_equal, (*again.train, *again.test), (*splits[2].train, *splits[2].test)))


def test_windows_start_afresh_with_each_group():
    frame = samples(60, who=np.repeat(["ann", "bob", "ann"], 20), label=np.repeat([1, 2, 2], 20))
    found = load_recordings(frame, window=8, group="who").windows(8)
    assert (found.start.tolist(), found.groups.tolist()) == ([0, 8, 20, 28, 40, 48], [0, 0, 1, 1, 0, 0])


def test_a_class_of_one_group_trains(tmp_path):
    named(tmp_path, "ok_0.csv", *(f"{label}_{load}.csv" for label in ("ball", "race") for load in range(4)))
    data = load_recordings(tmp_path, window=16, names="{label}_{group}.csv")
    assert data.warnings[0].endswith("never tested. To leave it out, give --ignore ok.")
    assert {tuple(np.unique(data.split(16, seed).test.groups)) for seed in range(20)} == {(1,), (2,), (3,)}


def test_auto_leaves_each_class_enough_windows(tmp_path):
    data = load_recordings(named(tmp_path, "a.csv", "b.csv", rows=800), window="auto", names="{label}.csv")
    assert data.lengths() == [8, 16, 32]
    with pytest.raises(InputError, match="has 12 windows of 8 samples with the class 'rest'"):
        load_recordings(samples(label=halves()), window="auto").lengths()


@pytest.mark.parametrize("first", [True, False])
def test_an_unnamed_label_may_rise_or_be_constant(tmp_path, first):
    for labels in (np.repeat([1, 2, 3, 4], 50), 1):
        frames = {"a.csv": samples(label=labels), "b.csv": samples(seed=1, label=2)}
        order = ["label", *"xyz"] if first else [*"xyz", "label"]
        data = load_recordings(save(tmp_path, frames, header=False, columns=order), window=8)
        assert (data.label_position, len(data.columns)) == (1 if first else 4, 3)


def test_a_label_in_both_path_and_column_is_no_channel(tmp_path):
    frames = {"a.csv": samples(label=1), "b.csv": samples(label=2)}
    assert load_recordings(save(tmp_path, frames), window=8, names="{label}.csv").feature_names == [*"xyz"]
    data = load_recordings(save(tmp_path, frames, header=False), window=8, names="{label}.csv")
    assert data.warnings[0].endswith("give --drop 4.")


def test_columns_go_by_name_and_remarks_are_made_once(tmp_path):
    for name, order in {"a": "xyz", "b": "zxy", "c": "xyz"}.items():
        (tmp_path / f"{name}.txt").write_text("Board 1\n\n" + samples()[[*order]].to_csv(sep="\t", index=False))
    data = load_recordings(tmp_path, window=8, names="{label}.txt")
    assert np.array_equal(data.counts, np.tile(samples(), (3, 1)))
    [remark] = data.warnings
    assert remark.endswith("is taken as a title. The same goes for 2 more file(s).")


@pytest.mark.parametrize("units", ["-,-,-,-", "--,--,--,", "–,mg,mg,–"])
def test_a_row_of_units_is_no_sample_even_if_it_has_only_dashes(tmp_path, units):
    header, *rows = samples(label=halves()).to_csv(index=False).splitlines()
    (tmp_path / "log.csv").write_text("\n".join([header, units, *rows]), encoding="utf-8")
    found = load_recordings(tmp_path / "log.csv", window=4)
    assert (found.counts.tolist(), found.missing.any()) == (samples().to_numpy().tolist(), False)


def test_a_single_channel_may_have_a_title(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("Board 1\n\n\n" + samples()[["x"]].to_csv(index=False))
    data = load_recordings(tmp_path, window=8, names="{label}.txt")
    assert (data.feature_names, data.counts[:200, 0].tolist()) == (["x"], samples().x.tolist())


def test_a_header_that_was_cut_off_keeps_the_first_sample(tmp_path):
    rows = "".join(f"{10 * at},{x},{y},{z},,,0x03,\r\n" for at, (x, y, z) in enumerate(samples().to_numpy()))
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_bytes(f"#Format 1.0\ntime[ms],x,y,z,temp[°C],hum[{rows}".encode("latin-1"))
    data = load_recordings(tmp_path, window=8, names="{label}.csv")
    assert data.feature_names == [*"xyz"]
    assert np.array_equal(data.counts[:200], samples())


@pytest.mark.parametrize(
    ("variables", "channels"),
    [
        (lambda n, x: {f"X{n}_DE": x[:, :1], f"X{n}_FE": x[:, 1], f"X{n}RPM": 1797}, ["DE", "FE"]),
        (lambda n, x: {f"run{n}": x[:, :2].T}, ["run1 1", "run1 2"]),
        (lambda n, x: {f"log{n}": {"a": x[:, 0], "b": x[:, 1], "unit": "g"}}, ["a", "b"]),
    ],
)
def test_matlab_variables_may_be_named_for_their_file(tmp_path, variables, channels):
    for number in (1, 2):
        savemat(tmp_path / f"{number}.mat", variables(number, samples(seed=number).to_numpy() / 4))
    data = load_recordings(tmp_path, window=8, names="{label}.mat")
    assert (data.feature_names, data.steps.tolist()) == (channels, [0.25, 0.25])
    assert np.array_equal(data.counts[200:], samples(seed=2)[["x", "y"]])
    (tmp_path / "2.mat").write_bytes((tmp_path / "2.mat").read_bytes()[:300])
    with pytest.raises(InputError, match=r"2\.mat is damaged"):
        load_recordings(tmp_path, window=8, names="{label}.mat")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"c.csv": samples(w=1)}, {}, r"c\.csv has 4 columns \(with 'w'\), and .*a\.csv has 3"),
        ({"c.csv": samples().rename(columns={"z": "w"})}, {}, r"c\.csv has 3 columns \(with 'w'\), .* \(with 'z'\)"),
        ({"c.csv": samples(30)}, {"window": 32}, r"c\.csv has 30 samples, which is fewer than a window of 32"),
        ({}, {"window": 256}, r"a\.csv has 200 samples"),
        ({}, {"names": "{label}.txt"}, r"matches no file of .*, whose first is 'a\.csv'"),
        ({}, {"names": "{class}.csv"}, "--names takes {label} and {group}"),
        ({}, {"names": None}, r"a\.csv: no column looks like a label.* --names"),
        ({}, {"label": "x"}, "from the path, and --label from a column"),
        ({}, {"ignore": ["c"]}, "--ignore 'c' is not among the labels 'a', 'b'"),
        ({}, {"ignore": ["a"]}, r"has 1 class \('b'\)"),
        ({}, {"window": 50}, "such as 32 or 64"),
        ({}, {"window": "2s"}, "a number of samples"),
        ({}, {"group": "x"}, "the group never lasts"),
    ],
)
def test_refusals(tmp_path, files, options, message):
    save(named(tmp_path, "a.csv", "b.csv"), files)
    with pytest.raises(InputError, match=message):
        load_recordings(tmp_path, **{"window": 8, "names": "{label}.csv"} | options)


def test_one_short_file_among_many_is_passed_over(tmp_path):
    save(people(tmp_path), {"p0.csv": samples(3, label=1, time=[0, 20, 40])})
    data = load_recordings(tmp_path, window=16)
    assert data.warnings[0].endswith("p0.csv has 3 samples, which is fewer than a window of 16, so it is passed over.")
    assert (data.feature_names, len(data.windows(16).y)) == ([*"xyz"], 55)


def test_test_data_shares_no_file_or_group(tmp_path):
    own, other = people(tmp_path / "own"), people(tmp_path / "other", 1)
    with pytest.raises(InputError, match=r"p1\.csv is in both"):
        load_recordings(own, test=own / "p1.csv", window=8)
    with pytest.raises(InputError, match="both have the group '1'"):
        load_recordings(own, test=other, window=8, names="p{group}.csv")


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_FOLDER_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(folders, limit, 4)
    with pytest.raises(InputError, match="more than the limit"):
        load_recordings(people(tmp_path), window=8)


def test_new_recordings_take_the_models_classes_and_counts(tmp_path):
    model = load_recordings(people(tmp_path / "own"), window=8, names="p{group}.csv", positive=1)
    new = save(tmp_path, {"new.csv": samples(label=1, x=-9000)[["z", "label", "y", "x"]]}) / "new.csv"
    found = like(model, new).windows(8)
    assert (found.y.tolist(), found.groups) == ([1] * 25, None)
    assert np.array_equal(found.x.reshape(-1, 3), samples(x=-512))
    with pytest.raises(InputError, match="'7' is not among the training labels '2', '1': leave it out with --ignore"):
        like(model, samples(label=7))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [["time", *"xyz", "label"], ["time", *"xyz"], [*"xyz", "label"], [*"xyz"]])
def test_raw_samples_need_only_the_channels(tmp_path, header, columns):
    model = load_recordings(people(tmp_path / "own", header=header), window=8)
    frame = samples(time=np.arange(200), label=2)[columns]
    path = save(tmp_path, {"any.txt": frame}, header=header) / "any.txt"
    for rows in (path, frame.to_numpy()):
        assert np.array_equal([*load_raw_samples(model, rows, None).values()], [samples()])
    if "label" in columns:
        assert np.array_equal(like(model, path).counts, samples())
    assert [len(each) for each in load_raw_samples(model, tmp_path / "own", None).values()] == [200] * 5


def test_raw_samples_may_lack_no_value():
    model, frame = load_recordings(samples(label=halves()), window=8), samples()
    frame.loc[4, "y"] = np.nan
    with pytest.raises(InputError, match=r"row 5, column 2 \('y'\): the value is missing"):
        load_raw_samples(model, frame, None)


def test_raw_samples_without_a_window_are_told_of_it(tmp_path, caplog):
    savemat(tmp_path / "a.mat", {"x": np.arange(9.0)})
    save(tmp_path, {"log.csv": samples(), "one.csv": samples()[["x"]], "class.csv": samples(label="walk")})
    for name in ("", "a.mat", "log.csv", "one.csv", "class.csv"):
        with pytest.raises(InputError, match="--window"):
            load_data(tmp_path / name)
    assert "--window" in load_data(samples(400).cumsum().assign(label=halves(400))).warnings[-1]
    caplog.set_level("INFO")
    for ordered in (False, True):
        load_data(samples(label=halves()).iloc[np.arange(1000) // 5], ordered=ordered)
        assert "--window" in caplog.messages[-1]


def test_options_of_the_command_line(tmp_path):
    reading = Reading(window="16", names="p{group}.csv")
    assert reading.load(people(tmp_path)).group_names == tuple("12345")
    assert ReadOptions(window="16", ignore=0).given == {"window": 16, "ignore": ["0"]}
    for change, message in [
        ({"window": None}, "--names is for raw samples, so it needs --window"),
        ({"window": None, "names": None, "ignore": ["1"]}, "--ignore is for raw samples"),
        ({"shuffle": True}, "--shuffle .* cannot go with --window"),
        ({"scale": "none"}, "--scale is for a table"),
    ]:
        with pytest.raises(InputError, match=message):
            replace(reading, **change).load(tmp_path)
