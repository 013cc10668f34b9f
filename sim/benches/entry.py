"""The cocotb test: it reads the job, runs each scenario on the bench for this kind of core, and writes the outcome."""

import pickle
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer

from ..job import JOB_FILE, OUTCOME_FILE, Job, Outcome
from ..results import Mismatch
from ..watchdog import end_if_time_stands_still
from .base import Bench
from .folded import FoldedBench
from .parallel import ParallelBench
from .units import check_units


def _bench(dut: Any, job: Job) -> Bench:
    if job.design.bus:
        from .axi import AxiBench

        return AxiBench(dut, job)
    return FoldedBench(dut, job) if job.design.lanes else ParallelBench(dut, job)


async def _run(dut: Any, job: Job) -> Outcome:
    design, workload = job.design, job.workload
    widths = design.inputs | design.outputs
    await Timer(1, "step")
    actual = {port: int(dut[f"{port}_bits"].value) for port in widths}
    if actual != widths:
        return Outcome(wrong_ports={port: width for port, width in actual.items() if width != widths[port]})

    bench = _bench(dut, job)
    scenarios: list[tuple[str, str, Callable[[], Awaitable[list[Mismatch]]]]] = [
        ("corners", "directed corners", bench.corners),
        ("random", "random samples, gaps, loads and resets", bench.random),
        ("learned", "training on the data, then prediction", partial(bench.play, workload.learning(design))),
    ]
    if not design.learns:
        scenarios[1:] = [
            ("random", "random samples, gaps and resets", bench.random),
            ("predicted", "prediction of the training rows", partial(bench.play, workload.predicting())),
        ]
    if workload.weights is not None:
        loading = workload.loading(design, workload.weights)
        what = "loading the saved weights, then prediction" if design.learns else "prediction of the test rows"
        scenarios.append(("loaded", what, partial(bench.play, loading)))
    for name, description, scenario in scenarios:
        mismatches = await scenario()
        bench.record(name, description, mismatches)
        # The bus models cannot go on after an X or a broken handshake.
        if mismatches and (job.stop_at_failure or design.bus):
            return bench.outcome
    bench.outcome.checks += await check_units(dut, job, bench.now)
    return bench.outcome


@cocotb.test()
async def regression(dut: Any) -> None:
    job = pickle.loads(Path(JOB_FILE).read_bytes())
    with end_if_time_stands_still(job.design, get_sim_time):
        outcome = await _run(dut, job)
    Path(OUTCOME_FILE).write_bytes(pickle.dumps(outcome))
    # `verify` reads the outcome. This is for the reader of cocotb's own log.
    if outcome.wrong_ports or any(check.mismatches for check in outcome.checks):
        raise AssertionError("The Verilog differs from the golden model.")
