"""The window front end. Each of its samples takes many clocks, so it runs only some of the corners behind it."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.front_end import feature_maps, learner_features
from svmgen.model.golden.window import measured, scaled
from svmgen.spec import Design, WindowFrontEnd

from ..reference import Reference
from ..stimulus import Dice, signed_range
from ..transactions import RESET, Sample, Script, in_order
from .base import ChainPart
from .corners import label_for
from .counting import points_hit
from .landmarks import Landmarks

_RAW = {
    "window_at_lowest": "Every raw sample of a window has the most negative value in all channels.",
    "window_at_highest": "Every raw sample of a window has the largest value in all channels.",
    "window_full_swing": "From each raw sample to the next, all channels swing across their whole range.",
    "window_first_sample_alone": "A window's first sample differs from all its others.",
    "window_last_sample_alone": "A window's last sample differs from all its others.",
}
_SCALED = {
    "feature_saturates_high": "A window's feature is saturated at its largest value.",
    "feature_saturates_low": "A window's feature is saturated at its most negative value.",
    "features_in_range": "Each feature that is read has had a value that is not saturated.",
}
_SOLVED_SAMPLES, _FEWEST_SOLVED = 40_000, 50  # raw samples, and windows
_BORROWED = 24  # samples of the corners behind it
_DRAWN = 400  # random signals, from which each channel takes its own
_KEPT = 24


class WindowPart(ChainPart):
    behind: ChainPart
    points = ((lambda design: True, _RAW | _SCALED),)

    def __init__(self, design: Design, behind: ChainPart | None = None) -> None:
        super().__init__(design, behind)
        self.signals, self._map = RawWindows(design), feature_maps(design)[0]
        self._read = np.flatnonzero(design.used_bits)

    def corners(self) -> Script:
        design = self.design
        yield RESET
        yield from self.behind.odd_weights()
        yield from (Sample(x, train=False) for x in self.signals.landmarks)
        yield Sample(self.signals.landmarks[0], (1 << design.class_bits) - 1)
        yield from self._borrowed()
        left = max(_SOLVED_SAMPLES // design.inputs_per_result, _FEWEST_SOLVED)
        for step in self.behind.solved_corners(self.signals) if design.learns else ():
            if (left := left - isinstance(step, Sample)) < 0:  # a wide guard takes thousands to reach its limits
                return
            yield step

    def _borrowed(self) -> Script:
        """All accesses of the corners behind it, and evenly spaced samples, each as the most similar window."""
        steps = list(in_order(self.behind.rough_corners()))
        numbers = [number for number, step in enumerate(steps) if isinstance(step, Sample)]
        kept = set(numbers[:: len(numbers) // _BORROWED + 1])
        outputs = self._map.transform(np.reshape(self.signals.landmarks, (-1, self.design.dim)))
        for number, step in enumerate(steps):
            if not isinstance(step, Sample):
                yield step
            elif number in kept:
                yield replace(step, x=self.signals.landmarks[int(np.abs(outputs - step.x).sum(axis=1).argmin())])

    def features(self, dice: Dice, small: bool = False) -> list[int]:
        return self.signals.any_telling(dice) if dice.random() < 0.8 else super().features(dice, small)

    def features_without(self, dice: Dice, index: int) -> list[int] | None:
        return self.signals.any_without(dice, index)

    def moving(self, index: int, direction: int) -> Sample:
        values = self.signals.landmark_values[:, index]
        strongest = int(np.abs(values).argmax())
        sign = -1 if values[strongest] < 0 else 1
        return Sample(self.signals.landmarks[strongest], label_for(self.design, 0, direction * sign))

    def reached(self, x: Sequence[int]) -> list[int]:
        [values] = learner_features(self.design, np.reshape(x, (-1, self.design.dim)))
        own = np.flatnonzero(values[: self.design.learner_dim]).tolist()
        return [index for index in own if self.design.has_weight[index]]

    def count_sample(self, hits: Counter[str], reference: Reference, x: Sequence[int]) -> Sequence[int]:
        rows, (lowest, highest) = np.reshape(x, (-1, self.design.dim)), signed_range(self.design.bx)
        moves = np.diff(rows, axis=0)
        changes = np.flatnonzero(moves.any(axis=1)).tolist()
        hits["window_at_lowest"] += bool((rows == lowest).all())
        hits["window_at_highest"] += bool((rows == highest).all())
        hits["window_full_swing"] += bool((np.abs(moves) == highest - lowest).all())
        hits["window_first_sample_alone"] += changes == [0]
        hits["window_last_sample_alone"] += changes == [len(moves) - 1]
        [features], (least, most) = self._map.transform(rows), signed_range(self.design.behind.bx)
        hits["feature_saturates_high"] += most in features[self._read]
        hits["feature_saturates_low"] += least in features[self._read]
        hits.update(f"feature {number} in range" for number in self._read if least < features[number] < most)
        hits["features_in_range"] += all(hits[f"feature {number} in range"] for number in self._read)
        return self.behind.count_sample(hits, reference, features.tolist())

    def count_restore(self, hits: Counter[str], reference: Reference) -> None:
        self.behind.count_restore(hits, reference)

    def impossible(self) -> set[str]:
        return self.behind.impossible()

    def undecided(self) -> set[str]:
        """A point that none of the windows at hand brings about need not be out of reach."""
        named = {name for part in self.onward for _, names in part.points for name in names}
        return named - set(_RAW) - self._hit - self.impossible()

    @cached_property
    def _hit(self) -> set[str]:
        return points_hit(self, self.corners())


class RawWindows(Landmarks):
    """Windows that take the front end to its limits, and others that keep its scaler in range.

    A window is a list of its raw samples' values, one sample after another.
    """

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.window = cast(WindowFrontEnd, design.window)
        self.read = [each for each, bits in zip(self.window.features, design.used_bits, strict=True) if bits]
        self.lowest, self.highest = signed_range(design.bx)

    @cached_property
    def extremes(self) -> list[list[int]]:
        """At full scale: steady, one lone sample at each edge, and a square wave at each period that a feature has."""
        place, last = np.arange(self.window.samples), self.window.samples - 1
        halves = {0, *(max(each.scale - (each.kind == "haar"), 0) for each in self.read)}
        shapes = [place < 0, place == 0, place == last, *((place >> half) % 2 == 1 for half in sorted(halves))]
        levels = [(self.lowest, self.highest), (self.highest, self.lowest)]
        signals = [np.where(shape, *pair) for shape in shapes for pair in levels]
        return [np.repeat(each, self.window.channels).tolist() for each in signals]

    @cached_property
    def telling(self) -> list[NDArray[np.int64]]:
        """For each channel, signals that leave its features unsaturated, since a saturated one hides most faults."""
        signals, half = self._drawn(), 1 << (self.window.output_bits - 1)
        alike = np.broadcast_to(signals[:, :, None], (*signals.shape, self.window.channels))
        outputs = scaled(self.window, measured(alike, self.window.features))
        inside = (-half < outputs) & (outputs < half - 1) & (np.array(self.design.used_bits) > 0)
        kept = []
        for channel in range(self.window.channels):
            own = inside[:, [each.channel == channel for each in self.window.features]]
            seen, chosen = np.ones(own.shape[1]), list[int]()
            for _ in range(_KEPT):  # a feature counts for less each time that it has been in range
                merit = own @ seen**-2
                merit[chosen] = -1
                chosen.append(int(merit.argmax()))
                seen += own[chosen[-1]]
            kept.append(signals[chosen])
        return kept

    def _drawn(self) -> NDArray[np.int64]:
        """Noise and tones of every strength and speed, around levels that the scaler expects or any others."""
        rng, samples, bits = np.random.default_rng(0), self.window.samples, self.design.bx
        levels = [each.offset / samples for each in self.read if each.kind == "sum"]
        levels += [each.offset for each in self.read if each.kind in ("minimum", "maximum")]
        level = rng.choice([*levels, *levels, 0, *rng.integers(self.lowest, self.highest, 2)], (_DRAWN, 1))
        strength, noisy = 2 ** rng.uniform(-1, bits - 1, (_DRAWN, 1)), 2 ** rng.uniform(-5, 0, (_DRAWN, 1))
        phase = np.pi * (np.arange(samples) / samples ** rng.random((_DRAWN, 1)) + 2 * rng.random((_DRAWN, 1)))
        shape = (1 - noisy) * np.sin(phase) + noisy * rng.normal(size=phase.shape) + rng.normal(size=(_DRAWN, 1))
        return np.asarray(np.clip(level + strength * shape, self.lowest, self.highest), np.int64)

    def any_telling(self, rng: random.Random) -> list[int]:
        return list(np.transpose([own[rng.randrange(_KEPT)] for own in self.telling]).ravel().tolist())

    @cached_property
    def landmarks(self) -> list[list[int]]:
        return [*(each.T.ravel().tolist() for each in np.stack(self.telling, axis=1)), *self.extremes]
