"""The nine cells that a core is lowered to, for SPICE and for the activity model alike."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_INPUTS = 3
MAX_OUTPUTS = 2
MAX_FANOUT = 8  # a net with more pins gets buffers
# Nets 0 and 1 are the constants. A pin that a cell lacks is tied to net 0.
LOW, HIGH = 0, 1


@dataclass(frozen=True)
class Cell:
    """`logic` gives the outputs as one number, the first in its lowest bit. A flip-flop's is what it will store."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    logic: Callable[[int, int, int], int]

    def evaluate(self, state: int) -> int:
        """The outputs for inputs given as one number, the first in its lowest bit."""
        return self.logic(state & 1, state >> 1 & 1, state >> 2 & 1)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """The pairs of an input and an output that have a delay."""
        return [(pin, output) for pin in self.inputs for output in self.outputs if pin != "d"]


CELLS = (
    Cell("inv", ("a",), ("y",), lambda a, _b, _c: 1 - a),
    Cell("buf", ("a",), ("y",), lambda a, _b, _c: a),
    Cell("and", ("a", "b"), ("y",), lambda a, b, _c: a & b),
    Cell("or", ("a", "b"), ("y",), lambda a, b, _c: a | b),
    Cell("xor", ("a", "b"), ("y",), lambda a, b, _c: a ^ b),
    Cell("mux", ("a", "b", "s"), ("y",), lambda a, b, s: b if s else a),
    Cell("ha", ("a", "b"), ("sum", "cout"), lambda a, b, _c: a + b),
    Cell("fa", ("a", "b", "cin"), ("sum", "cout"), lambda a, b, cin: a + b + cin),
    Cell("dff", ("d", "clk"), ("q",), lambda d, _clk, _c: d),
)
INV, BUF, AND, OR, XOR, MUX, HA, FA, DFF = range(len(CELLS))
