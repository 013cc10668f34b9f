"""Directed stimulus for the parallel core, in which a write, a reset and a sample can meet at one edge."""

from dataclasses import replace

from svmgen.spec import Design

from ..corners import first_place, label_for, push_outward
from ..field_corners import learning_corners
from ..stimulus import signed_range
from ..transactions import IDLE, RESET, Cycle, Sample, Script, Write


def parallel_corners(design: Design) -> Script:
    yield from meetings(design)
    yield from learning_corners(design)
    lowest = signed_range(design.bw)[0]
    yield from (*push_outward(design, first_place(design), lowest, 1), Write(first_place(design), 0))


def meetings(design: Design) -> Script:
    """Loads, restores and resets at the edge of a sample, and at that of its update."""
    (lowest, highest), bias = signed_range(design.bw), design.learner_dim
    training = Sample([signed_range(design.bx)[0]] * design.dim, label_for(design, 0, -1))
    for place in ((row, index) for row in range(design.classifiers) for index in (first_place(design)[1], bias)):
        for value in (lowest, highest):
            yield from (RESET, training, Write(place, value), IDLE)
        yield from (Cycle(training, Write(place, highest)), IDLE, IDLE)
    yield from (training, training, replace(training, train=False), Cycle(noise=(training, Write((0, 0)))), IDLE)
    for index in range(bias + 1):
        yield from (training, Cycle(training, Write((0, index), -1), reset=True))
    yield from (IDLE, IDLE)
    yield from (Write((0, index), -1) for index in range(bias + 1, 1 << design.index_bits))
    yield from (Write((row, index), -1) for row in range(design.classes, 1 << design.class_bits) for index in (0, bias))
    if design.restore:
        load, restore = Write((0, bias), -1), Cycle(restore=True)
        yield from (training, Cycle(training, load, restore=True), IDLE, Cycle(access=load, restore=True), IDLE)
        yield from (
            *push_outward(design, first_place(design), lowest, 1),
            restore,
            IDLE,
        )  # its clamp still sets the flag
