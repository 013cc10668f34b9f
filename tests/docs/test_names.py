"""The manual's index of the paper's equations names public code."""

import re
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

from svmgen import energy
from svmgen.model import bounds, golden

DOCS = Path(__file__).parents[2] / "docs"


def table_rows(page, heading):
    section = (DOCS / page).read_text("utf-8").partition(f"## {heading}\n")[2]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


def test_the_index_gives_code_for_each_equation():
    rows = table_rows("reference/python.md", "The paper's equations")
    assert sorted(int(number) for numbers, _ in rows for number in re.findall(r"\d+", numbers)) == list(range(1, 12))
    modules = (golden, bounds, energy)
    public = SimpleNamespace(**{name: getattr(module, name) for module in modules for name in module.__all__})
    for _, names in rows:
        assert {callable(attrgetter(name)(public)) for name in re.findall(r"`([\w.]+)`", names)} == {True}
