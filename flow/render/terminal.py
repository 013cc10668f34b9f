"""Printing to standard output. Nothing is read as markup, so users' text stays text."""

import sys
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from .document import Answer, Block, Caveats, Detail, Items, Plot, Section, TextTable

_MOST_COLUMNS = 15


def _console() -> Console:
    # In a pipe or a log, lines are left long rather than folded.
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "ascii"
    _console().print(text.encode(encoding, "replace").decode(encoding), soft_wrap=True)


def print_sections(sections: Iterable[Section | None]) -> None:
    """A blank line follows each table, and parts the sections."""
    is_parted = True
    for section in filter(None, sections):
        for place, block in enumerate(each for each in section.blocks if not isinstance(each, Plot | Detail)):
            if isinstance(block, Caveats) and not block.texts:
                continue
            if not is_parted and (place == 0 or isinstance(block, TextTable | Caveats)):
                say()
            _print_block(block)
            is_parted = isinstance(block, TextTable)


def _print_block(block: Block) -> None:
    match block:
        case str():
            say(block)
        case TextTable():
            _print_table(block)
        case Items(texts):
            for text in texts:
                say(textwrap.fill(text, min(_console().width, 100), initial_indent="- ", subsequent_indent="  "))
        case Caveats(texts):
            say("Before you use this core:")
            _print_block(Items(texts))
        case Answer():
            _print_block(Items(block.sentences))


def _print_table(table: TextTable) -> None:
    header, rows = table.header, table.rows
    if len(header) > _MOST_COLUMNS:  # a confusion matrix of many classes, which the JSON has whole
        header, rows = [header[0], *header[-2:]], [[row[0], *row[-2:]] for row in rows]
    drawing = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        drawing.add_column(title, justify="left" if index < table.text_columns else "right", overflow="fold")
    for row in rows:
        drawing.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    console = _console()
    with console.capture() as drawn:
        console.print(drawing)
    if table.title:
        say(table.title)
    sys.stdout.write("".join(line.rstrip() + "\n" for line in drawn.get().splitlines()) + "\n")
