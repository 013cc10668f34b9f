"""A folded core's timing around the golden model, as docs/options.md gives it."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmgen.spec import Design
from svmgen.spec.architectures import timing_of

from .reference import Reference, Result
from .scoreboard import Expected


@dataclass(frozen=True, kw_only=True)
class Pins:
    """The inputs, held for so many rising edges. Nothing may pass at any but the last."""

    clocks: int = 1
    rst: bool = False
    in_valid: bool = False
    x: Sequence[int] = ()
    y: int = 1
    train: bool = False
    out_ready: bool = False
    weight_valid: bool = False
    weight_write: bool = False
    weight_class: int = 0
    weight_index: int = 0
    weight_value: int = 0


class FoldedScoreboard:
    """Times are counts of edges since reset."""

    def __init__(self, design: Design) -> None:
        self.design, self._timing = design, timing_of(design)
        self.reference = Reference(design)
        self.hits = self.reference.hits
        self._reset()

    def _reset(self) -> None:
        self.reference.reset()
        self._now = self._access_ends = 0
        self._work_ends = self._timing.startup
        self._features: list[int] = []
        self._result: Result | None = None
        self._read: int | None = None
        self._saturated = False

    @property
    def _idle(self) -> bool:
        return self._now >= self._work_ends

    @property
    def in_ready(self) -> bool:
        return self._idle and self._result is None

    @property
    def out_valid(self) -> bool:
        return self._idle and self._result is not None

    @property
    def weight_ready(self) -> bool:
        return self._idle and self._now >= self._access_ends

    @property
    def quiet_clocks(self) -> int:
        """How many edges are to come in which no output that counts will move, and one more."""
        return max(1, self._work_ends - self._now) if self._now > self._access_ends else 1

    def expected(self) -> Expected:
        result = self._result if self.out_valid else None
        read = self._read if self._now == self._access_ends else None
        clamping = self._result is not None and bool(self._result.overflow.any()) and not self._saturated
        return {
            "in_ready": self.in_ready,
            "out_valid": self.out_valid,
            "weight_ready": self.weight_ready,
            "score": result.scores if result else None,
            "y_hat": result.y_hat if result else None,
            "read_valid": read is not None,
            "read_value": None if read is None else [read],
            "saturated": None if clamping else self._saturated,
        }

    def edge(self, pins: Pins) -> None:
        if pins.rst:
            self.hits["reset_while_working"] += self._result is not None and not self._idle
            self._reset()
            return
        self._now += pins.clocks - 1
        taking, asking = pins.in_valid and self.in_ready, pins.weight_valid and self.weight_ready
        self.hits["input_stalled"] += pins.in_valid and not taking
        self.hits["result_stalled"] += self.out_valid and not pins.out_ready
        self.hits["request_while_result_waits"] += asking and self.out_valid and not pins.out_ready
        self.hits["request_between_words"] += asking and bool(self._features) and not taking
        if self.out_valid and pins.out_ready:
            self._result = None
        self._now += 1
        if asking:
            self._access(pins)
        if taking:
            self._take(pins, asking)
        if self.out_valid and self._result is not None:
            self._saturated |= bool(self._result.overflow.any())

    def _access(self, pins: Pins) -> None:
        place = pins.weight_class, pins.weight_index
        self._access_ends = self._now + self._timing.weight_access - 1
        self._read = None if pins.weight_write else self.reference.read(*place)
        if pins.weight_write:
            self.reference.write(*place, pins.weight_value)

    def _take(self, pins: Pins, asking: bool) -> None:
        self._features += pins.x
        if len(self._features) >= self.design.dim:
            self.hits["request_with_last_word"] += asking
            self._result = self.reference.run(self._features[: self.design.dim], pins.y, pins.train)
            self.reference.cover_clamps(self._result.overflow)
            self._work_ends = max(self._now, self._access_ends) + self._timing.latency[pins.train]
            self._features = []
