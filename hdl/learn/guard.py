"""The guard of docs/core/field.md, which bounds what a run of one class can teach a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design

from ..arith.circuit import ZERO, Arithmetic, Bit, Circuit
from ..arith.words import chosen, counted
from ..build.block import Scope
from ..build.logic import count_bits
from .update import weighting_shifts


@dataclass(frozen=True)
class Guard(Arithmetic):
    """One training sample's effect on a classifier's lean, which its core keeps in a register.

    `stepping` says that the classifier takes the step. While `counting` is high, the register must take `next_lean`.
    Both are low without `training`. `in_margin` comes late and glitches, so it passes one gate to each.

    `places` has, for each value of `weighting`, the bit of the lean at which a sample counts. The highest is worth 1.
    """

    limit: int
    places: tuple[int, ...]

    suffix = "guard"
    summary = "The guard: lean counts steps up for y = +1 and down for y = -1, and no step may take it past its limit."

    @classmethod
    def of(cls, design: Design) -> "Guard":
        shifts = weighting_shifts(design)
        return cls(design.guard or 0, tuple(each - min(shifts) for each in shifts))

    @property
    def fraction(self) -> int:
        return max(self.places)

    @property
    def width(self) -> int:
        return self.limit.bit_length() + 1 + self.fraction

    def members(self) -> dict[str, Member]:
        sample = {"negative": In(1), "weighting": In(count_bits(len(self.places))), "training": In(1)}
        outputs = {"stepping": Out(1), "counting": Out(1), "next_lean": Out(self.width)}
        return {"lean": In(self.width), **sample, "in_margin": In(1), **outputs}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        lean = circuit.inputs["lean"]
        [negative], [training], [inside] = (circuit.inputs[port] for port in ("negative", "training", "in_margin"))
        at_top, at_bottom, at_zero = (
            _equals(circuit, name, lean[self.fraction :], value)
            for name, value in (("at_top", self.limit), ("at_bottom", -self.limit), ("at_zero", 0))
        )
        at_limit = chosen(circuit, "at_limit", negative, at_bottom, at_top)
        stepping = circuit.joined("and", "step", circuit.joined("and", "allowed", training, ~at_limit), inside)
        above_zero = circuit.joined("and", "above_zero", ~lean[-1], ~at_zero)
        opposed = chosen(circuit, "opposed", negative, above_zero, lean[-1])
        counting = circuit.joined("or", "count", circuit.joined("and", "returning", training, opposed), stepping)

        def starts(place: int) -> Bit:
            if place not in self.places:
                return ZERO
            return _equals(circuit, f"at_{place}", circuit.inputs["weighting"], self.places.index(place))

        following, _ = counted(circuit, lean, negative, starts)
        return {"stepping": [stepping], "counting": [counting], "next_lean": following}

    def behave(self, scope: Scope) -> None:
        negative, width = scope.io.negative, self.width
        whole = scope.wire("whole", scope.io.lean[self.fraction :])
        at_top = scope.equals("at_top", whole, self.limit)
        at_bottom = scope.equals("at_bottom", whole, -self.limit % (1 << len(whole)))
        stepping = scope.drive("stepping", scope.io.training & scope.io.in_margin & ~Mux(negative, at_bottom, at_top))
        above_zero = scope.compute("above_zero", whole, ">", Const(0, len(whole)), signed=True)
        scope.drive("counting", stepping | scope.io.training & Mux(negative, above_zero, whole[-1]))
        change: Value = Const(0, width)
        for code, place in enumerate(self.places):
            signed = Mux(negative, Const(-(1 << place) % (1 << width), width), Const(1 << place, width))
            if self.fraction:
                signed = Mux(scope.equals(f"at_{place}", scope.io.weighting, code), signed, change)
            change = scope.wire(f"change_{code}", signed)
        scope.drive("next_lean", scope.compute("moved", scope.io.lean, "+", change, width))


def _equals(circuit: Circuit, name: str, bits: Sequence[Bit], value: int) -> Bit:
    return circuit.joined("and", name, *(bit if (value >> place) & 1 else ~bit for place, bit in enumerate(bits)))
