"""Stimulus for every kind of core: the user's data as scripts, and random values."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.recording import Recording
from svmgen.spec import Design

from .kernel.geometry import geometry_of
from .transactions import RESET, Place, Sample, Script, places, write_all

_MOST_PLACES = 64


@dataclass(frozen=True)
class Workload:
    """Quantised data: rows to train on in a given order, rows to predict, and perhaps weights to load."""

    x_train: NDArray[np.int64]
    y_train: NDArray[np.int64]
    order: NDArray[np.intp]
    x_test: NDArray[np.int64]
    weights: NDArray[np.int64] | None = None

    def scripts(self, design: Design) -> dict[str, Script]:
        """By scenario. Learning starts from zero, and a core that resets to the saved weights gets no load."""
        zeros = write_all(design, [0] * design.weight_count if design.reset_weights else ())
        training = (Sample(self.x_train[row].tolist(), int(self.y_train[row])) for row in self.order)
        scripts: dict[str, Script] = {
            "learned": itertools.chain([RESET], zeros, training, _predictions(self.x_test)),
            "predicted": itertools.chain([RESET], _predictions(self.x_train[np.unique(self.order)])),
        }
        if self.weights is not None:
            scripts["loaded"] = itertools.chain(_start_from(design, self.weights), _predictions(self.x_test))
        return scripts


@dataclass(frozen=True)
class ReplayWorkload:
    """A recording, and the weights from which each of its parts starts."""

    recording: Recording
    weights: NDArray[np.int64]

    def scripts(self, design: Design) -> Iterator[Script]:
        """One for each part."""
        x, y, labelled = self.recording.x, self.recording.y, self.recording.labelled
        for part in self.recording.parts:
            rows = zip(x[part], y[part], labelled[part], strict=True)
            samples = (Sample(row.tolist(), int(label) if told else 1, bool(told)) for row, label, told in rows)
            yield itertools.chain(_start_from(design, self.weights), samples)


def _start_from(design: Design, weights: NDArray[np.int64]) -> Script:
    values = tuple(weights.ravel().tolist())
    return itertools.chain([RESET], write_all(design, () if values == design.reset_weights else values))


def _predictions(rows: NDArray[np.int64]) -> Iterator[Sample]:
    return (Sample(row.tolist(), train=False) for row in rows)


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << (bits - 1)), (1 << (bits - 1)) - 1


class Dice(random.Random):
    """Seeded random values for one design's ports."""

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(seed)
        self._design, self._geometry = design, geometry_of(design) if design.kernel else None

    def number(self, bits: int, small: bool = False) -> int:
        """Often an extreme. With `small`, short numbers are as likely as long ones."""
        lowest, highest = signed_range(bits)
        if self.random() < 0.15:
            return self.choice((lowest, highest, 0, -1))
        return self.randint(lowest, highest) >> (self.randrange(bits) if small else 0)

    def weight(self, small: bool = False) -> int:
        return self.number(self._design.bw, small)

    def features(self, count: int | None = None, small: bool = False) -> list[int]:
        if self._geometry and count in (None, self._design.dim) and self.random() < 0.6:
            return self._geometry.near_a_centre(self)
        return [self.number(self._design.bx, small) for _ in range(self._design.dim if count is None else count)]

    def features_without(self, index: int) -> list[int] | None:
        """A sample that gives the weights at this index a zero to multiply, if one is known."""
        if self._geometry is None:
            return [each * (place != index) for place, each in enumerate(self.features())]
        found = np.flatnonzero(self._geometry.landmark_values[:, index] == 0).tolist()
        return self._geometry.landmarks[self.choice(found)] if found else None

    def label(self, beyond: bool = False) -> int:
        """`beyond` allows numbers that name no class."""
        if self._design.classes == 2:
            return self.choice((-1, 1))
        return self.getrandbits(self._design.class_bits) if beyond else self.randrange(self._design.classes)

    def gamma_shift(self) -> int:
        """Any that the port can carry."""
        return self.getrandbits(self._design.gamma_shift_bits)

    def restoring(self, chance: float) -> bool:
        return self._design.restore and self.random() < chance

    def place(self) -> Place:
        """Any that the ports can name, whether or not a weight is there."""
        row = self.getrandbits(self._design.class_bits) if self._design.classes > 2 else 0
        if (centres := self._design.centre_map) and (draw := self.random()) < 0.4:
            coordinate = centres.index(self.randrange(self._design.learner_dim), self.randrange(self._design.dim))
            return row, self.getrandbits(centres.index_bits) if draw < 0.1 else coordinate
        return row, self.getrandbits(self._design.index_bits)

    def some_places(self) -> list[Place]:
        """All weights of a small core, and a draw from a large one's, in any order."""
        return self.sample(places(self._design), min(self._design.weight_count, _MOST_PLACES))

    def fresh_start(self) -> Script:
        """A reset, and then a full-size weight in every place, so that each lane has one at least once."""
        design = self._design
        return [RESET, *write_all(design, [self.weight() for _ in range(design.weight_count * design.learns)])]
