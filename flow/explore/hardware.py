"""The tasks that make Verilog. They work in a temporary folder, and all that they find is in what they return."""

from typing import Any

from svmgen.energy import Technology
from svmgen.hdl import generate
from svmgen.model.data import Split
from svmgen.model.golden import FixedPointSVM, quantise_features, real_weights, sample_order
from svmgen.model.trained import MODEL_FILE, TrainedModel
from svmgen.sim import verify
from svmgen.spec.folder import companion_names
from svmgen.spec.scratch import scratch_folder

from ..activity.measure import least_energy
from ..activity.samples import SAMPLES_FILE, training_samples
from ..choosing.widths import can_be_built
from ..core import write_core
from .problem import Point, Problem


def cost(problem: Problem, point: Point, samples: int, technology: Technology) -> list[float] | None:
    """A training sample's least energy and its voltage, as `energy --activity` gives them for the design's folder."""
    if not can_be_built(problem.design(point)):
        return None
    model, split = _learned(problem, point, samples)
    rows = training_samples(model.design, split, problem.data.source, model.seed)
    with scratch_folder() as scratch:
        least = least_energy(generate(model.design, scratch), rows, technology, train=True, weights=model.load_values)
    return [least.energy_j, least.vdd]


def build(problem: Problem, point: Point, samples: int, simulator: str | None) -> dict[str, Any]:
    """The text of a design folder's files and, with a simulator, what verifying them found."""
    model, split = _learned(problem, point, samples)
    with scratch_folder() as scratch:
        folder = write_core(model, problem.data, split, scratch)

        def texts(*names: str) -> dict[str, str]:
            return {name: (folder.path / name).read_bytes().decode() for name in names}

        built: dict[str, Any] = {
            "verilog": folder.verilog.read_bytes().decode(),
            "extras": texts(MODEL_FILE, SAMPLES_FILE),
            "companions": texts(*companion_names(folder)),
            "verify": None,
        }
        if simulator:
            run = verify(folder, problem.data, simulator=simulator)
            kept = ("passed", "cycles", "mismatches", "simulator", "learned_error")
            built["verify"] = {key: getattr(run, key) for key in kept} | {"missed": list(run.missed)}
            built["verify"]["verilog_sha256"] = run.folder.verilog_sha256
    return built


def _learned(problem: Problem, point: Point, samples: int) -> tuple[TrainedModel, Split]:
    """The weights are those that the core learns, cut to what its classifier sees, so loading them loses nothing."""
    data, design, seed = problem.data, problem.design(point), problem.settings.seed
    split = data.split(problem.scalings[point.scaling], seed)
    order = sample_order(len(split.y_train), samples, seed)
    core = FixedPointSVM(design).fit(quantise_features(design, split.x_train), split.y_train, order)
    unseen = design.bw - design.classifier_bits
    columns = ("classes", "columns", "file_columns", "label_position", "read_options")
    model = TrainedModel(
        design=design,
        scaler=split.scaler,
        weights=real_weights(design, core.weights >> unseen << unseen),
        samples=samples,
        seed=seed,
        **{field: getattr(data, field) for field in columns},
    )
    return model, split
