"""The cocotb test: it reads the job, runs the core's scenarios and the units' benches, and writes the outcome."""

import itertools
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer

from svmgen.util.garbage import collect_garbage_seldom

from ..interfaces import host_of
from ..interfaces.base import Host
from ..results import CLOCK_NS, Check, Mismatch
from ..transactions import bits, number
from .bench import Bench
from .job import JOB_FILE, OUTCOME_FILE, Job, Outcome, end_if_time_stands_still
from .units import Unit, expected_result, is_exhaustive, operand_pairs

_SCAN_CLOCKS = 3


@cocotb.test()
async def regression(dut: Any) -> None:
    collect_garbage_seldom()
    job = pickle.loads(Path(JOB_FILE).read_bytes())
    with end_if_time_stands_still(job.design, get_sim_time):
        outcome = await _run(dut, job)
    Path(OUTCOME_FILE).write_bytes(pickle.dumps(outcome))
    # `verify` reads the outcome. This is for the reader of cocotb's own log.
    if outcome.wrong_ports or any(check.mismatches for check in outcome.checks):
        raise AssertionError("The Verilog differs from the golden model.")


async def _run(dut: Any, job: Job) -> Outcome:
    design, widths = job.design, job.design.inputs | job.design.outputs
    await Timer(1, "step")
    actual = {port: int(dut[f"{port}_bits"].value) for port in widths}
    if actual != widths:
        return Outcome(wrong_ports={port: width for port, width in actual.items() if width != widths[port]})

    host = host_of(design, job.seed)
    bench, outcome = Bench(dut, host, job.seed), Outcome(hits=host.hits)
    for name, description, transfers in job.workload.scenarios(host):
        mismatches = await bench.play(transfers)
        outcome.checks.append(Check(name, description, host.now - outcome.cycles, mismatches))
        outcome.cycles, predictions, host.predictions = host.now, host.predictions, []
        if not mismatches:
            outcome.predictions[name] = predictions
        elif job.stop_at_failure or design.interface.is_bus:  # one fault on a bus makes every later check fail
            return outcome
    if job.clock_gates:
        outcome.checks += [await _check_scan(dut, host, job.clock_gates), await _check_gate(dut, host)]
    side_by_side = [cocotb.start_soon(_check_unit(dut, unit, job, host.now)) for unit in job.units]
    outcome.checks += [await each for each in side_by_side]
    return outcome


async def _check_scan(dut: Any, host: Host, gates: Sequence[str]) -> Check:
    """With `scan_enable` high, each gated clock must follow `clk`. That spoils the registers, so it comes last."""
    name, description, quarter = "scan_enable", "every gated clock follows clk", Timer(CLOCK_NS * 250, "ps")
    dut.clk.value = 0
    await quarter
    dut.scan_enable.value = 1
    for clock, level in itertools.product(range(_SCAN_CLOCKS), (1, 0)):
        if clock and level and "load" in host.design.inputs:  # a weight's own gate shuts only while another is loaded
            dut.load.value, dut.load_index.value = 1, host.design.learner_dim * (clock % 2)
        await quarter
        dut.clk.value = level
        await quarter
        for gate, actual in zip(gates, str(dut.gated_clocks.value), strict=False):
            if actual != str(level):
                return Check(name, description, clock + 1, (Mismatch(host.now + clock, gate, level, actual),))
    host.hits["scan_opens_gates"] += 1
    return Check(name, description, _SCAN_CLOCKS, ())


async def _check_gate(dut: Any, host: Host) -> Check:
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
                return Check(name, description, case + 1, (Mismatch(host.now + case, signal, expected, actual),))
        host.hits["enable_moves_in_pulse"] += before != during
    return Check(name, description, len(pairs) ** 2, ())


async def _check_unit(dut: Any, unit: Unit, job: Job, now: int) -> Check:
    """The bench of a single adder or multiplier, at one case a cycle."""
    a_port, b_port, result = (dut[f"{unit.suffix}_{port}"] for port in ("a", "b", "result"))
    pairs, period = operand_pairs(unit, job.seed, job.workload.random_cycles // 4), Timer(CLOCK_NS, "ns")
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
