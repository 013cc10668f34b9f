"""An update for a weight that changes only on a step, in which a sample moves few cells."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth.hdl import Mux
from amaranth.lib.wiring import In, Member, Out

from ..arith.adders import add
from ..arith.circuit import ONE, ZERO, Bit, Circuit
from ..arith.words import Format, Word, chosen
from ..build.block import Scope
from .update import Update, clamped


class _Sum(NamedTuple):
    """A new weight's bits. Under `overflow` the low ones must give way to `limit`, and the high ones are right."""

    low: list[Bit]
    high: list[Bit]
    overflow: Bit
    limit: list[Bit]


class CompactUpdate(Update):
    """`written` is `load_value` under `load`, and else the clamped weight for u = 1. `overflow` says if it is clamped.

    A step is much smaller than a weight. So only the weight's low bits have adder cells and a clamp, and its high bits
    are a counter that stops at its ends.
    """

    summary = "Weight update: the step and the decay meet first, and the weight's high bits only count up or down."

    def members(self) -> dict[str, Member]:
        design = self.design
        inputs = {name: each for name, each in super().members().items() if each.flow == In}
        outputs = {"written": Out(design.bw), "overflow": Out(int(design.has_clamp))}
        return {**inputs, "load": In(1), "load_value": In(design.bw), **outputs}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        (weight, change, carry), [load] = self._terms(circuit), circuit.inputs["load"]
        apply = self._with_counter if len(change.bits) < len(weight) else self._with_adder
        low, high, overflow, limit = apply(circuit, weight, change, carry)
        # The sums glitch, so they pass one multiplexer only, and the choice between a load and a limit rests.
        overriding, written = circuit.joined("or", "overriding", load, overflow), []
        for index, (bit, loaded) in enumerate(zip([*low, *high], circuit.inputs["load_value"], strict=True)):
            if index < len(low) and overflow != ZERO:
                other = chosen(circuit, f"loaded_or_limit_{index}", load, loaded, limit[index])
                written.append(chosen(circuit, f"written_{index}", overriding, other, bit))
            else:
                written.append(chosen(circuit, f"written_{index}", load, loaded, bit))
        return {"written": written, "overflow": [overflow] * self.design.has_clamp}

    def _terms(self, circuit: Circuit) -> tuple[list[Bit], Word, Bit]:
        """A weight, a short change and a carry, whose sum is floor(W + y·c·γ·x + r - W·γλ)."""
        below, (step, owed) = max(-self.column, 0), self._step(circuit)
        step, rest = step.shifted(max(self.column, 0), fill=owed), self._offset_less_decay(circuit, below)
        _, carry = self._ripple(circuit, "round", rest.take(below), step.take(below), owed)
        step, rest = step.shifted(-below), rest.shifted(-below)
        weight = circuit.inputs["weight"]
        if rest.bits == [ZERO]:
            return weight, step, carry
        if self.design.rounding == "nearest" and len(weight) == self.decay > 1:
            # Only the most negative weight decays by a whole unit, and its last bit is zero.
            return [circuit.joined("or", "decayed_0", weight[0], rest.bits[0]), *weight[1:]], step, carry
        return weight, add(circuit, "net_step", step, rest, carry), ZERO

    def _ripple(
        self, circuit: Circuit, name: str, a: Sequence[Bit], b: Sequence[Bit], carry: Bit
    ) -> tuple[list[Bit], Bit]:
        """A carry chain that needs no adder cell where the feature's last bit meets the one that negating it adds."""
        sums, [negative] = list[Bit](), circuit.inputs["negative"]
        for column, (bit, stepped) in enumerate(zip(a, b, strict=True)):
            node = stepped.node
            if carry == negative and node and node.kind == "xor" and node.operands[1] == negative:
                total = circuit.joined("xor", f"{name}_sum{column}", bit, node.operands[0])
                carry = chosen(circuit, f"{name}_carry{column}", node.operands[0], bit, negative)
            else:
                total, carry = circuit.add_bits(f"{name}_bit{column}", bit, stepped, carry)
            sums.append(total)
        return sums, carry

    def _offset_less_decay(self, circuit: Circuit, below: int) -> Word:
        if self.design.rounding == "stochastic":
            return super()._offset_less_decay(circuit, below)
        # -W = ~W + 1, and that one passes the bits that are cut off only if they are all zero.
        weight, half = Word(circuit.inputs["weight"]), self.design.rounding == "nearest"
        kept = max(below, half)
        cut_off = circuit.joined("or", "cut_off", *weight.bits[: max(self.decay - kept, 0)])
        offset = Word.constant((half << kept) >> 1)
        change = add(circuit, "decay", (~weight).shifted(kept - self.decay, fill=ONE), offset, ~cut_off)
        held = Format.holding(*self._change_range(below))
        return held.word(change.shifted(below - kept).take(held.width))

    def _with_counter(self, circuit: Circuit, weight: list[Bit], change: Word, carry: Bit) -> _Sum:
        split = len(change.bits) - 1
        low, carry = self._ripple(circuit, "apply", weight[:split], change.take(split), carry)
        first, *upper = weight[split:]
        counting = circuit.joined("xor", "counting", carry, change.sign)
        low.append(circuit.joined("xor", f"counted_{split}", first, counting))
        # A count passes a run of ones upward, and of zeros downward. Which bits are in the run follows from W alone.
        passing = circuit.joined("and", "passing", counting, circuit.joined("xor", "wrapping", first, change.sign))
        in_run = [circuit.gate("xor", f"in_run_{split + 1 + at}", bit, ~first) for at, bit in enumerate(upper)]
        at_limit = circuit.joined("and", "at_limit", *in_run[:-1], ~in_run[-1]) if self.design.has_clamp else ZERO
        overflow, high = circuit.joined("and", "out_of_range", passing, at_limit), []
        for index, (bit, reached) in enumerate(zip(upper, [~at_limit, *in_run], strict=False), start=split + 1):
            passing = circuit.joined("and", f"reaching_{index}", passing, reached)
            high.append(circuit.joined("xor", f"counted_{index}", bit, passing))
        return _Sum(low, high, overflow, [first] * len(low))

    def _with_adder(self, circuit: Circuit, weight: list[Bit], change: Word, carry: Bit) -> _Sum:
        """The same for a step that is as wide as the weight, so that all bits are low ones."""
        width, wide = self.design.bw, self.design.bw + self._guard_bits
        *bits, sign = total = add(circuit, "apply", Word(weight), change, carry, wide).take(wide)
        beyond = [circuit.joined("xor", f"beyond_{at}", sign, bit) for at, bit in enumerate(bits[width - 1 :])]
        return _Sum(total[:width], [], circuit.joined("or", "out_of_range", *beyond), [*[~sign] * (width - 1), sign])

    def behave(self, scope: Scope) -> None:
        stepped, _ = self._behaviour(scope)
        if self.design.has_clamp:
            stepped, overflow = clamped(scope, stepped, self.design.bw)
            scope.drive("overflow", overflow)
        scope.drive("written", Mux(scope.io.load, scope.io.load_value, stepped))
