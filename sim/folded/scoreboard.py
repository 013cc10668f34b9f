"""The timing of a folded core's handshakes."""

from dataclasses import replace
from functools import cached_property

from ..codecs.plain import HandshakeCodec
from ..reference import Result
from ..scoreboard import Expected, Scoreboard
from ..transactions import Cycle, Sample, Write


class FoldedScoreboard(Scoreboard):
    """Times are counts of edges since reset."""

    codec_type = HandshakeCodec

    @cached_property
    def overlaps(self) -> bool:
        return self.design.overlaps

    def reset(self) -> None:
        super().reset()
        self._now = self._access_ends = 0
        self._work_ends = self.timing.startup
        self._features: list[int] = []
        self._under_way: Result | None = None
        self._clamping = False
        self._answer: Expected = {}

    @property
    def free(self) -> bool:
        """Whether the core could start on a sample."""
        return self._now >= self._work_ends and self.result is None

    @property
    def in_ready(self) -> bool:
        early = self.overlaps and len(self._features) + self.design.word_features < self.design.dim
        return self.free or (early and self._now >= self.timing.startup)

    @property
    def weight_ready(self) -> bool:
        return self._now >= max(self._work_ends, self._access_ends)

    @property
    def quiet_clocks(self) -> int:
        """How many edges are to come in which no output that counts will move, and one more."""
        return max(1, self._work_ends - self._now) if self._now > self._access_ends else 1

    def clocks_for(self, offering: bool) -> int:
        """How long the inputs can stay as they are, with a word on offer or without, before anything passes."""
        return 1 if offering and self.in_ready else self.quiet_clocks

    def expected(self) -> Expected:
        answer = (self._now == self._access_ends and self._answer) or {"read_valid": 0, "read_value": None}
        saturated = None if self._clamping and not self.saturated else self.saturated
        ready = {"in_ready": self.in_ready, "weight_ready": self.weight_ready}
        return {**ready, **super().expected(), **answer, "saturated": saturated}

    def edge(self, cycle: Cycle) -> None:
        if cycle.reset:
            self.hits["reset_while_working"] += self._under_way is not None
            self.hits["reset_with_two_samples"] += bool(self._under_way and self._features)
            self.reset()
            return
        self._now += cycle.clocks - 1
        word, access = cycle.sample if self.in_ready else None, cycle.access if self.weight_ready else None
        self.hits["word_while_working"] += bool(word and self._under_way)
        self.hits["word_while_result_waits"] += bool(word and self.result)
        self.hits["last_word_held_back"] += bool(cycle.sample and not word and self._features)
        self.result = None if cycle.take_result else self.result
        self.hits["input_stalled"] += bool(cycle.sample and not word)
        self.hits["result_stalled"] += bool(self.result)
        self._now += 1
        if access and cycle.restore:
            self.hits["restore_while_result_waits"] += bool(self.result)
            self.hits["restore_with_sample"] += (
                word is not None and len(self._features) + len(word.x) >= self.design.dim
            )
            self._access_ends, self._answer = self._now + self.timing.restore - 1, {}
            self.reference.restore()
        elif access:
            self.hits["request_while_result_waits"] += bool(self.result)
            self.hits["request_between_words"] += bool(self._features and not word)
            self._access_ends = self._now + self.timing.weight_access - 1
            self._answer = next(iter(self.codec.answers(access, self.reference.read(access.place))), {})
            if isinstance(access, Write):
                self.reference.write(access)
        if word:
            self._take(word, with_access=access is not None)
        if self._under_way and self._now >= self._work_ends:
            self.result, self._under_way = self._under_way, None
            self.saturated |= self._clamping

    def _take(self, word: Sample, with_access: bool) -> None:
        self._features += word.x
        if len(self._features) >= self.design.dim:
            self.hits["request_with_last_word"] += with_access
            self._under_way = self.reference.run(replace(word, x=self._features[: self.design.dim]))
            self._clamping = self.reference.count_clamps(self._under_way)
            self._work_ends = max(self._now, self._access_ends) + self.timing.latency[word.train]
            self._features = []
