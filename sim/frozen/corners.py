"""Directed stimulus for a frozen core, whose corners lie in its features alone."""

import numpy as np

from svmgen.spec import Design

from ..stimulus import signed_range
from ..transactions import IDLE, RESET, Cycle, Sample, Script


def extreme_samples(design: Design) -> list[tuple[Sample, Sample]]:
    """For each classifier, the sample that gives its smallest score, and the one that gives its largest."""
    lowest, highest = signed_range(design.bx)
    negative = np.reshape([weight < 0 for weight in design.reset_weights or ()], (design.classifiers, -1))[:, :-1]
    smallest, largest = np.where(negative, highest, lowest).tolist(), np.where(negative, lowest, highest).tolist()
    return list(zip(map(Sample, smallest), map(Sample, largest), strict=True))


def frozen_corners(design: Design) -> Script:
    """The ends of each score, a reset against samples in flight, and each bit of x alone, high and then low."""
    yield RESET
    for smallest, largest in extreme_samples(design):
        yield from (smallest, largest)
        yield from [IDLE] * (design.pipeline + 1)
        yield from (smallest, Cycle(largest, reset=True), IDLE)
    yield from single_bits(design)


def single_bits(design: Design) -> Script:
    for others in (0, -1):
        for index in range(design.dim):
            for bit in (*(1 << place for place in range(design.bx - 1)), signed_range(design.bx)[0]):
                yield Sample([others] * index + [others ^ bit] + [others] * (design.dim - index - 1))
