"""Plain ports with handshakes. The host plans clock by clock, and knows from the timing when the core is ready."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from ..reference import Result
from ..stimulus import signed_range
from ..transactions import IDLE, Cycle, Place, Read, Restore, Sample, Script, WeightAccess, Write, in_order, places
from .base import STALL_POINTS, WAITING_POINTS, PortValues, Transfer, Transfers
from .plain import PLAIN_POINTS, PlainCodec, PlainHost, places_beyond

_REQUESTS = {
    "request_between_words": "A weight is read or written between two words of a sample.",
    "request_with_last_word": "A request and a sample's last word pass at the same edge.",
}
_OVERLAP = {
    "word_while_working": "A word passes while the core works on the sample before.",
    "word_while_result_waits": "A word passes while the result of the sample before waits.",
    "last_word_held_back": "A sample's last word is offered before the result of the one before has passed.",
    "reset_with_two_samples": "Reset meets a sample under way, and words of the next.",
}
_RESET, _TAKE_RESULT = Cycle(reset=True), Cycle(take_result=True)


class HandshakeCodec(PlainCodec):
    offers: ClassVar = {"out_valid": ("out_ready",), "read_valid": ()}
    answered_by: ClassVar = {Sample: "out_valid", Write: "read_valid", Read: "read_valid"}

    def words(self, sample: Sample, spare: Sequence[int] = ()) -> list[Sample]:
        """The parts that the core takes at one edge. `spare` or zeros fill the lanes past the last feature."""
        size, y, train, gamma_shift = self.design.word_features, sample.y, sample.train, sample.gamma_shift
        padded = [*sample.x, *(spare or [0] * (-len(sample.x) % size))]
        return [Sample(padded[start : start + size], y, train, gamma_shift) for start in range(0, len(padded), size)]

    def request(self, access: WeightAccess, offered: bool = True, restore: bool = False) -> PortValues:
        kind = {"weight_valid": offered, "weight_write": type(access) is Write, "weight_restore": restore}
        return {**kind, "weight_class": access.place[0], "weight_index": access.place[1], "weight_value": access.value}

    def sample(self, sample: Sample, result: Result, spare: Sequence[int] = ()) -> list[Transfer]:
        words = [Transfer(self.word(word), "in_ready") for word in self.words(sample, spare)]
        return [*words, Transfer({"out_ready": 1}, "out_valid", self.result(result))]

    def access(self, access: WeightAccess, exists: bool = True) -> list[Transfer]:
        if isinstance(access, Write):
            return [Transfer(self.request(access), "weight_ready")]
        answer = Transfer({}, "read_valid", {"read_value": [access.value]})
        return [Transfer(self.request(Read(access.place)), "weight_ready"), answer]

    def restore(self) -> list[Transfer]:
        return [Transfer(self.request(Read((0, 0)), restore=True), "weight_ready")]


class HandshakeHost(PlainHost):
    """Times are counts of edges since reset."""

    codec_type = HandshakeCodec
    codec: HandshakeCodec
    points = (
        *PLAIN_POINTS,
        *WAITING_POINTS,
        (lambda design: True, STALL_POINTS),
        (lambda design: design.learns, _REQUESTS),
        (lambda design: design.overlaps, _OVERLAP),
    )

    def clear(self) -> None:
        super().clear()
        self._edges = self._access_ends = self._pause_ends = 0
        self._work_ends = self.timing.startup
        self._features: list[int] = []
        self._under_way: Result | None = None
        self._flag_before = False  # `saturated` may still have this value until the result
        self._answer: PortValues = {}
        self._early_features = (self.design.dim - self.design.word_features) * self.design.overlaps

    @property
    def in_ready(self) -> bool:
        free = self._edges >= max(self._work_ends, self._pause_ends) and self.result is None
        return free or (len(self._features) < self._early_features and self._edges >= self.timing.startup)

    @property
    def weight_ready(self) -> bool:
        return self._edges >= max(self._work_ends, self._access_ends)

    def _quiet_clocks(self, offering: bool = False) -> int:
        """How many edges are to come in which no output that counts will move and no word pass, and one more."""
        busy = self._edges <= self._access_ends or (offering and self.in_ready)
        return 1 if busy else max(1, max(self._work_ends, self._pause_ends) - self._edges)

    def expected(self) -> PortValues:
        if not self.design.learns:
            return {"in_ready": self.in_ready, **self.codec.result(self.result)}
        answer = (self._edges == self._access_ends and self._answer) or {"read_valid": 0}
        flag = {} if self._under_way and self.saturated != self._flag_before else {"saturated": self.saturated}
        ready = {"in_ready": self.in_ready, "weight_ready": self.weight_ready}
        return {**ready, **self.codec.result(self.result), **answer, **flag}

    def edge(self, cycle: Cycle) -> None:
        hits = self.hits
        if cycle.reset:
            hits["reset_while_working"] += self._under_way is not None
            hits["reset_with_two_samples"] += bool(self._under_way and self._features)
            self.clear()
            return
        self._edges += cycle.clocks - 1
        word, access = cycle.sample if self.in_ready else None, cycle.access
        access = access if self.weight_ready and self.design.learns else None
        if word:
            hits["word_while_working"] += bool(self._under_way)
            hits["word_while_result_waits"] += bool(self.result)
        elif cycle.sample:
            hits["input_stalled"] += 1
            hits["last_word_held_back"] += bool(self._features)
        self.result = None if cycle.take_result else self.result
        hits["result_stalled"] += bool(self.result)
        self._edges += 1
        self._features += word.x if word else ()
        self._pause_ends = self._edges + self.timing.pause if word else self._pause_ends
        is_last = len(self._features) >= (values := self.design.values_per_result)
        if access and cycle.restore:
            hits["restore_while_result_waits"] += bool(self.result)
            hits["restore_with_sample"] += is_last
            self._access_ends, self._answer = self._edges + self.timing.restore - 1, {}
            self.reference.restore()
        elif access:
            hits["request_while_result_waits"] += bool(self.result)
            hits["request_between_words"] += bool(self._features and not word)
            self._access_ends, self._answer = self._edges + self.timing.weight_access - 1, {}
            if isinstance(access, Write):
                self.reference.write(access)
            else:
                self._answer = {"read_valid": 1, "read_value": [self.reference.read(access.place)]}
        if word and is_last:
            hits["request_with_last_word"] += access is not None
            self._flag_before = self.saturated
            self._under_way, self._features = self.account(replace(word, x=self._features[:values])), []
            self._work_ends = max(self._edges, self._access_ends) + self.timing.latency[word.train]
        if self._under_way and self._edges >= self._work_ends:
            self.result, self._under_way = self._under_way, None

    def play(self, script: Script) -> Transfers:
        return self._clocked(self._cycles(script), self._read(places(self.design)))

    def corners(self) -> Transfers:
        script = self._cycles(self.chain.corners(), read_back=True)
        return self._clocked(self._control(), script, self._read(places(self.design)))

    def random(self, cycles: int) -> Transfers:
        """Offers come and are withdrawn, and some are held through a part of a sweep."""

        def held(cycle: Cycle) -> Cycle:
            if not cycle.reset and not (cycle.access and self.weight_ready):
                cycle.clocks = self.dice.randint(1, self._quiet_clocks(cycle.sample is not None))
            return cycle

        start = self._cycles(self.dice.fresh_start())
        return self._clocked(start, map(held, self._traffic(cycles)), self._read(places(self.design)))

    def stream(self, samples: Sequence[Sample]) -> Transfers:
        """Some have gaps between their words, and where the core allows it some come early. Latency is checked."""
        design, sent, no_result = self.design, 0, Transfer(outputs=self.codec.result(None))
        spare = [-1] * (-design.dim % design.word_features)
        planned = [self.codec.sample(each, self.account(each), spare) for each in samples]
        yield Transfer(until="weight_ready" if design.learns else "in_ready")
        for number, (*words, answer) in enumerate(planned):
            for word in words[sent:]:
                yield from (no_result, word) if number % 4 == 3 else (word,)
            overlapping = design.overlaps and number % 2 == 0 and number + 1 < len(planned)
            sent = (len(words) - 1) * overlapping
            yield from planned[number + 1][:sent] if sent else ()
            yield Transfer(clocks=self.timing.latency[samples[number].train] - sent - 1)
            yield from (no_result, Transfer(outputs=answer.outputs, clocks=0), answer, no_result)

    def _cycles(self, script: Script, read_back: bool = False) -> Iterator[Cycle]:
        for step in in_order(script):
            if isinstance(step, Sample):
                yield from self._offer(*self._words(step), _TAKE_RESULT)
                if read_back:
                    yield from self._read(self.chain.touched_places(step))
            elif isinstance(step, Restore):
                yield from self._offer(self._restore())
                if read_back:
                    yield from self._read(places(self.design))
            elif not isinstance(step, WeightAccess):
                yield _RESET
            elif self.design.learns:
                yield from self._offer(Cycle(access=step))

    def _control(self) -> Iterator[Cycle]:
        """Requests, stalls and resets at each point in the life of a sample, and places that name no weight."""
        design, timing = self.design, self.timing
        last_row, bias, work = design.classifiers - 1, design.learner_dim, timing.latency.training
        coordinates = [(0, design.centre_map.index(0, 0))] if design.centre_map else []
        leads = sorted({0, 1, 2, timing.weight_access - 1, timing.weight_access})
        wanted = [(last_row, bias)] if design.window else [(0, 0), (last_row, bias - 1), (last_row, bias), *coordinates]
        if not design.learns:  # the result is left waiting while the next sample knocks
            yield _RESET
            yield from self._offer(*self._words())
            yield from (*[self._words()[0]] * (work + 2), _TAKE_RESULT)
        for place in wanted * design.learns:
            for lead, kind in itertools.product(leads, (Write, Read)):
                access = kind(place, self.dice.choice(signed_range(design.bw)))
                yield _RESET
                yield from self._before_last_word(Cycle(access=access), lead)
                # The next sample and another request knock while the core works, and the result is left waiting.
                yield from self._offer(Cycle(self._words(self.random_sample(False))[-1].sample, Read(place, -1)))
                yield from (*[IDLE] * timing.weight_access, _TAKE_RESULT)
        if design.overlaps:
            yield from self._overlaps()
        # A pipeline's stages still hold the end of a score or of an update at these clocks after a last word.
        in_stages = {end - 3 - stage for end in timing.latency for stage in range(design.pipeline)}
        ends = {timing.measuring, timing.measuring + 1, work // 2, *range(work - 3, work + 2)}
        for delay in sorted({0, 1, 2} | ends | in_stages):
            yield from self._offer(*self._words())
            yield from self._idle(delay)
            yield from (replace(self._words()[0], reset=True), IDLE, _RESET)
            yield from self._read(self.dice.some_places()[:8])
        yield from self._cycles(Write(place, -1) for place in places_beyond(design))
        yield from self._read([*places_beyond(design), *places(design)])
        if design.restore:
            yield from self._restores()

    def _overlaps(self) -> Iterator[Cycle]:
        """The next sample's early words at each phase of the work on the one before, and then a reset among them."""
        work = self.timing.latency.training
        yield _RESET
        yield from self._offer(*self._words())
        for delay in sorted({0, 1, work // 2, *range(work - 2, work + 2)}):
            *early, last = self._words()
            yield from self._idle(delay)
            yield from self._offer(*early)
            yield last  # too soon
            yield from self._offer(_TAKE_RESULT, last)
        yield from self._offer(self._words()[0])
        yield _RESET

    def _restores(self) -> Iterator[Cycle]:
        """A sample's last word at each point of a restore, another restore while its result waits, and a reset."""
        clocks = self.timing.restore
        for lead in sorted({0, 1, 2, clocks // 2, clocks - 2, clocks - 1, clocks}):
            yield from self._before_last_word(self._restore(), lead)
            yield from self._offer(self._restore())
            yield from self._cycles(map(Read, self.dice.some_places()[:8]))
            yield from self._offer(_TAKE_RESULT, *self._words(), _TAKE_RESULT)
        yield from self._offer(self._restore())
        yield _RESET
        yield from self._read(places(self.design))

    def _restore(self) -> Cycle:
        """With noise on the ports of the access that it replaces."""
        return Cycle(access=self.dice.choice((Write, Read))(self.dice.place(), self.dice.weight()), restore=True)

    def _before_last_word(self, request: Cycle, lead: int) -> Iterator[Cycle]:
        """A random sample, with a request so many clocks before its last word."""
        *words, last = self._words()
        yield from self._offer(*words)
        yield from self._idle(self.timing.pause)
        yield from self._offer(replace(request, sample=None if lead else last.sample))
        if lead:
            yield from (*[IDLE] * (lead - 1), last)

    def _offer(self, *cycles: Cycle) -> Iterator[Cycle]:
        """Hold each cycle's inputs until its access passes or, without one, its word or the result."""
        for cycle in cycles:
            while not (self.weight_ready if cycle.access else self.in_ready if cycle.sample else self.result):
                yield replace(cycle, clocks=self._quiet_clocks(cycle.sample is not None))
            yield cycle

    def _idle(self, clocks: int) -> Iterator[Cycle]:
        while clocks > 0:
            yield Cycle(clocks=(step := min(clocks, self._quiet_clocks())))
            clocks -= step

    def _read(self, wanted: Iterable[Place]) -> Iterator[Cycle]:
        yield from self._cycles(map(Read, wanted))
        yield from [IDLE] * (self.timing.weight_access - 1)

    def _words(self, sample: Sample | None = None) -> list[Cycle]:
        """Of this sample or a random one, with noise in the spare lanes, and in all but x before the last word."""
        dice, sample = self.dice, sample or self.random_sample()
        *early, last = self.codec.words(sample, dice.features(-self.design.dim % self.design.word_features))
        noisy = [Sample(word.x, dice.label(), not sample.train, dice.gamma_shift()) for word in early]
        return list(map(Cycle, [*noisy, last]))
