"""The weight update of equation (4)."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design
from svmgen.spec.architectures import architecture_of

from ..arith.adders import add, ripple
from ..arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ..arith.words import Format, Word
from ..build.logic import resized
from ..build.scope import HIGH, Scope
from .margin import flipped
from .random_bits import noise_bits


@dataclass(frozen=True)
class Update(Arithmetic):
    """floor(W·(1 - γλ) + u·y·γ·x + r) in units of the weight, with one bit more where that can overflow.

    `stepping` is u, `negative` is y = -1, and `subtracting` is both at once. Other combinations have no meaning.
    A speculative update does without u: `result` is the weight for u = 1, and `decayed` the one for u = 0.
    """

    design: Design
    bias: bool

    summary = "Weight update: the weight, less its decay, plus the step, rounded once."

    @property
    def suffix(self) -> str:
        return "update_bias" if self.bias else "update_feature"

    @property
    def speculative(self) -> bool:
        return architecture_of(self.design).techniques.speculative_update

    @property
    def signature(self) -> Signature:
        """The ports, of which `decayed` has no bits where rounding always undoes the decay."""
        design, plain = self.design, int(not self.speculative)
        decays = self.speculative and self._change_range(0) != (0, 0)
        members = {
            "weight": In(design.bw),
            "feature": In(0 if self.bias else design.learner_bx),
            "negative": In(int(self.speculative or not self.bias)),
            "stepping": In(plain),
            "subtracting": In(plain),
            "noise": In(noise_bits(design)),
        }
        return Signature({**members, "result": Out(design.bw + design.has_clamp), "decayed": Out(design.bw * decays)})

    @property
    def decay(self) -> int:
        return self.design.gamma_shift + self.design.lambda_shift

    @property
    def column(self) -> int:
        """Where the step's last bit stands, above the weight's."""
        design = self.design
        return design.bw - 1 - design.int_bits - design.gamma_shift - (0 if self.bias else design.learner_bx - 1)

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        if self.design.rounding == "truncate" and not self.speculative:
            return {"result": self._step_first(circuit), "decayed": []}
        below, above, widths = max(-self.column, 0), max(self.column, 0), self.outputs
        base = self._decayed(circuit, below)
        step, owed = self._step(circuit)
        upper = add(circuit, "apply", base.shifted(-above), step, owed, widths["result"] - self.column)
        stepped = Word(base.take(above) + upper.bits).shifted(-below)
        return {"result": stepped.take(widths["result"]), "decayed": base.shifted(-below).take(widths["decayed"])}

    def _step(self, circuit: Circuit) -> tuple[Word, Bit]:
        """±x in its own units, and the unit that its negation still owes."""
        inputs = circuit.inputs
        [stepping], [subtracting] = inputs["stepping"] or [ONE], inputs["subtracting"] or inputs["negative"]
        if self.bias:
            return Word([stepping, subtracting]), ZERO
        bits = flipped(circuit, inputs["feature"], *inputs["negative"])
        if not self.speculative:
            bits = [circuit.gate("and", f"step_{index}", bit, stepping) for index, bit in enumerate(bits)]
        return Word(bits), subtracting

    def _step_first(self, circuit: Circuit) -> list[Bit]:
        """The paper's order: the small terms meet first, in units of γλ, where the decay is just -W = ~W + 1."""
        weight, column = Word(circuit.inputs["weight"]), self.column
        step, owed = self._step(circuit)
        if column >= 0 or self.bias:
            step = step.shifted(max(column, 0), fill=owed).shifted(min(column, 0) + self.decay)
        else:
            # The feature reaches below the weight, so the negation's +1 ripples up to the weight's last bit here.
            low, owed = ripple(circuit, "negate", step.take(-column), [ZERO] * -column, owed)
            step = Word(low + step.shifted(column).bits).shifted(column + self.decay)
        change = add(circuit, "change", ~weight, step, ONE).shifted(-self.decay)
        width = self.outputs["result"]
        return add(circuit, "apply", weight, change, owed, width).take(width)

    def _decayed(self, circuit: Circuit, below: int) -> Word:
        """W·(1 - γλ) + r, cut off so many bits below the weight's last. It does not move with the sample."""
        weight, fraction = Word(circuit.inputs["weight"]), self.design.rounding_bits
        noise = circuit.inputs["noise"]
        offset = Word([*noise, ZERO]) if noise else Word.constant(self._offsets[0])
        change = add(circuit, "change", (~weight).shifted(fraction - self.decay, fill=ONE), offset, ONE)
        held = Format.holding(*self._change_range(below))
        change = held.word(change.shifted(below - fraction).take(held.width))
        return add(circuit, "decay", weight.shifted(below), change, width=self.design.bw + below)

    @property
    def _offsets(self) -> tuple[int, int]:
        """The least and the largest r, in units of the lowest rounded bit."""
        one = 1 << self.design.rounding_bits
        return {"truncate": (0, 0), "nearest": (one // 2, one // 2), "stochastic": (0, one - 1)}[self.design.rounding]

    def _change_range(self, below: int) -> tuple[int, int]:
        """The least and the largest value of r - W·γλ, cut off so many bits below the weight's last."""
        fraction, half = self.design.rounding_bits, 1 << (self.design.bw - 1)
        ends = zip((1 - half, half), self._offsets, strict=True)
        exact = ((negated << (fraction - self.decay)) + offset for negated, offset in ends)
        lowest, highest = (change >> (fraction - below) for change in exact)
        return lowest, highest

    def behave(self, scope: Scope) -> None:
        fraction = self.design.rounding_bits
        width = fraction + self.outputs["result"]

        def exact(value: Value, shift: int) -> Value:
            return resized(Cat(Const(0, fraction + shift), value), width, signed=True)

        kept = scope.compute("kept", exact(scope["weight"], 0), "-", exact(scope["weight"], -self.decay), width)
        if self.design.rounding != "truncate":
            offset = scope["noise"] if len(scope["noise"]) else Cat(Const(0, fraction - 1), HIGH)
            kept = scope.compute("offset", kept, "+", resized(offset, width), width)
        step = exact(Const(1, 2) if self.bias else scope["feature"], self.column)
        if not self.speculative:
            step = scope.wire("step", Mux(scope["stepping"], step, 0))
        raised, lowered = (
            scope.compute("raised", kept, "+", step, width),
            scope.compute("lowered", kept, "-", step, width),
        )
        total = scope.wire("total", Mux(scope["negative" if self.speculative else "subtracting"], lowered, raised))
        scope.drive("result", total[fraction:])
        scope.drive("decayed", kept[fraction : fraction + self.design.bw])
        scope.ignore(total[:fraction], scope["negative"])
