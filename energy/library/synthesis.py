"""How a core becomes a library's cells: modules that replace ours, a Yosys script, and the cells that it may use."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from svmgen.energy.netlist.cells import CELLS, MAX_FANOUT
from svmgen.spec import InputError
from svmgen.util.display import templates_of

from .liberty import LibraryCell, cells_in
from .stand_ins import GATE_PINS, StandIn, find_stand_ins
from .syntax import Group

MOST_MAPPED_BITS = 8192  # a larger memory would be a macro in any chip, and is slow to map
_OF_A_CELL = ("area", "clock_gating_integrated_cell")
_OF_A_PIN = ("direction", "function", "clock", *GATE_PINS)
_OF_A_STATE = ("clocked_on", "next_state", "clear", "preset", "enable", "data_in")
_PLAIN_TEXT = re.compile(r"[\w .,!'^&*|+()\[\]-]*")


class MemoryShape(NamedTuple):
    words: int
    width: int

    @property
    def bits(self) -> int:
        return self.words * self.width

    @property
    def is_macro(self) -> bool:
        return self.bits > MOST_MAPPED_BITS

    @property
    def address_bits(self) -> int:
        return (self.words - 1).bit_length()


def replacements(top: str, stand_ins: Mapping[str, StandIn], memories: Mapping[str, MemoryShape]) -> str:
    """Verilog modules of our names with the library's cells inside. Beside a clock gate, the memories use it too."""
    small = {name: each for name, each in memories.items() if not each.is_macro}
    return _rendered(
        "replacements.v.jinja",
        top=top,
        stand_ins=stand_ins,
        adders=[cell for cell in CELLS if cell.name in stand_ins],
        memories=small if "clock_gate" in stand_ins else {},
        fanout_bits=(MAX_FANOUT - 1).bit_length(),
    )


def yosys_script(top: str, memories: Mapping[str, MemoryShape], files: Mapping[str, str], timed: bool = False) -> str:
    """`files` names the `script`, the `core`, its `replacements`, the `library` and the `netlist`.

    A netlist that is to be `timed` needs a library with delays. It is sized and buffered, and is written as JSON.
    """
    macros = [name for name, each in memories.items() if each.is_macro]
    return _rendered("synthesis.ys.jinja", top=top, macros=macros, files=files, timed=timed, fanout=MAX_FANOUT)


def _rendered(template: str, **context: object) -> str:
    templates = templates_of(__package__, lstrip_blocks=True, keep_trailing_newline=True)
    return templates.get_template(template).render(context, identifier=_identifier)


def _identifier(name: str) -> str:
    return name if re.fullmatch(r"[A-Z]\w*|\w+__\w+", name, re.A) else "\\" + "".join(name.split()) + " "


def synthesis_texts(
    top: str, library: str, memories: Mapping[str, MemoryShape], gated: bool, files: Mapping[str, str]
) -> dict[str, str]:
    """The `library`, the `replacements` and the `script` for a core, from an `outline` in a technology file."""
    cells = list(cells_in(Path("The technology's outline"), library))
    if not all(_PLAIN_TEXT.fullmatch(text) for cell in cells for text in _texts(cell.group)):
        raise InputError("The technology's outline has a name or a function with signs that no library uses.")
    stand_ins = {kind: each for kind, each in find_stand_ins(cells).items() if gated or kind != "clock_gate"}
    texts = outline(cells), replacements(top, stand_ins, memories), yosys_script(top, memories, files)
    return dict(zip(("library", "replacements", "script"), texts, strict=True))


def outline(cells: Iterable[LibraryCell]) -> str:
    """A Liberty library with the smallest of these cells for each function, and only their pins, logic and area."""
    smallest: dict[str, Group] = {}
    for cell in sorted(cells, key=lambda cell: cell.area):
        groups = [_uninverted(_only(each, _OF_A_STATE)) for each in cell.group.of_kind("ff", "latch")]
        groups += [_only(pin, _OF_A_PIN) for pin in (*cell.inputs.values(), *cell.outputs.values())]
        group = replace(_only(cell.group, _OF_A_CELL), groups=groups)
        is_driven = cell.outputs and not any(pin.get("three_state") for pin in cell.outputs.values())
        has_one_source = all(re.fullmatch(r"\W*\w+\W*", each.get("next_state", "D")) for each in groups)  # no scan
        if is_driven and has_one_source and all(map(_PLAIN_TEXT.fullmatch, _texts(group))):
            smallest.setdefault(repr((cell.group.get(_OF_A_CELL[1]), groups)), group)
    lines = ("  " + " ".join("".join(each.lines()).split()) + "\n" for each in smallest.values())
    return f"library (outline) {{\n{''.join(sorted(lines))}}}\n"


def _only(group: Group, keys: Iterable[str]) -> Group:
    values = {key: value for key in keys if (value := group.get(key)) not in ("", "false")}
    attributes = {key: f"{float(value):.6g}" if key == "area" else f'"{value}"' for key, value in values.items()}
    return Group(group.kind, group.arguments.replace('"', ""), attributes)


def _uninverted(state: Group) -> Group:
    """A flip-flop that stores its inverted input, as one that stores the input. Yosys 0.23 swaps its set and reset."""
    if not (found := re.fullmatch(r"\(?(?:!(\w+)|(\w+)')\)?", state.get("next_state"))):
        return state
    swapped = {"clear": "preset", "preset": "clear"}
    attributes = {swapped.get(key, key): value for key, value in state.attributes.items()}
    names = ",".join(name.strip() for name in reversed(state.arguments.split(",")))
    return Group(state.kind, names, attributes | {"next_state": f'"{found[1] or found[2]}"'})


def _texts(group: Group) -> Iterator[str]:
    yield group.arguments
    yield from map(group.get, group.attributes)
    for inner in group.groups:
        yield from _texts(inner)
