"""What a host can ask of any core: reset it, write, read or restore weights, or run a sample. And numbers as bits."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from svmgen.spec import Design

Place = tuple[int, int]  # a weight's classifier and index
_TABLED_BITS = 16


class Reset:
    """Returns the weights and the flags to their first values."""


class Restore:
    """Returns the weights alone to their first values."""


@dataclass(slots=True)
class WeightAccess:
    place: Place
    value: int = 0


class Write(WeightAccess):
    """Stores one weight. A place that names no weight changes nothing."""


class Read(WeightAccess):
    """Asks for one weight. Its `value` stands on the port for written values, and the core must ignore it."""


@dataclass(slots=True)
class Sample:
    """Quantised features to predict, or to learn from. `y` is a class number.

    `x` holds all that one result takes: in a core with several inputs for each, one input after another.
    """

    x: Sequence[int]
    y: int = 1
    train: bool = True
    gamma_shift: int = 0


@dataclass(slots=True)
class Cycle:
    """The transactions that are offered on plain ports at the same rising edge.

    Attributes:
        sample: A whole sample or, for a core that takes it in words, one word.
        take_result: The host is ready for a result, where that has a handshake.
        clocks: The inputs are held for so many edges, and nothing may pass at any but the last.
        noise: What stands on the ports of a sample and of an access while these are not offered. By default zeros.
        restore: Where accesses have a handshake, it turns `access` into a restore, and without one it is noise.
    """

    sample: Sample | None = None
    access: WeightAccess | None = None
    reset: bool = False
    take_result: bool = False
    clocks: int = 1
    noise: tuple[Sample, WeightAccess] = (Sample([0], 0, False), Read((0, 0)))
    restore: bool = False


Transaction = Reset | Restore | WeightAccess | Sample
Script = Iterable[Transaction | Cycle]

RESET, RESTORE, IDLE = Reset(), Restore(), Cycle()


def in_cycles(script: Script) -> Iterator[Cycle]:
    """The script with a clock for each transaction that stands alone."""
    for step in script:
        if isinstance(step, Reset | Restore):
            yield Cycle(reset=isinstance(step, Reset), restore=isinstance(step, Restore))
        else:
            yield step if isinstance(step, Cycle) else Cycle(step) if isinstance(step, Sample) else Cycle(access=step)


def in_order(script: Script) -> Iterator[Transaction]:
    """The script's transactions one after another, with those of one clock in the order in which they take effect."""
    for cycle in in_cycles(script):
        yield from filter(
            None, (RESET if cycle.reset else None, cycle.access, RESTORE if cycle.restore else None, cycle.sample)
        )


def places(design: Design) -> list[Place]:
    """Those of all weights, classifier by classifier with each bias last."""
    return [divmod(number, design.learner_dim + 1) for number in range(design.weight_count)]


def write_all(design: Design, weights: Iterable[int]) -> Iterator[Write]:
    return map(Write, places(design), weights)


def bits(values: Sequence[int], width: int) -> str:
    """Values in two's complement as one string of bits, with the first in the lowest."""
    mask, pattern = (1 << width) - 1, f"0{width}b"
    if width <= _TABLED_BITS:
        texts = _texts(width)
        return "".join([texts[value & mask] for value in reversed(values)])
    return "".join([format(value & mask, pattern) for value in reversed(values)])


@functools.cache
def _texts(width: int) -> list[str]:
    """Looking the bits up is several times faster than formatting them, and a bench does it for every weight."""
    return [f"{value:0{width}b}" for value in range(1 << width)]


def number(text: str, signed: bool) -> int | str:
    """The value of a string of bits, or the string itself if it has an X or a Z."""
    return text if text.strip("01") else int(text, 2) - (1 << len(text) if signed and text[0] == "1" else 0)
