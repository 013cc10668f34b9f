"""The bench of a folded core. It makes stimulus clock by clock, and asks the scoreboard when the core is ready."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..bench import PortBench
from ..corners import touched_places
from ..results import Mismatch
from ..stimulus import signed_range
from ..transactions import IDLE, Cycle, Place, Read, Restore, Sample, Script, WeightAccess, Write, in_order, places
from .scoreboard import FoldedScoreboard

_RESET, _TAKE_RESULT = Cycle(reset=True), Cycle(take_result=True)


class FoldedBench(PortBench):
    scoreboard_type = FoldedScoreboard
    scoreboard: FoldedScoreboard

    async def corners(self, script: Script) -> list[Mismatch]:
        return await self._run_and_read(self._control(), self._cycles(script, read_back=True))

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self._run_and_read(self._cycles(self.dice.fresh_start()), self._traffic(cycles))

    async def play(self, script: Script) -> list[Mismatch]:
        return await self._run_and_read(self._cycles(script))

    async def _run_and_read(self, *parts: Iterable[Cycle]) -> list[Mismatch]:
        return await self.run(itertools.chain(*parts, self._read(places(self.design))))

    def _cycles(self, script: Script, read_back: bool = False) -> Iterator[Cycle]:
        for step in in_order(script):
            if isinstance(step, Sample):
                yield from self._offer(*map(Cycle, self._words(step)), _TAKE_RESULT)
                if read_back:
                    yield from self._read(touched_places(self.design, step))
            elif isinstance(step, Restore):
                yield from self._offer(self._restore())
                if read_back:
                    yield from self._read(places(self.design))
            else:
                yield from self._offer(Cycle(access=step)) if isinstance(step, WeightAccess) else [_RESET]

    def _control(self) -> Iterator[Cycle]:
        """Requests, stalls and resets at each point in the life of a sample, and places that name no weight."""
        design, timing = self.design, self.timing
        last_row, bias, work = design.classifiers - 1, design.learner_dim, timing.latency.training
        coordinates = [(0, design.centre_map.index(0, 0))] if design.centre_map else []
        for place in ((0, 0), (last_row, bias - 1), (last_row, bias), *coordinates):
            for lead, kind in itertools.product(range(timing.weight_access + 1), (Write, Read)):
                yield from self._request_before_last_word(kind, place, lead)
        if self.scoreboard.overlaps:
            yield from self._overlaps()
        for delay in sorted(
            {0, 1, 2, timing.measuring, timing.measuring + 1, work // 2, work - 3, work - 2, work - 1, work, work + 1}
            | {*self._stage_delays()}
        ):
            yield from self._offer(*map(Cycle, self._any_words()))
            yield from self._idle(delay)
            yield from (Cycle(self._any_words()[0], reset=True), IDLE, _RESET)
            yield from self._read(self.dice.some_places()[:8])
        rows = range(design.classifiers, 1 << design.class_bits if design.classes > 2 else 0)
        beyond = [*itertools.product(rows, (0, bias)), *itertools.product([0], range(bias + 1, 1 << design.index_bits))]
        yield from self._cycles(Write(place, -1) for place in beyond)
        yield from self._read([*beyond, *places(design)])
        if design.restore:
            yield from self._restores()

    def _stage_delays(self) -> Iterator[int]:
        """The clocks after a last word at which a pipeline's stages still hold the end of a score or of an update."""
        for end, stage in itertools.product(self.timing.latency, range(self.design.pipeline)):
            yield end - 3 - stage

    def _overlaps(self) -> Iterator[Cycle]:
        """The next sample's early words at each phase of the work on the one before, and then a reset among them."""
        work = self.timing.latency.training
        yield _RESET
        yield from self._offer(*map(Cycle, self._any_words()))
        for delay in sorted({0, 1, work // 2, work - 2, work - 1, work, work + 1}):
            *early, last = map(Cycle, self._any_words())
            yield from self._idle(delay)
            yield from self._offer(*early)
            yield last  # too soon
            yield from self._offer(_TAKE_RESULT, last)
        yield from self._offer(Cycle(self._any_words()[0]))
        yield _RESET

    def _restores(self) -> Iterator[Cycle]:
        """A sample's last word at each point of a restore, another restore while its result waits, and a reset."""
        clocks = self.timing.restore
        for lead in sorted({0, 1, 2, clocks // 2, clocks - 2, clocks - 1, clocks}):
            *words, last = self._any_words()
            yield from self._offer(*map(Cycle, words), replace(self._restore(), sample=None if lead else last))
            if lead:
                yield from (*[IDLE] * (lead - 1), Cycle(last))
            yield from self._offer(self._restore())
            yield from self._cycles(map(Read, self.dice.some_places()[:8]))
            yield from self._offer(_TAKE_RESULT, *map(Cycle, self._any_words()), _TAKE_RESULT)
        yield from self._offer(self._restore())
        yield _RESET
        yield from self._read(places(self.design))

    def _restore(self) -> Cycle:
        """With noise on the ports of the access that it replaces."""
        return Cycle(access=self.dice.choice((Write, Read))(self.dice.place(), self.dice.weight()), restore=True)

    def _request_before_last_word(self, kind: type[WeightAccess], place: Place, lead: int) -> Iterator[Cycle]:
        *words, last = self._any_words()
        access = kind(place, self.dice.choice(signed_range(self.design.bw)))
        yield _RESET
        yield from self._offer(*map(Cycle, words), Cycle(None if lead else last, access))
        if lead:
            yield from (*[IDLE] * (lead - 1), Cycle(last))
        # The next sample and another request knock while the core works, and the result is left waiting.
        yield from self._offer(Cycle(Sample(last.x, train=False), Read(place, access.value)))
        yield from (*[IDLE] * self.timing.weight_access, _TAKE_RESULT)

    def _traffic(self, cycles: int) -> Iterator[Cycle]:
        """Noise on every input, so offers come and are withdrawn."""
        design, dice = self.design, self.dice
        for cycle in range(cycles * max(1, design.words // 4)):
            if cycle % 50 == 0:
                offers, takes = dice.choice((0.3, 0.8, 1.0)), dice.choice((0.2, 1.0))
                requests, small = dice.choice((0.0, 0.1, 0.6)), dice.random() < 0.5
            reset = cycle > cycles // 4 and dice.random() < 0.005 / design.words
            clocks, offered = 1 if reset else dice.randint(1, self.scoreboard.quiet_clocks), dice.random() < offers
            clocks = min(clocks, self.scoreboard.clocks_for(offered))
            word = Sample(
                dice.features(design.word_features), dice.label(beyond=True), dice.random() < 0.8, dice.gamma_shift()
            )
            taking, asking = dice.random() < takes, dice.random() < requests
            access = (Write if dice.random() < 0.5 else Read)(dice.place(), dice.weight(small))
            offered_now = word if offered else None, access if asking else None
            yield Cycle(*offered_now, reset, taking, clocks, (word, access), dice.restoring(0.1))

    def _offer(self, *cycles: Cycle) -> Iterator[Cycle]:
        """Hold each cycle's inputs until its access passes or, without one, its word or the result."""
        core = self.scoreboard
        for cycle in cycles:
            while not (core.weight_ready if cycle.access else core.in_ready if cycle.sample else core.result):
                yield replace(cycle, clocks=core.clocks_for(cycle.sample is not None))
            yield cycle

    def _idle(self, clocks: int) -> Iterator[Cycle]:
        while clocks > 0:
            yield Cycle(clocks=(step := min(clocks, self.scoreboard.quiet_clocks)))
            clocks -= step

    def _read(self, wanted: Iterable[Place]) -> Iterator[Cycle]:
        yield from self._cycles(map(Read, wanted))
        yield from [IDLE] * (self.timing.weight_access - 1)

    def _any_words(self) -> list[Sample]:
        return self._words(Sample(self.dice.features(), self.dice.label(), True, self.dice.gamma_shift()))

    def _words(self, sample: Sample) -> list[Sample]:
        """The sample's words, with noise in the spare lanes, and in all but x before the last word."""
        spare = self.dice.features(-self.design.dim % self.design.word_features)
        *early, last = self.scoreboard.codec.words(replace(sample, x=[*sample.x, *spare]))
        return [*(Sample(word.x, self.dice.label(), not sample.train, self.dice.gamma_shift()) for word in early), last]
