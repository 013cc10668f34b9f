"""The vectors file: any interface's transfers, as instructions for the one testbench."""

import textwrap
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from svmgen.sim.interfaces.base import Codec, Transfer, one_at_a_time

_VERSION = 2
_SEAL_BITS = 32


class Instruction(IntEnum):
    SET = 1
    WAIT = 2
    CHECK = 3
    TICK = 4
    ABOUT = 5
    LOOP = 6
    NEXT = 7
    RESET_IN = 8
    COUNT = 9


_LEGEND = """\
Between two checksums stand columns of values and then instructions, all in hexadecimal:
  1 port count values   set so many parts of an input, with the lowest first
  2 port                drive the inputs, and run the clock until this output is high, unless it is 0
  3 port part value     compare one part of an output
  4 clocks              run the clock
  5 subject number      name what is compared from here on
  6 turns ... 7         repeat; an operand with its top bit set points to a column, which has a value for each turn
  8 clock               reset at this clock from now, and skip all that follows up to the next 8; 0 is never
  9 samples             count them for the verdict"""


class NumberedPort(NamedTuple):
    number: int
    parts: int
    part_bits: int


class Vectors:
    """It is filled by `play`, and then closed by `finish`.

    Attributes:
        subjects: The number of each text that a failure can name, with whether a number follows that text.
        start: The word at which the instructions begin.
        seal: The first and the last of all `words`, which tells a whole file for this testbench from others.
    """

    def __init__(self, codec: Codec) -> None:
        design, self._offers, self.low_in_reset = codec.design, codec.offers, codec.low_in_reset
        ports = {}
        for number, (name, width) in enumerate((design.inputs | design.outputs).items()):
            ports[name] = NumberedPort(number, width // (bits := codec.part_bits.get(name, width)), bits)
        self.inputs = {name: ports[name] for name in design.inputs if name != "clk"}
        self.outputs = {name: ports[name] for name in design.outputs}
        self.word_bits = 1 + max(_SEAL_BITS, *(port.part_bits for port in ports.values()))
        self.subjects, self.start = {("", False): 0}, 1
        self._idle: dict[str, Any] = dict.fromkeys(self.inputs, 0) | codec.reset(False)
        self._driven: dict[str, Any] = {}  # the inputs that the last transfer named, as words
        self._columns: dict[str, int] = {}  # the word at which each stands
        self._lines: list[str] = []
        self._about, self._handshakes = "", 0

    def add(self, instruction: Instruction, *operands: int) -> None:
        self._lines.append(" ".join(f"{each:x}" for each in (instruction, *operands)))

    def play(self, transfers: Iterable[Transfer]) -> None:
        """With stalls: a gap before some requests, and a wait before most answers."""
        for each in one_at_a_time(transfers):
            is_answer = bool(self._offers.get(each.until))
            self._handshakes += is_answer or not each.blocks
            if is_answer and self._handshakes % 3:
                self.transfer(Transfer(until=each.until, what=each.what, clocks=self._handshakes % 3))
                self.transfer(Transfer(outputs={each.until: 1}, what=each.what, clocks=0))  # it must have waited
            elif not each.blocks and self._handshakes % 4 == 3:
                self.transfer(Transfer())
            self.transfer(each)

    def transfer(self, transfer: Transfer, what: str = "", number: Any = None) -> None:
        """`what` and `number` replace its own subject. The number also chooses a part of an output that has many."""
        if not what:
            what, _, last = transfer.what.rpartition(" ")
            what, number = (what, int(last)) if last.isdigit() else (transfer.what, None)
        subject = self.subjects.setdefault((what, number is not None), len(self.subjects))
        about = f"5 {subject:x} {self._word(0 if number is None else number, _SEAL_BITS)}"
        line, self._about = [about] * (about != self._about), about
        driven = {name: self._values(name, value) for name, value in transfer.inputs.items() if name in self.inputs}
        released = {name: self._values(name, self._idle[name]) for name in self._driven if name not in driven}
        line += [f"1 {words}" for name, words in (released | driven).items() if self._driven.get(name) != words]
        self._driven = driven
        line.append(f"2 {self.outputs[transfer.until].number if transfer.until else 0:x}")
        for name, value in transfer.outputs.items():
            port = self.outputs[name]
            parts = enumerate(value) if isinstance(value, list) else [(number if port.parts > 1 else 0, value)]
            for part, each in parts:
                line.append(f"3 {port.number:x} {self._word(part, _SEAL_BITS)} {self._word(each, port.part_bits)}")
        self._lines.append(" ".join([*line, f"4 {transfer.clocks:x}"]))

    @contextmanager
    def loop(self, turns: int) -> Iterator[None]:
        """Values in its transfers may be arrays, with an entry for each turn."""
        self.transfer(Transfer(clocks=0))  # so that each turn starts from idle inputs
        self.add(Instruction.LOOP, turns)
        yield
        self.transfer(Transfer(clocks=0))
        self.add(Instruction.NEXT)

    def finish(self) -> str:
        body = "\n".join([*self._columns, *self._lines])
        self.words = 3 + body.count(" ") + body.count("\n")
        self.seal = zlib.crc32(body.encode()) | (1 << (_SEAL_BITS - 1))  # never the zero of an unread memory
        ports = ", ".join(f"{port.number:x}={name}" for name, port in (self.inputs | self.outputs).items())
        header = [f"svmgen-vectors version={_VERSION}", *_LEGEND.splitlines(), *textwrap.wrap(f"Ports: {ports}", 110)]
        return "\n".join([*(f"// {line}" for line in header), f"{self.seal:x}", body, f"{self.seal:x}\n"])

    def _values(self, name: str, value: Any) -> str:
        port = self.inputs[name]
        parts = value if isinstance(value, list) else [value] * port.parts
        return " ".join([f"{port.number:x} {len(parts):x}", *[self._word(each, port.part_bits) for each in parts]])

    def _word(self, value: Any, bits: int) -> str:
        if not isinstance(value, np.ndarray):
            return f"{value % (1 << bits):x}"
        column = " ".join([f"{each:x}" for each in (value % (1 << bits)).tolist()])
        if column not in self._columns:
            self._columns[column], self.start = self.start, self.start + len(value)
        return f"{self._columns[column] | (1 << (self.word_bits - 1)):x}"
