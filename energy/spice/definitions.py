"""What SPICE cards define: transistors, the unit of their sizes, and what each definition needs of the others."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from svmgen.spec import InputError
from svmgen.util.graphs import reachable

from .statements import Statement

_WORD = re.compile(r"\w+")
_MODEL = re.compile(r"\S+\s+(?P<name>[^\s(]+?)(?:\.\d+)?\s+(?P<type>\w+)")  # NAME.1 is a bin of the model NAME
_ASSIGNED = re.compile(r"\b([a-z_]\w*)\s*(?:\([\w\s,]*\)\s*)?=(?!=)")
_VALUE = r"""(?:\{[^}]*\}|'[^']*'|"[^"]*"|[^\s,]+)"""
_SCALE = re.compile(rf"(?<![\w.])scale(?:\s*=\s*|\s+)({_VALUE})", re.I)
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(meg|mil|[tgkmuµμnpf]?)[a-z]*")
_SUFFIXES = {"t": 1e12, "g": 1e9, "meg": 1e6, "k": 1e3, "": 1, "m": 1e-3, "mil": 25.4e-6, "n": 1e-9, "p": 1e-12}
_SUFFIXES |= {"u": 1e-6, "µ": 1e-6, "μ": 1e-6, "f": 1e-15}


@dataclass(frozen=True, eq=False)
class Definition:
    """A statement outside all subcircuits, or a whole subcircuit."""

    statements: Sequence[Statement]

    @property
    def head(self) -> Statement:
        return self.statements[0]

    @property
    def is_subcircuit(self) -> bool:
        return self.head.keyword == ".subckt"

    @cached_property
    def names(self) -> list[str]:
        """What it defines, as the file spells it. Nothing, for an option or a device."""
        if self.head.keyword == ".model":
            return [found["name"]] if (found := _MODEL.match(self.head.code)) else []
        if self.head.keyword in (".subckt", ".func"):
            return re.findall(r"[^\s(]+", self.head.code)[1:2]
        return _ASSIGNED.findall(self.head.code.lower()) if self.head.keyword.startswith(".para") else []

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(" ".join(each.code for each in self.statements).lower()))

    @cached_property
    def model_types(self) -> set[str]:
        """The types of its own `.model` statements, such as "nmos"."""
        models = (_MODEL.match(each.code) for each in self.statements if each.keyword == ".model")
        return {found["type"].lower() for found in models if found}

    @property
    def pins(self) -> int:
        return len(re.split(r"\bparams:|\w+\s*=", self.head.code, maxsplit=1, flags=re.I)[0].split()) - 2


def definitions_of(statements: Iterable[Statement]) -> Iterator[Definition]:
    depth, held = 0, []
    for statement in statements:
        held.append(statement)
        depth += {".subckt": 1, ".ends": -1}.get(statement.keyword, 0)
        if depth <= 0:
            yield Definition(held)
            depth, held = 0, []
    if held:
        raise InputError(f"{held[0]} begins a subcircuit that has no .ends.")


class Definitions:
    """The definitions of all the cards, by name. SPICE ignores case."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        self._all = list(definitions)
        self._named: dict[str, list[Definition]] = defaultdict(list)
        for definition in self._all:
            for name in definition.names:
                self._named[_first_word(name)].append(definition)

    def transistors(self, kind: str) -> dict[str, Definition]:
        """The models of this kind, "nmos" or "pmos", and the four-pin subcircuits that hold such models."""
        found: dict[str, Definition] = {}
        for each in self._all:
            if each.model_types & {"nmos", "pmos"} == {kind} and (not each.is_subcircuit or each.pins == 4):
                found.setdefault(each.names[0].lower(), each)
        return {each.names[0]: each for each in found.values()}

    def device(self, name: str) -> Definition | None:
        """The subcircuit or else the model of this name, or of which this is a bin."""
        spellings = name.lower(), re.sub(r"\.\d+$", "", name.lower())
        fitting = [
            each
            for each in self._named.get(_first_word(name), [])
            if each.head.keyword in (".subckt", ".model") and each.names[0].lower() in spellings
        ]
        return max(fitting, key=lambda each: each.is_subcircuit, default=None)

    def needed_by(self, names: Iterable[str]) -> set[Definition]:
        """The definitions of these names, and all that they mention in turn. A mention by coincidence does no harm."""

        def mentioned(word: str) -> set[str]:
            return {other for definition in self._named.get(word, []) for other in definition.words}

        return {each for word in reachable(map(_first_word, names), mentioned) for each in self._named.get(word, [])}

    def simulated(self, devices: Iterable[str]) -> set[Definition]:
        """What a circuit of these devices needs. ngspice would spend most of each run on a foundry's other devices."""
        unnamed = {each for each in self._all if not each.names}
        return unnamed | self.needed_by({*devices, *(word for each in unnamed for word in each.words)})

    def scale(self) -> float:
        """The metres in a unit of a transistor's size, from `.option scale`."""
        found: list[tuple[float, Statement]] = [
            (self._scale_value(text, statement), statement)
            for definition in self._all
            for statement in definition.statements
            if _is_option(statement)
            for text in _SCALE.findall(statement.code)
        ]
        for scale, statement in found:
            if not math.isclose(scale, found[0][0]):
                raise InputError(
                    f"{found[0][1]} sets .option scale to {found[0][0]:g}, but {statement} sets it to {scale:g}: "
                    "a circuit has one scale, so give cards that agree."
                )
        return found[0][0] if found else 1.0

    def _scale_value(self, given: str, statement: Statement) -> float:
        text, tried = given.lower(), set()
        while (text := text.strip("{}'\" ")) not in tried:
            tried.add(text)
            number = _NUMBER.fullmatch(text)
            if number and 1e-12 <= (scale := float(number[1]) * _SUFFIXES[number[2]]) <= 1e3:
                return scale
            parameters = " ".join(each.head.code.lower() for each in self._named.get(text, []))
            text = [text, *re.findall(rf"\b{re.escape(text)}\s*=\s*({_VALUE})", parameters)][-1]  # the last one holds
        raise InputError(
            f"{statement}: .option scale must be a number such as 1u, or a .param that is one, not {given}."
        )


def without_scale(statement: Statement) -> str:
    """A statement without `scale`. The deck sets that itself, to the value by which the sizes were divided."""
    if not _is_option(statement) or not _SCALE.search(statement.code):
        return statement.text
    rest = _SCALE.sub("", statement.code)
    return rest if len(rest.split()) > 1 else "*"


def _is_option(statement: Statement) -> bool:
    """Whether it sets options. The keywords without a dot stand in `.control` blocks."""
    return statement.keyword.startswith(".opt") or statement.keyword in ("option", "options", "set")


def _first_word(name: str) -> str:
    """A name such as a.b or a-b is looked up by the part that `Definition.words` would find."""
    return re.split(r"\W", name.lower())[0]
