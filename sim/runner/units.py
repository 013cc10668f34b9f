"""Operands and expected results for the adders' and multipliers' own benches."""

import itertools
import random
import re

from svmgen.hdl.arith.adders import Adder
from svmgen.hdl.arith.products import Multiplier
from svmgen.hdl.arith.words import Format
from svmgen.hdl.build.block import CLOCK_GATE
from svmgen.hdl.top import checked_census
from svmgen.spec import Design

Unit = Adder | Multiplier

EXHAUSTIVE_BITS = 12


def _code(verilog: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", verilog, flags=re.S)


def modules_in(verilog: str) -> set[str]:
    return set(re.findall(r"\bmodule\s+(\w+)", _code(verilog)))


def clock_gates_in(design: Design, verilog: str) -> list[str]:
    """The hierarchical name of each clock gate in the file as it is, below its top module."""
    if not design.clock_gate:
        return []
    bodies = dict(re.findall(r"\bmodule\s+(\w+)(.*?)\bendmodule\b", _code(verilog), re.S))
    found = {CLOCK_GATE.module_name(design.name): [""]}

    def below(module: str) -> list[str]:
        if module not in found:
            found[module] = []  # for one that holds itself
            instances = re.findall(r"(?<=;)\s*(\w+)\s+(\w+)\s*\(", bodies.get(module, ""))
            found[module] = [f".{name}{path}" for inner, name in instances for path in below(inner)]
        return found[module]

    return [path.removeprefix(".") for path in below(design.name)]


def units_in(design: Design, modules: set[str]) -> list[Unit]:
    """The design's different adders and multipliers, less any that a user has edited away."""
    blocks = checked_census(design)
    return [unit for unit in blocks if isinstance(unit, Unit) and unit.module_name(design.name) in modules]


def is_exhaustive(unit: Unit) -> bool:
    return unit.a.width + unit.b.width <= EXHAUSTIVE_BITS


def operand_pairs(unit: Unit, seed: int, random_pairs: int) -> list[tuple[int, int]]:
    """Every pair when there are few, else corners against each other and against each single bit, then random ones."""
    a, b = _values(unit.a), _values(unit.b)
    if is_exhaustive(unit):
        return list(itertools.product(a, b))
    rng = random.Random(seed)
    return [
        *itertools.product(_corners(a), _corners(b)),
        *itertools.product(_single_bits(unit.a), (b[0], b[-1], -1 if -1 in b else 1)),
        *itertools.product((a[0], a[-1], -1 if -1 in a else 1), _single_bits(unit.b)),
        *((rng.randint(a[0], a[-1]), rng.randint(b[0], b[-1])) for _ in range(random_pairs)),
    ]


def expected_result(unit: Unit, a: int, b: int) -> int:
    """The bits of the result, by Python's own arithmetic."""
    a, b = a << unit.a.shift, b << unit.b.shift
    return (a * b if isinstance(unit, Multiplier) else a + b) % (1 << unit.result.width)


def _values(operand: Format) -> range:
    lowest = -(1 << (operand.width - 1)) if operand.signed else 0
    return range(lowest, lowest + (1 << operand.width))


def _corners(values: range) -> list[int]:
    alternating = values[-1] // 3
    candidates = {values[0], values[0] + 1, -1, 0, 1, alternating, ~alternating, values[-1] - 1, values[-1]}
    return sorted(value for value in candidates if value in values)


def _single_bits(operand: Format) -> list[int]:
    return [1 << bit for bit in range(operand.width - operand.signed)]
