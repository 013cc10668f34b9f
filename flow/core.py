"""From a choice to a verified core on disk."""

from svmgen.hdl import to_verilog
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import Verification, verify
from svmgen.spec.files import PathLike
from svmgen.spec.folder import RESULTS, save_design

from .choice import Choice
from .handover.package import handover_files, legend
from .samples import SAMPLES_FILE, samples_json, training_samples


def write_and_verify(choice: Choice, directory: PathLike, simulator: str) -> Verification:
    verilog = to_verilog(choice.design, {"label": choice.data.label, **legend(choice.model)})
    samples = training_samples(choice.design, choice.split, choice.data.source, choice.model.seed)
    extras = {MODEL_FILE: model_json(choice.model), SAMPLES_FILE: samples_json(choice.design, samples)}
    companions = handover_files(choice.design, choice.model, samples)
    folder = save_design(directory, choice.design, verilog, extras, RESULTS, companions)
    return verify(folder, choice.data, simulator=simulator)
