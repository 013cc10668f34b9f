"""`svmgen design` with many classes and with the options of a core, down to the simulation and the report."""

import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from svmgen.model.trained import TrainedModel
from svmgen.spec import DesignFolder

LABELS = ["<i>ash</i>", "birch", "cedar"]


@pytest.fixture
def design(svmgen, icarus, tmp_path):
    def run(classes, *options):
        y = np.arange(150) % classes
        x = np.random.default_rng(0).normal(size=(150, 3)) + 2.5 * np.eye(3)[y]
        pd.DataFrame(x, columns=[*"abc"]).assign(label=np.array(LABELS)[y]).to_csv(tmp_path / "rows.csv", index=False)
        quick = ["--samples", 200, "--mismatch", 0.05, "--sim", icarus]
        status, output, _ = svmgen("design", tmp_path / "rows.csv", "-o", tmp_path, *quick, *options)
        assert status == 0
        record = json.loads((tmp_path / "report.json").read_text())
        for how in ("loaded", "learned"):
            assert record["verify"][f"{how}_error"] == record["test"][f"{how}_error"] < 0.25
        return " ".join(output.split()), record, BeautifulSoup((tmp_path / "report.html").read_text(), "html.parser")

    return run


def test_a_behavioural_core_has_no_energy_and_says_how_to_get_it(design, tmp_path):
    output, record, page = design(2, "--arith", "behavioral")
    assert record["energy"] is None
    assert not list(tmp_path.glob("energy.*"))
    assert "--liberty" in output
    assert "--liberty" in page.text


@pytest.mark.slow
def test_three_classes_reach_the_report(design, tmp_path):
    output, record, page = design(3)
    models = {each["kind"]: each for each in record["compare"]["models"]}
    assert "for 3 features and 3 classes" in output
    assert (models["rtl_learned"]["multiplications"], record["data"]["classes"]) == (9, LABELS)
    assert models["spsvm"]["multiplications"] == 5 * models["spsvm"]["vectors"]
    assert [each.text for each in page.select("#classes tr > :nth-child(2)")] == ["label", *LABELS]
    biases = [cell.text for cell in page.select("#weights tr")[-1].select("td")[3::2]]
    assert biases == TrainedModel.load(tmp_path).load_values[:, -1].astype(str).tolist()
    assert 'y = 2: "cedar"' in (tmp_path / "svm_sgd.v").read_text()


def test_all_options_reach_the_core(design, tmp_path):
    options = ["--lanes", 2, "--bus", "axi", "--bus-width", 16, "--reset", "async", "--reset-to", "trained"]
    output, _, page = design(3, *options, "--arith", "behavioral")
    core, model = DesignFolder.open(tmp_path).design, TrainedModel.load(tmp_path)
    assert (core.classes, core.lanes, core.bus_width, core.reset) == (3, 2, 16, "async")
    assert core == model.design
    assert "svmgen explore" in output
    assert "--lanes 2 --bus axi --bus-width 16 --reset async --reset-to trained --sim icarus -o" in output
    assert list(core.reset_weights) == model.load_values.ravel().tolist()
    for text in (output, page.text):
        assert "folded onto 2 lanes, AXI with 16-bit streams" in text


@pytest.mark.slow
@pytest.mark.parametrize("kind", [["--frozen"], ["--lanes", 1], ["--kernel", 3], ["--kernel", 3, "--frozen"]], ids=str)
def test_the_chosen_core_gets_its_stages(kind, svmgen, icarus, tmp_path):
    y = np.arange(150) % 2
    x = np.random.default_rng(0).normal(size=(150, 2)) + 2.5 * np.eye(2)[y]
    pd.DataFrame(x, columns=[*"ab"]).assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    options = ["--samples", 100, "--sim", icarus, "--pipeline", 2, *kind]
    assert svmgen("design", tmp_path / "rows.csv", "-o", tmp_path / "chosen", *options)[0] == 0
    design = DesignFolder.open(tmp_path / "chosen").design
    sizes = [each for name in ("dim", "bx", "bf", "bw", "int_bits") for each in (f"--{name}", getattr(design, name))]
    again = ["--weights", tmp_path / "chosen/model.json", "--pipeline", 3, "-o", tmp_path / "again"]
    again += [str(each).replace("_", "-") for each in sizes] + (kind[2:] if design.kernel else kind)
    assert svmgen("generate", *again)[0] == 0
    assert (design.pipeline, DesignFolder.open(tmp_path / "again").design.pipeline) == (2, 3)


@pytest.mark.parametrize(
    "command", [["design"], ["explore"], ["explore", "--lanes", "auto"], ["explore", "--kernel", 4]]
)
def test_stages_for_a_parallel_learner_are_refused_before_the_search(command, svmgen, tmp_path):
    status, _, message = svmgen(*command, "--pipeline", 2, "-o", tmp_path)
    assert status == 2
    assert "cannot be pipelined" in " ".join(message.split())
