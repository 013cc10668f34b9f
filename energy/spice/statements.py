"""The statements of SPICE cards, with those of every file and section that they include."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from svmgen.spec import InputError
from svmgen.util.text import read_text

MAX_CARD_BYTES = 2**27
MAX_INCLUDES = 10_000
MAX_DEPTH = 50
_ARGUMENT = re.compile(r""""([^"]*)"|'([^']*)'|(;.*|//\s.*|\*.*|\$(?![\w{]+\}?/).*)|([^\s;]+)""")


@dataclass(frozen=True)
class Statement:
    """A line with the lines that continue it. `text` is as the file has it, less the lines that are comments."""

    file: Path
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    @cached_property
    def keyword(self) -> str:
        return self.text.split(maxsplit=1)[0].lower()

    @cached_property
    def code(self) -> str:
        """On one line, without comments. A star stays, because it is also the sign of a product."""
        return " ".join(re.sub(r";.*|(?<!\S)(?:\$|//).*", "", line).removeprefix("+") for line in self.text.split("\n"))

    @property
    def arguments(self) -> list[str]:
        """The arguments of `.include` or `.lib`, which may be quoted."""
        rest = self.text.replace("\n+", " ")[len(self.keyword) :]
        return [double or single or bare for double, single, comment, bare in _ARGUMENT.findall(rest) if not comment]


@dataclass(frozen=True)
class _CardFile:
    text: str
    outside: list[Statement]
    sections: dict[str, list[Statement]]


class CardReader:
    """Follows `.include` and `.lib`. Each file is read once, and `files` then lists them all."""

    def __init__(self, cards: Sequence[Path], section: str | None) -> None:
        self._cards, self._section = cards, section
        self.files: dict[Path, _CardFile] = {}
        self._offered: dict[str, None] = {}
        self._bytes = self._includes = 0

    def statements(self) -> list[list[Statement]]:
        """The statements of each card, in the order in which SPICE would meet them."""
        if self._cards and not any(self.read(card).text.strip() for card in self._cards):
            raise InputError(f"{self._cards[0]} is empty.")
        found = [list(self._expanded(card, None, ())) for card in self._cards]
        offered = some(list(self._offered))
        if self._section is None and offered:
            raise InputError(f"The cards have the sections {offered}, so choose one with --section.")
        if self._section is not None and self._section.lower() not in self._offered:
            have = f"only {offered}" if offered else "none"
            raise InputError(f"There is no section {self._section!r} in the cards, which have {have}.")
        return found

    def _expanded(
        self, path: Path, section: str | None, chain: tuple[tuple[Path, str | None], ...]
    ) -> Iterator[Statement]:
        chain = (*chain, (path.resolve(), section))
        for statement in self._part(path, section):
            self._bytes += len(statement.text)
            if self._bytes > MAX_CARD_BYTES:
                raise InputError(f"The cards and what they include pass the limit of {MAX_CARD_BYTES >> 20} MiB.")
            if not statement.keyword.startswith((".inc", ".lib")):
                yield statement
                continue
            target, called = self._target(statement)
            self._includes += 1
            if (target.resolve(), called) in chain:
                what = f"the section {called} of {target}" if called else target
                raise InputError(f"{statement} includes {what}, which thereby includes itself.")
            if self._includes > MAX_INCLUDES or len(chain) > MAX_DEPTH:
                raise InputError(f"{statement} passes the limit of {MAX_INCLUDES:,} includes, {MAX_DEPTH} deep.")
            yield from self._expanded(target, called, chain)

    def _part(self, path: Path, section: str | None) -> list[Statement]:
        """A section that `.lib` calls for, else the user's section if the file has it, else what is in none."""
        file = self.read(path)
        if section is not None:
            return file.sections[section]
        self._offered |= dict.fromkeys(file.sections)
        if (chosen := (self._section or "").lower()) in file.sections:
            return [each for each in file.outside if each.keyword.startswith(".opt")] + file.sections[chosen]
        return file.outside

    def _target(self, statement: Statement) -> tuple[Path, str | None]:
        """The file that it names, beside its own file or else beside a card, and the section."""
        words = statement.arguments
        section = words.pop().lower() if statement.keyword.startswith(".lib") and len(words) > 1 else None
        name = os.path.expanduser(os.path.expandvars(" ".join(words))).replace("\\", "/")  # noqa: PTH111
        places = (file.parent / name for file in (statement.file, *self._cards))
        if (target := next(filter(os.path.isfile, places), None)) is None:
            raise InputError(f"{statement} includes {name!r}, and there is no file {statement.file.parent / name}.")
        if section is not None and section not in (sections := list(self.read(target).sections)):
            have = f"only {some(sections)}" if sections else "none"
            raise InputError(f"{statement} asks for the section {section!r} of {target}, which has {have}.")
        return target, section

    def read(self, path: Path) -> _CardFile:
        if path not in self.files:
            self.files[path] = _in_sections(path, read_text(path, "a SPICE card", MAX_CARD_BYTES))
        return self.files[path]


def _in_sections(path: Path, text: str) -> _CardFile:
    file = _CardFile(text, [], {})
    current = file.outside
    for statement in _statements(path, text):
        names = statement.arguments if statement.keyword == ".lib" else []
        if len(names) == 1 and re.fullmatch(r"[^./\\\s]+|\w+\.\d\w*", names[0]):  # else it is a file to include whole
            current = []
            file.sections.setdefault(names[0].lower(), current)
        elif statement.keyword.startswith(".endl"):
            current = file.outside
        elif statement.keyword != ".end":
            current.append(statement)
    return file


def _statements(path: Path, text: str) -> Iterator[Statement]:
    joined: list[tuple[int, list[str]]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line.startswith("+") and joined:
            joined[-1][1].append(line)
        elif line and not line.startswith(("*", "$", ";", "//")):
            joined.append((number, [line]))
    return (Statement(path, start, "\n".join(lines)) for start, lines in joined)


def some(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
