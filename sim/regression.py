"""`verify` and `simulate_recording`: build the bench, run it, and gather what it found."""

import logging
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.data import Dataset, Recordings, Scaling
from svmgen.model.data.scaling import Method
from svmgen.model.golden import quantise_features, sample_order
from svmgen.model.golden.schedule import MAX_SAMPLES, Recording
from svmgen.spec import Design, DesignFolder
from svmgen.spec.folder import VERIFY_FOLDER, check_same_verilog
from svmgen.spec.interfaces import BytePorts
from svmgen.spec.registers import Packets
from svmgen.util import tools
from svmgen.util.errors import whole_number
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, lock, save_results

from .coverage import points, unreachable
from .outdated import refuse_if_outdated
from .results import JUNIT_FILE, Verification, junit_xml
from .rows import rows_for
from .runner.build import BUILD_LOG, build, gather_sources
from .runner.job import SIMULATION_LOG, Job, Outcome, simulate
from .runner.simulators import WAVES_FILE, choose_simulator
from .workloads import REPLAY_SCENARIO, RegressionWorkload, ReplayWorkload

log = logging.getLogger(__name__)

DEFAULT_SAMPLES = 2000
DEFAULT_RANDOM_CYCLES = 2000
_DEFAULT_EFFORT = 500_000  # in clocks that wake the bench, for training and for the test rows
_FEWEST_SAMPLES = 10
RESULT_FILES = (JUNIT_FILE, SIMULATION_LOG, BUILD_LOG, WAVES_FILE)
REPLAY_FILES = (JUNIT_FILE, SIMULATION_LOG, BUILD_LOG)
_REPLAY_SEED = 0  # of the power-on values, and of the noise on inputs that do not count


def verify(
    directory: PathLike,
    data: Any = None,
    *,
    scaling: Scaling | Method | None = None,
    samples: int | None = None,
    random_cycles: int = DEFAULT_RANDOM_CYCLES,
    simulator: str | None = None,
    seed: int | None = None,
    waves: bool = False,
) -> Verification:
    """Compare a folder's Verilog with the golden model on every clock. Results go to its subfolder `verify`.

    Args:
        directory: A folder that `generate` wrote.
        data: What to train on and predict: a `Dataset`, or anything that `load_data` takes. By default the built-in
            set, with its columns cut or repeated to fit. That gives no test errors for a core designed on other data.
        scaling: By default the scaler that `design` saved for these columns, or else z-scores halved and clipped.
        samples: How many training samples to run. By default as many as `design` did, or else 2,000. For a
            core that takes many clocks for each, the default also cuts them and the test rows to a few minutes' worth.
        random_cycles: How many clocks of random traffic to run.
        simulator: "verilator" or "icarus". By default Verilator if it is usable.
        seed: For the split, the order of samples, the random traffic and the power-on values. By default the one
            that `design` used, or else 0.
        waves: Write a VCD file, and stop at the first mismatch.
    """
    folder = DesignFolder.open(directory)
    design = folder.design
    whole_number("random_cycles", random_cycles, 0, MAX_SAMPLES)
    simulation = SimulationRun(folder, simulator, waves)

    scaling = Scaling(scaling) if isinstance(scaling, str) else scaling
    options = [] if samples is None else ["--samples", str(samples)]
    options += [] if scaling is None else ["--scale", scaling.method]
    options += [] if random_cycles == DEFAULT_RANDOM_CYCLES else ["--random-cycles", str(random_cycles)]
    data, split, model, seed, stands_in = rows = rows_for(folder, data, scaling, seed)
    affordable = _affordable_samples(design) if samples is None else None
    if samples is None:
        samples = min(model.samples if model else DEFAULT_SAMPLES, affordable or MAX_SAMPLES)
    samples = whole_number("samples", samples, 0, MAX_SAMPLES)
    workload = RegressionWorkload(
        x_train=quantise_features(design, split.x_train),
        labels=split.train_labels,
        order=sample_order(len(split.train_labels), samples, seed),
        x_test=quantise_features(design, split.x_test[:: -(-len(split.x_test) // (affordable or MAX_SAMPLES))]),
        weights=model.load_values if model else None,
        random_cycles=random_cycles,
    )
    job = Job(design, workload, seed, waves, simulation.units, simulation.sources.clock_gates)
    replay = _replay(folder, data, ["--sim", simulation.tool.name, "--seed", str(seed), *options])
    facts = {"data": rows.source, "scaling": str(split.scaler.scaling), "samples": samples, "replay": replay}
    inputs = ((data and data.files) or {}).values()
    result, outcome = simulation.run(job, folder.path / VERIFY_FOLDER, RESULT_FILES, inputs, **facts)

    def error(scenario: str) -> float | None:
        predictions, labels = outcome.predictions.get(scenario), split.test_labels
        if predictions is None or len(workload.x_test) < len(labels) or stands_in:
            return None
        return float(np.mean(predictions[-len(labels) :] != labels))

    named, out_of_reach = points(design), unreachable(design)
    return simulation.conclude(
        replace(
            result,
            coverage={name: outcome.hits.get(name, 0) for name in named if name not in out_of_reach},
            unreachable=tuple(name for name in named if name in out_of_reach),
            learned_error=error("learned"),
            loaded_error=error("loaded"),
        )
    )


class SimulationRun:
    """One run of a folder's Verilog in the bench. A wrong file or a missing simulator is refused when it is made."""

    def __init__(self, folder: DesignFolder, simulator: str | None, waves: bool = False) -> None:
        self.folder, (self.sources, self.units) = folder, gather_sources(folder, waves)
        self.tool = choose_simulator(simulator)

    def run(
        self, job: Job, output: Path, names: Iterable[str], inputs: Iterable[PathLike] = (), **facts: Any
    ) -> tuple[Verification, Outcome]:
        """Build it and run the job, which writes `names`. `facts` are the result's fields that the caller knows."""
        folder, tool = self.folder, self.tool
        with lock(folder.path), claim(output, names, inputs=inputs):
            save_results(output, {}, remove=[JUNIT_FILE])  # a run that breaks must not leave an old pass behind
            program, compiled = build(folder, tool, self.sources, output)
            log.info("Simulating %s", folder.verilog)
            outcome = simulate(folder, tool, program, self.sources, job, output)
        return Verification(
            folder=folder,
            simulator=f"{tool.name} {tool.version}",
            seed=job.seed,
            cycles=outcome.cycles,
            checks=tuple(outcome.checks),
            compiled=compiled,
            junit=output / JUNIT_FILE,
            waves=output / WAVES_FILE if self.sources.waves else None,
            **facts,
        ), outcome

    def conclude(self, result: Verification) -> Verification:
        """Write the result's JUnit file, if it is still of the Verilog that lies there."""
        check_same_verilog(self.folder, DesignFolder.open(self.folder))
        save_results(result.junit.parent, {JUNIT_FILE: junit_xml(result)})
        if not result.passed:
            refuse_if_outdated(self.folder, "it does not pass today's checks")
        return result


def _affordable_samples(design: Design) -> int | None:
    """How many samples take a few minutes, for a core that needs many clocks for each."""
    interface, packets = design.interface, Packets(design)
    per_beat = 3 if interface.has_packets else 8  # a register takes a whole transfer for each
    awake = per_beat * (packets.sample_beats + packets.result_beats) if interface.has_registers else design.words
    if isinstance(interface, BytePorts):
        awake = interface.timing.interval.training - interface.timing.latency.training + 3 * design.classifiers
    awake += design.words * interface.timing.pause
    effort = _DEFAULT_EFFORT // (4 if design.front_ends else 1)  # a front end makes each clock slower to simulate
    samples = effort // (awake + 10 + interface.timing.latency.training // 10)
    return max(samples, _FEWEST_SAMPLES) if interface.can_stall else None


def _replay(folder: DesignFolder, data: Dataset | Recordings | None, options: list[str]) -> str:
    if data and data.files is None:
        return "Call verify() again with the same data and waves=True."
    program = tools.find("svmgen")
    command = program if program and program != shutil.which("svmgen") else "svmgen"
    words = [command, "verify", str(folder.path.absolute())]
    for role, path in ((data and data.files) or {}).items():
        words += ["--data" if role == "source" else "--test", str(Path(path).absolute())]
    for name, value in (data.read_options if data else {}).items():
        if name == "header":
            words.append("--header" if value else "--no-header")
        elif name in ("ordered", "shuffle"):
            words.append(f"--{name}")
        else:
            words += [f"--{name}={each}" for each in (value if name in ("drop", "keep", "ignore") else [value])]
    return shlex.join([*words, *options, "--waves"])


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
    job = Job(folder.design, ReplayWorkload(recording, np.asarray(weights)), _REPLAY_SEED, stop_at_failure=True)
    facts = {"data": data, "scaling": scaling, "samples": int(recording.labelled.sum()), "replay": replay}
    result, outcome = simulation.run(job, Path(output), REPLAY_FILES, (), **facts)
    passed = simulation.conclude(result).passed
    return result, np.array(outcome.predictions[REPLAY_SCENARIO], np.int64) if passed else None
