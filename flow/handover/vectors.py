"""What the plain testbench does to a core, and what the golden model says must come out."""

import itertools
import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from svmgen.sim.corners import first_place
from svmgen.sim.kernel.geometry import geometry_of
from svmgen.sim.reference import Reference, label_bits
from svmgen.sim.stimulus import signed_range
from svmgen.sim.transactions import RESET, RESTORE, Reset, Restore, Sample, Write, write_all
from svmgen.spec import Design

from ..activity.samples import Samples
from .weights import hex_words

_VERSION = 1
_SEAL_BITS = 32
# Samples in each part. A large core gets fewer, so that it still simulates in minutes.
_FEWEST, _MOST, _PRODUCTS = 12, 100, 100_000

_Part = Sequence[Reset | Restore | Write | Sample]  # after each, the testbench compares the flag and all weights


class Opcode(IntEnum):
    RESET = 1
    LOAD = 2
    COMPARE = 3
    SAMPLE = 4
    GAMMA_SHIFT = 5
    RESTORE = 6


@dataclass(frozen=True)
class Vectors:
    """`seal` is the first and the last of so many `words`, which tells a whole file for this testbench from others."""

    text: str
    words: int
    word_bits: int
    samples: int
    seal: int
    opcodes: tuple[Opcode, ...]


def make_vectors(design: Design, initial: Sequence[int], data: Samples | None) -> Vectors:
    lines = [[str(opcode), *words] for opcode, words in _lines(design, _parts(design, initial, data))]
    body = "\n".join(map(" ".join, lines))
    seal = zlib.crc32(body.encode()) | (1 << (_SEAL_BITS - 1))  # never the zero of an unread memory
    header = [
        f"// svmgen-vectors version={_VERSION}",
        "// Between two checksums, one step on each line, in hexadecimal:",
        f"//   {Opcode.RESET}                                         reset",
        f"//   {Opcode.LOAD} weights                                 write all weights",
        f"//   {Opcode.COMPARE} saturated weights                       compare the flag and all weights",
        f"//   {Opcode.SAMPLE} train label features prediction scores  run a sample, and compare its result",
    ]
    opcodes = [Opcode.RESET, Opcode.LOAD, Opcode.COMPARE, Opcode.SAMPLE]
    if design.gamma_steps > 1:
        opcodes.append(Opcode.GAMMA_SHIFT)
        header.append(f"//   {Opcode.GAMMA_SHIFT} gamma_shift                             set it, until a reset")
    if design.restore:
        opcodes.append(Opcode.RESTORE)
        header.append(f"//   {Opcode.RESTORE}                                         restore the weights")
    return Vectors(
        text="\n".join([*header, f"{seal:x}", body, f"{seal:x}\n"]),
        words=2 + sum(map(len, lines)),
        word_bits=max(_SEAL_BITS, design.bw, design.score_bits),
        samples=sum(line[0] == str(Opcode.SAMPLE) for line in lines),
        seal=seal,
        opcodes=tuple(opcodes),
    )


def _parts(design: Design, initial: Sequence[int], data: Samples | None) -> Iterator[_Part]:
    rng, count = np.random.default_rng(0), min(max(_PRODUCTS // design.weight_count, _FEWEST), _MOST)

    def random_samples() -> list[Sample]:
        x, labels = _with_extremes(rng, design.bx, (count, design.dim)), rng.integers(0, design.classes, count)
        if design.kernel:
            dice = random.Random(int(rng.integers(1 << 32)))
            x[::2] = [geometry_of(design).near_a_centre(dice) for _ in x[::2]]
        return list(map(Sample, x.tolist(), (labels if design.classes > 2 else 2 * labels - 1).tolist()))

    samples = list(map(Sample, data.x[:count].tolist(), data.y[:count].tolist())) if data else random_samples()
    yield from ([RESET], samples)
    if not design.learns:
        yield from (random_samples(), [RESET])
        return
    if any(initial):
        yield [*write_all(design, initial), *(Sample(each.x, each.y, train=False) for each in samples)]
    weights = _with_extremes(rng, design.bw, (design.classifiers, design.learner_dim + 1))
    drawn = zip(random_samples(), (rng.random(count) < 0.7).tolist(), strict=True)
    samples = [Sample(each.x, each.y, train) for each, train in drawn]
    # The first sample scores 0 and pushes a weight down from its lowest value, so a core with a clamp uses it,
    # unless rounding undoes the step.
    pushed = first_place(design)[1]
    weights[:, [pushed, -1]] = signed_range(design.bw)[0]
    samples[0] = Sample([signed_range(design.bx)[0] * (index == pushed) for index in range(design.dim)])
    if design.kernel:  # the nearest to that which a front end allows
        samples[0] = Sample(geometry_of(design).centres[pushed], -1 if design.classes == 2 else 1)
    yield [*write_all(design, weights.ravel().tolist()), *samples]
    if design.gamma_steps > 1:
        shifts = itertools.cycle(reversed(range(1 << design.gamma_shift_bits)))
        yield [replace(each, gamma_shift=shift) for each, shift in zip(random_samples(), shifts, strict=False)]
    if design.restore:
        yield from ([RESTORE], samples[:_FEWEST])
    yield [RESET]


def _with_extremes(rng: np.random.Generator, bits: int, shape: tuple[int, ...]) -> NDArray[np.int64]:
    lowest, highest = signed_range(bits)
    extremes = rng.choice([lowest, highest, -1, 0], shape)
    return np.where(rng.random(shape) < 0.3, extremes, rng.integers(lowest, highest, shape, endpoint=True))


def _lines(design: Design, parts: Iterable[_Part]) -> Iterator[tuple[Opcode, list[str]]]:
    """Take each transaction in the reference, and write it down with its answer."""
    reference, saturated, last_place = Reference(design), False, (design.classifiers - 1, design.learner_dim)
    gamma_shift = 0
    for part in parts:
        for step in part:
            if isinstance(step, Reset):
                reference, saturated, gamma_shift = Reference(design), False, 0
                yield Opcode.RESET, []
            elif isinstance(step, Restore):
                reference.restore()
                yield Opcode.RESTORE, []
            elif isinstance(step, Write):
                reference.write(step)
                if step.place == last_place:  # one line holds the writes of all weights
                    yield Opcode.LOAD, hex_words(reference.weights.ravel().tolist(), design.bw)
            else:
                if step.gamma_shift != gamma_shift:
                    gamma_shift = step.gamma_shift
                    yield Opcode.GAMMA_SHIFT, [f"{gamma_shift:x}"]
                result = reference.run(step)
                saturated |= bool(result.overflow.any())
                label, y_hat = hex_words([label_bits(design, step.y), result.y_hat], design.class_bits)
                x, scores = hex_words(step.x, design.bx), hex_words(result.scores, design.score_bits)
                yield Opcode.SAMPLE, [str(int(result.learned)), label, *x, y_hat, *scores]
        if design.learns:
            yield Opcode.COMPARE, [str(int(saturated)), *hex_words(reference.weights.ravel().tolist(), design.bw)]
