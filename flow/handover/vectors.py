"""What the plain testbench does to a core, and what the golden model says must come out."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden import FixedPointSVM
from svmgen.spec import Design

from ..activity.samples import Samples
from .weights import hex_words

_VERSION = 1
_SEAL_BITS = 32
# Samples in each part. A large core gets fewer, so that it still simulates in minutes.
_FEWEST, _MOST, _PRODUCTS = 12, 100, 100_000


class Step(IntEnum):
    RESET = 1
    LOAD = 2
    COMPARE = 3
    SAMPLE = 4


@dataclass(frozen=True)
class Vectors:
    """`seal` is the first and the last of so many `words`, which tells a whole file for this testbench from others."""

    text: str
    words: int
    word_bits: int
    samples: int
    seal: int
    steps = Step


def make_vectors(design: Design, initial: Sequence[int], data: Samples | None) -> Vectors:
    rng, script = np.random.default_rng(0), _Script(design)
    count = min(max(_PRODUCTS // design.weight_count, _FEWEST), _MOST)

    def random_samples() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return _with_extremes(rng, design.bx, (count, design.dim)), rng.integers(0, design.classes, count)

    x, labels = (data.x[:count], np.maximum(data.y[:count], 0)) if data else random_samples()
    script.reset()
    if not design.learns:
        for rows, classes in ((x, labels), random_samples()):
            script.run(rows, classes, np.zeros(len(rows), bool))
        script.reset()
        return script.finish()
    script.run(x, labels, np.ones(len(x), bool))
    if any(initial):
        script.load(np.array(initial))
        script.run(x, labels, np.zeros(len(x), bool))
    weights = _with_extremes(rng, design.bw, (design.classifiers, design.dim + 1))
    (x, labels), trains = random_samples(), rng.random(count) < 0.7
    # The first sample scores 0 and pushes a weight down from its lowest value, so a core with a clamp uses it,
    # unless rounding undoes the step.
    weights[:, [0, -1]] = -(1 << design.bw - 1)
    x[0], labels[0], trains[0] = [-(1 << design.bx - 1)] + [0] * (design.dim - 1), 1, True
    script.load(weights)
    script.run(x, labels, trains)
    script.reset()
    return script.finish()


def _with_extremes(rng: np.random.Generator, bits: int, shape: tuple[int, ...]) -> NDArray[np.int64]:
    lowest, highest = -(1 << bits - 1), (1 << bits - 1) - 1
    extremes = rng.choice([lowest, highest, -1, 0], shape)
    return np.where(rng.random(shape) < 0.3, extremes, rng.integers(lowest, highest, shape, endpoint=True))


class _Script:
    """Takes each step in the golden model, and writes it down as one line."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._lines: list[list[str]] = []
        self._model = FixedPointSVM(design)
        self._saturated = False

    def reset(self) -> None:
        self._model, self._saturated = FixedPointSVM(self._design), False
        self._add(Step.RESET)
        self._compare()

    def load(self, weights: NDArray[np.int64]) -> None:
        self._model.weights = weights.reshape(self._model.weights.shape)
        self._add(Step.LOAD, *self._weights())

    def run(self, rows: NDArray[np.int64], labels: NDArray[np.int64], trains: NDArray[np.bool_]) -> None:
        design, model = self._design, self._model
        for x, label, train in zip(rows, labels.tolist(), trains.tolist(), strict=True):
            scores, predicted = np.ravel(model.score(x)).tolist(), max(int(model.predict(x)), 0)
            if train:
                step = model.step(x, label if design.classes > 2 else 2 * label - 1)
                self._saturated |= bool(step.overflow.any())
            given = [*hex_words([train], 1), *hex_words([label], design.class_bits), *hex_words(x.tolist(), design.bx)]
            expected = [*hex_words([predicted], design.class_bits), *hex_words(scores, design.score_bits)]
            self._add(Step.SAMPLE, *given, *expected)
        self._compare()

    def finish(self) -> Vectors:
        body = "\n".join(map(" ".join, self._lines))
        seal = zlib.crc32(body.encode()) | 1 << _SEAL_BITS - 1  # never the zero of an unread memory
        header = [
            f"// svmgen-vectors version={_VERSION}",
            "// Between two checksums, one step on each line, in hexadecimal:",
            f"//   {Step.RESET}                                         reset",
            f"//   {Step.LOAD} weights                                 write all weights",
            f"//   {Step.COMPARE} saturated weights                       compare the flag and all weights",
            f"//   {Step.SAMPLE} train label features prediction scores  run a sample, and compare its result",
        ]
        return Vectors(
            text="\n".join([*header, f"{seal:x}", body, f"{seal:x}\n"]),
            words=2 + sum(map(len, self._lines)),
            word_bits=max(_SEAL_BITS, self._design.bw, self._design.score_bits),
            samples=sum(line[0] == str(Step.SAMPLE) for line in self._lines),
            seal=seal,
        )

    def _compare(self) -> None:
        if self._design.learns:
            self._add(Step.COMPARE, str(int(self._saturated)), *self._weights())

    def _weights(self) -> list[str]:
        return hex_words(self._model.weights.ravel().tolist(), self._design.bw)

    def _add(self, step: Step, *words: str) -> None:
        self._lines.append([str(step), *words])
