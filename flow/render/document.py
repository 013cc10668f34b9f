"""What a result says, before anything draws it.

Any text may be a user's, and backticks mark a command of svmgen or a digest.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class TextTable(NamedTuple):
    """The first `text_columns` are text, and the rest are figures. The row at `marked` stands out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1
    marked: int | None = None
    name: str = ""  # for a link


class Items(NamedTuple):
    """A list of sentences."""

    texts: Sequence[str]


class Caveats(NamedTuple):
    """What to know before using a core. With none, nothing is drawn."""

    texts: Sequence[str]


class Answer(NamedTuple):
    """A question that a reader has first, a word or figure in reply, and the facts behind it, by their names."""

    question: str
    reply: str
    facts: Mapping[str, str]
    is_good: bool | None = None

    @property
    def sentences(self) -> list[str]:
        return [f"{name}: {text}." for name, text in self.facts.items()]


class Plot(NamedTuple):
    """A chart, which is drawn only if a page shows it."""

    description: str
    png: Callable[[], bytes]


class Detail:
    """Blocks that only a page has room for. With a `summary`, they are folded away behind it."""

    def __init__(self, *blocks: "Block | None", summary: str = "") -> None:
        self.blocks, self.summary = [each for each in blocks if each], summary


class Section:
    """Blocks under a heading, which only a page shows. A string is a paragraph, and empty blocks are left out."""

    def __init__(self, title: str, *blocks: "Block | None") -> None:
        self.title, self.blocks = title, [each for each in blocks if each]


Block = str | TextTable | Items | Caveats | Answer | Plot | Detail
