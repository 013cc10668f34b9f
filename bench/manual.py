"""Writes generated tables into the pages of bench/results/ and docs/.

A page marks a place with the lines `<!-- begin NAME -->` and `<!-- end NAME -->`. All between them is replaced.
"""

import platform
import re
import sys
from pathlib import Path

from svmgen.util.tools import processors, run

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "bench/results"
FOLDERS = (ROOT / "docs", RESULTS)
PLACE = re.compile(r"^<!-- begin (?P<name>[\w-]+) -->\n(?P<text>.*?)^<!-- end (?P=name) -->$", re.M | re.S)
_VERSION_COMMANDS = {"Yosys": ["yosys", "-V"], "OpenSTA": ["sta", "-version"]}


def table(header, rows, text_columns=1):
    """A Markdown table. The first columns hold text, and the rest hold figures and are aligned to the right."""

    def line(cells):
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    if any(len(row) != len(header) for row in rows):
        raise ValueError(f"Each row needs a cell for each of {header}.")
    rule = "".join("|---" if index < text_columns else "|--:" for index in range(len(header))) + "|"
    return "\n".join([line(header), rule, *map(line, rows)])


def places():
    """Each marked place as its name, its page and its match."""
    pages = sorted(page for folder in FOLDERS for page in folder.rglob("*.md"))
    return [(found["name"], page, found) for page in pages for found in PLACE.finditer(page.read_text("utf-8"))]


def fill(place, text):
    """Replace what stands in the place, and return its page."""
    marked = [(page, found) for name, page, found in places() if name == place]
    if len(marked) != 1:
        raise LookupError(f"The pages must mark one place named {place}, and they mark {len(marked)}.")
    [(page, found)] = marked
    page.write_text(f"{found.string[: found.start('text')]}\n{text}\n\n{found.string[found.end('text') :]}", "utf-8")
    return page


def hardware():
    """The processor, and how many of its cores this process may use."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", info.read_text(), re.M) if info.is_file() else None
    cores = processors()
    return f"{named[1] if named else platform.machine()}, {cores} core{'s' * (cores != 1)}"


def version(tool):
    """The tool's name and version, as in "Yosys 0.23"."""
    _, printed = run(_VERSION_COMMANDS.get(tool, [tool, "--version"]), None)
    return tool + " " + re.search(r"\b\d+(\.\d+)*", printed)[0]


def publish(place, command, *paragraphs, tools=(), complete=True):
    """Print a benchmark's tables and sentences, and write them into their page with their command and hardware.

    A run that is not `complete`, because it had other inputs or lacked some, is only printed.
    """
    used = ", ".join(tools)
    source = f"Measured by `{command}`. Hardware: {hardware()}." + f" Tools: {used}." * bool(used)
    text = "\n\n".join([*paragraphs, source])
    print(text + "\n", flush=True)
    note = f"Wrote this to {fill(place, text)}." if complete else "This run was not complete, so it is not written."
    print(note, file=sys.stderr)
