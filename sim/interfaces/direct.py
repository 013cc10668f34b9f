"""Plain ports without handshakes, at which a write, a reset and a sample can meet at any edge."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from svmgen.spec import Design

from ..parts import chain_of
from ..parts.corners import first_place, label_for, push_outward
from ..reference import Result
from ..stimulus import signed_range
from ..transactions import IDLE, RESET, Cycle, Read, Sample, Script, WeightAccess, Write, in_cycles
from .base import PortValues, Transfer, Transfers
from .plain import PLAIN_POINTS, PlainCodec, PlainHost, places_beyond

_LEARNING = {
    "load_meets_update": "A load overrides an update with another value.",
    "load_hides_saturation": "A load overrides the only update that would have set `saturated`.",
    "load_with_sample": "A load and a sample arrive at the same edge.",
    "reset_in_flight": "Reset meets a registered sample, an offered sample and a load.",
    "back_to_back": "A sample directly follows a training sample.",
}
_PREDICTING = {
    "consecutive_samples": "A sample directly follows a sample.",
    "reset_between_samples": "Reset meets a registered and an offered sample.",
}
_RESTORE = {
    "restore_meets_update": "A restore overrides an update.",
    "restore_meets_load": "A restore overrides a load.",
}
_STAGES = {
    "pipeline_full": "A sample enters a pipeline that has one in every stage.",
    "lone_sample": "A sample reaches the last stage with no other behind it.",
    "reset_in_full_pipeline": "Reset meets a sample in every stage.",
}


class DirectCodec(PlainCodec):
    offers: ClassVar = {"out_valid": ()}
    answered_by: ClassVar = {Sample: "out_valid", Write: "out_valid"}

    def request(self, access: WeightAccess, offered: bool = True, restore: bool = False) -> PortValues:
        row, index = access.place
        return {"load": offered, "load_class": row, "load_index": index, "load_value": access.value, "restore": restore}

    def sample(self, sample: Sample, result: Result) -> list[Transfer]:
        weights = {"weights": result.weights.ravel().tolist()} if self.design.learns else {}
        return [Transfer(self.word(sample)), Transfer({}, "out_valid", {**self.result(result), **weights})]

    def access(self, access: WeightAccess, exists: bool = True) -> list[Transfer]:
        """A read takes no clock, and gives the one part of `weights` that it names."""
        if isinstance(access, Read):
            return [Transfer(outputs={"weights": access.value}, clocks=0)]
        return [Transfer(self.request(access))]

    def restore(self) -> list[Transfer]:
        return [Transfer({"restore": 1})]


class DirectHost(PlainHost):
    """`in_flight` has what each of the last edges took, the oldest first, as far back as the latency."""

    codec_type = DirectCodec
    points = (
        *PLAIN_POINTS,
        (lambda design: True, {"gap": "A clock without a sample directly follows a sample."}),
        (lambda design: design.learns, _LEARNING),
        (lambda design: not design.learns, _PREDICTING),
        (lambda design: design.restore, _RESTORE),
        (lambda design: design.pipeline, _STAGES),
    )

    def clear(self) -> None:
        super().clear()
        self.in_flight: deque[Sample | None] = deque([None] * self.timing.latency.prediction)

    def expected(self) -> PortValues:
        result, weights = self.codec.result(self.result), self.reference.weights
        if not self.design.learns:
            return result
        return {**result, "weights": weights.ravel().tolist(), "saturated": self.saturated}

    def edge(self, cycle: Cycle) -> None:
        self._count(cycle)
        if cycle.reset:
            self.clear()
            return
        self.in_flight.append(cycle.sample)
        due = self.in_flight.popleft()
        with_sample = self.in_flight[0] is not None  # the learner registers one at this edge
        self.result = self.reference.run(due) if due else None
        if cycle.access and self.design.learns:
            self._write(cycle.access, with_sample)
        if cycle.restore:
            self.hits["restore_meets_update"] += bool(self.result and self.result.learned)
            self.hits["restore_meets_load"] += cycle.access is not None
            self.hits["restore_with_sample"] += with_sample
            self.reference.restore()
        if self.result:
            self.saturated |= self.reference.count_clamps(self.result)
            self.predictions.append(self.result.y_hat)

    def _write(self, write: WeightAccess, with_sample: bool) -> None:
        """A write wins over an update of the same weight at the same edge, and so over its clamp."""
        if self.reference.exists(write.place):
            self.hits["load_with_sample"] += with_sample
            if self.result and self.result.learned:
                self.hits["load_meets_update"] += self.reference.read(write.place) != write.value
                hides = bool(self.result.overflow[write.place]) and not self.saturated
                self.result.overflow[write.place] = 0
                self.hits["load_hides_saturation"] += hides and not self.result.overflow.any()
        self.reference.write(write)

    def _count(self, cycle: Cycle) -> None:
        hits, previous, offered = self.hits, self.in_flight[-1], cycle.sample is not None
        if previous and not self.design.learns:
            hits["reset_between_samples" if cycle.reset else "consecutive_samples"] += offered
        if previous and cycle.reset:
            hits["reset_in_flight"] += offered and cycle.access is not None
        elif previous:
            hits["back_to_back"] += offered and previous.train
            hits["gap"] += not offered
        if self.design.pipeline:
            oldest, *others = self.in_flight
            hits["reset_in_full_pipeline"] += all(self.in_flight) and cycle.reset
            hits["pipeline_full"] += all(self.in_flight) and offered and not cycle.reset
            hits["lone_sample"] += oldest is not None and not any(others) and not cycle.reset

    def play(self, script: Script) -> Transfers:
        return self._clocked(in_cycles(script), [IDLE] * self.timing.latency.prediction)

    def corners(self) -> Transfers:
        script = self.chain.corners()
        if self.design.learns:
            script = itertools.chain(self.chain.through(_meetings(self.design.linear)), script)
            if ahead := self.timing.latency.prediction - 1:
                script = _meeting_at_the_learner(script, ahead)
        return self.play(itertools.chain(script, self._stages() if self.design.pipeline else ()))

    def random(self, cycles: int) -> Transfers:
        return self.play(itertools.chain(self.dice.fresh_start(), self._traffic(cycles)))

    def stream(self, samples: Sequence[Sample]) -> Transfers:
        """They follow each other without a gap, so each result is checked while later samples go in."""
        words, results = list(map(self.codec.word, samples)), list(map(self.account, samples))
        early: list[Result | None] = [None] * (self.timing.latency.prediction + 1)
        for word, result in itertools.zip_longest(words, [*early, *results, None]):
            yield Transfer(word or {}, outputs=self.codec.result(result))

    def _stages(self) -> Script:
        """A sample alone in the pipeline, a stream with one gap, and a reset that finds a sample in every stage."""
        depth = self.timing.latency.prediction
        yield from (*self.dice.fresh_start(), *[IDLE] * depth)
        for offered in (True, *[False] * depth, *[True] * (depth + 1), False, *[True] * depth):
            yield self.random_sample() if offered else IDLE
        yield Cycle(self.random_sample(), Write((0, 0), -1), reset=True)


def _meetings(design: Design) -> Script:
    """Loads, restores and resets at the edge of a sample, and at that of its update."""
    (lowest, highest), bias, first = signed_range(design.bw), design.learner_dim, first_place(design)
    training = Sample([signed_range(design.bx)[0]] * design.dim, label_for(design, 0, -1))
    for place in itertools.product(range(design.classifiers), (first[1], bias)):
        for value in (lowest, highest):
            yield from (RESET, training, Write(place, value), IDLE)
        yield from (Cycle(training, Write(place, highest)), IDLE, IDLE)
    yield from (training, training, replace(training, train=False), Cycle(noise=(training, Write((0, 0)))), IDLE)
    for index in range(bias + 1):
        yield from (training, Cycle(training, Write((0, index), -1), reset=True))
    yield from (IDLE, IDLE)
    yield from (Write(place, -1) for place in places_beyond(design))
    clamping = [RESET, *chain_of(design).clamping()] if design.tables else list(push_outward(design, first, lowest, 1))
    yield from (*clamping, Write(first, 0), IDLE)  # the load hides the clamp
    if design.restore:
        load = Write((0, bias), -1)
        yield from (training, Cycle(training, load, restore=True), IDLE, Cycle(access=load, restore=True), IDLE)
        yield from (*clamping, Cycle(restore=True), IDLE)  # a restore does not


def _meeting_at_the_learner(script: Script, ahead: int) -> Iterator[Cycle]:
    """Loads, restores and resets come as much later as the samples do, which take so many clocks to the learner."""
    held = deque([IDLE] * ahead)
    yield Cycle(reset=True)
    for cycle in in_cycles([*script, *held]):
        for sample in [cycle.sample, *[None] * ((ahead - 1) * cycle.reset)]:
            due = held.popleft()
            yield Cycle(sample, due.access, restore=due.restore)
            held.append(IDLE if cycle.reset else cycle)
        if cycle.reset:
            yield cycle
