"""The nine cells that a core is lowered to, for SPICE and for the activity model alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

MAX_INPUTS = 3
MAX_OUTPUTS = 2
MAX_FANOUT = 8  # a net with more pins gets buffers
# Nets 0 and 1 are the constants. A pin that a cell lacks is tied to net 0.
LOW, HIGH = 0, 1


@dataclass(frozen=True)
class CellType:
    """A kind of cell. `logic` gives its outputs, or what a flip-flop will store, with the first in the lowest bit."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    logic: Callable[[int, int, int], int]

    def evaluate(self, state: int) -> int:
        """The outputs for inputs given as one number, the first in its lowest bit."""
        return self.logic(state & 1, (state >> 1) & 1, (state >> 2) & 1)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """The pairs of an input and an output that have a delay."""
        return [(pin, output) for pin in self.inputs for output in self.outputs if pin not in ("d", "enable")]


CELLS = (
    CellType("inv", ("a",), ("y",), lambda a, _b, _c: 1 - a),
    CellType("buf", ("a",), ("y",), lambda a, _b, _c: a),
    CellType("and", ("a", "b"), ("y",), lambda a, b, _c: a & b),
    CellType("or", ("a", "b"), ("y",), lambda a, b, _c: a | b),
    CellType("xor", ("a", "b"), ("y",), lambda a, b, _c: a ^ b),
    CellType("mux", ("a", "b", "s"), ("y",), lambda a, b, s: b if s else a),
    CellType("ha", ("a", "b"), ("sum", "cout"), lambda a, b, _c: a + b),
    CellType("fa", ("a", "b", "cin"), ("sum", "cout"), lambda a, b, cin: a + b + cin),
    CellType("dff", ("d", "clk"), ("q",), lambda d, _clk, _c: d),
)
INV, BUF, AND, OR, XOR, MUX, HA, FA, DFF = range(len(CELLS))
PLAIN_GATES = (INV, AND, OR, XOR, MUX)
# A library has a cell for this. Without one, it is built of three of ours.
GATE_CELL = CellType("clock_gate", ("enable", "clk"), ("gated_clk",), lambda enable, clk, _c: enable & clk)
