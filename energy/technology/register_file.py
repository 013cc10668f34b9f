"""What a memory costs, if it is built as a register file from the technology's own cells.

Each bit is a flip-flop, with an AND gate that selects it and an OR gate in its column's tree. Each port has a tree of
AND gates to decode its address, and only the word that is written gets a clock.

Its gating is costed apart, since equation (6) has no clock. Each word has a clock gate, and MAX_FANOUT gates share
another above them, until one buffer can drive all that are left. A multiplexer holds each bit of the read register.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmgen.energy.netlist.cells import MAX_FANOUT

from .tables import GATE_PARTS, CellTables, Floats

MEMORY_METHOD = (
    "Each memory is charged as a register file of the technology's own flip-flops and gates: for each word that is "
    "read or written, and for the leakage of every bit on every clock. An SRAM macro would differ, in its energy and "
    "in the lowest voltage at which it works, so put its maker's figures in place of these."
)


class Traffic(NamedTuple):
    """A memory's accesses, and their bits: ones read, changes from one write to the next, and stored bits changed."""

    reads: float
    writes: float
    ones_read: float
    line_changes: float
    stored_changes: float


@dataclass(frozen=True)
class RegisterFile:
    """A memory without its read register. Each figure has a value for each voltage of the tables."""

    words: int
    width: int
    tables: CellTables

    # The cell and the pin that a word's line reaches in each bit, and those that its data does.
    _word_pin, _data_pin = ("dff", "clk"), ("dff", "d")

    @property
    def _levels(self) -> int:
        return (self.words - 1).bit_length()

    @property
    def cells(self) -> dict[str, int]:
        words, width = self.words, self.width
        return {
            "dff": words * width,
            "and": words * width + 2 * 2 * (words - 1),
            "or": (words - 1) * width,
            "buf": width * sum(_buffers(words)) + 2 * words * sum(_buffers(width)),
        }

    def dynamic_j(self, traffic: Traffic) -> Floats:
        """A word's line rises and falls with each access, and so does the path of each 1 that is read."""
        tables, decoding = self.tables, self._levels * self._through("and")
        each = (
            2 * (decoding + self._line(self.width, "and", "b")),
            2 * (decoding + self._line(self.width, *self._word_pin)),
            2 * (tables.of("and", "toggle_j.y") + self._levels * self._through("or")),
            self._line(self.words, *self._data_pin),
            tables.of("dff", "toggle_j.q") + self._pin("and", "a"),
        )
        return np.asarray(np.dot(traffic, each))

    @property
    def _gates(self) -> list[int]:
        """The number of clock gates on each level, from the words up."""
        return [self.words, *_buffers(self.words)]

    @property
    def gating_cells(self) -> dict[str, int]:
        gates = sum(self._gates)
        return {**dict.fromkeys(GATE_PARTS, gates), "mux": self.width, "buf": 1}

    def gating_j(self, clock_edges: float, writes: float, read_edges: float, changes_read: float) -> Floats:
        """The top gates see every edge of the clock, and a write opens one gate on each level and shuts it again.

        The multiplexers follow the edges of the read enable, and the bits that change from one read to the next.
        """
        levels, clock_pins = len(self._gates), self._pin("gate_latch", "s") + self._pin("gate_and", "b")
        opening = sum(map(self._through, GATE_PARTS)) + self._pin("gate_latch", "b")
        each = (
            self._through("buf") + self._gates[-1] * clock_pins,
            2 * (levels * opening + (levels - 1) * MAX_FANOUT * clock_pins),
            self.width * self._pin("mux", "s"),
            self._through("mux") + self._pin("mux", "b"),
        )
        return np.asarray(np.dot([clock_edges, writes, read_edges, changes_read], each))

    def read_delay_s(self) -> Floats:
        """The delay from the read address to the read register's input."""
        selecting = (self._levels + 1) * self._delay("and") + len(_buffers(self.width)) * self._delay("buf")
        return selecting + self._levels * self._delay("or")

    def setup_s(self) -> Floats:
        """The setup time of all inputs of the write port."""
        spreading = len(_buffers(max(self.words, self.width))) * self._delay("buf")
        return self._levels * self._delay("and") + spreading + self.tables.of("dff", "setup_s")

    def _delay(self, cell: str) -> Floats:
        return self.tables.of(cell, "worst_delay_s.a_y")

    def _pin(self, cell: str, pin: str) -> Floats:
        tables = self.tables
        load = (own := tables.of(cell, f"capacitance_f.{pin}")) + tables.wire_load_f * (own > 0)
        return np.asarray(tables.of(cell, f"toggle_j.{pin}") + load * np.square(tables.vdd_v) / 2)

    def _through(self, cell: str) -> Floats:
        return self._pin(cell, "a") + self.tables.of(cell, "toggle_j.y")

    def _line(self, pins: int, cell: str, pin: str) -> Floats:
        """The energy of one toggle of a net with so many pins, with its buffers."""
        return pins * self._pin(cell, pin) + sum(_buffers(pins)) * self._through("buf")


class UngatedRegisterFile(RegisterFile):
    """A memory without clock gates, in which each bit sees every edge and holds through a multiplexer."""

    _word_pin, _data_pin = ("mux", "s"), ("mux", "b")

    @property
    def gating_cells(self) -> dict[str, int]:
        return {"mux": (self.words + 1) * self.width, "buf": sum(_buffers(self.words * self.width))}

    def gating_j(self, clock_edges: float, writes: float, read_edges: float, changes_read: float) -> Floats:
        clock, holding = self._line(self.words * self.width, "dff", "clk"), self._through("mux") + self._pin("mux", "b")
        each = clock, self.width * self._pin("mux", "s"), holding
        return np.asarray(np.dot([clock_edges, read_edges, changes_read], each))


def register_file(words: int, width: int, tables: CellTables, gated: bool) -> RegisterFile:
    """In a library, a memory is as our synthesis script builds it, which has gates only if the core is `gated`."""
    return (RegisterFile if gated or not tables.of_library else UngatedRegisterFile)(words, width, tables)


def _buffers(pins: int) -> list[int]:
    """The number of buffers on each level of the tree for a net with so many pins."""
    count = -(-pins // MAX_FANOUT)
    return [count, *_buffers(count)] if count > 1 else []
