"""What drives the core: training on data, and random traffic."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svmgen.spec import Design


@dataclass(frozen=True, kw_only=True)
class Cycle:
    """The inputs before one rising edge. `y` is +1 or -1, or a class. Without `x` that port keeps its value."""

    rst: bool = False
    in_valid: bool = False
    x: Sequence[int] | None = None
    y: int = 1
    train: bool = False
    load: bool = False
    load_class: int = 0
    load_index: int = 0
    load_value: int = 0


RESET = Cycle(rst=True)
IDLE = Cycle()


def sample(x: Sequence[int], y: int = 1, train: bool = True) -> Cycle:
    return Cycle(in_valid=True, x=x, y=y, train=train)


def load(index: int, value: int, row: int = 0) -> Cycle:
    return Cycle(load=True, load_class=row, load_index=index, load_value=value)


def load_all(design: Design, weights: Iterable[int]) -> Iterator[Cycle]:
    for place, weight in enumerate(weights):
        row, index = divmod(place, design.dim + 1)
        yield load(index, weight, row)


def label_bits(design: Design, y: int) -> int:
    """A label as it stands on a port."""
    return y if design.classes > 2 else int(y > 0)


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << bits - 1), (1 << bits - 1) - 1


@dataclass(frozen=True)
class Workload:
    """Quantised data: rows to train on in a given order, rows to predict, and perhaps weights to load."""

    x_train: NDArray[np.int64]
    y_train: NDArray[np.int64]
    order: NDArray[np.intp]
    x_test: NDArray[np.int64]
    weights: NDArray[np.int64] | None = None

    def learning(self, design: Design) -> Iterator[Cycle]:
        """From zero, whatever the core resets to."""
        yield RESET
        if design.reset_weights:
            yield from load_all(design, [0] * design.weight_count)
        for row in self.order:
            yield sample(self.x_train[row].tolist(), int(self.y_train[row]))
        yield from self._predictions()

    def predicting(self) -> Iterator[Cycle]:
        """For a frozen core: each row that training would have seen, once."""
        yield RESET
        for row in np.unique(self.order):
            yield sample(self.x_train[row].tolist(), train=False)
        yield IDLE

    def loading(self, design: Design, weights: NDArray[np.int64]) -> Iterator[Cycle]:
        """A core that resets to these weights must have them without a load."""
        yield RESET
        if tuple(weights.ravel().tolist()) != design.reset_weights:
            yield from load_all(design, weights.ravel().tolist())
        yield from self._predictions()

    def _predictions(self) -> Iterator[Cycle]:
        for row in self.x_test:
            yield sample(row.tolist(), train=False)
        yield IDLE


def random_number(rng: random.Random, bits: int, small: bool = False) -> int:
    lowest, highest = signed_range(bits)
    if rng.random() < 0.15:
        return rng.choice((lowest, highest, 0, -1))
    return rng.randint(lowest, highest) >> (rng.randrange(bits) if small else 0)


def random_class(rng: random.Random, design: Design) -> int:
    """Any value of a port that names a classifier."""
    return rng.getrandbits(design.class_bits) if design.classes > 2 else 0


def random_label(rng: random.Random, design: Design, beyond: bool = False) -> int:
    """`beyond` allows numbers that name no class."""
    if design.classes == 2:
        return rng.choice((-1, 1))
    return random_class(rng, design) if beyond else rng.randrange(design.classes)


def random_traffic(design: Design, seed: int, cycles: int) -> Iterator[Cycle]:
    """Bursts with their own rates of samples and loads, rare resets, and noise on inputs that do not count."""
    rng = random.Random(seed)
    yield RESET
    # Full-size weights in every lane at least once, however many lanes there are.
    if design.learns:
        yield from load_all(design, (random_number(rng, design.bw) for _ in range(design.weight_count)))
    for cycle in range(cycles):
        if cycle % 50 == 0:
            valid_rate, load_rate = rng.choice((0.3, 0.8, 1.0)), rng.choice((0.0, 0.1, 0.6))
            small_x, small_weights = rng.random() < 0.3, rng.random() < 0.5
        yield Cycle(
            rst=cycle > cycles // 4 and rng.random() < 0.005,
            in_valid=rng.random() < valid_rate,
            x=[random_number(rng, design.bx, small_x) for _ in range(design.dim)],
            y=random_label(rng, design, beyond=True),
            train=rng.random() < 0.8,
            load=rng.random() < load_rate,
            load_class=random_class(rng, design),
            load_index=rng.getrandbits(design.index_bits),
            load_value=random_number(rng, design.bw, small_weights),
        )
    yield IDLE
    yield IDLE
