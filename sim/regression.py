"""`verify`: build the bench, run it, and gather what it found."""

import logging
import shlex
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.model.data import Dataset, Scaling
from svmgen.model.data.scaling import Method
from svmgen.model.golden import quantise_features, sample_order
from svmgen.model.golden.schedule import MAX_SAMPLES
from svmgen.spec import Design, DesignFolder
from svmgen.spec.folder import VERIFY_FOLDER, check_same_verilog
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
from .runner.job import Job
from .runner.launch import SIMULATION_LOG, simulate
from .runner.simulators import WAVES_FILE, choose_simulator
from .stimulus import Workload

log = logging.getLogger(__name__)

DEFAULT_SAMPLES = 2000
DEFAULT_RANDOM_CYCLES = 2000
_DEFAULT_EFFORT = 500_000  # in clocks that wake the bench, for training and for the test rows
RESULT_FILES = (JUNIT_FILE, SIMULATION_LOG, BUILD_LOG, WAVES_FILE)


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
            set, with its columns cut or repeated to fit.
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
    sources, units = gather_sources(folder, waves)
    tool = choose_simulator(simulator)

    scaling = Scaling(scaling) if isinstance(scaling, str) else scaling
    options = [] if samples is None else ["--samples", str(samples)]
    options += [] if scaling is None else ["--scale", scaling.method]
    options += [] if random_cycles == DEFAULT_RANDOM_CYCLES else ["--random-cycles", str(random_cycles)]
    data, split, model, seed = rows_for(folder, data, scaling, seed)
    affordable = _affordable_samples(design) if samples is None else None
    if samples is None:
        samples = min(model.samples if model else DEFAULT_SAMPLES, affordable or MAX_SAMPLES)
    samples = whole_number("samples", samples, 0, MAX_SAMPLES)
    workload = Workload(
        x_train=quantise_features(design, split.x_train),
        y_train=split.y_train,
        order=sample_order(len(split.y_train), samples, seed),
        x_test=quantise_features(design, split.x_test[:affordable]),
        weights=model.load_values if model else None,
    )

    output = folder.path / VERIFY_FOLDER
    with lock(folder.path), claim(output, RESULT_FILES, inputs=(data.files or {}).values()):
        save_results(output, {}, remove=[JUNIT_FILE])  # a run that breaks must not leave an old pass behind
        program, compiled = build(folder, tool, sources, output)
        log.info("Simulating %s", folder.verilog)
        job = Job(design, units, workload, seed, random_cycles, waves, sources.clock_gates)
        outcome = simulate(folder, tool, program, sources, job, output)

    def error(scenario: str) -> float | None:
        predictions = outcome.predictions.get(scenario)
        if predictions is None or len(workload.x_test) < len(split.y_test):
            return None
        return float(np.mean(predictions[-len(split.y_test) :] != np.maximum(split.y_test, 0)))

    out_of_reach = unreachable(design)
    required = [name for name in points(design) if name not in out_of_reach]
    result = Verification(
        folder=folder,
        simulator=f"{tool.name} {tool.version}",
        seed=seed,
        data=data.source,
        scaling=str(split.scaler.scaling),
        samples=samples,
        cycles=outcome.cycles,
        checks=tuple(outcome.checks),
        coverage={name: outcome.hits.get(name, 0) for name in required},
        unreachable=tuple(name for name in points(design) if name in out_of_reach),
        learned_error=error("learned"),
        loaded_error=error("loaded"),
        compiled=compiled,
        junit=output / JUNIT_FILE,
        waves=output / WAVES_FILE if waves else None,
        replay=_replay(folder, data, ["--sim", tool.name, "--seed", str(seed), *options]),
    )
    check_same_verilog(folder, DesignFolder.open(folder))
    save_results(output, {JUNIT_FILE: junit_xml(result)})
    if not result.passed:
        refuse_if_outdated(folder, "it does not pass today's checks")
    return result


def _affordable_samples(design: Design) -> int | None:
    """How many samples take a few minutes, for a core that needs many clocks for each."""
    interface, packets = design.interface, Packets(design)
    per_beat = 3 if interface.has_packets else 8  # a register takes a whole transfer for each
    awake = per_beat * (packets.sample_beats + packets.result_beats) if interface.has_registers else design.words
    effort = _DEFAULT_EFFORT // (4 if design.kernel else 1)  # a front end makes each clock slower to simulate
    return effort // (awake + 10 + interface.timing.latency.training // 10) if interface.can_stall else None


def _replay(folder: DesignFolder, data: Dataset, options: list[str]) -> str:
    if data.files is None:
        return "Call verify() again with the same data and waves=True."
    program = tools.find("svmgen")
    command = program if program and program != shutil.which("svmgen") else "svmgen"
    words = [command, "verify", str(folder.path.absolute())]
    for role, path in data.files.items():
        words += ["--data" if role == "source" else "--test", str(Path(path).absolute())]
    for name, value in data.read_options.items():
        if name == "header":
            words.append("--header" if value else "--no-header")
        elif name in ("ordered", "shuffle"):
            words.append(f"--{name}")
        else:
            words += [f"--{name}={each}" for each in (value if name in ("drop", "keep") else [value])]
    return shlex.join([*words, *options, "--waves"])
