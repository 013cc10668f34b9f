"""How many clocks a core takes when nothing stalls it. The benches hold the Verilog to these figures."""

from dataclasses import dataclass
from typing import NamedTuple


class Clocks(NamedTuple):
    """A number of clocks for each task. It can be indexed by whether the sample trains."""

    prediction: int
    training: int

    def after(self, clocks: int) -> "Clocks":
        return Clocks(self.prediction + clocks, self.training + clocks)


_ONE_CLOCK = Clocks(1, 1)


@dataclass(frozen=True)
class Timing:
    """The defaults are those of a core that does all of a sample's work in one clock.

    Attributes:
        latency: Edges from the one that takes a sample's last word to the one that raises `out_valid`.
        interval: Clocks from one sample to the next, in an unbroken stream.
        startup: Edges after reset before the core is ready.
        weight_access: The clocks that one read or write of a weight takes.
        restore: The clocks that it takes to restore all weights, in a core that can.
        working: The clocks of a training sample on which the adders get new operands.
        measuring: The same for the adders of a kernel's front end, which `working` leaves out.
        pause: The clocks after each word of a sample in which the core takes no other.
    """

    latency: Clocks = _ONE_CLOCK
    interval: Clocks = _ONE_CLOCK
    startup: int = 0
    weight_access: int = 1
    restore: int = 1
    working: int = 1
    measuring: int = 1
    pause: int = 0


def overlaps(words: int, stages: int) -> bool:
    """Whether a folded core takes all but the last word of a sample while it works on the one before."""
    return stages > 0 and words > 1


def folded_interval(latency: Clocks, words: int, stages: int) -> Clocks:
    """The interval of a folded core, which takes a sample, works on it and hands over its result in turn."""
    taking = 1 if overlaps(words, stages) else words
    return Clocks(*(taking + clocks + 1 for clocks in latency))
