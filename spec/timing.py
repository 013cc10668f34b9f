"""How many clocks a core takes when nothing stalls it. The benches hold the Verilog to these figures."""

from dataclasses import dataclass
from typing import NamedTuple


class Clocks(NamedTuple):
    """A number of clocks for each task. It can be indexed by whether the sample trains."""

    prediction: int
    training: int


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
    """

    latency: Clocks = _ONE_CLOCK
    interval: Clocks = _ONE_CLOCK
    startup: int = 0
    weight_access: int = 1
    restore: int = 1
    working: int = 1
    measuring: int = 1
