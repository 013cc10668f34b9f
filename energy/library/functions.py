"""Finds a Liberty library's adders and buffers by what they compute, since their names and pins follow no rule."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .liberty import LibraryCell

# The truth table of each of three inputs, as eight bits.
_COLUMNS = (0b10101010, 0b11001100, 0b11110000)
_ALL = 0b11111111
_A, _B, _C = _COLUMNS
_WANTED = {3: ("fa", _A ^ _B ^ _C, _A & _B | _C & (_A | _B)), 2: ("ha", _A ^ _B, _A & _B)}
_WORD = r"[\w\[\].]+"
_MOST_PINS = 16
UNREADABLE = (KeyError, IndexError, RecursionError)


@dataclass(frozen=True)
class LibraryAdder:
    """`outputs` gives the pins of the sum and the carry, each with whether it is inverted."""

    name: str
    area: float
    inputs: tuple[str, ...]
    outputs: tuple[tuple[str, bool], ...]


def find_adders(cells: Iterable[LibraryCell]) -> dict[str, LibraryAdder]:
    """The smallest full and half adder, by "fa" and "ha"."""
    found: dict[str, LibraryAdder] = {}
    for cell in cells:
        inputs = tuple(pin.name for pin in cell.group.pins_of("input"))
        if len(inputs) not in _WANTED or len(pins := _functions(cell)) != 2:
            continue
        kind, *tables = _WANTED[len(inputs)]
        try:
            roles = tuple((pins[each], False) if each in pins else (pins[each ^ _ALL], True) for each in tables)
            adder = LibraryAdder(cell.name, cell.area, inputs, roles)
        except KeyError:
            continue
        if kind not in found or adder.area < found[kind].area:
            found[kind] = adder
    return found


def find_buffers(cells: Iterable[LibraryCell], inverting: bool = False) -> list[LibraryCell]:
    table = _A ^ _ALL * inverting
    fitting = (cell for cell in cells if len(cell.group.pins_of("input")) == len(cell.group.pins_of("output")) == 1)
    return [cell for cell in fitting if table in _functions(cell)]


def _functions(cell: LibraryCell) -> dict[int, str]:
    """Its outputs by their truth tables, or none if it is no function of up to three inputs."""
    columns = dict(zip((pin.name for pin in cell.group.pins_of("input")), _COLUMNS, strict=False))
    try:
        return {truth_table(pin.get("function"), columns): pin.name for pin in cell.group.pins_of("output")}
    except UNREADABLE:
        return {}


def share_of_states(condition: str) -> float:
    """The share of the states of the pins that it names in which a condition holds."""
    pins = sorted(set(re.findall(_WORD, condition)) - {"0", "1"})
    if len(pins) > _MOST_PINS:
        return 2.0 ** -len(pins)  # as if it named one state
    states = 1 << len(pins)
    columns = {
        pin: int(("1" * (1 << place) + "0" * (1 << place)) * (states >> (place + 1)), 2)
        for place, pin in enumerate(pins)
    }
    return truth_table(condition, columns, (1 << states) - 1).bit_count() / states


def truth_table(function: str, columns: Mapping[str, int], ones: int = _ALL) -> int:
    """Liberty binds ! and ' first, then ^, then &, * or a space, then | or +. Raises one of `UNREADABLE`."""
    tokens = ["", *reversed(re.findall(rf"{_WORD}|\S", function))]
    values = {"0": 0, "1": ones, **columns}

    def taken(*signs: str) -> bool:
        return tokens[-1] in signs and bool(tokens.pop())

    def operand() -> int:
        if taken("!"):
            return operand() ^ ones
        if taken("("):
            value = either()
            tokens.pop()
        else:
            value = values[tokens.pop()]
        while taken("'"):
            value ^= ones
        return value

    def differing() -> int:
        value = operand()
        return value ^ differing() if taken("^") else value

    def both() -> int:
        value = differing()
        return value & both() if taken("&", "*") or tokens[-1] not in ("", ")", "|", "+") else value

    def either() -> int:
        value = both()
        return value | either() if taken("|", "+") else value

    return either()
