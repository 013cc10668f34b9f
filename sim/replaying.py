"""`simulate_recording`: a recording, played through the Verilog row by row."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden.recording import Recording
from svmgen.spec import DesignFolder
from svmgen.spec.folder import check_same_verilog
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, lock, save_results

from .outdated import refuse_if_outdated
from .results import JUNIT_FILE, Verification, junit_xml
from .runner.build import BUILD_LOG, build, gather_sources
from .runner.job import REPLAY_SCENARIO, Job
from .runner.launch import SIMULATION_LOG, simulate
from .runner.simulators import choose_simulator
from .stimulus import ReplayWorkload

log = logging.getLogger(__name__)

REPLAY_FILES = (JUNIT_FILE, SIMULATION_LOG, BUILD_LOG)
_SEED = 0  # of the power-on values, and of the noise on inputs that do not count


def simulate_recording(
    directory: PathLike,
    recording: Recording,
    weights: ArrayLike,
    output: PathLike,
    *,
    simulator: str | None = None,
    data: str = "",
    scaling: str = "",
    replay: str = "",
) -> tuple[Verification, NDArray[np.int64] | None]:
    """Compare a folder's Verilog with the golden model on a recording, and on nothing else.

    Args:
        directory: A folder that `generate` wrote. Nothing is written to it, and a build that `verify` left is reused.
        recording: The rows. Each part starts from a reset, and the core is not told the label of an unlabelled row.
        weights: The integers to load after each reset, class by class with each bias last.
        output: The folder for REPLAY_FILES, and for any new build.
        simulator: As for `verify`.
        data, scaling, replay: The texts of these names in the `Verification`.

    Returns:
        The check, which asks for no coverage point, and the core's prediction for each row, from before that row's
        update and coded as `recording.y`. After a mismatch there are no predictions.
    """
    folder, output = DesignFolder.open(directory), Path(output)
    sources, _ = gather_sources(folder, waves=False)
    tool = choose_simulator(simulator)
    workload = ReplayWorkload(recording, np.asarray(weights))
    job = Job(folder.design, [], workload, _SEED, 0, stop_at_failure=True)
    with lock(folder.path), claim(output, REPLAY_FILES):
        save_results(output, {}, remove=[JUNIT_FILE])  # a run that breaks must not leave an old pass behind
        program, compiled = build(folder, tool, sources, output)
        log.info("Replaying %s rows through %s", f"{len(recording.y):,}", folder.verilog)
        outcome = simulate(folder, tool, program, sources, job, output)
    result = Verification(
        folder=folder,
        simulator=f"{tool.name} {tool.version}",
        seed=_SEED,
        data=data,
        scaling=scaling,
        samples=int(recording.labelled.sum()),
        cycles=outcome.cycles,
        checks=tuple(outcome.checks),
        coverage={},
        unreachable=(),
        learned_error=None,
        loaded_error=None,
        compiled=compiled,
        junit=output / JUNIT_FILE,
        waves=None,
        replay=replay,
    )
    check_same_verilog(folder, DesignFolder.open(folder))
    save_results(output, {JUNIT_FILE: junit_xml(result)})
    if not result.passed:
        refuse_if_outdated(folder, "it does not pass today's checks")
        return result, None
    y_hat = np.array(outcome.predictions[REPLAY_SCENARIO], np.int64)
    return result, y_hat if folder.design.classes > 2 else 2 * y_hat - 1
