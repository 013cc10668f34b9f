"""Windows of raw samples that take a window front end to its limits, and others that keep its scaler in range."""

import random
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.window import measured, scaled
from svmgen.spec import Design, WindowFrontEnd

from ..stimulus import signed_range
from .landmarks import Landmarks

_DRAWN = 400  # random signals, from which each channel takes its own
_KEPT = 24


class RawWindows(Landmarks):
    """A window is a list of its raw samples' values, one sample after another."""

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
