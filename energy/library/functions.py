"""Finds a Liberty library's adders and buffers by what they compute, since their names and pins follow no rule."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .liberty import Group, Liberty

# The truth table of each of three inputs, as eight bits.
_COLUMNS = (0b10101010, 0b11001100, 0b11110000)
_ALL = 0b11111111
_A, _B, _C = _COLUMNS
_WANTED = {3: ("fa", _A ^ _B ^ _C, _A & _B | _C & (_A | _B)), 2: ("ha", _A ^ _B, _A & _B)}


@dataclass(frozen=True)
class LibraryAdder:
    """`outputs` gives the pins of the sum and the carry, each with whether it is inverted."""

    name: str
    area: float
    inputs: tuple[str, ...]
    outputs: tuple[tuple[str, bool], ...]


def find_adders(liberty: Liberty) -> dict[str, LibraryAdder]:
    """The smallest full and half adder that may be used, by "fa" and "ha"."""
    found: dict[str, LibraryAdder] = {}
    for cell in liberty.cells:
        inputs = tuple(pin.name for pin in cell.pins_of("input"))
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


def find_buffer(liberty: Liberty, inverting: bool = False) -> Group | None:
    """The smallest that may be used."""
    table = _A ^ _ALL * inverting
    fitting = (cell for cell in liberty.cells if len(cell.pins_of("input")) == len(cell.pins_of("output")) == 1)
    return min((cell for cell in fitting if table in _functions(cell)), key=lambda cell: cell.area, default=None)


def _functions(cell: Group) -> dict[int, str]:
    """Its outputs by their truth tables, or none if it may not be used or is no function of up to three inputs."""
    columns = dict(zip((pin.name for pin in cell.pins_of("input")), _COLUMNS, strict=False))
    try:
        return {
            truth_table(pin.attributes["function"], columns): pin.name for pin in cell.pins_of("output") if cell.usable
        }
    except (KeyError, IndexError, RecursionError):
        return {}


def truth_table(function: str, columns: Mapping[str, int]) -> int:
    """Liberty binds ! and ' first, then ^, then &, * or a space, then | or +."""
    tokens = ["", *reversed(re.findall(r"[\w\[\].]+|\S", function))]
    values = {"0": 0, "1": _ALL, **columns}

    def taken(*signs: str) -> bool:
        return tokens[-1] in signs and bool(tokens.pop())

    def operand() -> int:
        if taken("!"):
            return operand() ^ _ALL
        if taken("("):
            value = either()
            tokens.pop()
        else:
            value = values[tokens.pop()]
        while taken("'"):
            value ^= _ALL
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
