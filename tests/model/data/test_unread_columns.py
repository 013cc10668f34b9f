"""The sensors that a core does not read need not be in its recordings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from svmgen.model.data import Column, Scaler, Scaling
from svmgen.model.data.loading import load_recording
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": RNG.uniform(-1, 1, 40), "b": RNG.uniform(-1, 1, 40), "c": RNG.uniform(-1, 1, 40)}).round(2)
ROWS["label"] = np.where(ROWS.a > ROWS.c, "1", "0")
MODEL = TrainedModel(
    design=Design(dim=3, bx=5, bf=5, bw=10, feature_bits=(5, 0, 4)),
    classes=("0", "1"),
    columns=tuple(Column(name, position) for position, name in enumerate("abc", start=1)),
    file_columns=4,
    label_position=4,
    read_options={},
    scaler=Scaler(Scaling("none"), np.zeros(3), np.ones(3)),
    weights=np.array([0.75, 0, -0.75, 0]),
    samples=0,
    seed=0,
)
UNNAMED = replace(MODEL, columns=tuple(Column(str(position), position) for position in (1, 2, 3)))


@pytest.mark.parametrize(
    "rows", [ROWS.drop(columns="b"), ROWS.assign(b=np.nan), ROWS.assign(b=ROWS.b.mask(ROWS.a > 0))]
)
@pytest.mark.parametrize("header", [True, False])
def test_an_unread_column_may_be_absent_or_empty(rows, header, tmp_path):
    rows.to_csv(path := tmp_path / "rows.csv", index=False, header=header)
    model, expected = MODEL if header else UNNAMED, MODEL.predict(ROWS)
    assert len(set(expected)) == 2
    assert model.predict(rows.drop(columns="label").to_numpy()) == expected
    assert load_recording(model, path).x[:, [0, 2]].tolist() == ROWS[["a", "c"]].to_numpy().tolist()
    assert model.online().partial_fit(path).weights.tolist() == MODEL.online().partial_fit(ROWS).weights.tolist()
    if header or "b" in rows:
        assert model.predict(path) == expected
    else:  # the label could be the third feature
        with pytest.raises(InputError, match="not clear which"):
            model.predict(path)


def test_a_column_that_is_read_is_still_needed():
    for read in (MODEL.predict, lambda rows: load_recording(MODEL, rows)):
        with pytest.raises(InputError, match="lacks the column 'c'"):
            read(ROWS.drop(columns="c"))
