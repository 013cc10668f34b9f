"""Benchmarks write their tables into their pages."""

import ast
import re
from pathlib import Path

import manual
import pytest

BENCHMARKS = sorted(Path(manual.__file__).parent.glob("*.py"))
PAGE = "# γ\n\n<!-- begin one -->\nold\n<!-- end one -->\n\nKept.\n\n<!-- begin two -->\n<!-- end two -->\n"


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(manual, "FOLDERS", [tmp_path])
    (tmp_path / "results").mkdir()
    (path := tmp_path / "results/page.md").write_text(PAGE, "utf-8")
    return path


def test_a_table_is_markdown():
    text = manual.table(("Data", "Rows"), [("a|b", 12345)])
    assert text.splitlines() == ["| Data | Rows |", "|---|--:|", r"| a\|b | 12,345 |"]
    with pytest.raises(ValueError, match="cell"):
        manual.table(("Data", "Rows"), [("a",)])


def test_what_is_printed_replaces_its_place_and_nothing_else(page, capsys):
    for figure in ("first", r"\1 µW"):
        capsys.readouterr()
        manual.publish("one", "make one", manual.table(("A",), [(figure,)]), tools=iter(["Tool 1.2"]))
    printed = capsys.readouterr().out
    assert page.read_text("utf-8") == PAGE.replace("old\n", f"\n{printed}")
    for part in (r"| \1 µW |", "`make one`", manual.hardware(), "Tool 1.2"):
        assert part in printed


def test_a_run_on_other_inputs_is_only_printed(page, capsys):
    manual.publish("one", "make one", "figures", complete=False)
    assert "figures" in capsys.readouterr().out
    assert page.read_text("utf-8") == PAGE


def test_figures_are_printed_even_if_their_place_is_missing_or_doubled(page, capsys):
    page.with_name("copy.md").write_text(PAGE, "utf-8")
    for place in ("one", "three"):
        with pytest.raises(LookupError, match=place):
            manual.publish(place, "make one", "figures")
        assert "figures" in capsys.readouterr().out
    assert page.read_text("utf-8") == PAGE


def test_each_result_is_written_by_one_benchmark_under_the_header_that_it_has():
    """The scripts are read and not imported, because some need packages that only benchmarks install."""
    results = {name: found["text"] for name, page, found in manual.places() if page.parent.name == "results"}
    published = []
    for script in BENCHMARKS:
        source = script.read_text("utf-8")
        own = re.findall(r'publish\(\s*"([\w-]+)"', source) + re.findall(r'"([\w-]+)": \w+_HEADER', source)
        headers = [
            f"| {' | '.join(ast.literal_eval(node.value))} |"
            for node in ast.parse(source).body
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "").endswith("HEADER")
        ]
        if headers:
            written = "".join(results[place] for place in own)
            assert sorted(re.findall(r"^(.*)\n\|---", written, re.M)) == sorted(headers), script.name
        published += own
    assert sorted(published) == sorted(results)
