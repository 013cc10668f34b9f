"""Where a weight lies in a folded core's memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const
from amaranth.lib.wiring import In, Out, Signature

from ...arith.adders import add
from ...arith.circuit import ZERO, Arithmetic, Bit, Circuit
from ...arith.words import Word
from ...build.logic import count_bits, resized, trailing_zeros
from ...build.scope import Scope


@dataclass(frozen=True)
class Locator(Arithmetic):
    """address = row·N + index // P, and lane = index % P, for so many rows of N words with P lanes."""

    rows: int
    words: int
    lanes: int
    index_bits: int

    suffix = "control_locator"
    summary = "Finds the memory word and the lane of a weight."

    @property
    def signature(self) -> Signature:
        place, address = (
            {"row": In(count_bits(self.rows)), "index": In(self.index_bits)},
            count_bits(self.rows * self.words),
        )
        return Signature({**place, "address": Out(address), "lane": Out(count_bits(self.lanes))})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        quotient, remainder = _divided(circuit, circuit.inputs["index"], self.lanes)
        address, words = Word([*quotient, ZERO]), self.words
        for column in range(words.bit_length()):
            if (words >> column) & 1:
                address = add(circuit, f"row{column}", address, Word([*circuit.inputs["row"], ZERO]).shifted(column))
        widths = self.outputs
        return {"address": address.take(widths["address"]), "lane": Word([*remainder, ZERO]).take(widths["lane"])}

    def behave(self, scope: Scope) -> None:
        index, width = scope["index"], len(scope["address"])
        lanes = Const(self.lanes, len(index))
        word, lane = (scope.compute(name, index, symbol, lanes, len(index)) for name, symbol in _DIVISION.items())
        address = resized(word, width)
        if len(scope["row"]):
            start = scope.compute("start", resized(scope["row"], width), "*", Const(self.words, width), width)
            address = scope.compute("place", start, "+", address, width)
        scope.drive("address", address)
        scope.drive("lane", lane[: len(scope["lane"])])
        scope.ignore(word[width:], lane[len(scope["lane"]) :])


_DIVISION = {"quotient": "/", "remainder": "%"}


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
