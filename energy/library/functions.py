"""Liberty's Boolean functions, as truth tables with a bit for each state."""

import re
from collections.abc import Iterable, Mapping

from .liberty import LibraryCell

COLUMNS = (0b10101010, 0b11001100, 0b11110000)  # the truth table of each of three inputs
ALL = 0b11111111
UNREADABLE = (KeyError, IndexError, RecursionError)
_WORD = r"[\w\[\].]+"
_MOST_PINS = 16


def outputs_by_function(cell: LibraryCell, columns: Mapping[str, int] | None = None) -> dict[int, str]:
    """Its outputs by their truth tables, or none if they read more than `columns`, or else than three inputs."""
    columns = columns or dict(zip(cell.inputs, COLUMNS, strict=False))
    try:
        return {truth_table(pin.get("function"), columns): name for name, pin in cell.outputs.items()}
    except UNREADABLE:
        return {}


def find_buffers(cells: Iterable[LibraryCell], inverting: bool = False) -> list[LibraryCell]:
    fitting = (cell for cell in cells if len(cell.inputs) == len(cell.outputs) == 1)
    return [cell for cell in fitting if COLUMNS[0] ^ ALL * inverting in outputs_by_function(cell)]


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


def truth_table(function: str, columns: Mapping[str, int], ones: int = ALL) -> int:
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
