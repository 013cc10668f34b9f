"""Whatever the manual points to exists, and so does every page that the source points to."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = ("util", "spec", "model", "hdl", "sim", "energy", "flow", "cli", "bench", "tests")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link or image."""
    for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    (page := tmp_path / "a.md").write_text(
        '# Rule `6`, again\n[a](#rule-6-again) [b](a.md#no) [c](b.md) <img src="c.png"> [d](https://example.org)\n'
    )
    assert broken_links(page) == ["a.md#no", "b.md#", "c.png#"]


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES[1:]} - {file for file, _ in links(PAGES[0])} == set()


def test_every_page_that_the_source_names_exists():
    files = [file for folder in SOURCES for kind in ("py", "jinja") for file in (ROOT / folder).rglob(f"*.{kind}")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert sorted(page for page in named if not (ROOT / page).is_file()) == []


def test_the_internals_name_files_that_exist():
    text = "".join(map(prose, (ROOT / "docs/internals").glob("*.md")))
    named = re.findall(rf"`((?:{'|'.join(SOURCES)})/[\w/.]*)`", text)
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def defines(file, dotted_name):
    node = ast.parse(file.read_text("utf-8"))
    for name in dotted_name.split("."):
        if (node := next((each for each in node.body if getattr(each, "name", None) == name), None)) is None:
            return False
    return True


def test_the_index_gives_code_for_each_equation():
    index = ROOT / "docs/methods/equations.md"
    rows = [line.split("|") for line in prose(index).splitlines() if line.startswith(("| (", "| Fig"))]
    assert [int(number) for row in rows for number in re.findall(r"\((\d+)\)", row[1])] == list(range(1, 12))
    for row in rows:
        named = re.findall(r"\[`([\w.]+)`\]\(([^)]+)\)", row[3])
        assert named
        assert [name for name, file in named if not defines(index.parent / file, name)] == []
