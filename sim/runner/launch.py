"""Runs a job in the simulator's process, and brings back its outcome."""

import pickle
from pathlib import Path

from svmgen.spec import DesignFolder, InputError, ToolError
from svmgen.util.outputs import save_results
from svmgen.util.tools import scratch_folder

from .job import JOB_FILE, OUTCOME_FILE, Job, Outcome
from .simulators import WAVES_FILE, Simulator, Sources
from .watchdog import never_settled

SIMULATION_LOG = "simulation.log"


def simulate(folder: DesignFolder, tool: Simulator, program: Path, sources: Sources, job: Job, output: Path) -> Outcome:
    """The log and any waves go to `output`."""
    with scratch_folder() as scratch:
        (scratch / JOB_FILE).write_bytes(pickle.dumps(job))
        status, printed = tool.run(program, sources, scratch, job.seed)
        waves = {WAVES_FILE: scratch / WAVES_FILE} if (scratch / WAVES_FILE).exists() else {}
        save_results(output, {SIMULATION_LOG: printed, **waves})
        if never_settled(status, printed):
            raise InputError(f"{folder.verilog} has a logic loop: its signals never settle, so it cannot be simulated.")
        if not (scratch / OUTCOME_FILE).exists():
            raise ToolError(f"The simulation stopped before the bench had finished: see {output / SIMULATION_LOG}.")
        outcome: Outcome = pickle.loads((scratch / OUTCOME_FILE).read_bytes())
    for port, width in outcome.wrong_ports.items():
        wanted = (job.design.inputs | job.design.outputs)[port]
        raise InputError(f"The port {port} in {folder.verilog} has {width} bits, but design.json calls for {wanted}.")
    return outcome
