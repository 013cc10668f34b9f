"""A user's transistor cards, and the sizes and conditions at which the cells are built from them."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import cast

from svmgen.energy.technology.ranges import in_range
from svmgen.spec import InputError
from svmgen.util.files import PathLike

from .definitions import Definitions, definitions_of, without_scale
from .statements import CardReader, some

FLAGS = {
    "section": "--section",
    "nmos": "--nmos",
    "pmos": "--pmos",
    "length_m": "--length",
    "nmos_width_m": "--nmos-width",
    "pmos_width_m": "--pmos-width",
    "wire_load_f": "--wire-load",
    "temperature_c": "--temperature",
}
_NAME = r"[A-Za-z_][\w.]*"


class Models:
    """A process's cards as ngspice gets them.

    Attributes:
        devices: The name of each transistor and whether it is a subcircuit, by "nmos" and "pmos".
        copies: For each card, one text with what the two transistors need of it and of the files that it includes.
        sections: For each card, the `.lib` section that its copy is, or else "".
        scale: The metres in a unit of a transistor's size.
        files: The text and the statements of the cards and of all that they include.
    """

    def __init__(self, cards: Sequence[Path], section: str | None, names: Mapping[str, str]) -> None:
        reader, chosen = CardReader(cards, section), (section or "").lower()
        by_card = [list(definitions_of(statements)) for statements in reader.statements()]
        definitions = Definitions(each for card in by_card for each in card)
        self.devices = {kind: _chosen_device(definitions, cards, kind, name) for kind, name in names.items()}
        self.sections = [chosen if chosen in reader.read(card).sections else "" for card in cards]
        self.scale, self.files, self.copies = definitions.scale(), reader.files, []
        needed = definitions.simulated(name for name, _ in self.devices.values())
        for card, name in zip(by_card, self.sections, strict=True):
            text = "".join(f"{without_scale(line)}\n" for each in card if each in needed for line in each.statements)
            self.copies.append(f".lib {name}\n{text}.endl\n" if name else f"*\n{text}")


@dataclass(frozen=True, kw_only=True)
class Process:
    """What `characterize` builds its cells from, in SI units.

    Attributes:
        cards: SPICE files that define an n and a p transistor. They may take others in by `.include` and `.lib`.
        section: The `.lib` section to take from the cards that have sections.
        nmos, pmos: The names of the two models or four-pin subcircuits. Not needed if the cards hold one model of each.
        length_m: The drawn length of every transistor. Sizes are in metres whatever `.option scale` the cards set.
        nmos_width_m, pmos_width_m: Their widths. By default 1.8 times the length, and twice that.
        wire_load_f: The capacitance of the wire to each input pin.
        temperature_c: In degrees Celsius.
    """

    cards: Sequence[PathLike]
    section: str | None = None
    nmos: str = ""
    pmos: str = ""
    length_m: float = 50e-9
    nmos_width_m: float | None = None
    pmos_width_m: float | None = None
    wire_load_f: float = 0.3e-15
    temperature_c: float = 27.0
    models: Models = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        given = [self.cards] if isinstance(self.cards, str | os.PathLike) else self.cards
        settle("cards", cards := tuple(dict.fromkeys(map(Path, given))))
        settle("length_m", size := in_range("length_m", self.length_m, FLAGS["length_m"]))
        for name, factor in (("nmos_width_m", 1.8), ("pmos_width_m", 2)):
            width = float(f"{factor * size:.6g}") if getattr(self, name) is None else getattr(self, name)
            settle(name, size := in_range(name, width, FLAGS[name]))
        for name in ("wire_load_f", "temperature_c"):
            settle(name, in_range(name, getattr(self, name), FLAGS[name]))
        settle("models", Models(cards, self.section, {"nmos": self.nmos, "pmos": self.pmos}))
        for kind, (name, _) in self.models.devices.items():
            settle(kind, name)

    @property
    def digests(self) -> list[str]:
        """The SHA-256 of each card's text."""
        return [hashlib.sha256(self.models.files[Path(card)].text.encode()).hexdigest() for card in self.cards]

    def width(self, is_n: bool) -> float:
        return cast(float, self.nmos_width_m if is_n else self.pmos_width_m)

    def include(self, index: int, file: str) -> str:
        """The line that reads a card's copy."""
        return f".lib {file} {section}" if (section := self.models.sections[index]) else f".include {file}"

    def transistor(self, number: int, is_n: bool, pins: Sequence[str], strength: int = 1) -> str:
        """One device, whose source and drain each reach two gate lengths from the gate."""
        (model, is_subcircuit), scale = self.models.devices["nmos" if is_n else "pmos"], self.models.scale
        width, length = self.width(is_n) * strength / scale, self.length_m / scale
        area, edge = width * 2 * length, 2 * (width + 2 * length)
        sizes = f"w={width:.6g} l={length:.6g} ad={area:.6g} as={area:.6g} pd={edge:.6g} ps={edge:.6g}"
        return f"{'x' if is_subcircuit else 'm'}{number} {' '.join(pins)} {model} {sizes}"


def _chosen_device(definitions: Definitions, cards: Sequence[Path], kind: str, name: str) -> tuple[str, bool]:
    """Without a name, the one transistor of this kind in the cards themselves, or else in what they include."""
    found = definitions.transistors(kind)
    if not name:
        names = [name for name, each in found.items() if each.head.file in cards] or list(found)
        if not names:
            raise InputError(
                f"The cards hold no {kind} model: add its card, or name its subcircuit with --{kind}. "
                "A cell library goes after --liberty."
            )
        if len(names) > 1:
            raise InputError(f"The cards hold the {kind} models {some(names)}, so choose one with --{kind}.")
        name = names[0]
    if not re.fullmatch(_NAME, name, re.A):
        raise InputError(f"--{kind} must be the name of a model, not {name!r}.")
    if (device := definitions.device(name)) is None:
        nearest = some(get_close_matches(name, found, len(found) or 1, cutoff=0)) or "none"
        raise InputError(f"--{kind} names {name}, which the cards do not define. Their {kind} models: {nearest}.")
    if device.is_subcircuit and device.pins != 4:
        raise InputError(f"--{kind} names {name}, which has {device.pins} pins, and not the four d, g, s and b.")
    other = "pmos" if kind == "nmos" else "nmos"
    inside = device.model_types or {each for part in definitions.needed_by([name]) for each in part.model_types}
    if other in inside and kind not in inside:
        raise InputError(f"--{kind} names {name}, which is a {other} model.")
    return name, device.is_subcircuit
