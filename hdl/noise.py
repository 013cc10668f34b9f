"""The random bits of stochastic rounding."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Mux, Value

from svmgen.spec import Design
from svmgen.spec.noise import generator

from .block import Block
from .counting import Offset
from .scope import Scope


def noise_bits(design: Design) -> int:
    return design.rounding_bits if design.rounding == "stochastic" else 0


def for_index(noise: Value, index: int) -> Value:
    """An index's lowest bit inverts the highest random bit, and so on down."""
    return Cat(~bit if index >> len(noise) - 1 - place & 1 else bit for place, bit in enumerate(noise))


@dataclass(frozen=True)
class RandomSource(Block):
    design: Design

    suffix = "random_source"
    summary = "A linear feedback shift register, which moves on by all of noise for each training sample."

    @property
    def inputs(self) -> dict[str, int]:
        return {"rst": 1, "advance": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"noise": self.design.rounding_bits}

    def build(self, scope: Scope) -> None:
        length, tap, start = generator(self.design)
        state = scope.signal("state", length)
        stream = list(state)
        for place in range(self.design.rounding_bits):
            stream.append(scope.wire(f"fresh_{place}", stream[place] ^ stream[place + tap]))
        scope.latch(state, Cat(stream[-length:]), scope["advance"], start)
        scope.drive("noise", state[: self.design.rounding_bits])


@dataclass(frozen=True)
class RandomLanes(Block):
    design: Design

    suffix = "random_lanes"
    summary = "Follows the index of the weight in each lane, and gives each its own random bits."

    @property
    def inputs(self) -> dict[str, int]:
        return {"rst": 1, "noise": self.design.rounding_bits, "updating": 1, "last": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"spread": self.design.word_features * self.design.rounding_bits}

    @property
    def parts(self) -> list[Offset]:  # type: ignore[override]
        """From lane 0's index to each other lane's, and to the next word's."""
        width = min(self.design.rounding_bits, self.design.index_bits)
        return [Offset(width, lane + 1) for lane in range(self.design.word_features)]

    def build(self, scope: Scope) -> None:
        noise, offsets = scope["noise"], self.parts
        first = scope.signal("first_index", offsets[0].width)
        moved = [scope.place(f"plus_{each.constant}", each, {"value": first})["result"] for each in offsets]
        scope.latch(first, Mux(scope["last"], 0, moved[-1]), scope["updating"])
        kept, mixed = noise[: -len(first)], noise[-len(first) :]
        indices = enumerate([first, *moved[:-1]])
        scope.drive("spread", Cat(Cat(kept, scope.wire(f"top{lane}", mixed ^ index[::-1])) for lane, index in indices))
