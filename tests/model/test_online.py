"""A trained model that goes on learning."""

import numpy as np
import pytest
from support.recordings import model_of, people

from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM
from svmgen.spec import InputError

ROWS = people([10, 10])


@pytest.mark.parametrize("labels", [("calm", "fall"), (3, 1, 2)])
@pytest.mark.parametrize("options", [{}, {"rounding": "stochastic", "gamma_steps": 3, "decay": "step"}])
def test_it_learns_as_the_golden_model_does_however_the_rows_arrive(labels, options):
    rows = people([10, 10], labels=labels)
    model = model_of(load_data(rows, group="who"), **options)
    y = np.resize([-1, 1] if len(labels) == 2 else [2, 0, 1], 20)
    core, x = FixedPointSVM(model.design), model.quantise(rows)
    core.weights = model.load_values
    core.fit(x, y, gamma_shift=1)

    online = model.online()
    assert online.predict(rows) == model.predict(rows)
    online.partial_fit(rows[:8], gamma_shift=1).partial_fit(rows[["b", "a"]][8:15], rows.state[8:15], gamma_shift=1)
    for a, b, label in rows[["a", "b", "state"]][15:].to_numpy():
        online.partial_fit([a, b], label, gamma_shift=1)
    assert online.weights.tolist() == core.weights.tolist() != model.load_values.tolist()
    assert online.predict(rows) == [model.classes[max(index, 0)] for index in core.predict(x)]

    online.restore()
    core.weights = model.load_values
    assert online.weights.tolist() == model.load_values.tolist()
    assert online.partial_fit(rows).weights.tolist() == core.fit(x, y).weights.tolist()


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (ROWS, ["calm"] * 19 + ["trip"], "'trip' is none of the model's"),
        (ROWS, ["calm"], "1 for 20"),
        (ROWS.drop(columns="state"), None, "needs a column with the labels.* labels=."),
        (ROWS[["a", "b"]].to_numpy(), None, "needs the 2 that the core uses and the label.* labels=."),
        (ROWS[["who", "a", "b"]].to_numpy(), None, "not among the training labels.* labels=."),
        (ROWS.assign(state=ROWS.state.mask(ROWS.index == 19)), None, "row 20.*label is missing"),
        (ROWS.assign(b=ROWS.b.mask(ROWS.index == 19)), None, "row 20.*value is missing"),
    ],
)
def test_rows_that_are_refused_teach_nothing(rows, labels, message):
    model = model_of(load_data(ROWS, group="who"))
    online = model.online()
    with pytest.raises(InputError, match=message):
        online.partial_fit(rows, labels)
    assert online.weights.tolist() == model.load_values.tolist()


def test_both_models_print_as_a_few_facts():
    model = model_of(load_data(ROWS.replace("fall", "<b>"), group="who"), lanes=1)
    facts = "core: dim=2, bx=6, bf=8, bw=10, folded onto 1 lane; classes: '<b>', 'calm'; columns: 'a', 'b'"
    assert repr(model) == f"<TrainedModel {facts}>"
    assert repr(online := model.online()) == f"<OnlineModel {facts}; changed weights: 0 of 3>"
    assert "3 of 3" in repr(online.partial_fit(ROWS[["a", "b"]], ["calm"] * 20))
    assert "&lt;b&gt;" in model._repr_html_()


def test_a_frozen_core_is_refused():
    with pytest.raises(InputError, match="frozen"):
        model_of(load_data(ROWS, group="who"), frozen=True, bw=8, reset_weights=(1, 2, 3)).online()
