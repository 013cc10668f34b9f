"""The `adapt` job: a recording, replayed from a core's trained weights in the golden model and in the Verilog."""

import logging
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from svmgen.model.data import Dataset, Recordings
from svmgen.model.data.loading import load_recording
from svmgen.model.golden import quantise_features
from svmgen.model.golden.front_end import feature_maps
from svmgen.model.golden.schedule import Recording
from svmgen.model.search.adaptation import Replay
from svmgen.model.search.settings import check_share
from svmgen.model.trained import MODEL_FILE, TrainedModel, recordings_like
from svmgen.sim.regression import REPLAY_FILES, simulate_recording
from svmgen.sim.rows import saved_model
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import DesignFolder, InputError
from svmgen.util.errors import gathered
from svmgen.util.files import PathLike
from svmgen.util.outputs import claim, save_results

from .core import input_files
from .describe.accuracy import adaptation_plot
from .render.records import adapt_record, stored
from .results import AdaptResult

log = logging.getLogger(__name__)


def adapt_core(
    directory: PathLike,
    data: Any,
    output: PathLike | None = None,
    *,
    group: str | int | None = None,
    labels: float = 1.0,
    simulator: str | None = None,
    **reading: Any,
) -> AdaptResult:
    """Replay a recording from a folder's trained weights. Each row is predicted, and then learned from if labelled.

    Args:
        directory: A folder with a core that learns, and its model.json.
        data: The rows in time order, as a path or a data frame with the training file's columns. For a window
            core, a file or folder of raw samples.
        output: Where adapt.png and adapt.json go. By default the subfolder `adapt`.
        group: A column for each of whose values the replay starts afresh.
        labels: The share of rows that have a label: the first, and evenly spaced ones after it.
        reading: `label`, `header`, `decimal` and `case`, as for `load_data`, and `names` and `ignore`, as for
            `load_recordings`. By default as the training file was read.
    """
    folder, labels = DesignFolder.open(directory), check_share("labels", labels)
    simulator = choose_simulator(simulator).name
    model, output = _trained_model(folder), folder.path / "adapt" if output is None else Path(output)
    if not model.design.window and (reading.pop("names", None), reading.pop("ignore", None)) != (None, None):
        raise InputError(f"--names and --ignore are for raw samples, and the core in {folder.path} takes features.")
    with gathered() as heard:
        load = recordings_like if model.design.window else load_recording
        rows = load(model, data, group=group, **reading)
    with claim(output, ("adapt.png", "adapt.json", *REPLAY_FILES), inputs=input_files(rows)):
        replay, recording = _replay(model, rows, labels)
        unit = "windows" if model.design.window else "rows"
        log.info("Replaying %s %s in the golden model", f"{len(recording.y):,}", unit)
        adaptation = replay.adaptation()
        again = shlex.join(["svmgen", "verify", str(folder.path.absolute()), "--waves"])
        texts = {"data": rows.source, "scaling": str(model.scaler.scaling), "replay": again, "simulator": simulator}
        run, _ = simulate_recording(folder, recording, model.load_values, output, **texts)
        result = AdaptResult(adaptation, run, output / "adapt.png", tuple(heard))
        record = stored("adapt", adapt_record(result))
        save_results(output, {result.plot.name: adaptation_plot(adaptation), "adapt.json": record})
    return result


def _replay(model: TrainedModel, rows: Dataset | Recordings, labels: float) -> tuple[Replay, Recording]:
    """For the golden model, and what the Verilog is fed. Of windows, the first measures the features only once."""
    design = model.design
    if isinstance(rows, Dataset):
        x = quantise_features(design, model.scaler.transform(rows.x))
        replay = Replay(model, x, rows.y, rows.groups, rows.group_names, labels=labels)
        return replay, replay.recording
    windows = rows.windows(design.inputs_per_result)
    features = feature_maps(design)[0].transform(windows.x.reshape(-1, design.dim))
    behind = replace(model, design=design.behind)
    replay = Replay(behind, features, windows.y, windows.groups, rows.group_names, labels=labels)
    return replay, replace(replay.recording, x=windows.x.reshape(len(features), -1)[replay.order])


def _trained_model(folder: DesignFolder) -> TrainedModel:
    if not folder.design.learns:
        raise InputError(f"The core in {folder.path} is frozen, so it cannot adapt: design one with --adapt.")
    if not (folder.path / MODEL_FILE).exists():
        raise InputError(
            f"{folder.path} has no {MODEL_FILE} with trained weights: make it with `svmgen design --adapt`."
        )
    if (model := saved_model(folder, None)) is None:
        raise InputError(f"The {MODEL_FILE} in {folder.path} is of another core: run `svmgen design --adapt` again.")
    return model
