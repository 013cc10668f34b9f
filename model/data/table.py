"""The cells of a file before they are given a meaning, and the limits on their number."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import InputError
from svmgen.spec.design import MAX_DIM

from .spelling import unwrapped

FEWER_ROWS = "use a sample of its rows"
RAW_SAMPLES = "If the rows are raw samples, give --window, and --names for a label in the file's name."
MAX_BYTES = 256 * 2**20  # after decompression
MAX_CELLS = 50_000_000
MAX_COLUMNS = 2 * MAX_DIM  # room for columns that are dropped


@dataclass
class Table:
    """Columns as arrays of numbers or of text, and where each row stood, for messages."""

    source: str
    names: list[str]
    columns: list[NDArray[Any]]
    lines: NDArray[np.int64]
    line_word: str = "line"
    has_header: bool = True
    label: int | None = None  # where the format fixes it
    outputs: tuple[int, ...] = ()  # the columns that the file declares as labels
    # Declared columns: None for free text, and else categories, with their values if the format lists them.
    nominal: dict[int, tuple[str, ...] | None] = field(default_factory=dict)
    sparse: bool = False  # absent columns are zero
    decimal: str | None = None  # the decimal mark, where it is known
    likely_decimal: str | None = "."  # for numbers such as 1.234 when no other settles it
    # Where numbers in text were read in bulk: the first row and any column, as they were written.
    first_cells: list[str] | None = None
    written: Callable[[int], NDArray[Any]] | None = None

    def __post_init__(self) -> None:
        if not len(self.lines) or not self.columns:
            raise InputError(f"{self.source} holds no rows of data.")

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"column {column + 1}" + (f" ({shown(name)})" if name and name != str(column + 1) else "")

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, {self.line_word} {self.lines[row]}, {self.title(column)}"

    def find(self, wanted: str | int, option: str) -> int:
        """A column by its name, or else by its position from 1."""
        text = str(wanted).strip()
        for matches in (
            [index for index, name in enumerate(self.names) if name == text],
            [index for index, name in enumerate(self.names) if name.casefold() == text.casefold()],
            [index for index, name in enumerate(self.names) if name == unwrapped(text)],
        ):
            if matches and isinstance(wanted, str):
                if len(matches) > 1:
                    raise InputError(f"{self.source} has several columns {shown(text)}: give {option} a position.")
                return matches[0]
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        names = f" or one of {listed(self.names)}" if self.has_header else ""
        raise InputError(
            f"{self.source} has no column {shown(text)} for {option}: "
            f"give a position from 1 to {len(self.names)}{names}."
        )

    def options(self, flag: str, indices: Sequence[int]) -> str:
        """What to type to give these columns to an option."""
        names = [self.names[index] for index in indices]
        wanted = (
            name if name.isprintable() and name and self.names.count(name) == 1 else str(index + 1)
            for name, index in zip(names, indices, strict=True)
        )
        return " ".join(f"{flag} {shlex.quote(name)}" for name in wanted)

    def headed_by(self, names: Sequence[str]) -> "Table":
        """The table with its first row as the header, if that was taken for data and holds all these names."""
        first = self.first_cells or [str(column[0]) for column in self.columns]
        if self.has_header or not set(names) <= set(first):
            return self
        columns = [column[1:] for column in self.columns]
        written = (whole := self.written) and (lambda index: whole(index)[1:])
        return replace(self, names=first, columns=columns, lines=self.lines[1:], has_header=True, written=written)

    @property
    def sparse_indices(self) -> range:
        """The indices that the features have in LIBSVM's rows."""
        first = 0 if self.names[0] == "0" else 1
        return range(first, first + len(self.names) - 1)

    def keys(self) -> list[str]:
        """The names, with empty and repeated ones made distinct."""
        seen: Counter[str] = Counter()
        keys = []
        for position, name in enumerate(self.names, start=1):
            seen[name] += 1
            keys.append(f"column {position}" if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
        return keys


def positions(count: int) -> list[str]:
    return [str(position) for position in range(1, count + 1)]


def shown(text: str) -> str:
    """User's text, made safe and short for a one-line message."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(texts: Sequence[str]) -> str:
    return ", ".join(map(shown, texts[:6])) + (", …" if len(texts) > 6 else "")


def check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, and a core takes at most {MAX_DIM:,} features.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells: {FEWER_ROWS}.")
