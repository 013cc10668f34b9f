"""The random bits of stochastic rounding."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design
from svmgen.spec.noise import generator

from ..arith.adders import Offset
from ..build.block import Block, Scope, register_inputs


def noise_bits(design: Design) -> int:
    return design.rounding_bits if design.rounding == "stochastic" else 0


def for_index(noise: Value, index: int) -> Value:
    """An index's lowest bit inverts the highest random bit, and so on down."""
    return Cat(~bit if (index >> (len(noise) - 1 - place)) & 1 else bit for place, bit in enumerate(noise))


def for_counted_index(noise: Value, index: Value) -> Value:
    """The same for an index that a counter holds, of which no more bits are given than the noise has."""
    return Cat(noise[: -len(index)], noise[-len(index) :] ^ index[::-1])


@dataclass(frozen=True)
class RandomSource(Block):
    design: Design

    suffix = "random_source"
    summary = "A linear feedback shift register, which moves on by all of noise for each training sample."

    def members(self) -> dict[str, Member]:
        return {**register_inputs(self.design), "advance": In(1), "noise": Out(self.design.rounding_bits)}

    def build(self, scope: Scope) -> None:
        length, tap, start = generator(self.design)
        state = scope.signal("state", length)
        stream = list(state)
        for place in range(self.design.rounding_bits):
            stream.append(scope.wire(f"fresh_{place}", stream[place] ^ stream[place + tap]))
        scope.flip_flop(state, Cat(stream[-length:]), scope.io.advance, start)
        scope.drive("noise", state[: self.design.rounding_bits])


@dataclass(frozen=True)
class RandomLanes(Block):
    design: Design

    suffix = "random_lanes"
    summary = "Follows the index of the weight in each lane, and gives each its own random bits."

    def members(self) -> dict[str, Member]:
        return {
            **register_inputs(self.design),
            "noise": In(self.design.rounding_bits),
            "updating": In(1),
            "last": In(1),
            "spread": Out(self.design.word_features * self.design.rounding_bits),
        }

    def build(self, scope: Scope) -> None:
        noise, width = scope.io.noise, min(self.design.rounding_bits, self.design.index_bits)
        # From lane 0's index to each other lane's, and to the next word's.
        offsets = [Offset(width, lane + 1) for lane in range(self.design.word_features)]
        first = scope.signal("first_index", width)
        moved = [scope.place(f"plus_{each.constant}", each, value=first).result for each in offsets]
        scope.flip_flop(first, Mux(scope.io.last, 0, moved[-1]), scope.io.updating)
        scope.drive("spread", Cat(for_counted_index(noise, index) for index in [first, *moved[:-1]]))
