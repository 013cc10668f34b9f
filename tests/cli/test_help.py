"""`--help` leads with what most users need, and is quick."""

import re
import subprocess
import sys

import pytest


def test_explore_is_the_first_command(svmgen):
    assert svmgen("--help")[1].partition("Commands:")[2].split()[0] == "explore"


@pytest.mark.parametrize("command", ["explore", "design", "bounds", "compare", "generate"])
def test_few_options_come_first_and_the_others_have_headings(svmgen, command):
    parts = re.split(r"^([A-Z][\w ]+):$", svmgen(command, "--help")[1], flags=re.M)
    flags = {
        title: re.findall(r"^  (?:-o, )?(--[\w-]+)", text, re.M)
        for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    flags.pop("Arguments", None)
    assert next(iter(flags)) == "Options"
    assert "--bus" in flags["Options"]
    assert "--guard" in flags["Learning on chip"]
    assert max(map(len, flags.values())) <= 13


def test_help_loads_nothing_heavy():
    program = "import sys; from svmgen.cli import main; main(['explore', '--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert ("typer" in loaded, {"numpy", "amaranth", "jinja2"} & set(loaded)) == (True, set())
