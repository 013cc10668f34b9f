"""Rules for the source as a whole, which no linter checks."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ("util", "spec", "model", "hdl", "sim", "energy", "flow", "cli")
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for layer in LAYERS
    for path in sorted((ROOT / layer).rglob("*"))
    if path.suffix in (".py", ".jinja")
}
# It reads an option that decides the kind, or names a class of architecture or interface.
ASKS_THE_KIND = re.compile(
    r"\b(design|settings|self|hardware|options|template|each)\.(frozen|lanes|bus)\b|\.arith (==|!=|in)\b"
    r"|import .*\b(Parallel|Folded|Frozen|DirectPorts|HandshakePorts|AxiPorts)\b(?!, delayed)"
)


@pytest.fixture(scope="module")
def nodes():
    return [
        (name, node) for name, text in SOURCES.items() if name.endswith(".py") for node in ast.walk(ast.parse(text))
    ]


def test_few_files_ask_what_kind_a_core_is():
    asking = [name for name, text in SOURCES.items() if ASKS_THE_KIND.search(text)]
    assert "spec/learners.py" in asking
    assert len([name for name in asking if not name.startswith("spec/")]) <= 17, asking


def test_no_two_classes_share_a_name(nodes):
    names = Counter(node.name for _, node in nodes if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_shifts_are_bracketed(nodes):
    """A bracketed operand does not start or end where its whole expression does."""

    def is_shift(node):
        return isinstance(node.op, ast.LShift | ast.RShift)

    def is_bare(operand, whole):
        starts = (operand.lineno, operand.col_offset) == (whole.lineno, whole.col_offset)
        return starts or (operand.end_lineno, operand.end_col_offset) == (whole.end_lineno, whole.end_col_offset)

    bare = [
        f"{name}:{operand.lineno}"
        for name, node in nodes
        if isinstance(node, ast.BinOp)
        for operand in (node.left, node.right)
        if isinstance(operand, ast.BinOp) and not isinstance(operand.op, ast.Pow)
        if (is_shift(node) or is_shift(operand)) and is_bare(operand, node)
    ]
    assert bare == []


def test_tests_mirror_the_source_and_import_no_other_test():
    tests = list((ROOT / "tests").rglob("test_*.py"))
    assert len({path.name for path in tests}) == len(tests)  # pytest imports each by its name alone
    folders = {path.parent.relative_to(ROOT / "tests") for path in tests}
    assert {folder.as_posix() for folder in folders if not (ROOT / folder).is_dir()} == {"stored"}
    assert [path.name for path in tests if re.search(r"^(from|import) (test_|conftest)", path.read_text(), re.M)] == []


def test_no_imports_run_in_a_circle():
    """Those inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph(*(f"svmgen.{layer}" for layer in LAYERS), cache_dir=None)
    assert len(graph.modules) > 200
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()
