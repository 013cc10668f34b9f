"""From a choice to a verified core on disk."""

from svmgen.hdl import to_verilog
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import Verification, verify
from svmgen.spec.files import PathLike
from svmgen.spec.folder import RESULTS, save_design

from .choice import Choice
from .samples import SAMPLES_FILE, samples_json, training_samples


def write_and_verify(choice: Choice, directory: PathLike, simulator: str) -> Verification:
    verilog = to_verilog(choice.design, _legend(choice))
    samples = training_samples(choice.design, choice.split, choice.data.source, choice.model.seed)
    extras = {MODEL_FILE: model_json(choice.model), SAMPLES_FILE: samples_json(choice.design, samples)}
    folder = save_design(directory, choice.design, verilog, extras, renewed=RESULTS)
    return verify(folder, choice.data, simulator=simulator)


def _legend(choice: Choice) -> dict[str, str]:
    classes = choice.data.classes
    labels = {f"y = {index}": name for index, name in enumerate(classes)}
    if len(classes) == 2:
        labels = {"y = 1": classes[1], "y = 0": classes[0]}
    features = {f"feature {index}": name for index, name in enumerate(choice.data.feature_names)}
    return {"label": choice.data.label, **labels, **features}
