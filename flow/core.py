"""From a choice to a verified core on disk."""

from svmgen.hdl import to_verilog
from svmgen.model.data import Dataset, Split
from svmgen.model.trained import MODEL_FILE, TrainedModel, model_json
from svmgen.sim import Verification, verify
from svmgen.spec import DesignFolder
from svmgen.spec.files import PathLike
from svmgen.spec.folder import RESULTS, save_design

from .activity.samples import SAMPLES_FILE, samples_json, training_samples
from .choosing.choice import Choice
from .handover.package import handover_files, legend


def write_and_verify(choice: Choice, directory: PathLike, simulator: str) -> Verification:
    return verify(write_core(choice.model, choice.data, choice.split, directory), choice.data, simulator=simulator)


def write_core(model: TrainedModel, data: Dataset, split: Split, directory: PathLike) -> DesignFolder:
    verilog = to_verilog(model.design, {"label": data.label, **legend(model)})
    samples = training_samples(model.design, split, data.source, model.seed)
    extras = {MODEL_FILE: model_json(model), SAMPLES_FILE: samples_json(model.design, samples)}
    return save_design(directory, model.design, verilog, extras, RESULTS, handover_files(model.design, model, samples))
