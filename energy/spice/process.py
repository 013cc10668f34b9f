"""A user's transistor cards, and the sizes and conditions at which the cells are built from them."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

from svmgen.energy.ranges import in_range
from svmgen.spec import InputError
from svmgen.spec.files import PathLike
from svmgen.spec.text import read_text

MAX_CARD_BYTES = 2**27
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


@dataclass(frozen=True, kw_only=True)
class Process:
    """What `characterize` builds its cells from, in SI units.

    Attributes:
        cards: SPICE files that define an n and a p transistor. They may include others.
        section: The `.lib` section to take from the cards that have sections.
        nmos, pmos: The names of the two models or four-pin subcircuits. Not needed if the cards hold one model of each.
        length_m: The drawn length of every transistor.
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
    texts: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        given = [self.cards] if isinstance(self.cards, str | Path) else self.cards
        settle("cards", tuple(dict.fromkeys(map(Path, given))))
        settle("texts", tuple(read_text(Path(card), "a SPICE card", MAX_CARD_BYTES) for card in self.cards))
        settle("length_m", size := in_range("length_m", self.length_m, FLAGS["length_m"]))
        for name, factor in (("nmos_width_m", 1.8), ("pmos_width_m", 2)):
            width = float(f"{factor * size:.6g}") if getattr(self, name) is None else getattr(self, name)
            settle(name, size := in_range(name, width, FLAGS[name]))
        for name in ("wire_load_f", "temperature_c"):
            settle(name, in_range(name, getattr(self, name), FLAGS[name]))
        for card, text in zip(self.cards, self.texts, strict=True):
            if re.search(r"^[ \t]*\.opt\w*\b[^\n]*\bscale[ \t]*=(?![ \t]*1(\.0*)?(\s|$))", text, re.I | re.M):
                raise InputError(f"{card} sets .option scale, and sizes are passed in metres: remove it from a copy.")
        self._check_section()
        for kind in ("nmos", "pmos"):
            settle(kind, self._device(kind, getattr(self, kind)))

    def _check_section(self) -> None:
        sections = dict.fromkeys(name for names in self._card_sections for name in names)
        if self.section is None and sections:
            raise InputError(f"The cards have the sections {_some(list(sections))}, so choose one with --section.")
        if self.section is not None and self.section.lower() not in sections:
            have = f"only {_some(list(sections))}" if sections else "none"
            raise InputError(f"There is no section {self.section!r} in the cards, which have {have}.")

    def _models(self, kind: str) -> list[str]:
        """The bins of a model, NAME.1 and so on, go by one name."""
        pattern = rf"^\s*\.model\s+({_NAME}?)(?:\.\d+)?[\s+]+{kind}\b"
        found = (name for text in self.texts for name in re.findall(pattern, text, re.I | re.M))
        return list({name.lower(): name for name in found}.values())

    def _device(self, kind: str, name: str) -> str:
        if name:
            if not re.fullmatch(_NAME, name, re.A):
                raise InputError(f"--{kind} must be the name of a model, not {name!r}.")
            other = "pmos" if kind == "nmos" else "nmos"
            if name.lower() in map(str.lower, self._models(other)):
                raise InputError(f"--{kind} names {name}, which is a {other} model.")
            return name
        if len(models := self._models(kind)) == 1:
            return models[0]
        if models:
            raise InputError(f"The cards hold the {kind} models {_some(models)}, so choose one with --{kind}.")
        raise InputError(f"The cards hold no {kind} model: add its card or, if they include it, name it with --{kind}.")

    @cached_property
    def _card_sections(self) -> list[list[str]]:
        return list(map(_sections, self.texts))

    @cached_property
    def _subcircuits(self) -> set[str]:
        return {name.lower() for text in self.texts for name in re.findall(r"^\s*\.subckt\s+(\S+)", text, re.I | re.M)}

    @property
    def digests(self) -> list[str]:
        """The SHA-256 of each card's text."""
        return [hashlib.sha256(text.encode()).hexdigest() for text in self.texts]

    def width(self, is_n: bool) -> float:
        return cast(float, self.nmos_width_m if is_n else self.pmos_width_m)

    def include(self, index: int, file: str) -> str:
        """The line that reads a card's copy."""
        section = (self.section or "").lower()
        return f".lib {file} {section}" if section in self._card_sections[index] else f".include {file}"

    def transistor(self, number: int, is_n: bool, pins: Sequence[str], strength: int = 1) -> str:
        """One device, whose source and drain each reach two gate lengths from the gate."""
        model, width, reach = self.nmos if is_n else self.pmos, self.width(is_n) * strength, 2 * self.length_m
        area, edge = width * reach, 2 * (width + reach)
        letter = "x" if model.lower() in self._subcircuits else "m"
        sizes = f"w={width:.6g} l={self.length_m:.6g} ad={area:.6g} as={area:.6g} pd={edge:.6g} ps={edge:.6g}"
        return f"{letter}{number} {' '.join(pins)} {model} {sizes}"


def _sections(text: str) -> list[str]:
    return [name.lower() for name in re.findall(r"^[ \t]*\.lib[ \t]+(\w+)[ \t]*(?:[$;*].*)?$", text, re.I | re.M)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
