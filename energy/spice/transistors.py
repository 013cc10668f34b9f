"""The cells as transistors. All are static CMOS with no pass gates, which keeps them working below threshold."""

import ast
from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

from svmgen.energy.netlist.cells import CELLS

from .process import Process


class Stage(NamedTuple):
    """An inverting gate. Without `up`, its pull-up is the dual of its pull-down.

    A network names the nets on its transistors' gates. `and` is a series from the output toward the rail.
    """

    output: str
    down: str
    up: str = ""
    strength: int = 1


_CARRY, _SUM = "cin and (a or b) or a and b", "cout_n and (a or b or cin) or cin and a and b"
STAGES = {
    "inv": [Stage("y", "a")],
    "buf": [Stage("a_n", "a"), Stage("y", "a_n", strength=2)],
    "and": [Stage("y_n", "a and b"), Stage("y", "y_n")],
    "or": [Stage("y_n", "a or b"), Stage("y", "y_n")],
    "xor": [Stage("neither", "a or b"), Stage("y", "neither or a and b")],
    "mux": [Stage("s_n", "s"), Stage("y_n", "a and s_n or b and s"), Stage("y", "y_n")],
    "ha": [
        Stage("cout_n", "a and b"),
        Stage("sum_n", "cout_n and (a or b)"),
        Stage("cout", "cout_n"),
        Stage("sum", "sum_n"),
    ],
    # The 28-transistor mirror adder, with the carry input next to each output.
    "fa": [Stage("cout_n", _CARRY, _CARRY), Stage("sum_n", _SUM, _SUM), Stage("cout", "cout_n"), Stage("sum", "sum_n")],
    # Master and slave latches with their own clock inverters. The master is open while the clock is low.
    "dff": [
        Stage("low", "clk"),
        Stage("high", "low"),
        Stage("master_n", "low and d", "high and d"),
        Stage("master", "master_n"),
        Stage("master_n", "high and master", "low and master"),
        Stage("slave_n", "high and master", "low and master"),
        Stage("slave", "slave_n"),
        Stage("slave_n", "low and slave", "high and slave"),
        Stage("q", "slave_n"),
    ],
}


def subcircuits(process: Process) -> list[str]:
    """`svmgen_NAME` for each cell, with its inputs, its outputs and its supply as pins."""
    lines = []
    for cell in CELLS:
        lines.append(f".subckt svmgen_{cell.name} {' '.join(cell.inputs + cell.outputs)} vdd")
        lines += [process.transistor(*each) for each in _transistors(cell.name)]
        lines.append(".ends")
    return lines


@cache
def transistor_count(cell: str) -> int:
    return len(list(_transistors(cell)))


def stored_value(instance: str, bit: int, vdd: float) -> str:
    """For `.nodeset` or `.ic`: a flip-flop with this bit in both latches, and not balanced between two."""
    levels = {"master": bit, "master_n": 1 - bit, "slave": bit, "slave_n": 1 - bit}
    return " ".join(f"v({instance}.{node})={level * vdd}" for node, level in levels.items())


def _transistors(cell: str) -> Iterator[tuple[int, bool, tuple[str, ...], int]]:
    """The number, the polarity, the four pins and the strength of each."""
    numbers = count()

    def between(network: ast.expr, dual: bool, top: str, bottom: str) -> Iterator[tuple[str, str, str]]:
        if not isinstance(network, ast.BoolOp):
            yield top, ast.unparse(network), bottom
        elif isinstance(network.op, ast.And) != dual:
            nodes = [top, *(f"n{next(numbers)}" for _ in network.values[1:]), bottom]
            for part, ends in zip(network.values, pairwise(nodes), strict=True):
                yield from between(part, dual, *ends)
        else:
            for part in network.values:
                yield from between(part, dual, top, bottom)

    for output, down, up, strength in STAGES[cell]:
        for network, dual, rail in ((down, False, "0"), (up or down, not up, "vdd")):
            for pins in between(ast.parse(network, mode="eval").body, dual, output, rail):
                yield next(numbers), rail == "0", (*pins, rail), strength
