"""The memories of a folded core, and where a number lies in one.

Their Verilog comes from a template, since Amaranth's has power-on values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

from amaranth.hdl import Array, Cat, Const, Mux, Value
from amaranth.lib import memory
from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec import Design

from ...arith.adders import add
from ...arith.circuit import ZERO, Arithmetic, Bit, Circuit
from ...arith.words import Word
from ...build.backends import ComponentScope
from ...build.block import Nets, Scope, Templated
from ...build.logic import count_bits, packed, resized, top_bits_of, trailing_zeros


@dataclass(frozen=True)
class Ram(Templated):
    contents: str
    depth: int
    width: int

    macro = "ram"
    clocked = True
    summary = "A memory with one write port and one clocked read port. They never name the same word at one edge."

    @property
    def suffix(self) -> str:
        return f"memory_{self.contents}"

    def members(self) -> dict[str, Member]:
        address = count_bits(self.depth)
        writing = {"write": In(1), "write_address": In(address), "write_data": In(self.width)}
        return {**writing, "read": In(1), "read_address": In(address), "read_data": Out(self.width)}

    def build(self, scope: Scope) -> None:
        words = memory.Memory(shape=self.width, depth=self.depth, init=[])
        cast(ComponentScope, scope).module.submodules.words = words
        writer, reader = words.write_port(), words.read_port()
        for name, port in (("write", writer), ("read", reader)):
            scope.assign(port.en, scope.io[name])
            scope.assign(port.addr, scope.io[f"{name}_address"])
        scope.assign(writer.data, scope.io.write_data)
        scope.drive("read_data", reader.data)

    def place_in(self, scope: Scope, output: Value, **nets: Value) -> Value:
        """Drive `output` from this memory, or from a register if it has one word."""
        if self.depth == 1:
            return scope.flip_flop(output, nets["write_data"], nets["write"])
        return scope.place(f"{self.contents}_memory", self, **nets, read_data=output).read_data


@dataclass(frozen=True)
class Rom(Templated):
    contents: str
    words: tuple[int, ...]
    width: int

    macro = "rom"
    summary = "The values that a memory takes after reset."

    @classmethod
    def of(cls, contents: str, rows: Sequence[Sequence[int]], lanes: int, bits: int) -> "Rom":
        """Row by row, in words of so many numbers. Lanes past the end of a row hold zeros."""
        words = (row[start : start + lanes] for row in rows for start in range(0, len(row), lanes))
        return cls(contents, tuple(packed(word, bits) for word in words), lanes * bits)

    @property
    def suffix(self) -> str:
        return f"rom_{self.contents}"

    def members(self) -> dict[str, Member]:
        return {"address": In(count_bits(len(self.words))), "data": Out(self.width)}

    def build(self, scope: Scope) -> None:
        scope.drive("data", Array(Const(word, self.width) for word in self.words)[scope.io.address])

    def word_at(self, scope: Scope, address: Value, needed: Value) -> Value:
        """A constant if all words are equal. While no word is needed, the address is held still."""
        if len(set(self.words)) == 1:
            return Const(self.words[0], self.width)
        held = scope.wire(f"{self.contents}_rom_address", Mux(needed, address, 0))
        return scope.place(f"initial_{self.contents}", self, address=held).data


def host_port(depth: int, width: int) -> Signature:
    """How a request of the host reaches a memory. What it reads at one edge stands on `read_data` after it."""
    request = {"read": Out(1), "write": Out(1), "address": Out(count_bits(depth))}
    return Signature({**request, "write_data": Out(width), "read_data": In(width)})


def keep_numbers(scope: Scope, rom: Rom, data: Value, host: Nets, sweep: Nets, update: Nets | None = None) -> None:
    """Drive `data` from a memory that the sweeps fill from a ROM and read, and that the host and any update write.

    Args:
        host: The outputs of a block that has a `host_port` named for the ROM's contents.
        sweep: Its `fetching`, `address`, `clearing` and `data_address`.
        update: `updating` is high while `data` stands for `address`, and `write` if it is to be written.
    """
    name = rom.contents
    host = Nets({port: host[f"{name}_{port}"] for port in ("read", "write", "address", "write_data")})
    write, address = sweep.clearing, sweep.data_address
    new = Mux(sweep.clearing, rom.word_at(scope, address, sweep.clearing), host.write_data)
    if update:
        write, new = write | update.write, Mux(update.updating, update.data, new)
        if update.address is not address:  # it has passed a pipeline
            address = Mux(sweep.clearing, address, update.address)
    ports = {"write": write | host.write, "write_data": new}
    if len(rom.words) > 1:
        ports["write_address"] = Mux(host.write, host.address, address)
        ports |= {"read": sweep.fetching | host.read, "read_address": Mux(host.read, host.address, sweep.address)}
    nets = {port: scope.wire(f"{name}_{port}", value) for port, value in ports.items()}
    Ram(name, len(rom.words), rom.width).place_in(scope, data, **nets)


def keep_sample(scope: Scope, name: str, design: Design, sweep: Nets, lane_bits: Sequence[int]) -> Value:
    """The word of the sample that was fetched last, with so many top bits in each lane.

    Bits that a feature does not have are zero. So are lanes past the last feature, which keeps their weights at zero.
    """
    x, size = top_bits_of(scope.io.x, design.bx, lane_bits), design.word_features
    if design.feature_bits:
        ends, masks = list(accumulate(lane_bits)), {}
        for word in range(design.words):
            widths = zip(design.feature_bits[word * size : (word + 1) * size], ends, strict=False)
            masks[word] = Const(sum(((1 << bits) - 1) << (end - bits) for bits, end in widths), len(x))
        last = masks.pop(design.words - 1)
        masks = {word: mask for word, mask in masks.items() if mask.value != last.value}
        word = sweep.write_word[-count_bits(design.words) :]
        x = scope.wire("read_features", x & (scope.case("read_bits", word, masks, last) if masks else last))
    elif spare := (design.words * size - design.dim) * design.bx:
        x = Cat(x[:-spare], scope.wire("spare_lanes", Mux(sweep.in_last, 0, x[-spare:])))
    banks = 1 << (len(sweep.write_word) - count_bits(design.words))
    writing = {"write": sweep.taking, "write_address": sweep.write_word, "write_data": x}
    ram, word = Ram(name, design.words * banks, len(x)), scope.signal(name, len(x))
    return ram.place_in(scope, word, **writing, read=sweep.fetching, read_address=sweep.read_word)


@dataclass(frozen=True)
class Locator(Arithmetic):
    """address = row·N + index // P, and lane = index % P, for so many rows of N words with P lanes."""

    rows: int
    words: int
    lanes: int
    index_bits: int

    suffix = "control_locator"
    summary = "Finds the memory word and the lane of a weight."

    def members(self) -> dict[str, Member]:
        place = {"row": In(count_bits(self.rows)), "index": In(self.index_bits)}
        return {**place, "address": Out(count_bits(self.rows * self.words)), "lane": Out(count_bits(self.lanes))}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        quotient, remainder = _divided(circuit, circuit.inputs["index"], self.lanes)
        address, words = Word([*quotient, ZERO]), self.words
        for column in range(words.bit_length()):
            if (words >> column) & 1:
                address = add(circuit, f"row{column}", address, Word([*circuit.inputs["row"], ZERO]).shifted(column))
        widths = self.outputs
        return {"address": address.take(widths["address"]), "lane": Word([*remainder, ZERO]).take(widths["lane"])}

    def behave(self, scope: Scope) -> None:
        index, width = scope.io.index, len(scope.io.address)
        lanes = Const(self.lanes, len(index))
        address = resized(scope.compute("quotient", index, "/", lanes, len(index)), width)
        if len(scope.io.row):
            start = scope.compute("start", resized(scope.io.row, width), "*", Const(self.words, width), width)
            address = scope.compute("place", start, "+", address, width)
        scope.drive("address", address)
        scope.drive("lane", scope.compute("remainder", index, "%", lanes, len(index)))


def _divided(circuit: Circuit, bits: Sequence[Bit], divisor: int) -> tuple[list[Bit], list[Bit]]:
    """Quotient and remainder, by restoring division. The divisor's factors of two are only wires."""
    twos = trailing_zeros(divisor)
    low, high, odd = list(bits[:twos]), list(bits[twos:]), divisor >> twos
    if odd == 1:
        return high, low
    width = odd.bit_length()
    split = len(high) - width + 1
    quotient: list[Bit] = []
    remainder = high[split:]
    for column in reversed(range(split)):
        trial = [high[column], *remainder]
        less = add(circuit, f"divide{column}", Word([*trial, ZERO]), Word.constant(-odd))
        pairs = enumerate(zip(less.take(width), trial, strict=False))
        remainder = [circuit.choose(f"rest{column}_{place}", less.sign, kept, taken) for place, (taken, kept) in pairs]
        quotient.insert(0, ~less.sign)
    return quotient, low + remainder
