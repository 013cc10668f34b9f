"""The r of docs/core/rounding.md, which is added to an update before its floor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmgen.spec import Design
from svmgen.spec.noise import Generator, generator

from .arrays import Integers


class BitStream:
    """The bits a_0, a_1, …, handed out n at a time with the earliest lowest."""

    def __init__(self, source: Generator, bits: int) -> None:
        self._length, self._tap, self._window = source  # the window holds the next L bits
        self._bits = bits

    def draw(self) -> int:
        """R for the next training sample."""
        drawn, left = self._window & (1 << self._bits) - 1, self._bits
        while left:
            count = min(left, self._length - self._tap)  # so many new bits depend on the window alone
            fresh = (self._window ^ (self._window >> self._tap)) & (1 << count) - 1
            self._window = (self._window >> count) | (fresh << (self._length - count))
            left -= count
        return drawn


class Offsets:
    """r·2^n for each weight of each design, one training sample after another.

    `shape` is that of the weights, but with 1 for the classes, and without an axis for runs if there is one design.
    """

    def __init__(self, designs: Sequence[Design], shape: tuple[int, ...], dtype: Any) -> None:
        patterns = {design: fixed_offsets(design) for design in set(designs)}
        self._patterns = np.array([patterns[design] for design in designs], dtype).reshape(shape)
        sources = {each: (generator(each), each.rounding_bits) for each in patterns if each.rounding == "stochastic"}
        places = {source: place for place, source in enumerate(set(sources.values()), 1)}
        self._streams = [BitStream(*source) for source in places]
        # Place 0 is for the designs that draw nothing.
        self._places = np.array([places[sources[each]] if each in sources else 0 for each in designs])
        self._places = self._places.reshape(*shape[:-1], 1)

    def draw(self) -> Integers:
        """The rounding offsets of the next training sample, one for each weight."""
        if not self._streams:
            return self._patterns
        drawn = np.array([0, *(stream.draw() for stream in self._streams)], self._patterns.dtype)
        return np.asarray(self._patterns ^ drawn[self._places])


def fixed_offsets(design: Design) -> list[int]:
    """What is left of each weight's r·2^n where R is 0."""
    bits, indices = design.rounding_bits, range(design.learner_dim + 1)
    if design.rounding == "stochastic":
        return [int(f"{index % (1 << bits):0{bits}b}"[::-1], 2) for index in indices]
    return [1 << (bits - 1) if design.rounding == "nearest" else 0] * len(indices)
