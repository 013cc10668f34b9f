"""The names that a module declares, and which bits of each have a driver."""

from dataclasses import dataclass
from typing import NamedTuple

from .tokens import Token, Tokens

CLOCK, GATED_CLOCK = "clk", "gated_clk"
# Pairs of a signal that wakes a block without a clock, and a signal that this block assigns twice on one path. Each run
# pulses the second, so a simulator has a path between the two even where the logic, as Yosys reads it, has none.
Pulses = list[tuple[str, str]]


def is_clock(name: str) -> bool:
    return name == CLOCK or name.endswith(GATED_CLOCK)


@dataclass(eq=False)
class Signal:
    """A declared name.

    Attributes:
        kind: "wire", "reg", "memory", "localparam" or "instance". It is empty for a port that has only its direction.
        width: The bits of the signal, or of one word of a memory. None if it was declared without a range.
        direction: "input" or "output" for a port.
        number: The value of a localparam.
        driven: A mask of the bits that have a driver.
        needed: A mask of the bits that are read or are outputs, and so must have one.
        only_clocks: It may be an edge or stand at a clock's port, and may not be read as data.
    """

    name: str
    kind: str
    width: int | None = None
    signed: bool = False
    direction: str = ""
    number: int | None = None
    driven: int = 0
    needed: int = 0
    only_clocks: bool = False

    @property
    def bits(self) -> int:
        return self.width or 1


class Part(NamedTuple):
    """Some bits of a signal, as a mask, and the place where they are named."""

    signal: Signal
    mask: int
    token: Token


class Signals:
    """The names of one module. Each is declared once and before its first use, so there are no implicit nets."""

    def __init__(self, tokens: Tokens, in_clock_gate: bool) -> None:
        self._tokens, self.in_clock_gate = tokens, in_clock_gate
        self.by_name: dict[str, Signal] = {}
        self.pulses: Pulses = []
        self._places: dict[str, Token] = {}

    def declare(self, token: Token, signal: Signal) -> None:
        signal.only_clocks = is_clock(signal.name) and not self.in_clock_gate
        earlier = self.by_name.setdefault(signal.name, signal)
        self._places.setdefault(signal.name, token)
        if earlier is not signal:
            # The one exception: `output [3:0] q;` may be followed by `reg [3:0] q;`.
            if earlier.kind or signal.direction or signal.kind not in ("wire", "reg"):
                raise self._tokens.refusal(token, "is declared twice")
            if (earlier.width, earlier.signed) != (signal.width, signal.signed):
                raise self._tokens.refusal(token, "is declared with another range or sign than its port")
            if earlier.driven and signal.kind == "reg":
                raise self._tokens.refusal(token, "is a reg, and is already driven as a wire")
            earlier.kind = signal.kind
        elif signal.direction == "input":
            if signal.kind == "reg":
                raise self._tokens.refusal(token, "is both an input and a reg")
            signal.driven = (1 << signal.bits) - 1
        elif signal.direction == "output":
            signal.needed = (1 << signal.bits) - 1

    def find(self, token: Token) -> Signal:
        signal = self.by_name.get(token.text)
        if signal is None or signal.kind == "instance":
            raise self._tokens.refusal(token, "is not declared as a signal before this use")
        return signal

    def check_driven(self) -> None:
        """Yosys drops a read that cannot matter to 0s and 1s, where a simulator would still act on the z."""
        for name, signal in self.by_name.items():
            if signal.needed & ~signal.driven:
                reason = "is read or is an output, and has bits that nothing drives"
                raise self._tokens.refusal(self._places[name], reason)


def drive(tokens: Tokens, part: Part) -> None:
    if part.signal.driven & part.mask:
        raise tokens.refusal(part.token, "has more than one driver")
    part.signal.driven |= part.mask


def drive_wire(tokens: Tokens, part: Part) -> None:
    """Record that an `assign`, or an output of an instance, drives these bits."""
    if part.signal.kind not in ("wire", ""):
        raise tokens.refusal(part.token, f"is a {part.signal.kind}, and only a wire can be driven here")
    drive(tokens, part)
