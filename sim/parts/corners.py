"""Directed stimulus for the arithmetic of any learning core. It means the same however many clocks each step takes.

The samples are worked out for the learner, so the core must hand it the features of its ports, or their top bits.
A front end must find its own, as landmarks.py does.
"""

import itertools
from dataclasses import replace

from svmgen.spec import Design

from ..stimulus import signed_range
from ..transactions import IDLE, RESET, Cycle, Place, Sample, Script, Write


def arithmetic_corners(design: Design) -> Script:
    for row in range(design.classifiers):
        yield from _scores(design, row)
    if design.classifiers > 1:
        yield RESET
        yield from winners(design)
    yield from extreme_operands(design)
    yield from _weight_limits(design)
    if design.feature_bits:
        yield from _own_bits(design)


def read_features(design: Design) -> list[int]:
    """The features that the core reads, with those of the most bits first."""
    bits = design.read_bits
    return sorted((index for index in range(design.learner_dim) if bits[index]), key=lambda index: -bits[index])


def first_place(design: Design, row: int = 0) -> Place:
    """The weight that stands for all in a corner about one."""
    return row, read_features(design)[0]


def label_for(design: Design, row: int, y: int) -> int:
    """A label that is y to this classifier."""
    own = row + design.classes - design.classifiers  # one that is shared stands for class 1
    return own if y > 0 else (own + 1) % design.classes


def score_targets(design: Design, row: int) -> list[tuple[int, int]]:
    """Scores at and around 0 and ±1: one unit off, and each power of two off, so every bit of the comparison counts.

    Each comes with the label y of its sample.
    """
    one = 1 << (max(design.read_bits) + design.classifier_bits - 2 - design.int_bits)
    # All classifiers have the same comparison, so one of them is enough for its higher bits.
    bits = one.bit_length() if row == design.classifiers - 1 else 1
    offsets = [0, *(sign << bit for bit in range(bits) for sign in (1, -1))]
    return [(0, 1), (-1, 1), (0, -1), (1, -1), *((y * (one + offset), y) for y in (1, -1) for offset in offsets)]


def _scores(design: Design, row: int) -> Script:
    padding = design.bw - design.classifier_bits
    for total, y in score_targets(design, row):
        if solution := operands_for(design, total):
            weights, x = solution
            yield RESET
            yield from (Write((row, index), weight << padding) for index, weight in weights.items())
            yield from (Sample(x, label_for(design, row, y)), IDLE)


def operands_for(design: Design, total: int) -> tuple[dict[int, int], list[int]] | None:
    """Classifier weights by index, and features, whose score is this many units. None if three lanes cannot do it."""
    lanes, bits = read_features(design)[:2], design.read_bits
    low_x, high_x = signed_range(widest := bits[lanes[0]])
    high_x -= high_x % (1 << (widest - bits[lanes[-1]]))
    low_f, high_f = signed_range(design.classifier_bits)
    bias_x = -low_x
    second_lanes = [(0, 0), (low_f, low_x), (low_f, high_x), (high_f, low_x)] if len(lanes) > 1 else [(0, 0)]
    for f1, x1 in second_lanes:
        for f0 in (-1, 1, -3, -2):
            rest = total - f1 * x1
            # The bias moves the score in steps of bias_x, so the first lane must make up the remainder.
            residue = rest * pow(f0, -1, bias_x) % bias_x if f0 % 2 else 0
            for x0 in (residue, residue - bias_x):
                bias, left_over = divmod(rest - f0 * x0, bias_x)
                if not left_over and low_f <= f0 <= high_f and low_f <= bias <= high_f:
                    weights, x = (dict(zip(lanes, pair, strict=False)) for pair in ((f0, f1), (x0, x1)))
                    features = [x.get(index, 0) << (design.learner_bx - widest) for index in range(design.learner_dim)]
                    return weights | {design.learner_dim: bias}, features
    return None


def winners(design: Design) -> Script:
    """Each class wins alone, and then against an equal score in a higher one. The biases are the scores.

    Then come samples whose labels name no class.
    """
    biases = [(row, design.learner_dim) for row in range(design.classes)]
    query = Sample([0] * design.learner_dim, 0, train=False)
    for losing, winning in (signed_range(design.bw), (-1, 0)):
        yield from (Write(bias, losing) for bias in biases)
        for bias in reversed(biases):
            yield from (Write(bias, winning), query, IDLE)
        for bias in biases:
            yield from (Write(bias, losing), query, IDLE)
    yield from (Sample([-1] * design.learner_dim, label) for label in range(design.classes, 1 << design.class_bits))
    yield IDLE


def extreme_operands(design: Design) -> Script:
    """The largest and smallest scores, in which every lane is at a limit."""
    limits, rows, dim = signed_range(design.bw), range(design.classifiers), design.learner_dim
    for weight, bias in (limits, limits[::-1]):
        yield RESET
        yield from (Write(place, weight) for place in itertools.product(rows, range(dim)))
        for last in (weight, bias):
            yield from (Write((row, dim), last) for row in rows)
            yield from (Sample([feature] * dim, train=False) for feature in signed_range(design.learner_bx))
        yield from (Sample([signed_range(design.learner_bx)[0]] * dim, label_for(design, 0, y)) for y in (1, -1))
        yield IDLE


def single_bits(design: Design) -> Script:
    """Each bit of x alone, high and then low."""
    for others in (0, -1):
        for index in range(design.dim):
            for bit in (*(1 << place for place in range(design.bx - 1)), signed_range(design.bx)[0]):
                yield Sample([others] * index + [others ^ bit] + [others] * (design.dim - index - 1))


def lane_places(design: Design) -> list[Place]:
    """A weight of each lane that has a feature and, of a memory, also the last."""
    core, kept = design.learner, sorted(read_features(design))
    if not core.has_memories:
        return list(itertools.product(range(design.classifiers), kept))
    firsts = {index % core.multipliers: index for index in reversed(kept)}
    return [*((0, index) for index in sorted(firsts.values())), (design.classifiers - 1, kept[-1])]


def _own_bits(design: Design) -> Script:
    """The bits at which each feature is cut off, and then all unread bits, with a weight written everywhere."""
    dim, lowest = design.learner_dim, signed_range(design.learner_bx)[0]
    yield RESET
    yield from (Write(place, -1) for place in itertools.product(range(design.classifiers), range(dim)))
    for index, bits in enumerate(design.read_bits):
        # The lowest bit that is read, and the highest that is not.
        for place in {design.learner_bx - bits, design.learner_bx - bits - 1} - {-1, design.learner_bx}:
            value = lowest if place == design.learner_bx - 1 else 1 << place
            yield Sample([value * (other == index) for other in range(dim)], train=False)
    unread = [(1 << (design.learner_bx - bits)) - 1 if bits else -1 for bits in design.read_bits]
    yield from (Sample(unread, label_for(design, 0, 1)), Sample(unread, label_for(design, 0, -1)), IDLE)


def _weight_limits(design: Design) -> Script:
    """Push each lane's weight outward from a limit, alone, so that one lane's clamp or flag cannot hide another's."""
    (lowest, highest), last_row, dim = signed_range(design.bw), design.classifiers - 1, design.learner_dim
    for place in lane_places(design):
        yield from (*push_outward(design, place, lowest, 1), IDLE)
    for limit, y in ((lowest, -1), (highest, 1), (highest, -1), (lowest, 1)):
        yield from (*push_outward(design, first_place(design, last_row), limit, y), IDLE, Sample([0] * dim), IDLE, IDLE)
    # At the limit, but not training: the flag must stay low.
    yield from (*push_outward(design, first_place(design), lowest, 1, train=False), IDLE, IDLE)


def push_outward(design: Design, place: Place, limit: int, y: int, train: bool = True) -> Script:
    """From reset, put one weight at a limit, and run a sample that steps that weight and the bias alone."""
    return step_from(design, place, limit, Sample([], label_for(design, place[0], y), train))


def step_from(design: Design, place: Place, weight: int, like: Sample) -> Script:
    """The same from any weight, with a sample that is like this one in all but its features."""
    # A feature of -1 makes the lane cancel a bias of equal weight. The score is 0, so the sample steps.
    (row, lane), bias = place, design.learner_dim
    x = [0] * design.learner_dim
    x[lane] = signed_range(design.learner_bx)[0]
    others = [other for other in range(design.classifiers) if other != row and design.reset_weights]
    calm = [Write((other, index), 0) for other in others for index in (lane, bias)]
    return [RESET, *calm, Write((row, bias), weight), Cycle(replace(like, x=x), Write(place, weight))]
