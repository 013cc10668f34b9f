"""Samples at chosen distances from the centres of a kernel core."""

import math
import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from svmgen.spec import Design, KernelFrontEnd

from .landmarks import Landmarks

_MOST_SWEPT_CENTRES = 24  # of a core in which they all pass through the same lanes


class Geometry(Landmarks):
    """Distances are squared ones, and `centres` are those after reset, on the features' grid.

    `counted` are the centres that can move a score. A frozen core builds nothing for one whose weights are all zero.
    """

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.kernel = cast(KernelFrontEnd, design.kernel)
        self.lowest, self.highest = -(1 << (design.bx - 1)), (1 << (design.bx - 1)) - 1
        self.last = len(self.kernel.table) - 1
        coordinates = np.array(self.kernel.centres, np.int64).reshape(-1, design.dim)
        self.centres: list[list[int]] = (coordinates << (design.bx - self.kernel.centre_bits)).tolist()
        self.counted = list(range(self.kernel.vectors))
        if not design.learns:
            seen = np.array(design.reset_weights, np.int64) >> (design.bw - design.classifier_bits)
            self.counted = np.flatnonzero(seen.reshape(design.classifiers, -1)[:, :-1].any(axis=0)).tolist()

    def farthest(self, centre: int) -> list[int]:
        return [self.highest if each < 0 else self.lowest for each in self.centres[centre]]

    @cached_property
    def reaches(self) -> list[int]:
        """Each centre's distance from the sample that is farthest from it."""
        return [sum(max(self.highest - each, each - self.lowest) ** 2 for each in row) for row in self.centres]

    @cached_property
    def largest_distance(self) -> int:
        """Of a core whose centres can be written, it is that between opposite corners."""
        if self.design.centre_map:
            return self.design.dim * (self.highest - self.lowest) ** 2
        return max((self.reaches[centre] for centre in self.counted), default=0)

    def at_distance(self, centre: int, distance: int, order: Sequence[int] = ()) -> list[int]:
        """A sample at that distance or a little nearer. Its features move in this order, each as far as it may."""
        x, ends = list(self.centres[centre]), self.farthest(centre)
        for index in order or range(len(x)):
            step = min(math.isqrt(distance), abs(ends[index] - x[index]))
            x[index] += step if ends[index] > x[index] else -step
            distance -= step * step
        return x

    def near_a_centre(self, rng: random.Random) -> list[int]:
        """A random sample within the table's reach. Among many features, hardly any other is."""
        centre, dim = rng.randrange(len(self.centres)), self.design.dim
        distance = rng.randrange(min((self.last + 1) << self.kernel.shift, self.reaches[centre] + 1))
        spread = math.sqrt(distance * rng.random() / dim)
        return [min(max(round(rng.gauss(each, spread)), self.lowest), self.highest) for each in self.centres[centre]]

    @cached_property
    def landmarks(self) -> list[list[int]]:
        """On each centre, farthest from it, at both edges of each entry of the table, and at each bit beyond."""
        return list(map(list, dict.fromkeys(map(tuple, self._landmarks()))))

    def _landmarks(self) -> Iterator[list[int]]:
        rng, shift, centres = random.Random(0), self.kernel.shift, self.counted or [0]
        if self.design.centre_map and len(centres) > _MOST_SWEPT_CENTRES:
            centres = [0, *rng.sample(centres[1:-1], _MOST_SWEPT_CENTRES - 2), centres[-1]]
        for centre in centres:
            yield from (self.centres[centre], self.farthest(centre))
        edges = [(entry << shift) - below for entry in range(1, self.last + 2) for below in (1, 0)]
        beyond = [3 << bit for bit in range(shift + self.last.bit_length() - 1, max(self.reaches).bit_length())]
        for turn, distance in enumerate([*edges, *beyond, *(each * 2 // 3 for each in beyond)]):
            if within := [centre for centre in centres if self.reaches[centre] >= distance]:
                order = rng.sample(range(self.design.dim), self.design.dim)
                yield self.at_distance(within[turn // 2 % len(within)], distance, order)
