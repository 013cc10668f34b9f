"""The names that a module declares, and which bits of each have a driver."""

from dataclasses import dataclass
from typing import NamedTuple

from .syntax import Node, RefusalError

CLOCK, GATED_CLOCK = "clk", "gated_clk"
# Pairs of a signal that wakes a block without a clock, and a signal that this block assigns twice on one path. Each run
# pulses the second, so a simulator has a path between the two even where the logic, as Yosys reads it, has none.
Pulses = list[tuple[str, str]]


def is_clock(name: str) -> bool:
    return name == CLOCK or name.endswith(GATED_CLOCK)


@dataclass(eq=False)
class Signal:
    """A declared name."""

    token: Node
    name: str
    kind: str  # "wire", "reg", "memory", "localparam" or "instance", or empty for a port with only its direction
    width: int | None = None  # of one word for a memory, and None if it has no range
    signed: bool = False
    direction: str = ""
    number: int | None = None  # a localparam's
    driven: int = 0  # a mask of the bits that have a driver
    needed: int = 0  # a mask of the bits that are read

    @property
    def bits(self) -> int:
        return self.width or 1

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


class Part(NamedTuple):
    """Some bits of a signal, as a mask, and the place where they are named."""

    signal: Signal
    mask: int
    token: Node

    def drive(self, *kinds: str) -> None:
        """Record a driver that can drive only these kinds of signal."""
        if self.signal.kind not in kinds:
            raise RefusalError(self.token, f"is no {kinds[0]}, and only a {kinds[0]} can be driven here")
        if self.signal.driven & self.mask:
            raise RefusalError(self.token, "has more than one driver")
        self.signal.driven |= self.mask


class Signals(dict[str, Signal]):
    """The names of one module. Each is declared once and before its first use, so there are no implicit nets."""

    def declare(self, signal: Signal) -> None:
        if (earlier := self.setdefault(signal.name, signal)) is not signal:
            # The one exception: `output [3:0] q;` may be followed by `reg [3:0] q;`.
            if earlier.kind or signal.direction or signal.kind not in ("wire", "reg"):
                raise RefusalError(signal.token, "is declared twice")
            if (earlier.width, earlier.signed) != (signal.width, signal.signed):
                raise RefusalError(signal.token, "is declared with another range or sign than its port")
            earlier.kind = signal.kind
        elif signal.direction == "input":
            signal.driven = signal.mask
        if earlier.driven and signal.kind == "reg":
            raise RefusalError(signal.token, "is a reg, and is already driven as a wire or an input")

    def find(self, token: Node) -> Signal:
        signal = self.get(token.rawText)
        if signal is None or signal.kind == "instance":
            raise RefusalError(token, "is not declared as a signal before this use")
        return signal

    def check_driven(self) -> None:
        """Yosys drops a read that cannot matter to 0s and 1s, where a simulator would still act on the z."""
        for signal in self.values():
            if (signal.mask if signal.direction else signal.needed) & ~signal.driven:
                raise RefusalError(signal.token, "is read or is an output, and has bits that nothing drives")
