"""The weight update of equation (4)."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design

from ..arith.adders import add, ripple
from ..arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ..arith.words import Format, Word, shifted_down, shifted_up
from ..build.block import Scope
from ..build.logic import HIGH, any_of, count_bits, resized, select
from .margin import flipped
from .random_bits import noise_bits


def weighting_shifts(design: Design) -> tuple[int, ...]:
    """For each value of `weighting`, e, where the class weight is 2^e. Of two classes, `weighting` is y = -1."""
    shifts = _by_label(design)
    return tuple(dict.fromkeys(shifts[::-1] if design.classes == 2 else sorted(shifts)))


def _by_label(design: Design) -> tuple[int, ...]:
    """A label that names no class has the weight 1."""
    return design.class_shifts + (0,) * ((1 << design.class_bits) - design.classes)


def step_size_inputs(design: Design) -> dict[str, Member]:
    """The two signals that scale a sample's update: `weighting` picks its class weight, and `gamma_shift` halves γ."""
    return {"weighting": In(count_bits(len(weighting_shifts(design)))), "gamma_shift": In(design.gamma_shift_bits)}


def weighting_of(scope: Scope, design: Design, label: Value) -> Value:
    """`weighting` for a label of three classes or more."""
    shifts = weighting_shifts(design)
    codes = {number: code for number, shift in enumerate(_by_label(design)) if (code := shifts.index(shift))}
    matches = {number: scope.equals(f"weighted_label{number}", label, number) for number in codes}
    places = range(count_bits(len(shifts)))
    terms = ([matches[number] for number, code in codes.items() if (code >> bit) & 1] for bit in places)
    return Cat(scope.wire(f"weighting_bit{bit}", any_of(each)) for bit, each in enumerate(terms))


@dataclass(frozen=True)
class Update(Arithmetic):
    """floor(W·(1 - γλ) + u·y·c·γ·x + r) in units of the weight, with more bits where that can overflow.

    `stepping` is u, `negative` is y = -1, and `subtracting` is both at once. Other combinations have no meaning.
    A speculative update does without u: `result` is the weight for u = 1, and `decayed` the one for u = 0.
    `weighting` picks the class weight c, and γ is halved `gamma_shift` times.
    """

    design: Design
    bias: bool
    unread: int = 0  # the low bits of the feature that are taken as zero, and have no wires

    summary = "Weight update: the weight, less its decay, plus the step, rounded once."

    @property
    def suffix(self) -> str:
        return "update_bias" if self.bias else "update_feature" + f"_{self.feature_bits}bit" * bool(self.unread)

    @property
    def feature_bits(self) -> int:
        return 0 if self.bias else self.design.learner_bx - self.unread

    @property
    def speculative(self) -> bool:
        return self.design.techniques.speculative_update

    @property
    def needs_step(self) -> bool:
        """Whether it is speculative, and a weight that takes no step never changes."""
        return self.speculative and (self.design.decay == "step" or self._change_range(0) == (0, 0))

    def members(self) -> dict[str, Member]:
        """The ports, of which `decayed` has no bits where a weight that takes no step never changes."""
        design, plain = self.design, int(not self.speculative)
        decays = self.speculative and not self.needs_step
        members = {
            "weight": In(design.bw),
            "feature": In(self.feature_bits),
            "negative": In(int(self.speculative or not self.bias)),
            "stepping": In(plain),
            "subtracting": In(plain),
            "noise": In(noise_bits(design)),
            **step_size_inputs(design),
        }
        return {**members, "result": Out(design.bw + self._guard_bits), "decayed": Out(design.bw * decays)}

    @property
    def _guard_bits(self) -> int:
        """One holds any step up to the size of the largest weight, and each doubling beyond that needs another."""
        design = self.design
        return design.has_clamp + max(max(design.class_shifts) - design.gamma_shift - design.int_bits, 0)

    @property
    def decay(self) -> int:
        return self.design.gamma_shift + self.design.lambda_shift

    @property
    def column(self) -> int:
        """Where the step's last bit stands above the weight's, with the smallest class weight and γ not halved."""
        design = self.design
        one = design.bw - 1 - design.int_bits - design.gamma_shift + min(weighting_shifts(design))
        return one - (0 if self.bias else self.feature_bits - 1)

    @property
    def _distances(self) -> list[int]:
        """For each value of `weighting`, how far above `column` the step stands."""
        shifts = weighting_shifts(self.design)
        return [shift - min(shifts) for shift in shifts]

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        if self.design.gamma_steps > 1:
            return self._with_halvings(circuit)
        if self.design.rounding == "truncate" and (self.design.decay == "step" or not self.speculative):
            return {"result": self._step_first(circuit), "decayed": []}
        below, above, widths = max(-self.column, 0), max(self.column, 0), self.outputs
        base = self._decayed(circuit, below)
        step, owed = self._step(circuit)
        upper = add(circuit, "apply", base.shifted(-above), step, owed, widths["result"] - self.column)
        stepped = Word(base.take(above) + upper.bits).shifted(-below)
        return {"result": stepped.take(widths["result"]), "decayed": base.shifted(-below).take(widths["decayed"])}

    def _step(self, circuit: Circuit) -> tuple[Word, Bit]:
        """±c·x in its own units, and the unit that its negation still owes."""
        inputs = circuit.inputs
        [stepping], [subtracting] = inputs["stepping"] or [ONE], inputs["subtracting"] or inputs["negative"]
        if self.bias:
            return self._weighted(circuit, [stepping, subtracting]), ZERO
        bits = flipped(circuit, self._weighted(circuit, inputs["feature"]).bits, *inputs["negative"])
        if not self.speculative:
            bits = [circuit.gate("and", f"step_{index}", bit, stepping) for index, bit in enumerate(bits)]
        return Word(bits), subtracting

    def _weighted(self, circuit: Circuit, bits: Sequence[Bit]) -> Word:
        return shifted_up(circuit, "weighted", Word(bits), circuit.inputs["weighting"], self._distances)

    def _with_halvings(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        """Step and decay meet at the full γ, so that one shifter halves them both."""
        fraction = max(self.decay, -self.column)
        decay = add(circuit, "negate", ~Word(circuit.inputs["weight"]), Word([ZERO]), ONE).shifted(
            fraction - self.decay
        )
        (step, owed), above = self._step(circuit), self.column + fraction
        change = Word(decay.take(above) + add(circuit, "change", decay.shifted(-above), step, owed).bits)
        changes = {"result": change, "decayed": decay}
        return {port: self._applied(circuit, port, each, fraction) for port, each in changes.items()}

    def _applied(self, circuit: Circuit, port: str, change: Word, fraction: int) -> list[Bit]:
        """floor(W + change·2^-gamma_shift + r), for a change with so many bits below the weight's last."""
        noise, width = circuit.inputs["noise"], self.outputs[port]
        # r has no bits below these, so the lower ones of the change cannot reach the floor.
        offset = noise or [ONE] * (self.design.rounding == "nearest")
        kept = change.shifted(len(offset) - fraction)
        halved = shifted_down(circuit, f"{port}_halved", kept, circuit.inputs["gamma_shift"])
        _, carry = ripple(circuit, f"{port}_round", halved.take(len(offset)), offset, ZERO)
        weight, whole = Word(circuit.inputs["weight"]), halved.shifted(-len(offset))
        return add(circuit, f"{port}_apply", weight, whole, carry, width).take(width) if width else []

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
        weight = Word(circuit.inputs["weight"]).shifted(below)
        return add(circuit, "decay", weight, self._offset_less_decay(circuit, below), width=self.design.bw + below)

    def _offset_less_decay(self, circuit: Circuit, below: int) -> Word:
        """r - W·γλ, cut off so many bits below the weight's last."""
        weight, fraction = Word(circuit.inputs["weight"]), self.design.rounding_bits
        noise = circuit.inputs["noise"]
        offset = Word([*noise, ZERO]) if noise else Word.constant(self._offsets[0])
        change = add(circuit, "change", (~weight).shifted(fraction - self.decay, fill=ONE), offset, ONE)
        held = Format.holding(*self._change_range(below))
        return held.word(change.shifted(below - fraction).take(held.width))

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
        for port, value in zip(("result", "decayed"), self._behaviour(scope), strict=True):
            scope.drive(port, value)

    def _behaviour(self, scope: Scope) -> tuple[Value, Value]:
        """The weight with the step, before any clamp, and the one without it."""
        fraction, gamma_shift = self.design.rounding_bits, scope.io.gamma_shift
        end = fraction + self.design.bw + self._guard_bits
        width = end + bool(len(gamma_shift))  # what is shifted needs its true sign
        if is_short := self.design.loses_decay and not len(gamma_shift):
            fraction = max(-self.column, 1)
            width = fraction + max(self.column + max(self.feature_bits, 2) + max(self._distances), 0) + 2

        def exact(value: Value, shift: int) -> Value:
            return resized(Cat(Const(0, fraction + shift), value), width, signed=True)

        def halved(name: str, term: Value) -> Value:
            return scope.compute(name, term, ">>>", gamma_shift, width, signed=True)

        def with_offset(value: Value) -> Value:
            if self.design.rounding == "truncate":
                return value
            offset = scope.io.noise if len(scope.io.noise) else Cat(Const(0, fraction - 1), HIGH)
            return scope.compute("offset", value, "+", resized(offset, width), width)

        def with_step(value: Value) -> Value:
            feature = Const(1, 2) if self.bias else scope.io.feature
            steps = [exact(feature, self.column + distance) for distance in self._distances]
            step = scope.wire("weighted", select(scope.io.weighting, steps))
            if not self.speculative:
                step = scope.wire("step", Mux(scope.io.stepping, step, 0))
            raised = scope.compute("raised", value, "+", step, width)
            lowered = scope.compute("lowered", value, "-", step, width)
            return scope.wire(
                "total", Mux(scope.io.negative if self.speculative else scope.io.subtracting, lowered, raised)
            )

        if is_short:
            # The decay alone always rounds away. It can only tip the rounding of a step, so it joins that short sum.
            cut, weight, wide = max(self.decay - fraction, 0), scope.io.weight, self.design.bw + self._guard_bits
            decay = exact(weight[min(cut, len(weight) - 1) :], cut - self.decay)
            rest = scope.compute("less_decay", Const(1 << (fraction - 1), width), "-", decay, width)
            if cut:
                rest = scope.compute("less_cut_off", rest, "-", resized(any_of([weight[:cut]]), width), width)
            terms = (resized(each, wide, signed=True) for each in (weight, with_step(rest)[fraction:]))
            return scope.compute("stepped", next(terms), "+", next(terms), wide), weight
        weight, decay = exact(scope.io.weight, 0), exact(scope.io.weight, -self.decay)
        if len(gamma_shift):
            start, change = with_offset(weight), scope.compute("negated", Const(0, width), "-", decay, width)
            total = kept = scope.compute("stepped", start, "+", halved("halved", with_step(change)), width)
            if len(scope.io.decayed):
                kept = scope.compute("kept", start, "+", halved("halved_decay", change), width)
        else:
            kept = with_offset(scope.compute("kept", weight, "-", decay, width))
            total = with_step(kept)
        return total[fraction:end], kept[fraction : fraction + self.design.bw]


def clamped(scope: Scope, wide: Value, width: int) -> tuple[Value, Value]:
    """A value with too many bits, brought to the nearest that fits the width, and whether that changed it."""
    limit = sign = wide[-1]
    out_of_range = scope.wire("out_of_range", any_of([sign ^ bit for bit in wide[width - 1 : -1]]))
    if width > 1:
        limit = Cat(scope.wire("non_negative", ~sign).replicate(width - 1), sign)
    return scope.wire("clamped", Mux(out_of_range, limit, wide[:width])), out_of_range
