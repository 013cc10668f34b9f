"""The arithmetic of control: counters, and the place of a weight in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux, Value

from svmgen.spec import Design

from .adders import add
from .block import Block
from .circuit import ZERO, Arithmetic, Bit, Circuit
from .logic import count_bits, resized, trailing_zeros
from .scope import HIGH, NOTHING, Scope
from .words import Word


@dataclass(frozen=True)
class Offset(Arithmetic):
    width: int
    constant: int = 1

    summary = "Adds a constant, and wraps."

    @property
    def suffix(self) -> str:
        return f"control_{self.width}_{'plus' if self.constant > 0 else 'minus'}_{abs(self.constant)}"

    @property
    def inputs(self) -> dict[str, int]:
        return {"value": self.width}

    @property
    def outputs(self) -> dict[str, int]:
        return {"result": self.width}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        total = add(circuit, "add", Word(circuit.inputs["value"]), Word.constant(self.constant), width=self.width)
        return {"result": total.take(self.width)}

    def behave(self, scope: Scope) -> None:
        constant = Const(self.constant % (1 << self.width), self.width)
        scope.drive("result", scope.compute("moved", scope["value"], "+", constant, self.width))


def counter_parts(*periods: int) -> list[Block]:
    return [Offset(count_bits(period)) for period in periods if period > 1]


def counter(scope: Scope, name: str, period: int, step: Value, clear: Value | None = None) -> tuple[Value, Value]:
    """A count from 0 to period - 1 and round again, and whether it is at its last value. Clearing wins."""
    if period == 1:
        return NOTHING, HIGH
    count = scope.signal(name, count_bits(period))
    last = scope.equals(f"{name}_last", count, period - 1)
    following = scope.place(f"{name}_step", Offset(len(count)), {"value": count})["result"]
    restart, enable = (last, step) if clear is None else (last | clear, step | clear)
    return scope.latch(count, Mux(restart, 0, following), enable), last


@dataclass(frozen=True)
class Locator(Arithmetic):
    """address = row·N + index // P, and lane = index % P."""

    design: Design

    suffix = "control_locator"
    summary = "Finds the memory word and the lane of a weight."

    @property
    def inputs(self) -> dict[str, int]:
        return {"row": count_bits(self.design.classifiers), "index": self.design.index_bits}

    @property
    def outputs(self) -> dict[str, int]:
        design = self.design
        return {"address": count_bits(design.classifiers * design.words), "lane": count_bits(design.word_features)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        quotient, remainder = _divided(circuit, circuit.inputs["index"], self.design.word_features)
        address, words = Word([*quotient, ZERO]), self.design.words
        for column in range(words.bit_length()):
            if words >> column & 1:
                address = add(circuit, f"row{column}", address, Word([*circuit.inputs["row"], ZERO]).shifted(column))
        widths = self.outputs
        return {"address": address.take(widths["address"]), "lane": Word([*remainder, ZERO]).take(widths["lane"])}

    def behave(self, scope: Scope) -> None:
        index, width = scope["index"], len(scope["address"])
        lanes = Const(self.design.word_features, len(index))
        word, lane = (scope.compute(name, index, symbol, lanes, len(index)) for name, symbol in _DIVISION.items())
        address = resized(word, width)
        if len(scope["row"]):
            start = scope.compute("start", resized(scope["row"], width), "*", Const(self.design.words, width), width)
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
