"""`svmgen design` from a file to the report, on a file whose names are hostile to HTML and Verilog."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from svmgen.energy import Technology
from svmgen.flow import Settings, design_core
from svmgen.flow.describe.views import report_html
from svmgen.flow.render.document import Section
from svmgen.flow.render.html import page
from svmgen.flow.wording import si
from svmgen.model.data import load_data
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.golden import quantise_features
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.trained import TrainedModel
from svmgen.spec import InputError
from svmgen.util.outputs import RECORD

NAMES = ["<script>document.title='x'</script>", "*/ endmodule\n`define A $x^$ \\", "verilator lint_off µ", "kind"]
LABELS = ["<b>no</b>", 'yes"><img src=x>']


@pytest.fixture(scope="module")
def data_file(tmp_path_factory):
    rng = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("data") / "my rows.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*NAMES, "class"])
        for y in rng.integers(2, size=300):
            numbers = rng.normal([2 * y, 100 + 9 * y, 0], [1, 10, 1]).round(2)
            writer.writerow([*numbers, rng.choice(["a&b", "c"], p=[0.3 + 0.4 * y, 0.7 - 0.4 * y]), LABELS[y]])
    return path


@pytest.fixture(scope="module")
def result(data_file, tmp_path_factory):
    directory = tmp_path_factory.mktemp("design") / "my design"
    directory.mkdir()
    (directory / "report.html").write_text("mine")
    return design_core(data_file, directory, Settings(samples=1000, seed=3))


@pytest.fixture
def copy(result, tmp_path):
    return shutil.copytree(result.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("verify"))


def test_the_simulated_core_has_the_reported_errors(result):
    run, test = result.verification, result.choice.test
    assert run.passed
    assert (run.learned_error, run.loaded_error) == (test.learned_error, test.loaded_error)
    assert max(test.learned_error, test.loaded_error) < 0.25
    assert (run.seed, run.samples) == (3, 1000)


def test_the_datasheet_gives_accuracy_area_clock_and_power(result):
    sheet, draw = (result.folder.path / "svm_sgd_datasheet.md").read_text(), result.activity.budget.draw
    figures = si(draw.power_w, "W"), si(draw.highest_clock_hz, "Hz"), f"{result.activity.budget.area_ge:,.0f}"
    for text in (*figures, f"{100 * result.choice.test.loaded.recall[1]:.2f}% sensitivity"):
        assert text in sheet.replace("\\", "")
    assert "<img" not in sheet.replace("\\<", "")


def test_results_show_a_few_facts_and_a_users_text_stays_text(result):
    renamed = Evaluator(replace(result.choice.data, source="<b>rows"), result.choice.settings)
    choice = replace(result.choice, evaluator=renamed)
    shown = [result, choice, result.bounds, result.verification, result.energy, result.energy.netlist]
    for each in (*shown, result.activity, result.comparison):
        assert repr(each).startswith(f"<{type(each).__name__} ")
        assert len(repr(each)) < 500
        assert each._repr_html_().count("<tr>") > 1
    assert si(result.activity.training.meop.energy_j, "J") in repr(result)
    assert "&lt;b&gt;rows" in choice._repr_html_()


def test_a_file_of_the_users_is_kept(result):
    assert (result.folder.path / "report.html.1.bak").read_text() == "mine"


def test_the_command_prints_what_it_stores(result, data_file, svmgen):
    directory = result.folder.path
    status, output, errors = svmgen("design", data_file, "-o", directory, "--samples", 1000, "--seed", 3, "--json")
    record = json.loads(output)
    assert status == 0
    assert json.loads((directory / "report.json").read_text()) == {"format": "svmgen-report", "version": 1, **record}
    assert {"float_error", "loaded_error", "learned_error", "mismatch"} <= record["test"].keys()
    assert (record["choice"]["bw"], record["verify"]["passed"]) == (result.choice.design.bw, True)
    assert record["energy"]["designs"][0]["n_fa"] == result.energy.netlist.n_fa
    assert "Simulating" in errors
    assert [path.name for path in directory.glob("*.bak")] == ["report.html.1.bak"]


def test_verify_repeats_the_run_from_the_saved_model(result, data_file, svmgen):
    record = json.loads(svmgen("verify", result.folder, "--data", data_file, "--json")[1])
    assert (record["loaded_error"], record["cycles"]) == (result.choice.test.loaded_error, result.verification.cycles)


def test_the_activity_is_that_of_the_designs_own_data(result, copy, data_file, svmgen):
    saved, read = (
        json.loads(svmgen("energy", copy, *options, "--json")[1])["designs"][0]["activity"]
        for options in (["--activity"], ["--data", data_file])
    )
    assert saved == read
    assert (saved["seed"], saved["training"]["meop"]["energy_j"]) == (3, result.activity.training.meop.energy_j)


def test_a_technology_without_cell_tables_gives_equation_6_alone(result, data_file, tmp_path, caplog):
    shutil.copytree(result.folder, copy := tmp_path / "copy")
    technology = replace(result.energy.technology, _cells=None)
    again = design_core(data_file, copy, Settings(samples=1000, seed=3), technology=technology)
    assert (again.activity, "by equation (6) alone" in caplog.text) == (None, True)
    assert "The activity model was not run" in again.report.read_text()


@pytest.mark.parametrize("has_activity", [True, False])
def test_a_doubt_about_equation_6_is_a_caveat_only_where_that_gives_the_figures(has_activity, tmp_path, icarus):
    x = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    technology = Technology.load() if has_activity else replace(Technology.load(), _cells=None)
    data, settings = (
        pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x @ [1, 0.3] > 0}),
        Settings(frozen=True, mismatch=0.1),
    )
    tiny = design_core(data, tmp_path, settings, simulator=icarus, technology=technology)
    assert tiny.energy.meop.vdd == technology.vdd_v[0]
    assert any("by equation (6), energy is least" in each for each in tiny.caveats) != has_activity
    assert "ends at that voltage, so it is no true minimum" in tiny.report.read_text()


def test_an_interrupted_run_leaves_no_report_of_the_old_core(copy, data_file, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("svmgen.flow.core.verify", interrupt)
    with pytest.raises(KeyboardInterrupt):
        design_core(data_file, copy, Settings(samples=1000, mismatch=0.1))
    names = {path.name for path in copy.iterdir()} - {"report.html.1.bak", RECORD}
    handed_over = {"svm_sgd_model.h", "svm_sgd_model.c"} | {
        f"svm_sgd{end}" for end in ("_tb.v", "_vectors.hex", ".sdc", "_datasheet.md", "_weights.hex", ".core")
    }
    assert names == {"design.json", "model.json", "samples.json", "svm_sgd.v", *handed_over}


def test_names_stay_inside_verilog_comments(result, program):
    verilog = result.folder.verilog
    header = verilog.read_text().partition("/* verilator")[0]
    assert "endmodule" in header
    assert all(line.startswith("//") for line in header.splitlines() if line)
    subprocess.run([program("iverilog"), "-g2005", "-tnull", verilog], check=True)


def test_the_report_is_self_contained_and_names_stay_text(result, program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 400, "height": 800})
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(result.report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [result.report.as_uri()]
        assert (messages, page.title(), page.locator("script").count()) == ([], "svm_sgd: svmgen report", 0)
        assert page.locator("h2").all_text_contents()[:14] == [
            "Does it work?",
            "How large is it?",
            "How much power?",
            "Is it worth building?",
            "What to beware of",
            "The choice and why",
            "Accuracy by class",
            "Learning in the field",
            "Software against hardware",
            "Bounds against measurement",
            "Convergence",
            "Verification",
            "Netlist",
            "Energy against Vdd",
        ]
        assert page.locator("#weights td:nth-child(2)").all_text_contents() == [
            *NAMES[:3],
            "kind=a&b",
            "kind=c",
            "(bias)",
        ]
        minima = result.activity.training.meop, result.activity.prediction.meop, result.energy.meop
        assert page.locator("#energy td:nth-child(3)").all_text_contents() == [
            si(point.energy_j, "J") for point in minima
        ]
        assert "Against SPICE" in page.locator("section", has=page.locator("#energy")).text_content()
        assert page.locator("#classes bdi").all_text_contents() == ["Class", "class", "0", LABELS[0], "1", LABELS[1]]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        works, size, power, worth, _ = page.locator(".answer").all_text_contents()
        assert f"{100 * result.choice.test.loaded_error:.2f}% error" in works
        assert f"{result.activity.budget.area_ge:,.0f} gates" in size
        assert si(result.activity.budget.draw.energy_j, "J") in power
        assert si(result.activity.budget.at_highest.energy_j, "J") in worth


def test_a_users_backticks_stay_in_the_report_and_a_command_becomes_code():
    text = "It misses '`a`': try `svmgen explore`."
    paragraph = BeautifulSoup(page("core", "", [Section("", text)]), "html.parser").p
    assert (paragraph.text, paragraph.code.text) == ("It misses '`a`': try svmgen explore.", "svmgen explore")


def test_the_report_of_a_failed_core_opens_by_saying_so(result):
    def reply(each):
        return BeautifulSoup(report_html(each), "html.parser").select_one(".reply").text

    failed = replace(result.verification, coverage=dict.fromkeys(result.verification.coverage, 0))
    assert (reply(result)[:3], failed.passed) == ("Yes", False)
    assert reply(replace(result, verification=failed)) == "No: do not use it"


def test_the_host_quantises_as_the_golden_model_did(result, data_file):
    model, choice = TrainedModel.load(result.folder), result.choice
    frame = pd.read_csv(data_file)
    expected = quantise_features(choice.design, choice.split.scaler.transform(choice.data.x))
    for rows in (data_file, frame, frame.iloc[:, ::-1], frame.iloc[:, :4].to_numpy()):
        assert model.quantise(rows).tolist() == expected.tolist()
    assert np.mean(np.array(model.predict(frame)) == frame["class"]) > 0.8


def test_the_saved_scaler_saw_only_training_rows(result, data_file):
    saved = TrainedModel.load(result.folder).scaler
    assert saved.offset.tolist() == saved.scaling.fit(unscaled_split(load_data(data_file), 3).x_train).offset.tolist()


def test_model_format_1_opens(tmp_path):
    (tmp_path / "model.json").write_text("""{
      "format": "svmgen-model", "version": 1,
      "name": "svm_sgd", "dim": 3, "bx": 4, "bf": 4, "bw": 6, "gamma": 0.25, "lambda": 0.5, "int_bits": 0,
      "samples": 100, "seed": 0, "classes": ["no", "yes"], "file_columns": 4, "label_position": 4,
      "read_options": {"drop": ["id"]},
      "columns": [{"name": "size", "position": 2, "categories": null},
                  {"name": "kind", "position": 3, "categories": ["a", "b"]}],
      "scaler": {"method": "minmax", "divisor": 2.0, "offset": [10, 0.5, 0.5], "gain": [0.1, 2, 2]},
      "weights": [0.5, 0.25, -0.25, 0.1], "load_values": [16, 8, -8, 4]}""")
    model = TrainedModel.load(tmp_path)
    rows = pd.DataFrame({"size": [15, -40], "kind": ["a", "b"]})
    assert model.quantise(rows).tolist() == [[4, 7, -8], [-8, -8, 7]]
    assert model.predict(rows) == ["yes", "no"]
    (tmp_path / "new.csv").write_text("7,15,a\n")  # with the id, and without the label
    assert TrainedModel.load(tmp_path / "model.json").quantise(tmp_path / "new.csv", header=False).tolist() == [
        [4, 7, -8]
    ]


def test_an_unknown_category_gets_a_warning(result, data_file, caplog):
    TrainedModel.load(result.folder).quantise(pd.read_csv(data_file).head(3).assign(kind=["c", "C", "C"]))
    assert "row 2, column 4 ('kind'): 'C' is none of the training values" in caplog.text
    assert "2 of 3 rows" in caplog.text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 99}, "upgrade svmgen"),
        ({"version": 1}, 'lacks "name"'),
        ({"weights": [0.5]}, "weights must hold 6 numbers"),
        ({"load_values": [0] * 6}, "load_values"),
        ({"scaler": {}}, 'lacks "method"'),
        ({"scaler": 3}, "damaged"),
        ({"columns": [[]]}, "damaged"),
        ({"classes": ["one"]}, "must have 2 classes"),
        ({"read_options": 5}, "damaged"),
    ],
)
def test_a_damaged_model_is_refused(copy, change, words):
    path = copy / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=words):
        TrainedModel.load(copy)
