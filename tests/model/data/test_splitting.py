"""The column of groups, and test rows that are whole groups or the latest rows."""

import numpy as np
import pandas as pd
import pytest
from support.recordings import people

from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.spec import InputError


def names_of(data):
    return [data.group_names[index] for index in data.groups]


@pytest.mark.parametrize(("group", "drop"), [("who", ()), ("WHO", ()), (1, ()), ("1", ()), ("who", "who")])
def test_the_group_is_no_feature(group, drop):
    frame = people([4, 6, 4])
    data = load_data(frame, group=group, drop=drop)
    assert (data.group, data.label, data.feature_names) == ("who", "state", ["a", "b"])
    assert (data.read_options["group"], names_of(data)) == (group, list(frame.who))


def test_a_group_in_the_last_column_is_not_guessed_to_be_the_label():
    assert load_data(people([10] * 3)[["state", "a", "b", "who"]], group="who").label == "state"


def test_only_given_options_are_kept():
    assert load_data(people([4, 4]), drop="who", ordered=False).read_options == {"drop": ["who"]}
    assert load_data(people([4, 4]), group="who", ordered=True).read_options == {"group": "who", "ordered": True}


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (["7", "07", "7.0", "8"], ["7", "7", "7", "8"]),
        (["1.1", "1.10", "1.2", "1.1"], ["1.1", "1.10", "1.2", "1.1"]),
        (["1", "2", "3", "S4"], ["1", "2", "3", "S4"]),
        (["1e2", "10e1", "100", "100"], ["1e2", "10e1", "100", "100"]),
        (["Ann", "ann", "Ann", "Bo"], ["Ann", "Ann", "Ann", "Bo"]),
        ([str(2**60 + step) for step in range(4)],) * 2,
    ],
)
def test_groups_are_told_apart_as_their_writer_meant(tmp_path, written, names):
    people([4]).assign(who=written).to_csv(tmp_path / "rows.csv", index=False)
    assert names_of(load_data(tmp_path / "rows.csv", group="who")) == names


def test_long_ids_in_a_frame_stay_apart():
    assert load_data(people([4]).assign(who=2**60 + np.arange(4)), group="who").groups.tolist() == [0, 1, 2, 3]


def test_groups_follow_their_rows_when_some_are_dropped():
    frame = people([3, 1, 3])
    frame.loc[3, ["who", "b"]] = None
    data = load_data(frame, group="who")
    assert (data.group_names, data.groups.tolist()) == (("p0", "p2"), [0, 0, 0, 1, 1, 1])


def test_the_split_without_options_is_as_released():
    data = load_data(people([10, 10]), drop="who")
    rng = np.random.default_rng(3)
    rows = sorted(row for first in (0, 1) for row in rng.permutation(np.arange(first, 20, 2))[:2])
    split = unscaled_split(data, 3)
    assert (split.x_test.tolist(), split.groups_train, split.groups_test) == (data.x[rows].tolist(), None, None)


def test_whole_groups_are_held_out_in_file_order_and_by_the_seed():
    frame = people(np.random.default_rng(0).integers(4, 60, 20).tolist()).sample(frac=1, random_state=0)
    data, drawn = load_data(frame, group="who"), set()
    for seed in range(10):
        split = unscaled_split(data, seed)
        held_out = np.isin(data.groups, split.groups_test)
        assert split.x_test.tolist() == data.x[held_out].tolist()
        assert split.x_train.tolist() == data.x[~held_out].tolist()
        assert 0.15 <= held_out.mean() <= 0.25
        assert data.split(seed=seed).groups_train.tolist() == data.groups[~held_out].tolist()
        drawn.add(frozenset(split.groups_test))
    assert len(drawn) > 7


def test_rare_classes_are_on_both_sides_with_two_groups_left_to_train_on():
    frame = people([4] * 60).assign(state="common")
    for rare in range(6):
        frame.loc[frame.who.isin([f"p{3 * rare + step}" for step in range(3)]), "state"] = f"rare {rare}"
    data = load_data(frame, group="who")
    for seed in range(10):
        split = unscaled_split(data, seed)
        assert set(split.y_test) == set(range(7))
        assert min(len(set(split.groups_train[split.y_train == label])) for label in range(7)) == 2


def test_one_huge_group_is_not_the_test_set():
    data = load_data(people([200, 10, 10, 10, 10, 10]), group="who")
    assert all(0 not in unscaled_split(data, seed).groups_test for seed in range(10))


def test_ordered_rows_test_on_the_last_fifth():
    data = load_data(people([50]), drop="who", ordered=True)
    for seed in (0, 1):
        split = unscaled_split(data, seed)
        assert (split.x_train.tolist(), split.x_test.tolist()) == (data.x[:40].tolist(), data.x[40:].tolist())


def test_with_both_options_the_latest_whole_groups_are_held_out():
    frame = people([20, 20, 34, 13, 13])
    frame.loc[[78, 99], "who"] = ["p4", "p3"]  # the last two overlap, so no cut falls between them
    split = unscaled_split(load_data(frame, group="who", ordered=True), 0)
    assert (len(split.y_train), set(split.groups_train), set(split.groups_test)) == (74, {0, 1, 2}, {3, 4})


def test_a_test_file_brings_its_own_groups():
    frame = people([4, 4, 4, 4])
    data = load_data(frame[:8], test=frame[8:][["b", "who", "state", "a"]], group="who")
    split = data.split()
    assert [data.group_names[index] for index in (*split.groups_train, *split.groups_test)] == list(frame.who)
    for test in (frame[7:], frame[7:].assign(who=frame.who.str.upper())):
        with pytest.raises(InputError, match=r"both have the group '[pP]1'"):
            load_data(frame[:8], test=test, group="who")


def test_libsvm_rows_are_grouped_by_a_feature(tmp_path):
    (tmp_path / "rows").write_text("1 1:0.5 2:7\n-1 1:0.25\n1 1:0.1 2:7\n")
    assert names_of(load_data(tmp_path / "rows", group=2)) == ["7", "0", "7"]
    with pytest.raises(InputError, match="give --group the index"):
        load_data(tmp_path / "rows", group="who")


THREE = people([10] * 3)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (THREE, {"group": "subject"}, "no column 'subject' for --group.*'who'"),
        ((THREE[["a", "b"]].to_numpy(), THREE.state), {"group": "who"}, "no names.*position, from 1 to 3"),
        (THREE, {"group": "state", "label": "state"}, "is the label"),
        (THREE.drop(columns="who"), {"group": "state"}, "looks like the label"),
        (THREE.rename(columns={"state": "label"}), {"group": "label"}, "looks like the label"),
        (THREE.assign(who=THREE.who.mask(THREE.index == 4)), {"group": "who"}, r"row 5.*missing, in 1 of 30"),
        (THREE.assign(who=[*"123" * 9, "1", "2", "-"]), {"group": "who"}, r"row 30.*missing"),
        (people([10]), {"group": "who"}, "only the group 'p0'.*--ordered"),
        (THREE.assign(state=["fall"] * 5 + ["calm"] * 25), {"group": "who"}, "only the group 'p0'.*class 'fall'"),
        (THREE.assign(state=["calm"] * 25 + ["fall"] * 5), {"ordered": True}, "first 24 of 30.*class 'fall'"),
        (pd.concat([THREE, THREE]), {"group": "who", "ordered": True}, "interleaved"),
        (load_data(THREE), {"ordered": True}, "loaded already"),
    ],
)
def test_what_cannot_be_split_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        load_data(rows, **options).split()
