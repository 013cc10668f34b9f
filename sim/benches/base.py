"""What all benches do: drive ports, compare bits and keep the outcome."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from svmgen.spec import Design

from ..job import Job, Outcome
from ..results import Check, Mismatch
from ..stimulus import Cycle


def bits(values: Sequence[int], width: int) -> str:
    """Values as one string of bits, the first in the lowest."""
    mask, pattern = (1 << width) - 1, f"0{width}b"
    return "".join([format(value & mask, pattern) for value in reversed(values)])


def is_known(text: str) -> bool:
    return not text.strip("01")


def number(text: str, signed: bool) -> int | str:
    if not is_known(text):
        return text
    return int(text, 2) - (1 << len(text) if signed and text[0] == "1" else 0)


def weight_name(design: Design, row: int, index: int) -> str:
    return f"weight {index}" + (f" of class {row}" if design.classes > 2 else "")


class Bench(ABC):
    """`now` counts clocks. A scenario stops at its first wrong cycle."""

    def __init__(self, dut: Any, job: Job, hits: Counter[str]) -> None:
        self.dut = dut
        self.job = job
        self.design = job.design
        self.ports = {name: dut[name] for name in job.design.inputs | job.design.outputs}
        self.outcome = Outcome(hits=hits)
        self.now = 0
        self.predictions: list[int] = []
        self._driven: dict[str, int] = {}
        self._widths = job.design.inputs

    @abstractmethod
    async def corners(self) -> list[Mismatch]:
        """Directed stimulus."""

    @abstractmethod
    async def random(self) -> list[Mismatch]:
        """Random traffic."""

    @abstractmethod
    async def play(self, cycles: Iterable[Cycle]) -> list[Mismatch]:
        """Resets, loads and samples, in this order and as fast as the core allows."""

    def record(self, name: str, description: str, mismatches: list[Mismatch]) -> None:
        if not mismatches:
            self.outcome.predictions[name] = self.predictions
        self.predictions = []
        self.outcome.checks.append(Check(name, description, self.now - self.outcome.cycles, tuple(mismatches)))
        self.outcome.cycles = self.now

    def note_prediction(self, y_hat: int) -> None:
        self.predictions.append(y_hat if self.design.classes > 2 else 2 * y_hat - 1)

    def drive(self, **values: int) -> None:
        for name, value in values.items():
            if name in self._widths and self._driven.get(name) != value:
                self._driven[name] = value
                self.ports[name].value = int(value) % (1 << self._widths[name])

    def drive_reset(self, active: bool) -> None:
        self.drive(rst=active, rst_n=not active)

    def compare(self, expected: Mapping[str, int | Sequence[int] | None], when: str = "") -> list[Mismatch]:
        """None stands for any value that is not X. A list is the signed numbers that a port holds, the lowest first."""
        found = []
        for name, wanted in expected.items():
            actual = str(self.ports[name].value)
            if wanted is None:
                if not is_known(actual):
                    found.append(Mismatch(self.now, name + when, "no X or Z", actual))
            elif isinstance(wanted, int):
                if (value := number(actual, signed=False)) != wanted:
                    found.append(Mismatch(self.now, name + when, int(wanted), value))
            elif actual != bits(wanted, width := len(actual) // len(wanted)):
                for place, end in enumerate(range(len(actual), 0, -width)):
                    if (value := number(actual[end - width : end], signed=True)) != wanted[place]:
                        found.append(Mismatch(self.now, self._part_name(name, place) + when, wanted[place], value))
        return found

    def _part_name(self, port: str, place: int) -> str:
        if port == "weights":
            return weight_name(self.design, *divmod(place, self.design.dim + 1))
        return f"score of class {place}" if port == "score" and self.design.classes > 2 else port
