"""No clock, copy or neighbour makes the test error look better than that on new rows."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from svmgen.flow import Settings
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.trained import TrainedModel, load_for_folder
from svmgen.spec import InputError

ROWS = 200
RNG = np.random.default_rng(0)
STEPS = np.arange(ROWS)
STATE = np.repeat(["ok", "worn"], ROWS // 2)
PLAIN = pd.DataFrame({"a": RNG.normal(size=ROWS) + 2 * (STATE == "worn"), "b": RNG.normal(size=ROWS), "state": STATE})


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("c", 1000 + 10 * STEPS + RNG.integers(5, size=ROWS), "rises"),
        ("t", STEPS * 0.02, "rises"),
        ("t", 1_700_000_000 + STEPS // 10, "rises"),
        ("t", STEPS % 70 + STEPS // 70 * 0.5, "rises"),
        ("rx", 1_700_000_000 + STEPS + RNG.integers(-3, 4, ROWS), "rises"),
        ("ts", RNG.permutation(ROWS), "row's number"),
        ("Trial No.", RNG.integers(9, size=ROWS), "like an id"),
        ("code", 1 * (STATE == "ok"), "copy of the label"),
        ("name", np.where(STATE == "ok", "good", "bad"), "copy of the label"),
        ("battery", 4.2 - STEPS / 1000, "falls"),
        ("Time (ms)", RNG.permutation(ROWS), "like a clock"),
        ("timestamp", RNG.permutation(ROWS) + 0.5, "like a clock"),
        ("sampleID", RNG.permutation(ROWS), "like an id"),
        ("subject", RNG.integers(9, size=ROWS), "--group"),
        ("index", RNG.permutation(ROWS), "row's number"),
        ("file", [f"log{n}.csv" for n in RNG.permutation(ROWS)], "another text in each row"),
        ("when", pd.date_range("2024-01-01", periods=ROWS, freq="s", tz="CET"), "dates or times"),
        ("when", np.resize(["03 Jan 2024", "Feb 4, 2024", "1/3/24"], ROWS), "dates or times"),
        ("when", [f"Mon Jan 1 10:{n // 60:02}:{n % 60:02} 2024" for n in STEPS], "dates or times"),
    ],
)
def test_an_id_or_a_clock_is_left_out_and_named_unless_it_is_kept(name, values, reason):
    frame = pd.concat([pd.DataFrame({name: values}), PLAIN], axis=1)
    data = load_data(frame)
    [warning] = data.warnings
    assert (data.feature_names, data.label) == (["a", "b"], "state")
    assert all(words in warning for words in (f"({name!r})", reason, "left out", "--keep"))
    assert [column.name for column in load_data(frame, keep=name).columns] == [name, "a", "b"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("uv_index", RNG.permutation(ROWS)),
        ("Id", RNG.normal(size=ROWS)),
        ("rise_time", RNG.normal(size=ROWS)),
        ("counts", RNG.integers(2**20, size=ROWS)),
        ("level", RNG.integers(3, size=ROWS) + 5 * (STATE == "ok")),
        ("hour", STEPS % 8),
        ("spike", [0] * 198 + [1, 2]),
    ],
)
def test_a_reading_that_only_resembles_one_stays(name, values):
    assert load_data(pd.concat([pd.DataFrame({name: values}), PLAIN], axis=1)).feature_names == [name, "a", "b"]


def test_a_clock_alone_is_refused_but_the_one_feature_of_an_array_is_meant():
    with pytest.raises(InputError, match="no column left to be a feature"):
        load_data(pd.DataFrame({"ms": STEPS, "state": STATE}))
    assert load_data((STEPS[:, None], STATE)).dim == 1


def test_a_category_that_decides_the_label_stays_with_a_warning():
    data = load_data(PLAIN.assign(kind=[f"kind_{'cadb'[n // 50]}" for n in STEPS]), label="state")
    assert (data.dim, "decides the label by itself" in data.warnings[0]) == (6, True)


def test_a_core_from_a_log_with_a_clock_works_on_the_next_day(tmp_path, svmgen, icarus):
    PLAIN.set_index(pd.Index(1000 + 10 * STEPS, name="ms")).to_csv(tmp_path / "log.csv")
    status, output, _ = svmgen(
        "design", tmp_path / "log.csv", "-o", tmp_path / "core", "--frozen", "--sim", icarus, "--json"
    )
    assert (status, json.loads(output)["data"]["features"]) == (0, ["a", "b"])
    assert any("--keep ms" in each for each in json.loads(output)["caveats"])
    PLAIN[::-1].set_index(pd.Index(1000 + 10 * STEPS, name="ms")).to_csv(tmp_path / "next.csv")
    assert np.mean(TrainedModel.load(tmp_path / "core").predict(tmp_path / "next.csv") == STATE[::-1]) > 0.75


def sides(data, seed):
    """The rows on the two sides of the test split, and of each fold."""
    split, evaluator = unscaled_split(data, seed), Evaluator(data, Settings(seed=seed))
    folds = evaluator.folds()
    assert folds.count == 5
    inner = [(evaluator.x[fit], evaluator.x[held]) for fit, held in zip(folds.fitting, folds.validation, strict=True)]
    return [(split.x_train, split.x_test), *inner]


def shared_rows(one, other):
    return set(map(tuple, one)) & set(map(tuple, other))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "rows",
    [np.tile(STEPS, 5), np.repeat(STEPS, 5), RNG.integers(ROWS, size=900), [*range(100), *np.tile(range(100, 120), 5)]],
    ids=["file repeated", "rows repeated", "resampled", "rare class oversampled"],
)
def test_equal_rows_stay_on_one_side_of_every_split(rows, seed):
    data = load_data(PLAIN.iloc[rows], shuffle=bool(seed))
    assert data.split_by == "copies"
    for fitting, held_out in sides(data, seed):
        assert not shared_rows(fitting, held_out)
        assert 0.15 < len(held_out) / (len(fitting) + len(held_out)) < 0.25


def test_equal_rows_with_different_labels_stay_together_too():
    data = load_data(pd.concat([PLAIN, PLAIN.assign(state=RNG.permutation(STATE))]))
    assert not any(shared_rows(*each) for each in sides(data, 0))


def test_repeating_sonar_does_not_lower_its_error(public_data):
    from sklearn.svm import LinearSVC

    rows = pd.read_csv(public_data("sonar.csv"), header=None)
    errors = {1: [], 5: []}
    for copies, found in errors.items():
        data = load_data(pd.concat([rows] * copies))
        for split in (data.split(seed=seed) for seed in range(8)):
            found.append(
                1 - LinearSVC(C=10 / copies).fit(split.x_train, split.y_train).score(split.x_test, split.y_test)
            )
    assert np.mean(errors[5]) == pytest.approx(np.mean(errors[1]), abs=0.07)


def test_rows_that_must_recur_are_no_copies():
    kinds = RNG.integers(30, size=ROWS)
    data = load_data(pd.DataFrame({"kind": [f"kind_{n}" for n in kinds], "label": kinds % 2}))
    assert data.split_by == "rows"
    resting = load_data(pd.concat([PLAIN, PLAIN.iloc[[0] * 100], PLAIN.iloc[:20]]))
    assert shared_rows(*sides(resting, 0)[0]) == {tuple(resting.x[0])}


@pytest.mark.parametrize("options", [{"test": PLAIN[::2]}, {"ordered": True}])
def test_copies_that_the_users_own_split_parts_get_a_warning(options):
    [warning] = load_data(pd.concat([PLAIN] * 3), **options).warnings
    assert "lower" in warning


def slow(labels, slow_features=4):
    x = np.random.default_rng(1).normal(size=(len(labels), 4))
    x[:, :slow_features] = lfilter([1], [1, -0.95], x[:, :slow_features], axis=0)
    return x, labels


@pytest.mark.parametrize("slow_features", [1, 4])
@pytest.mark.parametrize("labels", [np.arange(600) // 300, np.arange(600) // 25 % 3, RNG.integers(2, size=600)])
def test_a_slow_signal_is_split_in_long_blocks(labels, slow_features):
    data = load_data(slow(labels, slow_features))
    assert (data.split_by, ["long blocks" in each and "--shuffle" in each for each in data.warnings]) == (
        "blocks",
        [True],
    )
    tested = set()
    for seed in range(5):
        pairs = sides(data, seed)
        tested |= set(pairs[0][1][:, 0])
        for fitting, held_out in pairs:
            for label in set(labels):
                own = data.x[labels == label, 0]
                is_held_out = np.isin(own[np.isin(own, [*fitting[:, 0], *held_out[:, 0]])], held_out[:, 0])
                assert 1 <= np.count_nonzero(np.diff(is_held_out)) <= 2
    assert len(tested) == len(labels)


def test_the_default_seed_tests_on_the_end_of_each_class():
    data = load_data(slow(np.arange(600) // 300))
    assert unscaled_split(data, 0).x_test.tolist() == data.x[np.arange(600) % 300 >= 240].tolist()


def test_shuffle_declines_the_blocks_and_random_rows_never_get_them():
    data = load_data(slow(np.arange(600) // 300), shuffle=True)
    assert (data.split_by, data.warnings, data.read_options) == ("rows", (), {"shuffle": True})
    for seed in range(30):
        x = np.random.default_rng(seed).standard_cauchy((60, 1 + seed % 5))
        assert load_data((x, np.arange(60) // 30)).split_by == "rows"


@pytest.mark.parametrize("form", ["csv", "libsvm"])
def test_a_model_keeps_the_split_that_it_was_trained_on(form, tmp_path, svmgen, icarus):
    x, y = slow(np.arange(300) // 25 % 2)
    line = "{1},{2},{3},{4},{0}\n" if form == "csv" else "{0} 1:{1} 2:{2} 3:{3} 4:{4}\n"
    path, core = tmp_path / "rows", tmp_path / "core"
    path.write_text("".join(line.format(label, *row + 9 * label) for row, label in zip(x, y, strict=True)))
    assert svmgen("design", path, "-o", core, "--frozen", "--sim", icarus)[0] == 0
    assert load_for_folder(core, path).split_by == "blocks"
    assert load_for_folder(core, path, shuffle=True).split_by == "rows"
    document = json.loads((core / "model.json").read_text())
    del document["split_by"]  # as every model that was split row by row
    (core / "model.json").write_text(json.dumps(document))
    assert load_for_folder(core, path).split_by == "rows"
