"""Whatever the manual points to exists, and so does every page that the source points to."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RESULTS = sorted((ROOT / "bench/results").glob("*.md"))
PAGES = [*MANUAL, *RESULTS, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("examples/*/README.md")]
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
    assert {page.resolve() for page in MANUAL[1:]} - {file for file, _ in links(MANUAL[0])} == set()


def test_the_results_lead_to_every_benchmarks_page():
    index = ROOT / "bench/results/README.md"
    for page in index, ROOT / "docs/results.md":
        assert {each.resolve() for each in RESULTS if each != index} - {file for file, _ in links(page)} == set()


def test_every_page_that_the_source_names_exists():
    files = [file for folder in SOURCES for kind in ("py", "jinja") for file in (ROOT / folder).rglob(f"*.{kind}")]
    named = {
        page for file in files for page in re.findall(r"(?:docs|bench/results)/[\w/-]+\.md", file.read_text("utf-8"))
    }
    named.remove("docs/info.md")  # of a Tiny Tapeout project
    assert named
    assert sorted(page for page in named if not (ROOT / page).is_file()) == []


def test_the_internals_name_files_that_exist():
    text = "".join(map(prose, [*(ROOT / "docs/internals").glob("*.md"), ROOT / "CONTRIBUTING.md"]))
    named = re.findall(rf"`((?:{'|'.join(SOURCES)})/[\w/.]*)`", text)
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_only_the_internals_name_source_files():
    text = "".join(page.read_text("utf-8") for page in MANUAL if "internals" not in page.parts)
    assert re.findall(rf"\b(?:{'|'.join(SOURCES)})/[\w/]+\.py", text) == []


def test_the_manual_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in MANUAL) <= 29_000
