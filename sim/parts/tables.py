"""The table core: samples at each threshold, and counters that are set to bring about each corner of the rule."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Mask
from svmgen.model.golden.front_end import compared, learner_features
from svmgen.spec import Design
from svmgen.spec.tables import Node, TableComparison, tables_in

from ..reference import Reference
from ..stimulus import Dice, signed_range
from ..transactions import IDLE, RESET, RESTORE, Cycle, Sample, Script, Write
from .base import ChainPart
from .corners import label_for, score_targets
from .field_corners import guard_corners, inverting_all
from .landmarks import Landmarks
from .learners import FIELD_POINTS, MARGIN_POINTS

_THRESHOLDS = {"every_threshold": "Each comparison has had a value at its threshold, and one just below it."}
_COUNTERS = {"every_counter_at_both_ends": "Each counter within reach has been addressed at both ends of its range."}
_STARTS, _ROUNDS = 16, 4  # of the search for a sample that takes a path
_FAR = 1 << 20  # a score far outside the margin

Path = tuple[tuple[int, bool], ...]  # comparisons, and whether each must pass


class ThresholdSamples(Landmarks):
    """For each fork, one sample at its threshold and one below, which come to that fork if the search finds a way."""

    @cached_property
    def landmarks(self) -> list[list[int]]:
        part, rng, (lowest, highest) = tables_in(self.design), np.random.default_rng(0), signed_range(self.design.bx)
        paths: list[Path] = [((number, False),) for number in range(len(part.comparisons))]
        paths += [path for trees in part.trees for tree in trees for path in _forks(tree, ())]
        found = []
        for (*before, (number, _)), below in itertools.product(dict.fromkeys(paths), (0, 1)):
            x, own = rng.integers(lowest, highest + 1, (_STARTS, self.design.dim)), part.comparisons[number]
            for _ in range(_ROUNDS):
                taken = np.zeros(_STARTS)
                for earlier, passes in before:
                    each = part.comparisons[earlier]
                    wrong = (compared(each, x) >= each.threshold) != passes
                    x[wrong] = self._moved(x[wrong], each, each.threshold - (not passes), rng)
                x = self._moved(x, own, own.threshold - below, rng)
                for earlier, passes in before:
                    taken += (compared(part.comparisons[earlier], x) >= part.comparisons[earlier].threshold) == passes
                if taken.max() == len(before):
                    break
            found.append(x[taken.argmax()].tolist())
        return found

    def _moved(
        self, x: NDArray[np.int64], each: TableComparison, value: int, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """The samples, changed so that a comparison finds this value. Either feature may take most of the change."""
        ends, first = signed_range(self.design.bx - each.shift), rng.random(len(x)) < 0.5
        for feature, sign, rows in (
            (each.other, each.sign, first),
            (each.feature, 1, True),
            (each.other, each.sign, True),
        ):
            top = x[:, feature] >> each.shift
            x[:, feature] += (np.clip(top + sign * rows * (value - compared(each, x)), *ends) - top) << each.shift
        return x


def _forks(node: Node, path: Path) -> Iterator[Path]:
    if not isinstance(node, int):
        for passes in (False, True):
            yield from _forks(node[1 + passes], (*path, (node[0], passes)))
        yield (*path, (node[0], False))


class TableCorners:
    """The corners of the rule. Each takes a known sample, and writes the counters that it addresses."""

    def __init__(self, known: Landmarks) -> None:
        self.known, self.design = known, known.design

    def addressed(self, samples: list[list[int]]) -> Mask:
        """By sample, classifier and counter."""
        design = self.design
        found = learner_features(design, np.reshape(samples, (-1, design.dim)))
        return np.reshape(found > 0, (len(samples), design.classifiers, -1))

    @cached_property
    def _addressed(self) -> Mask:
        return self.addressed(self.known.landmarks)

    @cached_property
    def reachable(self) -> Mask:
        """The counters that some known sample addresses."""
        return np.asarray(self._addressed.any(axis=0))

    def script(self) -> Script:
        """Its scores are all made for the first known sample."""
        design, rows, x = self.design, range(self.design.classifiers), self.known.landmarks[0]

        def step(row: int, total: int, y: int) -> Script:
            return [*self._scoring(row, total), Sample(x, label_for(design, row, y)), IDLE]

        for row in rows:
            for total, y in score_targets(design, row):
                yield from (RESET, *step(row, total, y))
            for y in (1, -1):  # all others are inside the margin
                yield from (RESET, *self._calm(), *step(row, y * _FAR, y))
        yield RESET
        yield from self._calm()
        yield from (Sample(x, train=False), IDLE)
        for winner in rows[1:]:
            yield from (*self._scoring(winner - 1, 0), *self._scoring(winner, 1))
            yield Sample(x, train=False)
        yield from guard_corners(
            design, lambda row, y: (self._scoring(row, 0), x), lambda row, y: (self._scoring(row, y * _FAR), x)
        )
        if design.restore:
            yield from (RESET, *inverting_all(design), RESTORE, IDLE, Sample(x), IDLE)
        for row, index in np.argwhere(self.reachable).tolist():
            for y in (1, -1):
                yield from (*self._pushing(row, index, y), IDLE)

    def clamping(self) -> list[Write | Sample]:
        """A step that clamps the first counter alone, downward."""
        return [*self._calm(int(self._addressed[:, 0, 0].argmax())), *self._pushing(0, 0, -1)]

    def _pushing(self, row: int, index: int, y: int) -> list[Write | Sample]:
        """One counter at the end that y leads to, and the others at the far one, so that the sample steps."""
        sample, ends = int(self._addressed[:, row, index].argmax()), signed_range(self.design.bw)
        writes = [Write((row, each), ends[(y > 0) == (each == index)]) for each in self._counters(sample, row)]
        return [*writes, Sample(self.known.landmarks[sample], label_for(self.design, row, y))]

    def _counters(self, sample: int, row: int) -> list[int]:
        return list(np.flatnonzero(self._addressed[sample, row]).tolist())

    def _scoring(self, row: int, total: int, sample: int = 0) -> list[Write]:
        """Writes that give a classifier the score nearest to this one."""
        design, writes = self.design, []
        for index in self._counters(sample, row):
            total -= (value := int(np.clip(total, *signed_range(design.bf))))
            writes.append(Write((row, index), value << (design.bw - design.bf)))
        return writes

    def _calm(self, sample: int = 0) -> list[Write]:
        return [each for row in range(self.design.classifiers) for each in self._scoring(row, 0, sample)]


class TablePart(ChainPart):
    """Its comparisons and its counters are one part, since each classifier has trees of its own."""

    points = (
        (lambda design: True, _THRESHOLDS),
        (lambda design: design.learns, _COUNTERS | MARGIN_POINTS),
        *FIELD_POINTS,
    )

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.known, self._part = ThresholdSamples(design), tables_in(design)
        self._corners = TableCorners(self.known)

    def corners(self) -> Script:
        yield from self.rough_corners()
        yield from self._corners.script() if self.design.learns else ()

    def rough_corners(self) -> Script:
        design, (first, *_, last) = self.design, map(partial(Sample, train=False), self.known.landmarks)
        yield from (RESET, *self.odd_weights())
        yield from (Sample(x, train=False) for x in self.known.landmarks)
        yield from [IDLE] * (design.pipeline + 1)
        yield from (first, Cycle(last, reset=True), IDLE)
        yield from (Sample(first.x, label) for label in range(design.classes, 1 << design.class_bits))

    def odd_weights(self) -> Script:
        """The counters of a table differ in their top bits, so that a wrong address changes the score."""
        design = self.design
        for row, tables in enumerate(self._part.tables if design.learns else ()):
            for index in itertools.chain(*tables):
                yield Write(
                    (row, index), ((index % (1 << design.bf)) << (design.bw - design.bf)) - (1 << (design.bw - 1))
                )

    def solved_corners(self, known: Landmarks) -> Script:
        return TableCorners(known).script()

    def features(self, dice: Dice, small: bool = False) -> list[int]:
        return dice.choice(self.known.landmarks) if dice.random() < 0.5 else super().features(dice, small)

    def features_without(self, dice: Dice, index: int) -> list[int] | None:
        return self.known.any_without(dice, index)

    def moving(self, index: int, direction: int) -> Sample:
        sample = self.known.landmarks[int(self.known.landmark_values[:, index].argmax())]
        return Sample(sample, label_for(self.design, 0, direction))

    def clamping(self) -> list[Write | Sample]:
        return self._corners.clamping()

    def reached(self, x: Sequence[int]) -> list[int]:
        return sorted(set(np.nonzero(self._corners.addressed([list(x)])[0])[1].tolist()))

    def count_sample(self, hits: Counter[str], reference: Reference, x: Sequence[int]) -> Sequence[int]:
        sample, count = np.array(x), len(self._part.comparisons)
        if not hits["every_threshold"]:
            for number, each in enumerate(self._part.comparisons):
                if (excess := int(compared(each, sample)) - each.threshold) in (0, -1):
                    _first(hits, "thresholds met", f"comparison {number} at {excess}")
            hits["every_threshold"] += hits["thresholds met"] == 2 * count
        if self.design.learns and not hits["every_counter_at_both_ends"]:
            addressed, reachable = self._corners.addressed([list(x)])[0], self._corners.reachable
            for end in signed_range(self.design.bw):
                for place in np.argwhere(addressed & reachable & (reference.weights[:, :-1] == end)).tolist():
                    _first(hits, "ends met", f"counter {place} at {end}")
            hits["every_counter_at_both_ends"] += hits["ends met"] == 2 * int(reachable.sum())
        return [0] * self.design.learner_dim

    def impossible(self) -> set[str]:
        """Few tables cannot give a score far from zero, nor hold one counter at its end within the margin."""
        design, (low, high) = self.design, signed_range(self.design.bf)
        counts, one = [len(each) for each in self._part.trees], 1 << design.score_fraction_bits
        most, impossible = max(counts), set[str]()
        for side, reach in (("positive", most * high), ("negative", -most * low)):
            excesses = {"below": -1, "exactly": 0, "above": 1}
            impossible |= {f"margin_{name}_one_{side}" for name, excess in excesses.items() if one + excess > reach}
        always_inside = -most * low <= one
        limits = {
            "saturate_high": high + (most - 1) * low > one,
            "saturate_low": -low - (most - 1) * high > one,
            "load_hides_saturation": -low - (counts[0] - 1) * high > one,
            "weights_kept": always_inside,
            "lean_returns_without_step": -counts[-1] * low <= one,
            "some_classifiers_step": always_inside and not design.guard,
        }
        return impossible | {name for name, holds in limits.items() if holds}


def _first(hits: Counter[str], total: str, name: str) -> None:
    """Count in `total` only the first time that this is met."""
    hits[total] += not hits[name]
    hits[name] += 1
