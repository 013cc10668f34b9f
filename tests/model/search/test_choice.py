import json
import re
from dataclasses import replace

import numpy as np
import pytest

from svmgen.flow import Settings, choose_design, tabulate_bounds
from svmgen.flow.core import HARDWARE
from svmgen.model.bounds import least_bw
from svmgen.model.data import Scaling, load_data
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evaluator import Evaluator, Validation
from svmgen.model.search.widths import WidthSearch
from svmgen.spec import Design, InputError, TargetError

QUICK = Settings(samples=2000)


def blobs(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 4)) * [1, 10, 0.1, 1] + y[:, None] * [2, 10, 0.1, 0], y


@pytest.fixture(scope="module")
def choice():
    return choose_design()


def test_the_choice_meets_its_target_by_bound_and_by_measurement(choice):
    design = choice.design
    row = tabulate_bounds(choice).at(design.bx, design.bf)
    assert max(row.per_sample, row.measured) <= 0.01
    assert row.test_mismatch == choice.test.mismatch
    assert row.test_interval[0] <= 0.01


def test_bw_starts_at_theorem_3_4_and_stops_once_learning_tracks(choice):
    design = choice.design
    tried = [trial for trial in choice.trials if (trial.bx, trial.bf) == (design.bx, design.bf)]
    assert [trial.bw for trial in tried] == [*range(least_bw(design.bx, design.gamma, design.int_bits), design.bw + 1)]
    assert [trial.tracks for trial in tried] == [False] * (len(tried) - 1) + [True]
    assert len(tried) > 1


def test_test_rows_change_no_choice():
    x, y = blobs(80, 1)
    first, second = (
        choose_design(load_data(blobs(300, 0), test=test), QUICK) for test in ((x, y), (x[:30] * -40 + 9, 1 - y[:30]))
    )
    assert (first.design, first.trials) == (second.design, second.trials)
    assert first.model.weights.tolist() == second.model.weights.tolist()
    assert first.model.scaler.gain.tolist() == second.model.scaler.gain.tolist()
    assert first.test != second.test


def test_a_seed_repeats_and_another_differs():
    first, again, other = (choose_design(blobs(300, 0), replace(QUICK, seed=seed)) for seed in (1, 1, 2))
    assert first.model.weights.tolist() == again.model.weights.tolist() != other.model.weights.tolist()


def test_given_options_are_kept():
    settings = replace(QUICK, gamma=2**-4, lambda_=2**-5, int_bits=2, scaling="minmax", name="mine")
    choice = choose_design(blobs(300, 0), settings)
    design = choice.design
    assert (design.gamma, design.lambda_, design.int_bits, design.name) == (2**-4, 2**-5, 2, "mine")
    assert (choice.model.scaler.scaling.method, choice.candidates, choice.model.samples) == ("minmax", 1, 2000)


def test_a_tighter_target_takes_more_bits():
    loose, tight = (choose_design(blobs(300, 0), replace(QUICK, mismatch=share)).design for share in (0.05, 0.0005))
    assert loose.bx * loose.bf < tight.bx * tight.bf


def test_widths_rise_when_the_measurement_disagrees_with_the_bound():
    # At B_F = 3 all 64 weights round to zero together, where the bound expects their errors to cancel.
    y = np.tile([1, -1], 50)
    x, weights = np.outer(y, np.full(64, 0.75)), np.append(np.full(64, 0.1), 0)
    evaluator = Evaluator(load_data((x, y), test=(x, y)), Settings(samples=500, scaling="none"))
    tuned = Candidate(Design(dim=64, bx=1, bf=32, bw=32), *evaluator.scalers)
    in_float = Validation(error=1.0, loss=np.inf, fold_weights=np.tile(weights, (5, 1)), peak=0.1, class_errors=None)
    search = WidthSearch(evaluator, weights, x, None, HARDWARE, tuned, in_float)
    classifier, _ = search.choose(0.01)
    assert search.bound.cheapest(0.01) == (1, 3)
    assert search.measured(replace(classifier, bx=1, bf=3)) == 0.5
    assert classifier.bf == 4
    assert search.measured(classifier) == 0


def test_an_error_target_leaves_the_rest_to_the_mismatch():
    choice = choose_design(blobs(300, 0), replace(QUICK, error=0.3))
    assert choice.target == pytest.approx(0.3 - choice.validation_error)


def test_a_target_out_of_reach_names_one_that_is_not(svmgen):
    status, output, errors = svmgen("bounds", "--samples", 2000, "--mismatch", 0)
    assert (status, output) == (1, "")
    possible = re.search(r"Error: A mismatch of 0 cannot be met, but (\S+) can", errors)[1]
    assert svmgen("bounds", "--samples", 2000, "--mismatch", possible)[0] == 0


def test_an_error_below_floating_point_is_out_of_reach():
    with pytest.raises(TargetError, match=r"0\.10% cannot be met, but any above \d+\.\d+% can"):
        choose_design(blobs(300, 0), replace(QUICK, error=0.001))


def test_a_rare_class_is_not_lost_in_the_allowances():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 100 == 0
    choice = choose_design((rng.normal(size=(3000, 4)) + 2 * y[:, None], y), Settings(metric="error"))
    assert choice.trial.error <= choice.validation_error + 0.0005 < 0.007
    assert [caveat for caveat in choice.caveats if "lower --mismatch" in caveat]


def test_noise_gets_a_caveat(svmgen, tmp_path):
    x, y = blobs(2000, 0)
    np.savez(tmp_path / "noise.npz", X=x, y=y[::-1])
    status, output, errors = svmgen("bounds", tmp_path / "noise.npz", "--samples", 2000, "--mismatch", "5%", "--json")
    record = json.loads(output)
    assert (status, record["target_mismatch"]) == (1, 0.05)
    assert "is no better than the 47.75%" in record["unfit"]
    assert record["unfit"] in record["caveats"][0]
    assert record["caveats"][0] in errors


def test_a_core_that_cannot_track_is_given_with_a_caveat():
    x = np.linspace(0, 1, 400)[:, None]  # a sharp edge, which wants weights well above 1
    choice = choose_design(
        (x, x[:, 0] > 0.88), replace(QUICK, int_bits=0, mismatch=0.2, scaling="minmax", gamma=0.25, lambda_=2**-16)
    )
    assert not any(trial.tracks for trial in choice.trials)
    assert "this is the closest" in " ".join(choice.caveats)


def test_constant_columns_do_no_harm():
    x, y = blobs(300, 0)
    choice = choose_design((np.column_stack([x, np.full(300, 7.0)]), y), QUICK)
    assert choice.model.weights[4] == 0
    assert choice.test.loaded_error < 0.2


@pytest.mark.parametrize(
    ("data", "words"), [(blobs(9, 0), "training rows"), ((np.ones((40, 2)), [0, 1] * 20), "no feature that varies")]
)
def test_data_with_nothing_to_learn_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        choose_design(data)


@pytest.mark.parametrize(
    ("option", "value"), [("--mismatch", 1), ("--mismatch", "nan"), ("--gamma", 0.1), ("--samples", 5), ("--seed", -1)]
)
def test_bad_settings_get_one_sentence(refused, option, value):
    assert option.strip("-") in refused("bounds", option, value)


def test_bounds_json_can_be_checked_from_its_own_weights(svmgen):
    status, output, _ = svmgen("bounds", "--json", "--scale", "minmax", "--samples", 2000)
    record = json.loads(output)
    x = load_data().split(Scaling("minmax")).x_train
    w, bias, int_bits = np.array(record["weights"]), record["bias"], record["int_bits"]
    [row] = [row for row in record["table"] if (row["bx"], row["bf"]) == (5, 6)]
    dx, df = 2.0**-4, 2.0 ** (int_bits - 5)
    terms = (dx**2 * (w @ w) + df**2 * ((x**2).sum(axis=1) + 1)) / (x @ w + bias) ** 2 / 24

    def rounded(values, step, limit):
        return np.clip(np.floor(values / step + 0.5) * step, -limit, limit - step)

    scores = rounded(x, dx, 1) @ rounded(w, df, 2**int_bits) + rounded(bias, df, 2**int_bits)
    assert status == 0
    assert (row["eq9"], row["per_sample"]) == pytest.approx((terms.mean(), np.minimum(terms, 0.5).mean()))
    assert row["measured"] == np.mean((scores >= 0) != (x @ w + bias >= 0))
    assert all(each["certified"] <= 1 - each["measured"] + 1e-12 for each in record["table"])
    assert record["geometric"][0] == {"bf": int_bits + 1, "bx": None}
    assert {"bx", "bf", "bw"} <= record["choice"].keys()
    assert (record["scaling"], record["seed"], record["samples"]) == ("minmax", 0, 2000)


def test_bounds_prints_the_measurement_beside_each_bound(svmgen):
    output = svmgen("bounds", "--samples", 2000)[1]
    assert re.search(r"\(9\) +Capped +Measured +Certified", output)
    assert re.search(r"^\(\d+, \d+\) \* ", output, re.M)
