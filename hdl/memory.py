"""The memories of a folded core. Their Verilog comes from a template, since Amaranth's has power-on values."""

from dataclasses import dataclass
from typing import ClassVar

from amaranth.hdl import Array, Const
from amaranth.lib import memory

from .block import Block
from .logic import count_bits
from .scope import Scope


@dataclass(frozen=True)
class Templated(Block):
    """A block whose Verilog is the macro of this name in memories.v.jinja. `build` serves the component."""

    macro: ClassVar[str]


@dataclass(frozen=True)
class Ram(Templated):
    contents: str
    depth: int
    width: int

    macro = "ram"
    summary = "A memory with one write port and one clocked read port. They never name the same word at one edge."

    @property
    def suffix(self) -> str:
        return f"memory_{self.contents}"

    @property
    def clocked(self) -> bool:
        return True

    @property
    def inputs(self) -> dict[str, int]:
        address = count_bits(self.depth)
        return {"write": 1, "write_address": address, "write_data": self.width, "read": 1, "read_address": address}

    @property
    def outputs(self) -> dict[str, int]:
        return {"read_data": self.width}

    def build(self, scope: Scope) -> None:
        scope.module.submodules.words = words = memory.Memory(shape=self.width, depth=self.depth, init=[])
        writer, reader = words.write_port(), words.read_port()
        for name, port in (("write", writer), ("read", reader)):
            scope.assign(port.en, scope[name])
            scope.assign(port.addr, scope[f"{name}_address"])
        scope.assign(writer.data, scope["write_data"])
        scope.drive("read_data", reader.data)


@dataclass(frozen=True)
class Rom(Templated):
    contents: str
    words: tuple[int, ...]
    width: int

    macro = "rom"
    summary = "The values that a memory takes after reset."

    @property
    def suffix(self) -> str:
        return f"rom_{self.contents}"

    @property
    def inputs(self) -> dict[str, int]:
        return {"address": count_bits(len(self.words))}

    @property
    def outputs(self) -> dict[str, int]:
        return {"data": self.width}

    def build(self, scope: Scope) -> None:
        scope.drive("data", Array(Const(word, self.width) for word in self.words)[scope["address"]])
