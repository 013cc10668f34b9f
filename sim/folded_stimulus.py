"""What drives a folded core. It is made clock by clock, and learns from the scoreboard when the core is ready."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from svmgen.spec.architectures import timing_of

from .folded_scoreboard import FoldedScoreboard, Pins
from .reference import Place
from .stimulus import Cycle, random_class, random_label, random_number, signed_range

_RESET = Pins(rst=True)


class Driver:
    def __init__(self, scoreboard: FoldedScoreboard, seed: int) -> None:
        self._core, self._design = scoreboard, scoreboard.design
        self._timing = timing_of(self._design)
        self._rng = random.Random(seed)

    def play(self, cycles: Iterable[Cycle], read_back: bool = False) -> Iterator[Pins]:
        """One thing after another, and then a read of every weight."""
        for cycle in cycles:
            if cycle.rst:
                yield _RESET
            if cycle.load:
                yield from self._offer(self._write((cycle.load_class, cycle.load_index), cycle.load_value))
            if cycle.in_valid and cycle.x is not None:
                for word in self._words(cycle.x, cycle.y, cycle.train):
                    yield from self._offer(word)
                yield from self._offer(Pins(out_ready=True))
                if read_back:
                    yield from self._read(self._core.reference.touched(cycle.x, cycle.y))
        yield from self._read(self._core.reference.places())

    def control(self) -> Iterator[Pins]:
        """Requests, stalls and resets at each point in the life of a sample."""
        design = self._design
        last_row = design.classifiers - 1
        for place in ((0, 0), (last_row, design.dim - 1), (last_row, design.dim)):
            for lead in range(self._timing.weight_access + 1):
                for write in (True, False):
                    yield from self._request_before_last_word(place, lead, write)
        work = self._timing.latency.training
        for delay in sorted({0, 1, 2, work // 2, work - 3, work - 2, work - 1, work, work + 1}):
            for word in self._any_sample():
                yield from self._offer(word)
            yield from self._idle(delay)
            yield from (replace(self._any_sample()[0], rst=True), Pins(), _RESET)
            yield from self._read(self._core.reference.some_places(self._rng)[:8])
        rows = range(design.classifiers, 1 << design.class_bits if design.classes > 2 else 0)
        indices = range(design.dim + 1, 1 << design.index_bits)
        beyond = [*((row, index) for row in rows for index in (0, design.dim)), *((0, index) for index in indices)]
        for place in beyond:
            yield from self._offer(self._write(place, -1))
        yield from self._read([*beyond, *self._core.reference.places()])

    def _request_before_last_word(self, place: Place, lead: int, write: bool) -> Iterator[Pins]:
        *words, last = self._any_sample()
        value = self._rng.choice(signed_range(self._design.bw))
        request = replace(self._write(place, value), weight_write=write)
        yield _RESET
        for word in words:
            yield from self._offer(word)
        if lead:
            yield from self._offer(request)
            yield from [Pins()] * (lead - 1)
            yield last
        else:
            yield from self._offer(replace(request, in_valid=True, x=last.x, y=last.y, train=True))
        # The next sample and another request knock while the core works, and the result is left waiting.
        yield from self._offer(replace(request, weight_write=False, in_valid=True, x=last.x))
        yield from (*[Pins()] * self._timing.weight_access, Pins(out_ready=True))

    def random(self, cycles: int) -> Iterator[Pins]:
        """Noise on every input, so offers come and are withdrawn."""
        design, rng = self._design, self._rng
        yield _RESET
        for place in self._core.reference.places():
            yield from self._offer(self._write(place, random_number(rng, design.bw)))
        for cycle in range(cycles * max(1, design.words // 4)):
            if cycle % 50 == 0:
                offers, takes = rng.choice((0.3, 0.8, 1.0)), rng.choice((0.2, 1.0))
                requests, small = rng.choice((0.0, 0.1, 0.6)), rng.random() < 0.5
            resetting = cycle > cycles // 4 and rng.random() < 0.005 / design.words
            yield Pins(
                clocks=1 if resetting else rng.randint(1, self._core.quiet_clocks),
                rst=resetting,
                in_valid=rng.random() < offers,
                x=[random_number(rng, design.bx) for _ in range(design.word_features)],
                y=random_label(rng, design, beyond=True),
                train=rng.random() < 0.8,
                out_ready=rng.random() < takes,
                weight_valid=rng.random() < requests,
                weight_write=rng.random() < 0.5,
                weight_class=random_class(rng, design),
                weight_index=rng.getrandbits(design.index_bits),
                weight_value=random_number(rng, design.bw, small),
            )
        yield from self._read(self._core.reference.places())

    def _offer(self, pins: Pins) -> Iterator[Pins]:
        """Hold the inputs until their request passes or, without one, their word or the result."""
        core = self._core
        while not (core.weight_ready if pins.weight_valid else core.in_ready if pins.in_valid else core.out_valid):
            yield replace(pins, clocks=core.quiet_clocks)
        yield pins

    def _idle(self, clocks: int) -> Iterator[Pins]:
        while clocks > 0:
            step = min(clocks, self._core.quiet_clocks)
            yield Pins(clocks=step)
            clocks -= step

    def _read(self, places: Iterable[Place]) -> Iterator[Pins]:
        for row, index in places:
            yield from self._offer(Pins(weight_valid=True, weight_class=row, weight_index=index))
        yield from [Pins()] * (self._timing.weight_access - 1)

    def _write(self, place: Place, value: int) -> Pins:
        row, index = place
        return Pins(weight_valid=True, weight_write=True, weight_class=row, weight_index=index, weight_value=value)

    def _any_sample(self) -> list[Pins]:
        x = [random_number(self._rng, self._design.bx) for _ in range(self._design.dim)]
        return self._words(x, random_label(self._rng, self._design), train=True)

    def _words(self, x: Sequence[int], y: int, train: bool) -> list[Pins]:
        """With noise in the spare lanes, and in y and train before the last word."""
        design, size = self._design, self._design.word_features
        padded = [*x, *(random_number(self._rng, design.bx) for _ in range(design.words * size - design.dim))]
        *early, last = (padded[start : start + size] for start in range(0, len(padded), size))
        words = [Pins(in_valid=True, x=word, y=random_label(self._rng, design), train=not train) for word in early]
        return [*words, Pins(in_valid=True, x=last, y=y, train=train)]
