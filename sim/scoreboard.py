"""A scoreboard adds a core's timing to the reference, and so says what each output must be after each edge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from .codecs.plain import PlainCodec
from .counting import CountingReference
from .reference import Result
from .transactions import Cycle

Expected = Mapping[str, int | Sequence[int] | None]  # port values, in which None is any value but X or Z


class Scoreboard(ABC):
    """`result` is the one that stands on the ports, if there is one."""

    codec_type: type[PlainCodec]

    def __init__(self, reference: CountingReference) -> None:
        self.reference, self.design, self.hits = reference, reference.design, reference.hits
        self.codec, self.timing = self.codec_type(self.design), self.design.interface.timing
        self.reset()

    def reset(self) -> None:
        self.reference.reset()
        self.result: Result | None = None
        self.saturated = False

    def expected(self) -> Expected:
        return self.codec.results(self.result)[0] if self.result else {"out_valid": 0, "score": None, "y_hat": None}

    @abstractmethod
    def edge(self, cycle: Cycle) -> None:
        """Advance past a rising edge with these inputs."""
