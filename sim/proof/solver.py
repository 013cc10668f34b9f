"""Runs Yosys's SAT solver on every core of the machine."""

import re
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from svmgen.util.tools import process_group, processors

from .methods import Plan
from .results import BlockProof

_PROVED = "SAT proof finished - no model found: SUCCESS!"
_REFUTED = "SAT proof finished - model found: FAIL!"
_POLL_SECONDS = 0.005


@dataclass
class _Run:
    """One Yosys, on some of a block's cases. `status` stays None if it is stopped or never started."""

    module: str
    script: Path
    cases: int
    started: float = 0.0
    seconds: float = 0.0
    status: int | None = None
    output: str = ""

    @property
    def log(self) -> Path:
        return self.script.with_suffix(".log")

    @property
    def proved(self) -> bool:
        return self.status == 0 and self.output.count(_PROVED) == self.cases


def solve(yosys: str, plans: Mapping[str, Plan], scratch: Path, timeout: float) -> dict[str, BlockProof]:
    workers = processors()
    runs: dict[str, list[_Run]] = {name: [] for name in plans}
    for index, (name, plan) in enumerate(plans.items()):
        (scratch / f"miter{index}.json").write_text(plan.miter.to_json())
        for share in range(min(workers, len(plan.cases))):
            cases = plan.cases[share::workers]
            lines = [f"read_json miter{index}.json", "opt_merge"]
            lines += [f"sat -verify -prove wrong 0 -show-ports {case}" for case in cases]
            (script := scratch / f"miter{index}_{share}.ys").write_text("\n".join(lines) + "\n")
            runs[name].append(_Run(name, script, len(cases)))
    # The blocks that are split go last, when all their shares can start together.
    with process_group() as group:
        _run_all(yosys, [run for each in sorted(runs.values(), key=len) for run in each], workers, timeout, group)
    return {name: _outcome(name, plan, runs[name], timeout) for name, plan in plans.items()}


def _run_all(yosys: str, runs: Sequence[_Run], workers: int, timeout: float, group: int) -> None:
    """Run the solvers without threads, so that an interrupt reaches the code that stops the solvers."""
    waiting, refuted = deque(runs), set()
    active: dict[subprocess.Popen[bytes], _Run] = {}
    try:
        while waiting or active:
            while waiting and len(active) < workers:
                run = waiting.popleft()
                run.started = time.monotonic()
                command, nowhere = [yosys, "-q", "-l", run.log.name, "-s", run.script.name], subprocess.DEVNULL
                process = subprocess.Popen(
                    command, cwd=run.log.parent, stdin=nowhere, stdout=nowhere, stderr=nowhere, process_group=group
                )
                active[process] = run
            time.sleep(_POLL_SECONDS)
            for process, run in list(active.items()):
                run.seconds, run.status = time.monotonic() - run.started, process.poll()
                if run.status is not None:
                    run.output = run.log.read_text(errors="replace") if run.log.exists() else ""
                    if _REFUTED in run.output:
                        refuted.add(run.module)
                if run.status is not None or run.seconds > timeout or run.module in refuted:
                    _stop(process)
                    del active[process]
    finally:
        for process in active:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def _outcome(name: str, plan: Plan, runs: Sequence[_Run], timeout: float) -> BlockProof:
    seconds = max(run.seconds for run in runs)
    if all(run.proved for run in runs):
        return BlockProof(name, plan.method, "proved", seconds=seconds)
    for run in runs:
        if _REFUTED in run.output:
            table = run.output.partition(_REFUTED)[2]
            example = plan.miter.counter_example(dict(re.findall(r"^ +\\(\w+) +\S+ +\S+ +([01]+)$", table, re.M)))
            reason = f"It gives another value for {', '.join(example.actual)}."
            return BlockProof(name, plan.method, "differs", reason, example, seconds)
    reason = f"The solver did not finish in {timeout:g} s."
    for run in runs:
        if run.status is not None and not run.proved:
            errors = [line for line in run.output.splitlines() if "ERROR" in line]
            reason = f"Yosys failed: {errors[0] if errors else f'exit status {run.status}'}"
    return BlockProof(name, plan.method, "not proved", reason, seconds=seconds)
