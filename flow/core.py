"""From a choice to a verified core on disk."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from svmgen.hdl import to_verilog
from svmgen.model.data import Dataset, Split
from svmgen.model.trained import MODEL_FILE, TrainedModel, model_json
from svmgen.sim import Verification, verify
from svmgen.sim.regression import RESULT_FILES
from svmgen.spec import DesignFolder
from svmgen.spec.files import PathLike
from svmgen.spec.folder import MANIFEST, RESULTS, VERIFY_FOLDER, check_same_verilog, save_design
from svmgen.spec.outputs import claim

from .activity.samples import SAMPLES_FILE, samples_json, training_samples
from .handover.package import handover_files, legend
from .search.choice import Choice


def input_files(data: Dataset, *others: object) -> list[object]:
    """The files that a data set came from, with a job's other inputs, for `claim`."""
    return [*(data.files or {}).values(), *others]


@contextmanager
def claim_design_folder(directory: PathLike, inputs: Iterable[object] = ()) -> Iterator[None]:
    """Hold a folder in which a core will be written and verified."""
    with (
        claim(directory, (MANIFEST, *RESULTS), inputs=inputs, alone=True) as path,
        claim(path / VERIFY_FOLDER, RESULT_FILES),
    ):
        yield


def write_and_verify(choice: Choice, directory: PathLike, simulator: str) -> Verification:
    folder = write_core(choice.model, choice.data, choice.split, directory)
    verification = verify(folder, choice.data, simulator=simulator)
    check_same_verilog(folder, verification.folder)
    return verification


def write_core(model: TrainedModel, data: Dataset, split: Split, directory: PathLike) -> DesignFolder:
    verilog = to_verilog(model.design, {"label": data.label, **legend(model)})
    samples = training_samples(model.design, split, data.source, model.seed)
    extras = {MODEL_FILE: model_json(model), SAMPLES_FILE: samples_json(model.design, samples)}
    return save_design(directory, model.design, verilog, extras, RESULTS, handover_files(model.design, model, samples))
