"""The cocotb test: it reads the job, runs the core's scenarios and the units' benches, and writes the outcome."""

import pickle
import pkgutil
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer

from svmgen.util.garbage import collect_garbage_seldom

from ..bench import CoreBench
from ..codecs.base import bits, number
from ..kinds import kind_of
from ..results import CLOCK_NS, Check, Mismatch
from ..stimulus import ReplayWorkload
from .clock_gates import check_cell, check_scan
from .job import JOB_FILE, OUTCOME_FILE, REPLAY_SCENARIO, Job, Outcome
from .units import Unit, expected_result, is_exhaustive, operand_pairs
from .watchdog import end_if_time_stands_still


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
    design, kind = job.design, kind_of(job.design)
    widths = design.inputs | design.outputs
    await Timer(1, "step")
    actual = {port: int(dut[f"{port}_bits"].value) for port in widths}
    if actual != widths:
        return Outcome(wrong_ports={port: width for port, width in actual.items() if width != widths[port]})

    bench: CoreBench = pkgutil.resolve_name(f"svmgen.sim.{kind.bench}")(dut, design, job.seed)
    if isinstance(job.workload, ReplayWorkload):
        return await _replay(bench, job.workload)
    scenarios: dict[str, Callable[[], Awaitable[list[Mismatch]]]] = {
        "corners": partial(bench.corners, kind.corners(design)),
        "random": partial(bench.random, job.random_cycles),
        **{name: partial(bench.play, script) for name, script in job.workload.scripts(design).items()},
    }
    outcome = Outcome(hits=bench.reference.hits)
    for name in filter(scenarios.get, kind.scenarios):
        mismatches = await scenarios[name]()
        outcome.checks.append(Check(name, kind.scenarios[name], bench.now - outcome.cycles, tuple(mismatches)))
        outcome.cycles, predictions, bench.predictions = bench.now, bench.predictions, []
        if not mismatches:
            outcome.predictions[name] = predictions
        elif job.stop_at_failure or not bench.survives_mismatch:
            return outcome
    if job.clock_gates:
        outcome.checks += [await check_scan(dut, bench, job.clock_gates), await check_cell(dut, bench)]
    side_by_side = [cocotb.start_soon(_check_unit(dut, unit, job, bench.now)) for unit in job.units]
    outcome.checks += [await each for each in side_by_side]
    return outcome


async def _replay(bench: CoreBench, workload: ReplayWorkload) -> Outcome:
    mismatches: list[Mismatch] = []
    for script in workload.scripts(bench.design):
        if mismatches := await bench.play(script):
            break
    check = Check(REPLAY_SCENARIO, "predicting each row, then learning from any label", bench.now, tuple(mismatches))
    predictions = {} if mismatches else {REPLAY_SCENARIO: bench.predictions}
    return Outcome(cycles=bench.now, checks=[check], predictions=predictions)


async def _check_unit(dut: Any, unit: Unit, job: Job, now: int) -> Check:
    """The bench of a single adder or multiplier, at one case a cycle."""
    a_port, b_port, result = (dut[f"{unit.suffix}_{port}"] for port in ("a", "b", "result"))
    pairs, period = operand_pairs(unit, job.seed, job.random_cycles // 4), Timer(CLOCK_NS, "ns")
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
