"""The margin comparison of equation (4)."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux
from amaranth.lib.wiring import In, Member, Out

from ..arith.adders import add
from ..arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ..arith.words import Word, chosen
from ..build.block import Scope
from ..build.logic import resized


@dataclass(frozen=True)
class Margin(Arithmetic):
    """Whether y·total ≤ one, where `negative` means y = -1."""

    width: int
    one: int

    suffix = "margin"
    summary = "Margin comparison: at_most_one is high when y times total is at most 1.0."

    def members(self) -> dict[str, Member]:
        return {"total": In(self.width), "negative": In(1), "at_most_one": Out(1)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        [negative], total = circuit.inputs["negative"], circuit.inputs["total"]
        # y·total = flipped + negative, and it is at most one when y·total - one - 1 is below zero.
        excess = add(
            circuit, "compare", Word(flipped(circuit, total, negative)), Word.constant(-self.one - 1), negative
        )
        return {"at_most_one": [excess.sign]}

    def behave(self, scope: Scope) -> None:
        width = max(self.width, self.one.bit_length()) + 1
        total = resized(scope.io.total, width, signed=True)
        up_to_one = scope.compute("up_to_one", total, "<=", Const(self.one, width), signed=True)
        from_minus_one = scope.compute("from_minus_one", Const(-self.one, width), "<=", total, signed=True)
        scope.drive("at_most_one", Mux(scope.io.negative, from_minus_one, up_to_one))


class DecodedMargin(Margin):
    """The same from gates alone. Few of them move with a sample, and the sign, which settles last, passes only one."""

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        [negative], (*bits, sign) = circuit.inputs["negative"], circuit.inputs["total"]
        fraction, whole = bits[: self.one.bit_length() - 1], bits[self.one.bit_length() - 1 :]
        units = whole[0] if whole else ZERO
        above_one = circuit.joined("and", "just_above", units, circuit.joined("or", "fraction", *fraction))
        from_minus_one = whole[0] if whole else ONE
        for index, bit in enumerate(whole[1:], start=1):  # in the order in which they settle
            above_one = circuit.joined("or", f"above_one_{index}", above_one, bit)
            from_minus_one = circuit.joined("and", f"from_minus_one_{index}", from_minus_one, bit)
        if_positive = circuit.joined("or", "if_positive", negative, ~above_one)
        if_negative = circuit.joined("or", "if_negative", ~negative, from_minus_one)
        return {"at_most_one": [chosen(circuit, "inside_margin", sign, if_negative, if_positive)]}


class MarginGates(DecodedMargin):
    """For a behavioural pipeline: the gates are much faster than the carry chains that comparisons would become."""

    def behave(self, scope: Scope) -> None:
        self.build(scope)


def flipped(circuit: Circuit, bits: Sequence[Bit], negative: Bit) -> list[Bit]:
    return [circuit.gate("xor", f"flipped_{index}", bit, negative) for index, bit in enumerate(bits)]
