"""Printing to standard output. Nothing is read as markup, so users' text stays text."""

import sys
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from svmgen.util.files import json_text


def _console() -> Console:
    # In a pipe or a log, lines are left long rather than folded.
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "ascii"
    _console().print(text.encode(encoding, "replace").decode(encoding), soft_wrap=True)


def say_item(text: str) -> None:
    say(textwrap.fill(text, min(_console().width, 100), initial_indent="- ", subsequent_indent="  "))


def print_json(record: object) -> None:
    sys.stdout.write(json_text(record))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The first columns are text, and the rest are figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    console = _console()
    with console.capture() as drawn:
        console.print(table)
    sys.stdout.write("".join(line.rstrip() + "\n" for line in drawn.get().splitlines()) + "\n")
