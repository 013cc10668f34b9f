"""Directed stimulus for the options of docs/core/field.md."""

import itertools
from collections.abc import Callable

from svmgen.spec import Design

from ..stimulus import signed_range
from ..transactions import IDLE, RESET, RESTORE, Sample, Script, Write, write_all
from .corners import first_place, label_for, lane_places, step_from

Staged = tuple[list[Write], list[int]]  # weights to write, and the features of a sample
Staging = Callable[[int, int], Staged | None]  # for a classifier and its y


def option_corners(design: Design) -> Script:
    if design.decay == "step":
        yield from _outside_the_margin(design)
    if design.class_weights:
        yield from _class_weights(design)
    if design.gamma_steps > 1:
        yield from _halvings(design)
    if design.restore:
        yield from _restores(design)


def _heaviest_label(design: Design) -> int:
    return design.class_shifts.index(max(design.class_shifts))


def _outside_the_margin(design: Design) -> Script:
    """Each classifier in turn has large weights, which any decay would change, while the others step from zero."""
    (lowest, highest), (low_x, high_x), dim = signed_range(design.bw), signed_range(design.bx), design.learner_dim
    cases = [(lowest, highest, low_x, 1), (lowest, lowest, high_x, -1), (highest, highest, high_x, 1)]
    for row, (weight, bias, feature, y) in itertools.product(range(design.classifiers), cases):
        yield RESET
        yield from (Write((row, index), weight if index < dim else bias) for index in range(dim + 1))
        if design.reset_weights and design.classifiers > 1 and row == 0:
            yield from (Write((1, index), 0) for index in range(dim + 1))
        yield from (Sample([feature] * dim, label_for(design, row, y)), IDLE)


def guard_corners(design: Design, inside: Staging, outside: Staging) -> Script:
    """A lean goes to one limit and is held there, and then through all its values to the other.

    No port shows a lean, so it is read from which samples step. `inside` and `outside` put a sample on that side of the
    margin, whatever the weights have become.
    """
    if not (limit := design.guard):
        return

    def run(staging: Staging, row: int, y: int, count: int = 1, train: bool = True) -> Script:
        if not (staged := staging(row, y)):
            return []
        return [*staged[0], Sample(staged[1], label_for(design, row, y), train), IDLE] * count

    def leaning(row: int, y: int, distance: int) -> Script:
        """One more sample than it takes to move the lean so far."""
        shifts, label = design.class_shifts, label_for(design, row, y)
        return run(inside, row, y, (distance << (max(shifts) - shifts[label])) + 1)

    last = design.classifiers - 1
    for y in (1, -1):
        yield from (RESET, *run(outside, last, y), *leaning(last, y, limit))  # the first must leave the lean at zero
        yield from (*run(inside, last, -y, train=False), *run(inside, last, y))
        yield from (*run(outside, last, -y), *run(inside, last, y, 2))
        if design.restore:
            yield from (RESTORE, *run(inside, last, y))
        yield from leaning(last, -y, 2 * limit + 1)
    for row in range(last):  # the others share its rule, but each has a register of its own
        yield from (RESET, *leaning(row, 1, limit))


def scoring_zero(design: Design, row: int, y: int) -> Staged:
    return [Write((row, design.dim), 0)], [0] * design.dim


def scoring_most(design: Design, row: int, y: int) -> Staged:
    (lowest, highest), (low_x, high_x) = signed_range(design.bw), signed_range(design.bx)
    weight, bias, feature = (lowest, highest, low_x) if y > 0 else (highest, lowest, low_x)
    if y < 0 and design.classifier_bits == 1:  # whose largest weight is zero
        weight, feature = lowest, high_x
    writes = [Write((row, index), weight if index < design.dim else bias) for index in range(design.dim + 1)]
    return writes, [feature] * design.dim


def _class_weights(design: Design) -> Script:
    """A step with each label, and the largest step outward from the limits of each lane."""
    limits, label = signed_range(design.bw), _heaviest_label(design)
    for each in range(design.classes):
        yield from (*step_from(design, first_place(design), 0, Sample([], each)), IDLE)
    for place in lane_places(design):
        lowers_the_lane = label == label_for(design, place[0], 1)
        yield from (*step_from(design, place, limits[not lowers_the_lane], Sample([], label)), IDLE)
    for limit in limits:
        yield from (*step_from(design, first_place(design), limit, Sample([], label)), IDLE)


def _halvings(design: Design) -> Script:
    """Each value of `gamma_shift`, on weights whose decay has one bit, all bits, and every other bit."""
    (lowest, highest), last = signed_range(design.bw), lane_places(design)[-1]
    for gamma_shift in range(1 << design.gamma_shift_bits):
        for weight, y in ((lowest, 1), (highest, -1), (highest // 3, 1)):
            like = Sample([], label_for(design, last[0], y), gamma_shift=gamma_shift)
            yield from (*step_from(design, last, weight, like), IDLE)


def inverting_all(design: Design) -> Script:
    """Writes that change every bit of the weights after reset."""
    return write_all(design, [~weight for weight in design.reset_weights or [0] * design.weight_count])


def _restores(design: Design) -> Script:
    """Every bit of every weight is changed and restored, and the core then learns on with its flag and random bits."""
    training = Sample([signed_range(design.bx)[0]] * design.dim, _heaviest_label(design))
    yield from (*step_from(design, first_place(design), signed_range(design.bw)[0], training), IDLE)
    yield from inverting_all(design)
    yield from (RESTORE, IDLE, training, IDLE, RESTORE, RESTORE, training, IDLE)
