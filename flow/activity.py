"""Runs the activity model on samples, and holds its settled values to the golden model."""

import logging
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmgen.energy import ActivityPoint, BlockEnergy, TaskEnergy, Technology
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.cost import Cost, check_rate
from svmgen.energy.activity.kernel import find_compiler
from svmgen.energy.activity.simulation import Simulation, Toggles, to_bits
from svmgen.energy.equations import warn_if_no_minimum
from svmgen.energy.gates import read_gates
from svmgen.energy.netlist import differing_port
from svmgen.energy.ranges import in_range
from svmgen.energy.technology import as_technology, cell_tables
from svmgen.model.data import Scaling
from svmgen.model.data.scaling import Method
from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import TrainedModel
from svmgen.sim import Verification
from svmgen.sim.regression import fitting_data, saved_model
from svmgen.spec import DesignFolder, InputError, SvmgenError, TargetError
from svmgen.spec.design import check_seed, whole_number
from svmgen.spec.files import PathLike

from .samples import DEFAULT_SAMPLES, Samples, random_samples, saved_samples, training_samples

log = logging.getLogger(__name__)

TASKS = ("training", "prediction")
MAX_SAMPLES = 100_000
_LATENCY = 2  # clocks from a sample on the ports to its result
_CHUNK = 100


@dataclass(frozen=True)
class ActivityEstimate:
    """A core's energy from the toggles of its cells, and the samples that caused them."""

    folder: DesignFolder
    technology: Technology
    training: TaskEnergy
    prediction: TaskEnergy
    data: str
    scaling: str
    seed: int
    samples: int


def measure_activity(
    directory: PathLike,
    data: Any = None,
    *,
    technology: Technology | PathLike | None = None,
    scaling: Scaling | Method | None = None,
    samples: int = DEFAULT_SAMPLES,
    sample_rate: float | None = None,
    seed: int | None = None,
) -> ActivityEstimate:
    """Simulate a folder's Verilog with its cells' delays, first training and then predicting, and cost the toggles.

    Args:
        directory: A folder that `generate` or `design` wrote.
        data: A `Dataset`, or anything that `load_data` takes. By default the samples that the design was made for,
            or else seeded random ones.
        technology: It must have the cells' tables.
        scaling, seed: As for `verify`.
        samples: How many to run for each of the two tasks.
        sample_rate: In samples a second, for `at_rate`.

    Raises `TargetError` if the core is too slow for that rate, or does not do what the golden model does.
    """
    folder, technology = DesignFolder.open(directory), as_technology(technology)
    tables, count = cell_tables(technology), whole_number("samples", samples, 1, MAX_SAMPLES)
    rate = None if sample_rate is None else in_range("sample_rate_hz", sample_rate, "The sample rate")
    find_compiler()
    rows, model = _workload(folder, data, scaling, count, None if seed is None else check_seed(seed))
    gates, _ = read_gates(folder)
    if port := differing_port(gates, folder.design):
        raise InputError(f"The port {port} in {folder.verilog} is not as design.json says, so no sample can be run.")
    circuit = prepare(gates, tables)
    period = circuit.clock_period()
    check_rate(circuit, period, rate)

    log.info("Simulating %s with its cells' delays", folder.verilog)
    bench = _Bench(folder, Simulation(circuit), model)
    training, prediction = (Cost(circuit, period, bench.run(rows, count, task)).task_energy(rate) for task in (1, 0))
    warn_if_no_minimum(f"{folder.path}, by the activity model", training.meop, tables.vdd_v)
    return ActivityEstimate(folder, technology, training, prediction, rows.data, rows.scaling, rows.seed, count)


def activity_if_possible(run: Verification, technology: Technology) -> ActivityEstimate | None:
    """For jobs that are of use without it. A core that failed its verification has none."""
    try:
        cell_tables(technology), find_compiler()
    except SvmgenError as error:
        log.warning("Energy is by equation (6) alone. %s", error)
        return None
    return measure_activity(run.folder, technology=technology) if run.passed else None


def block_rows(activity: ActivityEstimate) -> list[tuple[str, list[float]]]:
    """Each block and then the total: switching, glitch and leakage energy for training, and the same for prediction."""
    training, prediction = activity.training, activity.prediction
    rows: list[tuple[str, tuple[BlockEnergy | ActivityPoint, ...]]]
    rows = [(pair[0].name, pair) for pair in zip(training.blocks, prediction.blocks, strict=True)]
    rows.append(("total", (training.meop, prediction.meop)))
    return [
        (name, [part for each in pair for part in (each.switching_j, each.glitch_j, each.leakage_j)])
        for name, pair in rows
    ]


def _workload(
    folder: DesignFolder, source: Any, scaling: Scaling | Method | None, count: int, seed: int | None
) -> tuple[Samples, TrainedModel | None]:
    design = folder.design
    if source is None:
        if scaling is not None:
            raise InputError("A scaling needs data to scale: give --data.")
        if saved := saved_samples(folder):
            if seed not in (None, saved.seed):
                raise InputError(f"The samples in {folder.path} are of seed {saved.seed}, so another needs --data.")
            return saved, saved_model(folder, None)
        return random_samples(design, seed or 0, count), None
    data = fitting_data(design, source)
    model = saved_model(folder, data) if scaling is None else None
    seed = (model.seed if model else 0) if seed is None else seed
    split = data.split(model.scaler if model else Scaling(scaling) if isinstance(scaling, str) else scaling, seed)
    return training_samples(design, split, data.source, seed, count), model


class _Bench:
    """The simulation and the golden model, from reset and with the model's weights loaded."""

    def __init__(self, folder: DesignFolder, simulation: Simulation, model: TrainedModel | None) -> None:
        self._folder, self._simulation, self._golden = folder, simulation, FixedPointSVM(folder.design)
        design = folder.design
        simulation.run(1, {"rst": 1})
        if model:
            self._golden.weights = values = model.load_values
            for indices in np.array_split(np.arange(len(values)), len(values) // _CHUNK + 1):
                index, value = to_bits(indices, design.index_bits), to_bits(values[indices], design.bw)
                simulation.run(len(indices), {"load": 1, "load_index": index, "load_value": value})

    def run(self, samples: Samples, count: int, train: int) -> Toggles:
        """The toggles of so many clocks with a full pipeline. The samples repeat if they are fewer."""
        design, golden = self._folder.design, self._golden
        expected: deque[tuple[int, Any]] = deque()
        clocks = np.arange(count + _LATENCY)
        for chunk in np.split(clocks, clocks[_LATENCY::_CHUNK]):
            x, y = (each.take(chunk, axis=0, mode="wrap") for each in (samples.x, samples.y))
            settled = self._simulation.run(
                len(chunk), {"in_valid": 1, "train": train, "x": to_bits(x, design.bx), "y": to_bits(y > 0, 1)}
            )
            for row, label in zip(x, y, strict=True):
                expected.append((int(golden.step(row, label).score if train else golden.score(row)), golden.weights))
            if chunk[0] == 0:
                self._simulation.take_toggles()
                continue
            due = [expected.popleft() for _ in chunk]
            scores = np.array([score for score, _ in due], object)
            wanted = {
                "out_valid": 1,
                "score": to_bits(scores, design.score_bits),
                "y_hat": to_bits(scores >= 0, 1),
                "weights": to_bits([weights for _, weights in due], design.bw),
            }
            for port, bits in wanted.items():
                if (wrong := (settled[port] != bits).any(axis=1)).any():
                    raise TargetError(
                        f"In {self._folder.verilog}, {port} differs from the golden model at sample "
                        f"{chunk[wrong.argmax()] - _LATENCY} of {'training' if train else 'prediction'}, "
                        "so its activity is not costed: run `svmgen verify`."
                    )
        return self._simulation.take_toggles()
