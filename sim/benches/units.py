"""The benches of single adders and multipliers."""

from typing import Any

import cocotb
from cocotb.triggers import Timer

from ..job import Job
from ..results import CLOCK_NS, Check, Mismatch
from ..units import Unit, expected_result, is_exhaustive, operand_pairs
from .base import bits, number


async def check_units(dut: Any, job: Job, now: int) -> list[Check]:
    """Run them side by side, one case a cycle."""
    cases = {unit: operand_pairs(unit, job.seed, job.random_cycles // 4) for unit in job.units}
    benches = [cocotb.start_soon(_check_unit(dut, unit, pairs, now)) for unit, pairs in cases.items()]
    return [await bench for bench in benches]


async def _check_unit(dut: Any, unit: Unit, pairs: list[tuple[int, int]], now: int) -> Check:
    a_port, b_port, result = (dut[f"{unit.suffix}_{port}"] for port in ("a", "b", "result"))
    period = Timer(CLOCK_NS, "ns")
    description = "every pair of operands" if is_exhaustive(unit) else "corner and random operands"
    for case, (a, b) in enumerate(pairs):
        a_port.value, b_port.value = a % (1 << unit.a.width), b % (1 << unit.b.width)
        await period
        expected, actual = bits([expected_result(unit, a, b)], unit.result.width), str(result.value)
        if actual != expected:
            values = (number(text, unit.result.signed) for text in (expected, actual))
            mismatch = Mismatch(now + case, f"{unit.suffix}_result for a = {a} and b = {b}", *values)
            return Check(unit.suffix, description, case + 1, (mismatch,))
    return Check(unit.suffix, description, len(pairs), ())
