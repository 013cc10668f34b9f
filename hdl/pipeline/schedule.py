"""Gives each operation a stage, so that the slowest stage is as fast as it can be, and then the registers are few.

Delays are estimates, in those of one adder cell, which is about one look-up table of an FPGA with its wiring.
Only their ratios count. Operators are rated as an FPGA builds them, on carry chains and in DSP blocks.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..arith.cells import FULL_ADDER, HALF_ADDER
from ..build.block import Block
from ..build.logic import count_bits

CELL_DELAYS: dict[Block, float] = {FULL_ADDER: 1.0, HALF_ADDER: 0.75}
MEMORY_READ = 1.5
MULTIPLEXER = 0.625
_GATE, _INVERTER = 0.5, 0.125
_FAN_OUT = 0.125  # for each doubling of the bits that one select drives


def gate_delay(symbol: str, width: int) -> float:
    """The delay of one of Amaranth's bitwise operators, or of `mux`, on operands of this width."""
    if symbol == "mux":
        return MULTIPLEXER + _FAN_OUT * count_bits(width)
    if symbol in ("b", "r|", "r&", "r^"):
        return _GATE * count_bits(width)
    return _INVERTER if symbol == "~" else _GATE


def operator_delay(symbol: str, a_bits: int, b_bits: int) -> float:
    if symbol == "*":
        return 2 + (a_bits + b_bits) / 8
    if symbol == ">>>":
        return b_bits * gate_delay("mux", a_bits)
    return sum_delay(max(a_bits, b_bits), operators=True)


def sum_delay(width: int, operators: bool) -> float:
    """The delay of an addition or a comparison."""
    return 1.5 + width / 16 if operators else width * CELL_DELAYS[FULL_ADDER]


_GRAIN = 1 / 16  # every delay is a multiple of this

Time = tuple[int, float]  # a stage, and the delay since its registers


class TimedOperation(NamedTuple):
    """It reads at least one net. All its outputs settle so long after the last of its inputs."""

    inputs: Collection[int]
    outputs: Sequence[int]
    delay: float


class Logic(NamedTuple):
    """Operations, each after all that feed it. Other logic takes `head` before them, and `tail` after them."""

    inputs: Collection[int]
    operations: Sequence[TimedOperation]
    outputs: Collection[int]
    head: float = 0.0
    tail: float = 0.0


def schedule(logic: Logic, registers: int) -> list[int]:
    """The stage of each operation, from 0 to `registers`. The inputs come in the first, and the outputs in the last."""
    too_short, enough = -1, round((logic.head + sum(each.delay for each in logic.operations) + logic.tail) / _GRAIN)
    while enough - too_short > 1:
        middle = (too_short + enough) // 2
        if _earliest(logic, middle * _GRAIN)[1] <= registers:
            enough = middle
        else:
            too_short = middle
    return _postponed(logic, _earliest(logic, enough * _GRAIN)[0], enough * _GRAIN, registers)


def _after(start: Time, delay: float, period: float) -> Time:
    """What does not fit starts the next stage. What fits in no stage has one to itself."""
    stage, time = start
    return (stage + 1, delay) if time and delay and time + delay > period else (stage, time + delay)


def _earliest(logic: Logic, period: float) -> tuple[list[int], int]:
    """The first stage in which each operation can be done at this period, and the last stage that is needed."""
    arrivals, stages = dict.fromkeys(logic.inputs, (0, logic.head)), []
    for inputs, outputs, delay in logic.operations:
        done = _after(max(map(arrivals.__getitem__, inputs)), delay, period)
        stages.append(done[0])
        for net in outputs:
            arrivals[net] = done
    ends = (_after(arrivals[net], logic.tail, period)[0] for net in logic.outputs)
    return stages, max([0, *stages, *ends])


def _postponed(logic: Logic, earliest: Sequence[int], period: float, last: int) -> list[int]:
    """Move an operation toward its readers if its inputs are cheaper to carry there than its outputs.

    The readers of a net share its registers, so each is charged its share of them.
    """
    readers = Counter(net for each in logic.operations for net in each.inputs)
    due = dict.fromkeys(logic.outputs, (last, period - logic.tail))
    carried_to = dict.fromkeys(logic.outputs, last)
    stages = list(earliest)
    for number in reversed(range(len(stages))):
        inputs, outputs, delay = logic.operations[number]
        deadlines = [due[net] for net in outputs if net in due]
        first, time = min(deadlines, default=(stages[number], period))
        latest = first if delay <= time else first - 1
        cost = sum(1 / readers[net] for net in inputs if carried_to.get(net, 0) < latest)
        if latest > stages[number] and cost <= len(deadlines):
            stages[number] = latest
        start = stages[number], (time if stages[number] == first else period) - delay
        for net in inputs:
            due[net] = min(due.get(net, start), start)
            carried_to[net] = max(carried_to.get(net, 0), stages[number])
    return stages
