"""Directed stimulus for the coverage points."""

from collections.abc import Iterator
from dataclasses import replace

from svmgen.spec import Design

from .stimulus import IDLE, RESET, Cycle, load, sample, signed_range


def corners(design: Design) -> Iterator[Cycle]:
    """For the parallel core."""
    yield from _control(design)
    yield from arithmetic_corners(design)
    yield from (*_push(design, 0, 0, signed_range(design.bw)[0], 1), load(0, 0), IDLE)


def arithmetic_corners(design: Design) -> Iterator[Cycle]:
    """For every kind of core: these mean the same however many clocks each step takes."""
    for row in range(design.classifiers):
        yield from _scores(design, row)
    if design.classes > 2:
        yield from _winners(design)
    yield from _extreme_operands(design)
    yield from _weight_limits(design)


def _label(design: Design, row: int, y: int) -> int:
    """A label that is y to this classifier."""
    return y if design.classes == 2 else row if y > 0 else (row + 1) % design.classes


def _control(design: Design) -> Iterator[Cycle]:
    """Loads and resets against samples in flight."""
    lowest, highest = signed_range(design.bw)
    training = sample([signed_range(design.bx)[0]] * design.dim, _label(design, 0, -1))
    for row in range(design.classifiers):
        for index in (0, design.dim):
            for value in (lowest, highest):
                yield from (RESET, training, load(index, value, row), IDLE)
            yield from (replace(training, load=True, load_class=row, load_index=index, load_value=highest), IDLE, IDLE)
    yield from (training, training, replace(training, train=False), replace(training, in_valid=False), IDLE)
    for index in range(design.dim + 1):
        yield from (training, replace(training, rst=True, load=True, load_index=index, load_value=-1))
    yield from (IDLE, IDLE)
    for index in range(design.dim + 1, 1 << design.index_bits):
        yield load(index, -1)
    for row in range(design.classes, 1 << design.class_bits):
        yield from (load(0, -1, row), load(design.dim, -1, row))


def _scores(design: Design, row: int) -> Iterator[Cycle]:
    """Scores at and around 0 and ±1: one unit off, and each power of two off, so every bit of the comparison counts."""
    one = 1 << design.bx + design.classifier_bits - 2 - design.int_bits
    # All classifiers have the same comparison, so one of them is enough for its higher bits.
    bits = one.bit_length() if row == design.classifiers - 1 else 1
    offsets = [0, *(sign << bit for bit in range(bits) for sign in (1, -1))]
    targets = [(0, 1), (-1, 1), (0, -1), (1, -1), *((y * (one + offset), y) for y in (1, -1) for offset in offsets)]
    padding = design.bw - design.classifier_bits
    for total, y in targets:
        if solution := operands_for(design, total):
            weights, x = solution
            yield RESET
            yield from (load(index, weight << padding, row) for index, weight in weights.items())
            yield from (sample(x, _label(design, row, y)), IDLE)


def operands_for(design: Design, total: int) -> tuple[dict[int, int], list[int]] | None:
    """Classifier weights by index, and features, whose score is this many units. None if three lanes cannot do it."""
    low_x, high_x = signed_range(design.bx)
    low_f, high_f = signed_range(design.classifier_bits)
    bias_x = -low_x
    second_lanes = [(0, 0), (low_f, low_x), (low_f, high_x), (high_f, low_x)] if design.dim > 1 else [(0, 0)]
    for f1, x1 in second_lanes:
        for f0 in (-1, 1, -3, -2):
            rest = total - f1 * x1
            # The bias moves the score in steps of bias_x, so the first lane must make up the remainder.
            residue = rest * pow(f0, -1, bias_x) % bias_x if f0 % 2 else 0
            for x0 in (residue, residue - bias_x):
                bias, left_over = divmod(rest - f0 * x0, bias_x)
                if not left_over and low_f <= f0 <= high_f and low_f <= bias <= high_f:
                    weights = {0: f0, 1: f1} | {design.dim: bias}
                    return weights, [x0, x1, *[0] * design.dim][: design.dim]
    return None


def _winners(design: Design) -> Iterator[Cycle]:
    """Each class wins alone, and then against an equal score in a higher one. The biases are the scores."""
    lowest, highest = signed_range(design.bw)
    query = sample([0] * design.dim, 0, train=False)
    yield RESET
    for losing, winning in ((lowest, highest), (-1, 0)):
        yield from (load(design.dim, losing, row) for row in range(design.classes))
        for row in reversed(range(design.classes)):
            yield from (load(design.dim, winning, row), query, IDLE)
        for row in range(design.classes):
            yield from (load(design.dim, losing, row), query, IDLE)
    if not design.bus:  # which drops such a packet
        yield from (sample([-1] * design.dim, label) for label in range(design.classes, 1 << design.class_bits))
        yield IDLE


def _extreme_operands(design: Design) -> Iterator[Cycle]:
    """The largest and smallest scores, in which every lane is at a limit."""
    lowest, highest = signed_range(design.bw)
    rows = range(design.classifiers)
    for weight, bias in ((lowest, highest), (highest, lowest)):
        yield RESET
        yield from (load(index, weight, row) for row in rows for index in range(design.dim))
        for last in (weight, bias):
            yield from (load(design.dim, last, row) for row in rows)
            for feature in signed_range(design.bx):
                yield sample([feature] * design.dim, train=False)
        for y in (1, -1):
            yield sample([signed_range(design.bx)[0]] * design.dim, _label(design, 0, y))
        yield IDLE


def _weight_limits(design: Design) -> Iterator[Cycle]:
    """Push each weight outward from a limit, alone, so that one lane's clamp or flag cannot hide another's."""
    lowest, highest = signed_range(design.bw)
    last_row = design.classifiers - 1
    if design.lanes:
        lanes = [*((0, lane) for lane in range(design.lanes)), (last_row, design.dim - 1)]
    else:
        lanes = [(row, lane) for row in range(design.classifiers) for lane in range(design.dim)]
    for row, lane in lanes:
        yield from (*_push(design, row, lane, lowest, 1), IDLE)
    for limit, y in ((lowest, -1), (highest, 1), (highest, -1), (lowest, 1)):
        yield from (*_push(design, last_row, 0, limit, y), IDLE, sample([0] * design.dim), IDLE, IDLE)
    # At the limit, but not training: the flag must stay low.
    *setup, pushing = _push(design, 0, 0, lowest, 1)
    yield from (*setup, replace(pushing, train=False), IDLE, IDLE)


def _push(design: Design, row: int, lane: int, limit: int, y: int) -> list[Cycle]:
    # A feature of -1 makes the lane cancel a bias of equal weight. The score is 0, so the sample steps.
    x = [0] * design.dim
    x[lane] = signed_range(design.bx)[0]
    others = [other for other in range(design.classifiers) if other != row and design.reset_weights]
    calm = [load(index, 0, other) for other in others for index in (lane, design.dim)]
    pushing = replace(sample(x, _label(design, row, y)), load=True, load_class=row, load_index=lane, load_value=limit)
    return [RESET, *calm, load(design.dim, limit, row), pushing]
