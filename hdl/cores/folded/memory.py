"""The memories of a folded core. Their Verilog comes from a template, since Amaranth's has power-on values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from amaranth.hdl import Array, Const, Mux, Value
from amaranth.lib import memory
from amaranth.lib.wiring import In, Out, Signature

from ...build.backends import ComponentScope
from ...build.block import Templated
from ...build.logic import count_bits
from ...build.scope import Nets, Scope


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
    def signature(self) -> Signature:
        address = count_bits(self.depth)
        writing = {"write": In(1), "write_address": In(address), "write_data": In(self.width)}
        return Signature({**writing, "read": In(1), "read_address": In(address), "read_data": Out(self.width)})

    def build(self, scope: Scope) -> None:
        words = memory.Memory(shape=self.width, depth=self.depth, init=[])
        cast(ComponentScope, scope).module.submodules.words = words
        writer, reader = words.write_port(), words.read_port()
        for name, port in (("write", writer), ("read", reader)):
            scope.assign(port.en, scope[name])
            scope.assign(port.addr, scope[f"{name}_address"])
        scope.assign(writer.data, scope["write_data"])
        scope.drive("read_data", reader.data)

    def place_in(self, scope: Scope, nets: Nets, output: Value) -> Value:
        """Drive `output` from this memory, or from a register if it has one word."""
        if self.depth == 1:
            scope.ignore(nets["read"])
            return scope.flip_flop(output, nets["write_data"], nets["write"])
        return scope.place(f"{self.contents}_memory", self, **nets, read_data=output)["read_data"]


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
    def signature(self) -> Signature:
        return Signature({"address": In(count_bits(len(self.words))), "data": Out(self.width)})

    def build(self, scope: Scope) -> None:
        scope.drive("data", Array(Const(word, self.width) for word in self.words)[scope["address"]])

    def word_at(self, scope: Scope, address: Value, needed: Value) -> Value:
        """A constant if all words are equal. While no word is needed, the address is held still."""
        if len(set(self.words)) == 1:
            return Const(self.words[0], self.width)
        held = scope.wire(f"{self.contents}_rom_address", Mux(needed, address, 0))
        return scope.place(f"initial_{self.contents}", self, address=held)["data"]


def packed(values: Sequence[int], width: int) -> int:
    """A word of these values in two's complement, with the first lowest."""
    return sum((value % (1 << width)) << (width * place) for place, value in enumerate(values))
