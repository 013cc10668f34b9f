"""Benchmarks run too seldom for a moved name to be noticed otherwise."""

import ast
import importlib
import inspect
from pathlib import Path

import manual

BENCHMARKS = sorted(Path(manual.__file__).parent.glob("*.py"))
EXAMPLES = sorted((manual.ROOT / "examples").rglob("*.py"))
OPTIONAL = {"alkaid"}  # only `make bench` installs it


def test_every_script_imports_if_its_packages_are_installed(monkeypatch):
    missing = set()
    for script in BENCHMARKS + EXAMPLES:
        monkeypatch.syspath_prepend(script.parent)
        try:
            assert Path(importlib.import_module(script.stem).__file__).samefile(script)
        except ModuleNotFoundError as error:
            missing.add(error.name)
    assert missing <= OPTIONAL


def test_scripts_name_only_what_svmgen_has():
    """Reading them also covers imports inside functions, a module's attributes, and scripts that need alkaid."""
    checked = 0
    for script in BENCHMARKS + EXAMPLES:
        nodes, imported = list(ast.walk(ast.parse(script.read_text("utf-8")))), {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "svmgen":
                imported |= {each.asname or each.name: member(node.module, each.name) for each in node.names}
        for node in nodes:
            if isinstance(node, ast.Attribute) and inspect.ismodule(owner := imported.get(ast.unparse(node.value))):
                assert hasattr(owner, node.attr), f"{script.name} uses {ast.unparse(node)}"
                checked += 1
    assert checked


def member(module, name):
    owner = importlib.import_module(module)
    return getattr(owner, name) if hasattr(owner, name) else importlib.import_module(f"{module}.{name}")
