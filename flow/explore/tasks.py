"""The tasks that workers run. Those that make Verilog do so in a temporary folder, and return all that they find."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from svmgen.energy import Technology
from svmgen.hdl import generate
from svmgen.model.data import Split
from svmgen.model.golden import real_weights
from svmgen.model.trained import MODEL_FILE, TrainedModel
from svmgen.sim import verify
from svmgen.spec import TargetError
from svmgen.spec.folder import companion_names
from svmgen.spec.scratch import scratch_folder

from ..activity.measure import least_energy
from ..activity.samples import SAMPLES_FILE, training_samples
from ..core import write_core
from ..search.candidate import Candidate, can_be_built
from ..search.choosing import choose_design
from ..search.evaluator import Evaluator


def bound_choice(evaluator: Evaluator) -> list[Any] | None:
    """The fields of the design that `design` chooses, and its place among the scalers. None if it finds none."""
    try:
        model = choose_design(evaluator.data, evaluator.settings).model
    except TargetError:
        return None
    return [asdict(model.design), [each.scaling for each in evaluator.scalers].index(model.scaler.scaling)]


def validation_errors(evaluator: Evaluator, candidates: Sequence[Candidate], repeats: range) -> list[float]:
    return [each.error for each in evaluator.validate(candidates, repeats, with_loss=False)]


def cost(evaluator: Evaluator, candidate: Candidate, technology: Technology) -> dict[str, float] | None:
    """A training sample's least energy and its voltage, as `energy --activity` gives them for the design's folder."""
    if not can_be_built(candidate.design):
        return None
    model, split = _learned(evaluator, candidate)
    rows = training_samples(model.design, split, evaluator.data.source, model.seed)
    with scratch_folder() as scratch:
        least = least_energy(generate(model.design, scratch), rows, technology, train=True, weights=model.load_values)
    return {"energy_j": least.energy_j, "vdd": least.vdd}


def build(evaluator: Evaluator, candidate: Candidate, simulator: str | None) -> dict[str, Any]:
    """The text of a design folder's files and, with a simulator, what verifying them found."""
    model, split = _learned(evaluator, candidate)
    with scratch_folder() as scratch:
        folder = write_core(model, evaluator.data, split, scratch)

        def texts(*names: str) -> dict[str, str]:
            return {name: (folder.path / name).read_bytes().decode() for name in names}

        built: dict[str, Any] = {
            "verilog": folder.verilog.read_bytes().decode(),
            "extras": texts(MODEL_FILE, SAMPLES_FILE),
            "companions": texts(*companion_names(folder)),
            "verify": None,
        }
        if simulator:
            run = verify(folder, evaluator.data, simulator=simulator)
            kept = ("passed", "cycles", "mismatches", "simulator", "learned_error")
            built["verify"] = {key: getattr(run, key) for key in kept} | {"missed": list(run.missed)}
            built["verify"]["verilog_sha256"] = run.folder.verilog_sha256
    return built


def _learned(evaluator: Evaluator, candidate: Candidate) -> tuple[TrainedModel, Split]:
    """The weights are those that the core learns, cut to what its classifier sees, so loading them loses nothing."""
    design, split = candidate.design, evaluator.split(candidate.scaler)
    [stored], unseen = evaluator.learn(design, {evaluator.seed: split}), design.bw - design.classifier_bits
    return evaluator.trained_model(candidate, real_weights(design, (stored >> unseen) << unseen)), split
