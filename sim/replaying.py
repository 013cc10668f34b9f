"""`simulate_recording`: a recording, played through the Verilog row by row."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.golden.schedule import Recording
from svmgen.spec import DesignFolder
from svmgen.util.files import PathLike

from .regression import SimulationRun
from .results import JUNIT_FILE, Verification
from .runner.build import BUILD_LOG
from .runner.job import SIMULATION_LOG, Job
from .workloads import REPLAY_SCENARIO, ReplayWorkload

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
        update and as a class number. After a mismatch there are no predictions.
    """
    simulation = SimulationRun(folder := DesignFolder.open(directory), simulator)
    job = Job(folder.design, ReplayWorkload(recording, np.asarray(weights)), _SEED, stop_at_failure=True)
    facts = {"data": data, "scaling": scaling, "samples": int(recording.labelled.sum()), "replay": replay}
    result, outcome = simulation.run(job, Path(output), REPLAY_FILES, (), **facts)
    passed = simulation.conclude(result).passed
    return result, np.array(outcome.predictions[REPLAY_SCENARIO], np.int64) if passed else None
