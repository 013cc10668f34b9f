"""The one logarithm and the one scaler, through which a window's totals pass in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import WindowFrontEnd
from svmgen.spec.window import KINDS, LOG_BITS

from ...arith.words import Format
from ...build.block import Block, Scope, joined
from ...build.logic import any_of, masked, resized
from .arithmetic import SumOrDifference
from .measures import total_format


@dataclass(frozen=True)
class FeatureScaler(Block):
    """`chosen` has a bit for each of `numbers`. While none is high, nothing here moves."""

    window: WindowFrontEnd
    numbers: tuple[int, ...]

    suffix = "scaler"
    summary = "Takes the chosen total or its logarithm, subtracts its offset, shifts it and saturates it."

    def members(self) -> dict[str, Member]:
        window = self.window
        totals = {f"total{at}": In(total_format(window, window.features[at]).width) for at in self.numbers}
        return {"chosen": In(len(self.numbers)), **totals, "feature": Out(window.output_bits)}

    def build(self, scope: Scope) -> None:
        features = {number: self.window.features[number] for number in self.numbers}
        chosen = dict(zip(self.numbers, scope.io.chosen, strict=True))
        value = self._value(scope, chosen)
        width = max(len(value), *(each.offset.bit_length() + 1 for each in features.values())) + 1
        offset = Cat(
            any_of([chosen[at] for at, each in features.items() if (each.offset >> bit) & 1])
            for bit in range(width - 1)
        )
        subtracter = SumOrDifference(Format(len(value)), Format(width - 1), width, "minus", "scaler")
        centred = scope.place("centring", subtracter, a=value, b=scope.wire("offset", offset)).result
        outputs = []
        for shift in sorted({each.shift for each in features.values()}):
            name = f"{'down' if shift >= 0 else 'up'}{abs(shift)}"
            wanted = any_of([chosen[at] for at, each in features.items() if each.shift == shift])
            shifted = centred[min(shift, width - 1) :] if shift >= 0 else Cat(Const(0, -shift), centred)
            outputs.append(masked(scope.wire(name, _saturated(shifted, self.window.output_bits)), wanted))
        scope.drive("feature", joined(scope, "shifted", outputs))

    def _value(self, scope: Scope, chosen: Mapping[int, Value]) -> Value:
        """The chosen total, or its logarithm, as a signed number."""
        magnitudes, others = [], []
        for number, wanted in chosen.items():
            feature = self.window.features[number]
            total = scope.wire(f"shown{number}", masked(scope.io[f"total{number}"], wanted))
            if KINDS[feature.kind].is_magnitude:
                magnitudes.append(total)
            else:
                others.append(total if total_format(self.window, feature).signed else Cat(total, 0))
        if magnitudes:
            others.append(Cat(_logarithm(scope, _one_of(scope, "magnitude", magnitudes, signed=False)), 0))
        return _one_of(scope, "value", others, signed=True)


def _one_of(scope: Scope, name: str, values: Sequence[Value], signed: bool) -> Value:
    width = max(map(len, values))
    return scope.wire(name, joined(scope, name, [resized(each, width, signed) for each in values]))


def _logarithm(scope: Scope, value: Value) -> Value:
    """As in a floating-point number: an exponent, above the bits that follow the leading one."""
    exponent_bits = max(len(value) - LOG_BITS, 0).bit_length()
    code = resized(value[:LOG_BITS], LOG_BITS + exponent_bits)
    for top in range(LOG_BITS, len(value)):
        own = Cat(value[top - LOG_BITS : top], Const(top - LOG_BITS + 1, exponent_bits))
        code = scope.wire(f"logarithm_to_bit{top}", Mux(value[top], own, code))
    return code


def _saturated(value: Value, bits: int) -> Value:
    if len(value) <= bits:
        return resized(value, bits, signed=True)
    sign, spare = value[-1], value[bits - 1 : -1]
    overflows = Mux(sign, any_of([~spare]), any_of([spare]))
    return Cat(Mux(overflows, (~sign).replicate(bits - 1), value[: bits - 1]), sign) if bits > 1 else sign
