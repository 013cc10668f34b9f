"""`--kernel` in `design`, `bounds` and `explore`, on two rings, which no line can part."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from sklearn.datasets import make_circles
from sklearn.svm import SVC

from svmgen.flow import Search, Settings, adapt_core, choose_design, design_core, explore_designs
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.trained import TrainedModel
from svmgen.spec import InputError

RINGS = make_circles(400, noise=0.12, factor=0.4, random_state=0)
QUICK = Settings(kernel=2, samples=600, scaling="minmax")


def test_a_kernel_core_is_verified_and_its_report_draws_the_gain(tmp_path, icarus):
    result = design_core(RINGS, tmp_path, QUICK, simulator=icarus)
    record, run, test = json.loads((tmp_path / "report.json").read_text()), result.verification, result.choice.test
    assert (run.passed, run.loaded_error, run.learned_error) == (True, test.loaded_error, test.learned_error)
    assert max(test.loaded_error, test.learned_error) < 0.08 < 0.3 < record["gain"]["linear"]["error"]
    assert record["gain"]["kernel"]["energy_j"] == result.activity.training.meop.energy_j
    design, kernel = result.choice.design, result.choice.design.kernel
    bits = 4 * kernel.centre_bits + len(kernel.table) * kernel.table_bits + 3 * design.classifier_bits
    assert [record["choice"][key] for key in ("dim", "vectors", "model_bits")] == [2, 2, bits]
    assert not record["compare"]["wrong_tool"]
    gain = BeautifulSoup(result.report.read_text(), "html.parser").find("h2", string="What the kernel gains and costs")
    assert "times the energy" in gain.find_next("p").text
    assert np.mean(np.array(TrainedModel.load(tmp_path).predict(RINGS[0]), int) != RINGS[1]) < 0.05
    assert adapt_core(tmp_path, (RINGS[0][:40], RINGS[1][:40]), simulator=icarus).verification.passed


@pytest.mark.parametrize(
    "options", [{"frozen": True, "min_sensitivity": 0.99}, {"adapt": True, "lanes": 1}, {"metric": "balanced"}]
)
def test_the_options_of_design_go_with_a_kernel(options):
    choice = choose_design(RINGS, replace(QUICK, **options))
    assert (choice.design.learner_dim, choice.design.frozen) == (2, "frozen" in options)
    assert choice.test.loaded_error < 0.15
    found = np.array(choice.model.predict(choice.evaluator.x[choice.evaluator.y > 0])) == "1"
    assert found.mean() >= options.get("min_sensitivity", 0.9)


def test_an_rbf_model_is_compressed_and_needs_a_kernel():
    model = SVC().fit(*RINGS)
    choice = choose_design(RINGS, replace(QUICK, frozen=True), model=model)
    assert np.mean(np.array(choice.model.predict(RINGS[0]), int) == model.predict(RINGS[0])) > 0.95
    assert choice.imported.vectors == len(model.support_)
    with pytest.raises(InputError, match="--kernel"):
        choose_design(RINGS, Settings(samples=100), model=model)


def test_a_compressed_model_keeps_the_recall_of_a_rare_class(public_data):
    data = load_data(public_data("mammography.csv.gz"))
    split = unscaled_split(data, 0)
    model = SVC(class_weight="balanced").fit(split.x_train, split.y_train)
    test = choose_design(data, Settings(kernel=8, frozen=True, samples=20_000, scaling="minmax"), model=model).test
    assert np.subtract(test.in_float.recall, test.loaded.recall).max() < 0.04


def test_the_rates_behind_a_kernel_allow_for_bad_orders(public_data):
    data = load_data(public_data("svmguide1"), test=public_data("svmguide1.t"))
    test = choose_design(data, Settings(kernel=16, seed=1)).test
    assert test.spread("error").worst < test.loaded_error + 0.02


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["many"], "or auto"), (["0"], "or auto"), (["500"], "training rows"), (["4", "--mismatch", "0.1"], "leave out")],
)
def test_a_kernel_that_cannot_be_is_refused(refused, flags, words):
    assert words in refused("bounds", "--kernel", *flags)


@pytest.mark.slow
def test_linear_and_kernel_cores_stand_on_one_front(tmp_path, icarus):
    search = Search(kernel="auto", candidates=20, front=2, samples=600, scaling="minmax")
    result = explore_designs(RINGS, tmp_path, search, jobs=1, simulator=icarus)
    assert result.passed
    assert [bool(each.design.kernel) for each in result.front] == [False, True]
    assert (result.recommended, result.recommended.test_error < 0.1) == (result.front[1], True)
    assert "vectors" in result.report.read_text()
