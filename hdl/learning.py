"""The arithmetic of equation (4): the margin comparison and the weight update."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value

from svmgen.spec import Design

from .adders import add, ripple
from .circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from .logic import resized
from .scope import Scope
from .words import Word

_DIRECTIONS = {"raised": "+", "lowered": "-"}


@dataclass(frozen=True)
class Margin(Arithmetic):
    """Whether y·total ≤ one, where `negative` means y = -1."""

    width: int
    one: int

    suffix = "margin"
    summary = "Margin comparison: at_most_one is high when y times total is at most 1.0."

    @property
    def inputs(self) -> dict[str, int]:
        return {"total": self.width, "negative": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"at_most_one": 1}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        [negative] = circuit.inputs["negative"]
        flipped = _flipped(circuit, circuit.inputs["total"], negative)
        # y·total = flipped + negative, and it is at most one when y·total - one - 1 is below zero.
        excess = add(circuit, "compare", Word(flipped), Word.constant(-self.one - 1), negative)
        return {"at_most_one": [excess.sign]}

    def behave(self, scope: Scope) -> None:
        width = max(self.width, self.one.bit_length()) + 1
        total = resized(scope["total"], width, signed=True)
        up_to_one = scope.compute("up_to_one", total, "<=", Const(self.one, width), signed=True)
        from_minus_one = scope.compute("from_minus_one", Const(-self.one, width), "<=", total, signed=True)
        scope.drive("at_most_one", Mux(scope["negative"], from_minus_one, up_to_one))


@dataclass(frozen=True)
class Update(Arithmetic):
    """floor(W·(1 - γλ) + u·y·γ·x) in units of the weight, with one bit more where that can overflow.

    `stepping` is u, `negative` is y = -1, and `subtracting` is both at once. Other combinations have no meaning.
    """

    design: Design
    bias: bool

    summary = "Weight update: the weight, less its decay, plus the step, truncated once."

    @property
    def suffix(self) -> str:
        return "update_bias" if self.bias else "update_feature"

    @property
    def inputs(self) -> dict[str, int]:
        feature = {} if self.bias else {"feature": self.design.bx, "negative": 1}
        return {"weight": self.design.bw, **feature, "stepping": 1, "subtracting": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"result": self.design.bw + self.design.has_clamp}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        weight = Word(circuit.inputs["weight"])
        decay = self.design.gamma_shift + self.design.lambda_shift
        step, owed = self._step(circuit, decay)
        # The small terms meet first, in units of γλ, where the decay is just -W = ~W + 1.
        change = add(circuit, "change", ~weight, step, ONE).shifted(-decay)
        width = self.outputs["result"]
        return {"result": add(circuit, "apply", weight, change, owed, width).take(width)}

    def behave(self, scope: Scope) -> None:
        design = self.design
        decay = design.gamma_shift + design.lambda_shift
        feature = Const(1, 2) if self.bias else scope["feature"]
        column = design.bw - 1 - design.int_bits - design.gamma_shift - (0 if self.bias else design.bx - 1)
        fraction = max(decay, -column)
        width = fraction + self.outputs["result"]

        def exact(value: Value, shift: int) -> Value:
            return resized(Cat(Const(0, fraction + shift), value), width, signed=True)

        decayed = scope.compute("decayed", exact(scope["weight"], 0), "-", exact(scope["weight"], -decay), width)
        step = scope.wire("step", Mux(scope["stepping"], exact(feature, column), 0))
        raised, lowered = (scope.compute(name, decayed, sign, step, width) for name, sign in _DIRECTIONS.items())
        total = scope.wire("total", Mux(scope["subtracting"], lowered, raised))
        scope.drive("result", total[fraction:])
        scope.ignore(total[:fraction], scope.ports.get("negative", Cat()))

    def _step(self, circuit: Circuit, fraction: int) -> tuple[Word, Bit]:
        """The step with so many bits below the weight's last, and one whole unit that its negation still owes."""
        design = self.design
        [stepping], [subtracting] = circuit.inputs["stepping"], circuit.inputs["subtracting"]
        gamma_column = design.bw - 1 - design.int_bits - design.gamma_shift
        if self.bias:
            return Word([stepping, subtracting]).shifted(gamma_column + fraction), ZERO
        flipped = _flipped(circuit, circuit.inputs["feature"], *circuit.inputs["negative"])
        step = Word(circuit.gate("and", f"step_{index}", bit, stepping) for index, bit in enumerate(flipped))
        column = gamma_column - (design.bx - 1)
        if column >= 0:
            return step.shifted(column, fill=subtracting).shifted(fraction), subtracting
        # The feature reaches below the weight, so the negation's +1 ripples up to the weight's last bit here.
        low, owed = ripple(circuit, "negate", step.take(-column), [ZERO] * -column, subtracting)
        return Word(low + step.shifted(column).bits).shifted(column + fraction), owed


def _flipped(circuit: Circuit, bits: Sequence[Bit], negative: Bit) -> list[Bit]:
    return [circuit.gate("xor", f"flipped_{index}", bit, negative) for index, bit in enumerate(bits)]
