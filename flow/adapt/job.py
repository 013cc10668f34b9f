"""The whole job: read a recording, replay it in the golden model and in the Verilog, and write what was found."""

import logging
import shlex
from pathlib import Path
from typing import Any

from svmgen.model.data.dataset import core_labels
from svmgen.model.golden import quantise_features
from svmgen.model.trained import MODEL_FILE, TrainedModel, load_recording
from svmgen.sim.replaying import REPLAY_FILES, simulate_recording
from svmgen.sim.rows import saved_model
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import DesignFolder, InputError
from svmgen.util.errors import gathered
from svmgen.util.files import PathLike, json_text
from svmgen.util.outputs import claim, save_results

from ..core import input_files
from ..records import adapt_record
from ..search.settings import check_share
from .outcome import AdaptResult
from .presenting import adaptation_plot
from .replay import Rehearsal

log = logging.getLogger(__name__)

_PLOT, _RECORD = "adapt.png", "adapt.json"
_FORMAT = {"format": "svmgen-adapt", "version": 1}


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
        data: The rows in time order, as a path or a data frame with the training file's columns.
        output: Where adapt.png and adapt.json go. By default the subfolder `adapt`.
        group: A column for each of whose values the replay starts afresh.
        labels: The share of rows that have a label: the first, and evenly spaced ones after it.
        reading: `label`, `header`, `decimal` and `case`, as for `load_data`. By default as the training file was read.
    """
    folder, labels, simulator = (
        DesignFolder.open(directory),
        check_share("labels", labels),
        choose_simulator(simulator).name,
    )
    model, output = _trained_model(folder), folder.path / "adapt" if output is None else Path(output)
    with gathered() as heard:
        rows = load_recording(model, data, group=group, **reading)
    with claim(output, (_PLOT, _RECORD, *REPLAY_FILES), inputs=input_files(rows)):
        x, y = quantise_features(model.design, model.scaler.transform(rows.x)), core_labels(rows.y, len(model.classes))
        rehearsal = Rehearsal(model, x, y, rows.groups, rows.group_names, labels=labels)
        log.info("Replaying %s rows in the golden model", f"{len(y):,}")
        adaptation = rehearsal.adaptation()
        texts = {
            "data": rows.source,
            "scaling": str(model.scaler.scaling),
            "replay": shlex.join(["svmgen", "verify", str(folder.path.absolute()), "--waves"]),
        }
        run, _ = simulate_recording(
            folder, rehearsal.recording, model.load_values, output, simulator=simulator, **texts
        )
        result = AdaptResult(adaptation, run, output / _PLOT, tuple(heard))
        save_results(output, {_PLOT: adaptation_plot(adaptation), _RECORD: json_text(_FORMAT | adapt_record(result))})
    return result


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
