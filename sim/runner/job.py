"""A job for the bench, which runs inside the simulator's process: how it gets there, and how its outcome comes back."""

import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from svmgen.spec import Design, DesignFolder, InputError, ToolError
from svmgen.util.outputs import save_results
from svmgen.util.tools import scratch_folder

from ..results import Check
from ..workloads import Workload
from .simulators import WAVES_FILE, Simulator, Sources
from .units import Unit

# Both are pickles in a private scratch folder, which is the simulator's working directory.
JOB_FILE = "job.pickle"
OUTCOME_FILE = "outcome.pickle"
SIMULATION_LOG = "simulation.log"
# The watchdog counts the simulator's own processor time, so a busy machine cannot set it off.
_LEAST_SECONDS = 10
_LOOK_SECONDS = 0.5
_SECONDS_PER_CELL = 2e-4  # for one sample, and many times what Icarus needs


@dataclass(frozen=True)
class Job:
    design: Design
    workload: Workload
    seed: int
    stop_at_failure: bool
    units: list[Unit] = field(default_factory=list)
    clock_gates: tuple[str, ...] = ()


@dataclass
class Outcome:
    wrong_ports: dict[str, int] = field(default_factory=dict)
    cycles: int = 0
    checks: list[Check] = field(default_factory=list)
    hits: dict[str, int] = field(default_factory=dict)
    predictions: dict[str, list[int]] = field(default_factory=dict)  # y_hat as on the port, by scenario that passed


def simulate(folder: DesignFolder, tool: Simulator, program: Path, sources: Sources, job: Job, output: Path) -> Outcome:
    """The log and any waves go to `output`."""
    with scratch_folder() as scratch:
        (scratch / JOB_FILE).write_bytes(pickle.dumps(job))
        status, printed = tool.run(program, sources, scratch, job.seed)
        waves = {WAVES_FILE: scratch / WAVES_FILE} if (scratch / WAVES_FILE).exists() else {}
        save_results(output, {SIMULATION_LOG: printed, **waves})
        if status == -signal.SIGPROF or "did not converge" in printed:  # the watchdog, or Verilator by itself
            raise InputError(f"{folder.verilog} has a logic loop: its signals never settle, so it cannot be simulated.")
        if not (scratch / OUTCOME_FILE).exists():
            raise ToolError(f"The simulation stopped before the bench had finished: see {output / SIMULATION_LOG}.")
        outcome: Outcome = pickle.loads((scratch / OUTCOME_FILE).read_bytes())
    for port, width in outcome.wrong_ports.items():
        wanted = (job.design.inputs | job.design.outputs)[port]
        raise InputError(f"The port {port} in {folder.verilog} has {width} bits, but design.json calls for {wanted}.")
    return outcome


@contextmanager
def end_if_time_stands_still(design: Design, simulated_time: Callable[[], float]) -> Iterator[None]:
    """The watchdog against a logic loop. Python may never run again in one, so the end is a signal with no handler."""
    cells = design.weight_count * (design.learner_bx * design.bf + 4 * design.bw + 100)
    cells += design.bx * sum(part.bits for part in design.front_ends)
    last_time = None

    def postpone_the_end(*_signal: object) -> None:
        nonlocal last_time
        if (now := simulated_time()) != last_time:
            last_time = now
            signal.setitimer(signal.ITIMER_PROF, _LEAST_SECONDS + cells * _SECONDS_PER_CELL)

    postpone_the_end()
    signal.signal(signal.SIGVTALRM, postpone_the_end)
    signal.setitimer(signal.ITIMER_VIRTUAL, _LOOK_SECONDS, _LOOK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
