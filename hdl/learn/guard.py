"""The guard of docs/core/field.md, which bounds what a run of one class can teach a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux
from amaranth.lib.wiring import In, Out, Signature

from ..arith.circuit import Arithmetic, Bit, Circuit
from ..arith.shifting import chosen
from ..arith.words import Word
from ..build.scope import Scope


@dataclass(frozen=True)
class Guard(Arithmetic):
    """One training sample's effect on a classifier's lean, which its core keeps in a register.

    `stepping` says that the classifier takes the step. While `counting` is high, the register must take `next_lean`.
    Both are low without `training`. `in_margin` comes late and glitches, so it passes one gate to each.
    """

    limit: int

    suffix = "guard"
    summary = "The guard: lean counts steps up for y = +1 and down for y = -1, and no step may take it past its limit."

    @property
    def width(self) -> int:
        return self.limit.bit_length() + 1

    @property
    def signature(self) -> Signature:
        inputs = {"lean": In(self.width), "negative": In(1), "training": In(1), "in_margin": In(1)}
        return Signature({**inputs, "stepping": Out(1), "counting": Out(1), "next_lean": Out(self.width)})

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        lean = circuit.inputs["lean"]
        [negative], [training], [inside] = (circuit.inputs[port] for port in ("negative", "training", "in_margin"))
        at_top, at_bottom, at_zero = (
            _equals(circuit, name, lean, value)
            for name, value in (("at_top", self.limit), ("at_bottom", -self.limit), ("at_zero", 0))
        )
        at_limit = chosen(circuit, "at_limit", negative, at_bottom, at_top)
        stepping = circuit.joined("and", "step", circuit.joined("and", "allowed", training, ~at_limit), inside)
        above_zero = circuit.joined("and", "above_zero", ~lean[-1], ~at_zero)
        opposed = chosen(circuit, "opposed", negative, above_zero, lean[-1])
        counting = circuit.joined("or", "count", circuit.joined("and", "returning", training, opposed), stepping)

        # A count passes a run of ones upward, and of zeros downward. The run is found first, so y moves few gates.
        following = [~lean[0]]
        passing = circuit.joined("xor", "wrapping", lean[0], negative)
        for index, bit in enumerate(lean[1:], start=1):
            following.append(circuit.joined("xor", f"counted_{index}", bit, passing))
            in_run = circuit.joined("xor", f"in_run_{index}", bit, ~lean[0])
            passing = circuit.joined("and", f"passing_{index}", passing, in_run)
        return {"stepping": [stepping], "counting": [counting], "next_lean": following}

    def behave(self, scope: Scope) -> None:
        lean, negative, width = scope["lean"], scope["negative"], self.width
        at_top = scope.equals("at_top", lean, self.limit)
        at_bottom = scope.equals("at_bottom", lean, -self.limit % (1 << width))
        stepping = scope.drive("stepping", scope["training"] & scope["in_margin"] & ~Mux(negative, at_bottom, at_top))
        above_zero = scope.compute("above_zero", lean, ">", Const(0, width), signed=True)
        scope.drive("counting", stepping | scope["training"] & Mux(negative, above_zero, lean[-1]))
        change = scope.wire("change", Mux(negative, Const((1 << width) - 1, width), Const(1, width)))
        scope.drive("next_lean", scope.compute("moved", lean, "+", change, width))


def _equals(circuit: Circuit, name: str, bits: Sequence[Bit], value: int) -> Bit:
    wanted = Word.constant(value).take(len(bits))
    return circuit.joined(
        "and", name, *(bit if each.inverted else ~bit for bit, each in zip(bits, wanted, strict=True))
    )
