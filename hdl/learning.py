"""The arithmetic of equation (4): the margin comparison and the weight update."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmgen.spec import Design

from .adders import add, ripple
from .circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from .words import Word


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


@dataclass(frozen=True)
class Update(Arithmetic):
    """floor(W·(1 - γλ) + u·y·γ·x) in units of the weight, with one bit more where that can overflow.

    `stepping` is u, `negative` is y = -1, and `subtracting` is both at once.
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
