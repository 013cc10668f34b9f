"""The filters and running sums of a window. Channels take turns at each, and their numbers go round in its ring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design, WindowFeature, WindowFrontEnd
from svmgen.spec.window import KINDS

from ...arith.words import Format, Range
from ...build.block import Block, Scope, register_inputs
from ...build.logic import NOTHING, any_of, masked, pieces
from .arithmetic import Exceeds, SumOrDifference


def total_format(window: WindowFrontEnd, feature: WindowFeature) -> Format:
    """It holds whatever any window of samples can gather. A first sample is never below its mean."""
    bits, count = window.sample_bits, window.samples.bit_length() - 1
    unsigned = {"deviation": bits + count, "band": bits + count, "haar": bits + count - 1, "peak": bits}
    unsigned |= {"crossings": count, "below": count}
    if feature.kind in unsigned:
        return Format(unsigned[feature.kind], signed=False)
    return Format(bits + count * (feature.kind == "sum"))


@dataclass(frozen=True)
class Measures(Block):
    """`turn` has a bit for each channel, which is high while `x` is that channel of the sample at `position`."""

    design: Design
    window: WindowFrontEnd
    numbers: tuple[int, ...]  # of the features that are read

    suffix = "window"
    summary = "The window's filters and running sums. A ring has a word for each channel that needs it."

    def members(self) -> dict[str, Member]:
        window = self.window
        sample = {"x": In(window.sample_bits), "turn": In(window.channels)}
        totals = {f"total{at}": Out(total_format(window, window.features[at]).width) for at in self.numbers}
        position = In(window.samples.bit_length() - 1)
        return {**register_inputs(self.design), **sample, "position": position, **totals}

    def build(self, scope: Scope) -> None:
        features = {number: self.window.features[number] for number in self.numbers}
        filters = _Filters(scope, self.window, list(features.values()))
        for measure in dict.fromkeys((each.kind, each.scale) for each in features.values()):
            own = sorted((each.channel, at) for at, each in features.items() if (each.kind, each.scale) == measure)
            channels, numbers = zip(*own, strict=True)
            for number, word in zip(numbers, filters.gather(features[numbers[0]], channels), strict=True):
                scope.drive(f"total{number}", word[: len(scope.io[f"total{number}"])])


class _Number(NamedTuple):
    bits: Value
    signed: bool = True

    @property
    def format(self) -> Format:
        return Format(len(self.bits), self.signed)


class _Filters:
    """No register has a reset, since a window's first sample replaces all that it finds."""

    def __init__(self, scope: Scope, window: WindowFrontEnd, features: Sequence[WindowFeature]) -> None:
        self._scope, self._window, self._x = scope, window, _Number(scope.io.x)
        self._first = scope.equals("first", scope.io.position, 0)
        self._turns: dict[tuple[int, ...], Value] = {}
        self._means: dict[int, _Number] = {}
        self._distances: dict[int, _Number] = {}
        needs = {(each.scale + more, each.channel) for each in features for more in KINDS[each.kind].leaks}
        for scale in sorted({scale for scale, _ in needs}):
            self._follow(scale, tuple(sorted(channel for own, channel in needs if own == scale)))

    def gather(self, feature: WindowFeature, channels: tuple[int, ...]) -> list[Value]:
        """The ring that measures this for all these channels, as its words."""
        scope, kind, form = self._scope, feature.kind, total_format(self._window, feature)
        name = f"{kind}{feature.scale}" if KINDS[kind].leaks or kind == "haar" else kind
        ring = scope.signal(f"{name}_ring", (width := form.width + (kind == "crossings")) * len(channels))
        turning, head = self._turn(channels), ring[:width]
        if kind in ("minimum", "maximum"):
            a, b = (self._x.bits, head) if kind == "maximum" else (head, self._x.bits)
            beats = scope.place(f"{name}_compared", Exceeds.signed(width), a=a, b=b).result
            tail = Mux(self._first | beats, self._x.bits, head)
        elif kind == "haar":
            block, ends = self._haar_block(name, feature.scale, channels)
            later_block = scope.io.position[feature.scale :]
            so_far = _Number(masked(head, any_of([later_block])) if len(later_block) else NOTHING, False)
            tail = self._sum(name, so_far, block, width, block.bits[-1])
            turning = scope.wire(f"{name}_turning", turning & ends)
        else:
            tail = self._with_sample(name, feature, scope.wire(f"{name}_so_far", masked(head, ~self._first)))
        return self._ring(ring, tail, turning)

    def _with_sample(self, name: str, feature: WindowFeature, so_far: Value) -> Value:
        kind, width, held = feature.kind, len(so_far), _Number(so_far, feature.kind == "sum")
        if kind == "sum":
            return self._sum(name, held, self._x, width)
        distance = self._distances[feature.scale]
        if kind == "band":
            fast, slow = self._means[feature.scale], self._means[feature.scale + 1]
            distance = _Number(self._sum(f"{name}_between", fast, slow, len(distance.bits), subtracts=True))
        below = distance.bits[-1]
        if kind == "below":
            return self._sum(name, held, _Number(below, False), width)
        if kind == "crossings":
            crossed = _Number(below ^ so_far[-1], False)
            return Cat(self._sum(name, _Number(so_far[:-1], False), crossed, width - 1), below)
        if kind != "peak":
            return self._sum(name, held, distance, width, below)
        size, sizes = self._sum(name, _Number(NOTHING, False), distance, width, below), Range(0, (1 << width) - 1, 0)
        return Mux(self._scope.place(f"{name}_compared", Exceeds(sizes, sizes), a=size, b=so_far).result, size, so_far)

    def _follow(self, scale: int, channels: tuple[int, ...]) -> None:
        """A leaky mean, with `scale` bits of fraction. It starts at a window's first sample."""
        scope, x, name = self._scope, self._x, f"mean{scale}"
        ring = scope.signal(f"{name}_ring", (width := len(x.bits) + scale) * len(channels))
        state = scope.wire(f"{name}_state", Mux(self._first, Cat(Const(0, scale), x.bits), ring[:width]))
        mean = self._means[scale] = _Number(state[scale:])
        distance = self._distances[scale] = _Number(self._sum(f"from_{name}", x, mean, len(x.bits) + 1, subtracts=True))
        self._ring(ring, self._sum(name, _Number(state), distance, width) if scale else x.bits, self._turn(channels))

    def _haar_block(self, name: str, scale: int, channels: tuple[int, ...]) -> tuple[_Number, Value]:
        """A block's first half less its second so far, and whether this sample ends the block."""
        scope, place = self._scope, self._scope.io.position[:scale]
        ring = scope.signal(f"{name}_block_ring", (width := len(self._x.bits) + scale) * len(channels))
        so_far = _Number(masked(ring[:width], any_of([place])))
        block = self._sum(f"{name}_block", so_far, self._x, width, place[-1])
        self._ring(ring, block, self._turn(channels))
        return _Number(block), scope.equals(f"{name}_block_ends", place, (1 << scale) - 1)

    def _sum(
        self, name: str, a: _Number, b: _Number, width: int, negate: Value = NOTHING, subtracts: bool = False
    ) -> Value:
        adder = SumOrDifference(
            a.format, b.format, width, "plus_or_minus" if len(negate) else "minus" if subtracts else "plus"
        )
        return self._scope.place(f"{name}_adder", adder, a=a.bits, b=b.bits, negate=negate).result

    def _ring(self, ring: Value, tail: Value, turning: Value) -> list[Value]:
        return pieces(self._scope.flip_flop(ring, Cat(ring[len(tail) :], tail), turning, None), len(tail))

    def _turn(self, channels: tuple[int, ...]) -> Value:
        """Rings of the same channels get the very same enable, and so share a clock gate."""
        if channels not in self._turns:
            turns = any_of([self._scope.io.turn[channel] for channel in channels])
            self._turns[channels] = self._scope.wire(f"turn_of_{'_'.join(map(str, channels))}", turns)
        return self._turns[channels]
