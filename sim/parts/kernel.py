"""The kernel front end. Its learner sees only what some sample makes of the table."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from svmgen.model.golden.front_end import learner_features, squared_distances
from svmgen.spec import Design, KernelFrontEnd
from svmgen.spec.kernel import CentreMap

from ..reference import Reference
from ..stimulus import Dice, signed_range
from ..transactions import IDLE, RESET, RESTORE, Read, Sample, Script, Write, in_cycles
from .base import ChainPart
from .corners import label_for, single_bits
from .counting import points_hit
from .landmarks import Landmarks, solved_corners
from .learners import SOLVED_POINTS

_DISTANCES = {
    "on_centre": "A sample lies exactly on a centre.",
    "largest_distance": "A squared distance is the largest that the core can meet.",
    "table_first_entry": "A distance takes the table's first value.",
    "table_last_entry": "A distance takes the table's last value.",
    "beyond_table": "A distance is past the table's last index.",
}
_MOVED = {"centre_moved": "A sample meets a centre that the host has changed."}
_RESTORED = {"centres_restored": "A restore brings back a centre that the host has changed."}
_MOST_SWEPT_CENTRES = 24  # of a core in which they all pass through the same lanes


class KernelPart(ChainPart):
    behind: ChainPart
    points = (
        (lambda design: True, _DISTANCES),
        (lambda design: design.centre_map, _MOVED),
        (lambda design: design.centre_map and design.restore, _RESTORED),
    )

    def __init__(self, design: Design, behind: ChainPart | None = None) -> None:
        super().__init__(design, behind)
        self.geometry = Geometry(design)

    def corners(self) -> Script:
        design = self.design
        yield RESET
        yield from self.odd_weights()
        yield from (Sample(x, train=False) for x in self.geometry.landmarks)
        yield from [IDLE] * (design.pipeline + 1)
        if design.centre_map:
            yield from self._stored_centres(design.centre_map)
        yield from self.through(self.behind.rough_corners())
        yield from solved_corners(self.geometry) if design.learns else single_bits(design)

    def _stored_centres(self, centres: CentreMap) -> Script:
        """Every coordinate is read. Some centres move to a corner, and each bit of some others changes."""
        design, geometry, dim, last = self.design, self.geometry, self.design.dim, self.design.learner_dim - 1
        first = {centres.index(*divmod(number, dim)): value for number, value in enumerate(geometry.kernel.centres)}
        top = 1 << centres.index_bits
        ends = (1 << design.index_bits, centres.index(0, dim), centres.index(last + 1, 0), top - 1)
        beyond = [(0, index) for index in ends if index < top and index not in first]
        yield from (access(place, -1) for place in beyond for access in (Write, Read))
        yield from (Read((0, index)) for index in first)
        numbers = sorted({0, last, *(1 << bit for bit in range(last.bit_length()))})
        moved = [centres.index(number, feature) for number in numbers for feature in range(dim)]
        yield from (Write((0, index), ~first[index]) for index in moved)
        yield from (Read((0, index)) for index in moved)
        for number in numbers:
            x = [~first[centres.index(number, each)] << (design.bx - centres.coordinate_bits) for each in range(dim)]
            yield from (Sample(x, train=False), Sample(geometry.centres[number], train=False))
        for limit in signed_range(centres.coordinate_bits):
            yield from (Write((0, centres.index(last, feature)), limit) for feature in range(dim))
            yield from (Sample([feature] * dim, train=False) for feature in signed_range(design.bx))
        yield RESTORE if design.restore else RESET
        yield from (Read((0, index)) for index in moved)

    def through(self, script: Script) -> Script:
        for cycle in in_cycles(self.behind.through(script)):
            sample = cycle.sample and replace(cycle.sample, x=self.geometry.most_like(cycle.sample.x))
            yield replace(cycle, sample=sample, noise=IDLE.noise)

    def features(self, dice: Dice, small: bool = False) -> list[int]:
        return self.geometry.near_a_centre(dice) if dice.random() < 0.6 else super().features(dice, small)

    def features_without(self, dice: Dice, index: int) -> list[int] | None:
        return self.geometry.any_without(dice, index)

    def moving(self, index: int, direction: int) -> Sample:
        return Sample(self.geometry.centres[index], label_for(self.design, 0, direction))

    def reached(self, x: Sequence[int]) -> list[int]:
        return [0, int(np.abs(learner_features(self.design, x)).argmax()), self.design.learner_dim - 1]

    def count_sample(self, hits: Counter[str], reference: Reference, x: Sequence[int]) -> Sequence[int]:
        geometry = self.geometry
        distances = squared_distances(self.design, x, reference.moved_centres)[geometry.counted]
        entries = distances >> geometry.kernel.shift
        hits["centre_moved"] += reference.has_moved_centres
        hits["on_centre"] += 0 in distances
        hits["largest_distance"] += geometry.largest_distance in distances
        hits["table_first_entry"] += 0 in entries
        hits["table_last_entry"] += bool((entries >= geometry.last).any())
        hits["beyond_table"] += bool((entries > geometry.last).any())
        values = learner_features(self.design, x, reference.moved_centres).tolist()
        return self.behind.count_sample(hits, reference, values)

    def count_restore(self, hits: Counter[str], reference: Reference) -> None:
        hits["centres_restored"] += reference.has_moved_centres

    def impossible(self) -> set[str]:
        geometry = self.geometry
        largest_entry = geometry.largest_distance >> geometry.kernel.shift
        values, lowest = geometry.kernel.table[: largest_entry + 1], signed_range(self.design.learner_bx)[0]
        margins = [f"margin_{side}_one_{sign}" for side in ("below", "above") for sign in ("positive", "negative")]
        impossible = {
            # A frozen core whose weights are all zero measures no distance.
            **dict.fromkeys(["on_centre", "largest_distance", "table_first_entry"], not geometry.counted),
            # No sample is so far from a centre.
            "table_last_entry": largest_entry < geometry.last,
            "beyond_table": largest_entry <= geometry.last,
            # The table lacks the most negative value.
            **dict.fromkeys(["most_negative_operands", "most_negative_feature_negated"], lowest not in values),
            # Even values give even scores, and 1.0 is even too.
            **dict.fromkeys(["score_just_negative", *margins], not any(value % 2 for value in values)),
        }
        return self.behind.impossible() | {name for name, holds in impossible.items() if holds}

    def undecided(self) -> set[str]:
        """A point for which the solver found no sample and weights need not be out of reach."""
        return self.behind.undecided() | (SOLVED_POINTS - self._solved - self.impossible())

    @cached_property
    def _solved(self) -> set[str]:
        return points_hit(self, solved_corners(self.geometry) if self.design.learns else ())


class Geometry(Landmarks):
    """Samples at chosen distances, which are squared ones. `centres` are those after reset, on the features' grid.

    `counted` are the centres that can move a score. A frozen core builds nothing for one whose weights are all zero.
    """

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.kernel = cast(KernelFrontEnd, design.kernel)
        self.lowest, self.highest = signed_range(design.bx)
        self.last = len(self.kernel.table) - 1
        coordinates = np.array(self.kernel.centres, np.int64).reshape(-1, design.dim)
        self.centres: list[list[int]] = (coordinates << (design.bx - self.kernel.centre_bits)).tolist()
        self.counted = list(range(self.kernel.vectors))
        if not design.learns:
            seen = np.array(design.reset_rows, np.int64) >> (design.bw - design.classifier_bits)
            self.counted = np.flatnonzero(seen[:, :-1].any(axis=0)).tolist()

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
