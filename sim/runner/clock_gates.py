"""The benches of the clock gate's cell, and of `scan_enable` in the whole core."""

import itertools
from collections.abc import Sequence
from typing import Any

from cocotb.triggers import Timer

from ..bench import CoreBench
from ..results import CLOCK_NS, Check, Mismatch

_SCAN_CLOCKS = 3


async def check_scan(dut: Any, bench: CoreBench, gates: Sequence[str]) -> Check:
    """With `scan_enable` high, each gated clock must follow `clk`. That spoils the registers, so it comes last."""
    name, description = "scan_enable", "every gated clock follows clk"
    await bench.move_clock(0)
    dut.scan_enable.value = 1
    for clock, level in itertools.product(range(_SCAN_CLOCKS), (1, 0)):
        if clock and level and "load" in bench.design.inputs:  # a weight's own gate shuts only while another is loaded
            dut.load.value, dut.load_index.value = 1, bench.design.learner_dim * (clock % 2)
        await Timer(1, "ns")
        await bench.move_clock(level)
        for gate, actual in zip(gates, str(dut.gated_clocks.value), strict=False):
            if actual != str(level):
                return Check(name, description, clock + 1, (Mismatch(bench.now + clock, gate, level, actual),))
    bench.reference.hits["scan_opens_gates"] += 1
    return Check(name, description, _SCAN_CLOCKS, ())


async def check_cell(dut: Any, bench: CoreBench) -> Check:
    """Each pair of inputs before a rising edge, against each pair while the clock is high."""
    name, description = "clock_gate", "every change of its inputs in both phases of the clock"
    pairs, step = list(itertools.product((0, 1), repeat=2)), Timer(CLOCK_NS * 250, "ps")
    for case, (before, during) in enumerate(itertools.product(pairs, repeat=2)):
        for level, inputs in ((0, None), (0, before), (1, before), (1, during)):
            dut.gate_clk.value = level
            if inputs:
                dut.gate_enable.value, dut.gate_scan_enable.value = inputs
            await step
            if (actual := str(dut.gate_gated_clk.value)) != str(expected := level & any(before)):
                signal = f"gated_clk for enable and scan_enable {before} before the edge and {during} after it"
                return Check(name, description, case + 1, (Mismatch(bench.now + case, signal, expected, actual),))
        bench.reference.hits["enable_moves_in_pulse"] += before != during
    return Check(name, description, len(pairs) ** 2, ())
