"""From Yosys's word-wide gates to our one-bit cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from svmgen.spec import InputError

from .cells import AND, DFF, HIGH, INV, LOW, MAX_INPUTS, MAX_OUTPUTS, MUX, OR, XOR

Json = dict[str, Any]

# Counted like any flip-flop, but no cell of ours: it has a falling clock, or an asynchronous load or set and reset.
OTHER_DFF = DFF + 1
_FLIP_FLOPS = {"$dff", "$adff", "$aldff", "$dffsr"}
_BITWISE = {"$and": AND, "$or": OR, "$xor": XOR, "$xnor": XOR}
_REDUCING = {"$reduce_and": AND, "$reduce_or": OR, "$reduce_bool": OR, "$logic_not": OR}
_REDUCING |= {"$reduce_xor": XOR, "$reduce_xnor": XOR}
_LOGICAL = {"$logic_and": AND, "$logic_or": OR}
_INVERTED = {"$not", "$xnor", "$logic_not", "$reduce_xnor", "$eq"}


class NoCountError(InputError):
    """The arithmetic is not built from our adder cells, so only a cell library can cost it."""


class UnknownGateError(Exception):
    """The message names what was found."""


class WordArithmeticError(UnknownGateError):
    """Only synthesis can tell what it costs."""


def nets_of(bits: Sequence[int | str]) -> list[int]:
    """Yosys numbers nets from 2, and writes constants as text."""
    return [bit if isinstance(bit, int) else HIGH if bit == "1" else LOW for bit in bits]


@dataclass
class CellList:
    """One module's own cells, each a row of kind, inputs and outputs, and its wires from one net to another."""

    nets: int
    may_compare: bool = False  # with == between two signals, which in a datapath would be arithmetic
    rows: list[list[int]] = field(default_factory=list)
    wires: list[tuple[int, int]] = field(default_factory=list)

    def new_net(self) -> int:
        self.nets += 1
        return self.nets - 1

    def add(self, kind: int, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        self.rows.append([kind, *_padded(inputs, MAX_INPUTS), *_padded(outputs, MAX_OUTPUTS)])

    def gate(self, kind: int, *inputs: int) -> int:
        self.add(kind, inputs, [output := self.new_net()])
        return output

    def _tree(self, kind: int, nets: Sequence[int]) -> int:
        if len(nets) == 1:
            return nets[0]
        return self.gate(kind, self._tree(kind, nets[: len(nets) // 2]), self._tree(kind, nets[len(nets) // 2 :]))

    def lower(self, cell: Json) -> tuple[str, int]:
        """Add a cell of Yosys's, and return what it counts as: so many of "ff" or of "gate"."""
        kind, pins = cell["type"], {pin: nets_of(bits) for pin, bits in cell["connections"].items()}
        if kind in _FLIP_FLOPS:
            ours = kind in ("$dff", "$adff") and int(cell["parameters"]["CLK_POLARITY"], 2)
            data = self._with_reset(pins, cell["parameters"]) if kind == "$adff" else pins["D"]
            for d, q in zip(data, pins["Q"], strict=True):
                self.add(DFF if ours else OTHER_DFF, [d, *pins["CLK"]], [q])
            return "ff", len(pins["Q"])
        results, gates = self._results(kind, pins, cell["parameters"])
        if kind in _INVERTED:
            results = [self.gate(INV, net) for net in results]
        self.wires += zip(_padded(results, len(pins["Y"])), pins["Y"], strict=True)
        return "gate", gates

    def _with_reset(self, pins: dict[str, list[int]], parameters: Json) -> list[int]:
        """Our flip-flop has no asynchronous reset, so one gate before it stands for that."""
        values, [reset] = parameters["ARST_VALUE"][::-1], pins["ARST"]
        levels = {"1" if int(parameters["ARST_POLARITY"], 2) else "0": reset}
        for value in {*values.replace("x", "0")} - levels.keys():
            levels[value] = self.gate(INV, reset)
        return [
            self.gate(OR, d, levels["1"]) if value == "1" else self.gate(AND, d, levels["0"])
            for d, value in zip(pins["D"], values, strict=True)
        ]

    def _results(self, kind: str, pins: dict[str, list[int]], parameters: Json) -> tuple[list[int], int]:
        def extended(pin: str, width: int) -> list[int]:
            return _padded(pins[pin], width, pins[pin][-1] if int(parameters[f"{pin}_SIGNED"], 2) else LOW)

        if kind in ("$pos", "$not"):
            return extended("A", len(pins["Y"])), len(pins["Y"]) * (kind == "$not")
        if kind in _BITWISE:
            pairs = zip(extended("A", len(pins["Y"])), extended("B", len(pins["Y"])), strict=True)
            return [self.gate(_BITWISE[kind], *pair) for pair in pairs], len(pins["Y"])
        if kind in ("$mux", "$pmux"):
            chosen, others = pins["A"], iter(pins["B"])
            for select in pins["S"]:
                chosen = [self.gate(MUX, net, next(others), select) for net in chosen]
            return chosen, len(pins["B"])

        varying = [[net for net in pins[pin] if net > HIGH] for pin in "AB" if pin in pins]
        gates = max(sum(map(len, varying)) - 1, int(kind == "$logic_not"))
        if kind in _REDUCING:
            return [self._tree(_REDUCING[kind], pins["A"])], gates
        if kind in _LOGICAL:
            return [self.gate(_LOGICAL[kind], self._tree(OR, pins["A"]), self._tree(OR, pins["B"]))], gates
        if kind in ("$eq", "$ne") and (self.may_compare or not all(varying)):
            width = max(len(pins["A"]), len(pins["B"]))
            pairs = zip(extended("A", width), extended("B", width), strict=True)
            return [self._tree(OR, [self._differing(*sorted(pair)) for pair in pairs])], gates
        if "latch" in kind or kind.startswith("$mem"):
            raise UnknownGateError("a latch" if "latch" in kind else "a memory")
        raise WordArithmeticError(f"word-level arithmetic ({kind[1:]}) outside the adder cells")

    def _differing(self, lower: int, net: int) -> int:
        return self.gate(XOR, lower, net) if lower > HIGH else self.gate(INV, net) if lower else net


def _padded(nets: Sequence[int], length: int, fill: int = LOW) -> list[int]:
    return [*nets, *[fill] * (length - len(nets))][:length]
