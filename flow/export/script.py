"""script.txt: the commands that the host program gives a core, with the golden model's answers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.model.data.loading import load_recording
from svmgen.model.golden import quantise_features
from svmgen.model.trained import MODEL_FILE, TrainedModel, recordings_like
from svmgen.sim.interfaces.base import Transfer
from svmgen.sim.interfaces.bytewide import ByteCodec
from svmgen.sim.parts import chain_of
from svmgen.sim.reference import Reference
from svmgen.sim.rows import saved_model
from svmgen.sim.stimulus import Dice
from svmgen.sim.transactions import Read, Sample, places, write_all
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.bytewide import BAUD, QUEUED_COMMANDS, RESET_COMMAND
from svmgen.spec.registers import identity
from svmgen.util.files import PathLike, write_files
from svmgen.util.outputs import claim

from ..activity.samples import Samples

SCRIPT_FILE = "script.txt"
CORE_FOLDER = "exported-core"
OWN_FOLDER = "private"  # for a script of the user's rows, which git must not publish
_FORMAT = {"format": "svmgen-script", "version": 1}


def chip_module(design: Design) -> str:
    """Tiny Tapeout's name for the project. The identity sets it apart from others on the same chip."""
    return f"tt_um_{design.name}_{identity(design):08x}"


def made_up_samples(design: Design, count: int) -> Samples:
    """Plain noise would saturate a window's features and miss a kernel's centres, which hides most faults."""
    dice, chain = Dice(design, 0), chain_of(design)
    x = np.array([chain.features(dice) for _ in range(count)])
    return Samples(x, np.array([dice.label() for _ in x]), "random", "none", 0)


def script_lines(design: Design, model: TrainedModel | None, samples: Samples) -> Iterator[str]:
    """Identify the core, load any weights, teach it each sample, read the weights back, and restore them."""
    codec, reference, timing = ByteCodec(design), Reference(design), design.interface.timing
    about = {"module": chip_module(design), "data": Path(samples.data).name, "learns": design.learns}
    about |= {"baud": BAUD, "queue": QUEUED_COMMANDS, "steps": len(samples.y) + 1 + 3 * design.learns}
    patience = timing.startup + timing.restore + timing.weight_access + timing.latency.training + 2
    yield json.dumps(_FORMAT | about | {"patience": patience}) + "\n"

    def weights() -> list[Transfer]:
        return [each for place in places(design) for each in codec.access(Read(place, reference.read(place)))]

    yield _step("the identity", [Transfer({"command": RESET_COMMAND, "data_in": 0}), *codec.identify()])
    if design.learns:
        trained = model.load_values.ravel().tolist() if model and not design.reset_weights else []
        writes = list(write_all(design, trained))
        for write in writes:
            reference.write(write)
        yield _step("the first weights", [*(each for write in writes for each in codec.access(write)), *weights()])
    for number, (x, y) in enumerate(zip(samples.x, samples.y.tolist(), strict=True), 1):
        result = reference.run(sample := Sample(x.tolist(), y, design.learns))
        *sending, reading = codec.sample(sample, result)
        yield _step(f"sample {number}", [*sending, *codec.scores(result), reading], label=y)
    if design.learns:
        yield _step("the learned weights", weights())
        reference.restore()
        yield _step("the restored weights", [*codec.restore(), *weights()])


def _step(what: str, transfers: list[Transfer], **more: Any) -> str:
    pairs: list[Any] = [each.inputs[port] for each in transfers for port in ("command", "data_in")]
    answers: list[Any] = [answer for each in transfers for answer in each.outputs.values()]
    return json.dumps({"what": what, "send": bytes(pairs).hex(), "expect": bytes(answers).hex(), **more}) + "\n"


def script_for_data(directory: PathLike, data: PathLike, save: bool) -> Iterator[str]:
    """For the host program in an export's folder: labelled rows or recordings, read as `adapt` reads them."""
    folder = DesignFolder.open(Path(directory, CORE_FOLDER))
    if (model := saved_model(folder, None)) is None:
        raise InputError(f"{folder.path} has no {MODEL_FILE} to scale your data with: export a core from `explore`.")
    design = folder.design
    if design.window:
        windows = recordings_like(model, data).windows(design.inputs_per_result)
        x, y = windows.x.reshape(len(windows.y), -1).astype(np.int64), windows.y
    else:
        rows = load_recording(model, data)
        x, y = quantise_features(design, model.scaler.transform(rows.x)), rows.y
    lines = script_lines(design, model, Samples(x, y, str(data), "", 0))
    if save:
        with claim(Path(directory, OWN_FOLDER)) as path:  # unrecorded, so that a later export keeps a copy
            write_files(path, {".gitignore": "*\n", SCRIPT_FILE: "".join(lines)})
    return lines
