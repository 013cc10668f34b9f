"""Estimated delays, in those of one adder cell, which is about one look-up table of an FPGA with its wiring.

Only their ratios count. Operators are rated as an FPGA builds them, on carry chains and in DSP blocks.
"""

from ..arith.cells import FULL_ADDER, HALF_ADDER
from ..build.block import Block
from ..build.logic import count_bits

CELLS: dict[Block, float] = {FULL_ADDER: 1.0, HALF_ADDER: 0.75}
MEMORY_READ = 1.5
MULTIPLEXER = 0.625
_GATE, _INVERTER = 0.5, 0.125
_FAN_OUT = 0.125  # for each doubling of the bits that one select drives


def of_gate(symbol: str, width: int) -> float:
    """The delay of one of Amaranth's bitwise operators, or of `mux`, on operands of this width."""
    if symbol == "mux":
        return MULTIPLEXER + _FAN_OUT * count_bits(width)
    if symbol in ("b", "r|", "r&", "r^"):
        return _GATE * count_bits(width)
    return _INVERTER if symbol == "~" else _GATE


def of_operator(symbol: str, a_bits: int, b_bits: int) -> float:
    if symbol == "*":
        return 2 + (a_bits + b_bits) / 8
    if symbol == ">>>":
        return b_bits * of_gate("mux", a_bits)
    return of_sum(max(a_bits, b_bits), operators=True)


def of_sum(width: int, operators: bool) -> float:
    """The delay of an addition or a comparison."""
    return 1.5 + width / 16 if operators else width * CELLS[FULL_ADDER]
