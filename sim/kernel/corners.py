"""Directed stimulus for a kernel core: its front end's corners, and its learner's as far as samples can cause them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from svmgen.spec import Design
from svmgen.spec.kernel import CentreMap

from ..corners import extreme_operands, winners
from ..field_corners import option_corners
from ..frozen.corners import single_bits
from ..parallel.corners import meetings
from ..stimulus import signed_range
from ..transactions import IDLE, RESET, RESTORE, Cycle, Read, Sample, Script, Write, in_cycles, write_all
from .geometry import geometry_of
from .learner_corners import solved_corners


def kernel_corners(design: Design) -> Script:
    """For a core that learns. They mean the same however many clocks each step takes."""
    learner, padding = design.linear, design.bw - design.classifier_bits
    # With an odd weight for each centre, no wrong kernel value leaves the score as it is.
    lowest, highest = signed_range(design.classifier_bits)
    odd = [each for each in (1, -1, 3, -3, 5, -5, 7) if lowest <= each <= highest]
    yield RESET
    yield from (Write((0, index), odd[index % len(odd)] << padding) for index in range(design.learner_dim))
    yield from (Sample(x, train=False) for x in geometry_of(design).landmarks)
    yield IDLE
    if design.centre_map:
        yield from _stored_centres(design, design.centre_map)
    yield from solved_corners(design)
    if design.classes > 2:
        yield RESET
        yield from write_all(design, [0] * design.weight_count if design.reset_weights else ())
        yield from _through_front_end(design, winners(learner, labels_beyond=not design.interface.has_registers))
    yield from _through_front_end(design, extreme_operands(learner))
    yield from _through_front_end(design, option_corners(learner))


def parallel_kernel_corners(design: Design) -> Script:
    met = _through_front_end(design, meetings(design.linear))
    return _meeting_at_the_learner([*met, *kernel_corners(design)], design.pipeline)


def frozen_kernel_corners(design: Design) -> Script:
    """The landmarks, a reset against samples in flight, and each bit of x alone."""
    samples = list(map(Sample, geometry_of(design).landmarks))
    yield RESET
    yield from samples
    yield from [IDLE] * design.pipeline
    yield from (IDLE, Cycle(samples[0]), Cycle(samples[-1], reset=True), IDLE)
    yield from single_bits(design)


def _stored_centres(design: Design, centres: CentreMap) -> Script:
    """Every coordinate is read. Some centres move to a corner, and each bit of some others changes."""
    geometry, dim, last = geometry_of(design), design.dim, design.learner_dim - 1
    first = {centres.index(*divmod(number, dim)): value for number, value in enumerate(geometry.kernel.centres)}
    if not design.interface.has_registers:  # the bus refuses these
        ends = (
            1 << design.index_bits,
            centres.index(0, dim),
            centres.index(last + 1, 0),
            (1 << centres.index_bits) - 1,
        )
        beyond = [(0, index) for index in ends if index < (1 << centres.index_bits) and index not in first]
        yield from (access(place, -1) for place in beyond for access in (Write, Read))
    yield from (Read((0, index)) for index in first)
    numbers = sorted({0, last, *(1 << bit for bit in range(last.bit_length()))})
    moved = [centres.index(number, feature) for number in numbers for feature in range(dim)]
    yield from (Write((0, index), ~first[index]) for index in moved)
    yield from (Read((0, index)) for index in moved)
    for number in numbers:
        x = [~first[centres.index(number, each)] << (design.bx - centres.coordinate_bits) for each in range(dim)]
        yield from (Sample(x, train=False), Sample(geometry.centres[number], train=False))
    for limit in signed_range(centres.coordinate_bits):
        yield from (Write((0, centres.index(last, feature)), limit) for feature in range(dim))
        yield from (Sample([feature] * dim, train=False) for feature in signed_range(design.bx))
    yield RESTORE if design.restore else RESET
    yield from (Read((0, index)) for index in moved)


def _through_front_end(design: Design, script: Script) -> Iterator[Cycle]:
    """A script for the learner, with each sample replaced by the one whose kernel values are most like it."""
    geometry = geometry_of(design)
    for cycle in in_cycles(script):
        sample = cycle.sample and replace(cycle.sample, x=geometry.most_like(cycle.sample.x))
        yield replace(cycle, sample=sample, noise=IDLE.noise)


def _meeting_at_the_learner(script: Script, stages: int) -> Iterator[Cycle]:
    """Loads, restores and resets come as much later as the samples do that pass the front end, with its stages."""
    held = deque([IDLE] * (stages + 1))
    yield Cycle(reset=True)
    for cycle in in_cycles([*script, *held]):
        for sample in [cycle.sample, *[None] * (stages * cycle.reset)]:
            due = held.popleft()
            yield Cycle(sample, due.access, restore=due.restore)
            held.append(IDLE if cycle.reset else cycle)
        if cycle.reset:
            yield cycle
