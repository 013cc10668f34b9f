"""The little of a Liberty file that Yosys and OpenSTA do not read for us."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from svmgen.spec import InputError
from svmgen.spec.text import read_text

MAX_LIBRARY_BYTES = 2**29
_QUOTED_OR_COMMENT = re.compile(r'"[^"]*"|/\*.*?(?:\*/|(?P<open>\Z))|//[^\n]*', re.S)
_OF_THE_CELL = ("area", "dont_use", "cell_leakage_power")
_OF_THE_LIBRARY = ("leakage_power_unit", "default_cell_leakage_power")
_ITEM = re.compile(
    r'\b(?:(?P<group>cell|pin|pg_pin|bus|bundle|leakage_power)\s*\(\s*"?(?P<name>[^")]*?)"?\s*\)[\s\\]*\{'
    rf"|(?P<key>direction|function|when|value|{'|'.join(_OF_THE_CELL + _OF_THE_LIBRARY)})"
    r'\s*:\s*(?:"(?P<quoted>[^"]*)"|(?P<bare>[^;\n]*)))'
)


@dataclass
class Group:
    """A cell, a pin or a `leakage_power`. `start` is the place in the text where its contents begin."""

    name: str = ""
    start: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    pins: list["Group"] = field(default_factory=list)
    leakages: list["Group"] = field(default_factory=list)

    @property
    def usable(self) -> bool:
        return self.attributes.get("dont_use", "").lower() != "true"

    @property
    def area(self) -> float:
        return float(self.attributes.get("area", "inf"))

    def pins_of(self, direction: str) -> list["Group"]:
        return [pin for pin in self.pins if pin.attributes.get("direction") == direction]


@dataclass(frozen=True)
class Liberty:
    text: str
    attributes: dict[str, str]
    cells: list[Group]

    def with_plain_leakage(self) -> str:
        """The text with a `cell_leakage_power` in each cell. OpenSTA ignores the default, and miscounts states."""
        pieces, done = [], 0
        for cell in self.cells:
            if "cell_leakage_power" not in cell.attributes:
                pieces += [self.text[done : cell.start], f" cell_leakage_power : {self._leakage(cell):.9g};"]
                done = cell.start
        return "".join([*pieces, self.text[done:]])

    def _leakage(self, cell: Group) -> float:
        """The figure for no state in particular, else the mean over the states, each summed over the supplies."""
        by_state: Counter[str] = Counter()
        for group in cell.leakages:
            by_state.update({group.attributes.get("when", ""): float(group.attributes.get("value", 0))})
        if not by_state:
            return float(self.attributes.get("default_cell_leakage_power", 0))
        return by_state.get("", fmean(by_state.values()))


def read_liberty(file: Path) -> Liberty:
    """Comments are blanked, and lines keep their numbers."""
    given = read_text(file, "a Liberty library", MAX_LIBRARY_BYTES)
    bare = _QUOTED_OR_COMMENT.sub(lambda found: " " if found["open"] is None else '"', given)
    if not re.search(r"\blibrary\s*\(", bare):
        raise InputError(f"{file} is not a Liberty library: it has no library group.")
    # Yosys would read on past the end of such a file, until it ran out of memory.
    if '"' in bare or bare.count("{") != bare.count("}") or bare.count("(") != bare.count(")"):
        raise InputError(f"{file} is cut short or damaged: a bracket, a quotation or a comment is not closed.")
    text = _QUOTED_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else "\n" * found[0].count("\n"), given)

    library = cell = current = Group()
    cells: list[Group] = []
    for item in _ITEM.finditer(text):
        if kind := item["group"]:
            current = Group(item["name"], item.end())
            {"cell": cells, "pin": cell.pins, "leakage_power": cell.leakages}.get(kind, []).append(current)
            cell = current if kind == "cell" else cell
            continue
        key, value = item["key"], (item["quoted"] or item["bare"] or "").replace("\\\n", " ").strip()
        if key.endswith(("leakage_power", "area")) or (
            key == "value" and any(current is each for each in cell.leakages)
        ):
            _check_number(file, text, item, value)
        owner = library if key in _OF_THE_LIBRARY else cell if key in _OF_THE_CELL else current
        owner.attributes.setdefault(key, value)
    return Liberty(text, library.attributes, cells)


def _check_number(file: Path, text: str, item: re.Match[str], value: str) -> None:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        line = text.count("\n", 0, item.start()) + 1
        raise InputError(f"{file}, line {line}: {item['key']} must be a number, not {value[:40]!r}.")
