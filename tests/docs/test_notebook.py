"""The example notebook, run cell by cell."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[2] / "examples/explore.ipynb"
CELLS = [cell for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"] if cell["cell_type"] == "code"]


def test_it_stores_no_output():
    assert {(cell["execution_count"], len(cell["outputs"])) for cell in CELLS} == {(None, 0)}


def test_it_finds_a_core_that_keeps_its_rare_class(tmp_path, monkeypatch, verilator):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in CELLS:
        exec("".join(cell["source"]), names)
    assert Path(names["found"].report).is_file()
    assert names["right"] > 0.9
    assert names["after"] >= names["before"] - 0.1 > 0.7
